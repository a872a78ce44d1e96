"""A request to the model stand-in: one shape for both APIs, checked as strictly as real servers check it."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import orjson

from bot.models.replies import text_of
from tools.contract import Json

MAX_TOOLS = 128
IMAGE_TOKENS = 800
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class InvalidRequest(Exception):
    pass


@dataclass
class ModelRequest:
    api: str
    body: Json = field(repr=False)  # as sent
    headers: Mapping[str, str] = field(repr=False)
    messages: list[Json]  # in the shape of Chat Completions, instructions first
    schemas: list[Json] = field(repr=False)  # each {"name", "description", "parameters"}

    @property
    def tools(self) -> list[str]:
        return [schema["name"] for schema in self.schemas]

    @cached_property
    def text(self) -> str:
        """Everything that the model can read in the messages, with the arguments of past calls."""
        pieces = []
        for message in self.messages:
            pieces.append(text_of(message.get("content")))
            pieces += [call["function"]["arguments"] for call in message.get("tool_calls", ())]
        return "\n".join(filter(None, pieces))

    @property
    def results(self) -> list[Any]:
        return [parse_result(message) for message in self.messages if message["role"] == "tool"]

    @property
    def last_result(self) -> Any:
        return self.results[-1]

    @cached_property
    def tokens(self) -> int:
        lists = (message["content"] for message in self.messages if isinstance(message.get("content"), list))
        images = sum(part["type"] == "image_url" for parts in lists for part in parts)
        size = len(self.text.encode(errors="replace")) + len(orjson.dumps(self.schemas))
        return size // 4 + 4 * len(self.messages) + IMAGE_TOKENS * images


def parse_result(message: Json) -> Any:
    try:
        return orjson.loads(message["content"])
    except orjson.JSONDecodeError:
        return message["content"]


def read_request(api: str, content: bytes, headers: Mapping[str, str]) -> ModelRequest:
    try:
        body = orjson.loads(content)
        _require(body["model"], "No model is named.")
        _require(body.get("tools") != [], "'tools' may not be an empty list.")
        if api == "chat":
            messages, schemas = body["messages"], [tool["function"] for tool in body.get("tools", ())]
            _require(all("responses" not in message for message in messages), "Unknown field 'responses'.")
        else:
            messages, schemas = _from_items(body), body.get("tools", [])
        request = ModelRequest(api, body, headers, messages, schemas)
        _check_tools(request)
        _check_messages(messages)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InvalidRequest(f"The request has a missing or mistyped field: {error!r}") from error
    return request


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidRequest(message)


def _from_items(body: Json) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    ids = [item["id"] for item in body["input"] if "id" in item]
    _require(len(ids) == len(set(ids)), "Two items have the same id.")
    for item in body["input"]:
        match item.get("type", "message"):
            case "reasoning":
                _require(item.get("encrypted_content"), "Reasoning wasn't stored, so it needs its encrypted_content.")
            case "function_call":
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": None})
                function = {"name": item["name"], "arguments": item["arguments"]}
                call = {"id": item["call_id"], "type": "function", "function": function}
                messages[-1].setdefault("tool_calls", []).append(call)
            case "function_call_output":
                messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
            case _:
                _require(item.keys() <= {"type", "role", "content", "id", "status", "phase"}, "Unknown message field.")
                content = item["content"]
                if item["role"] == "assistant":
                    content = text_of(content)
                elif isinstance(content, list):
                    content = [_from_part(part) for part in content]
                messages.append({"role": item["role"], "content": content})
    return messages


def _from_part(part: Json) -> Json:
    if part["type"] == "input_text":
        return {"type": "text", "text": part["text"]}
    _require(part["type"] == "input_image", f"Unknown kind of content: {part['type']}.")
    return {"type": "image_url", "image_url": {"url": part["image_url"]}}


def _check_tools(request: ModelRequest) -> None:
    _require(len(request.schemas) <= MAX_TOOLS, f"There are more than {MAX_TOOLS} tools.")
    _require(len(set(request.tools)) == len(request.schemas), "Two tools have the same name.")
    for schema in request.schemas:
        _require(_NAME.fullmatch(schema["name"]), f"The tool name {schema['name']!r} doesn't match {_NAME.pattern}.")
        _require(schema["parameters"].get("type") == "object", f"{schema['name']}'s parameters aren't an object.")


def _check_messages(messages: list[Json]) -> None:
    _require(messages, "There are no messages.")
    unanswered: Counter[str] = Counter()
    for message in messages:
        role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
        _require(role in ("system", "developer", "user", "assistant", "tool"), f"Unknown role {role!r}.")
        _require(calls != [], "'tool_calls' may not be an empty list.")
        _require(isinstance(content, str | list) or (calls and content is None), f"A {role} message has no content.")
        if role == "tool":
            call_id = message["tool_call_id"]
            _require(unanswered.pop(call_id, None), f"The result for {call_id} doesn't directly follow its call.")
            continue
        _require(not unanswered, f"These calls have no result directly after them: {list(unanswered)}.")
        for call in calls or ():
            unanswered[call["id"]] += 1
            _require(unanswered[call["id"]] == 1, f"Two calls in one message have the id {call['id']}.")
            _require(_NAME.fullmatch(call["function"]["name"]), f"A call's name doesn't match {_NAME.pattern}.")
            _require(isinstance(orjson.loads(call["function"]["arguments"]), dict), "Arguments aren't an object.")
    _require(not unanswered, f"These calls have no result directly after them: {list(unanswered)}.")

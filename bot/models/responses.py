"""The wire format of the Responses API. Nothing is stored at the provider, so its reasoning travels with the thread."""

from collections.abc import Sequence
from functools import partial

from bot.models.interface import Reply, Request
from bot.models.replies import RESPONSES_STATE, sendable, text_of, tidy_calls, usage_of, vetted
from tools.contract import Json

PATH = "/responses"


def encode(request: Request) -> Json:
    items = request.history.serialised(PATH + request.model, request.messages, partial(_items, request.model))
    body: Json = {
        "model": request.model,
        "instructions": request.instructions,
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if request.tools:
        body["tools"] = request.history.offered(request.tools, _tool)
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.max_output_tokens is not None:
        body["max_output_tokens"] = request.max_output_tokens
    body["input"] = items  # last, so that a request's bytes begin as the previous one's did
    return body


def _tool(tool: Json) -> Json:
    return {"type": "function", **tool, "strict": False}


def _items(model: str, messages: Sequence[Json]) -> list[Json]:
    items: list[Json] = []
    for message in messages:
        content = message.get("content")
        if message["role"] == "assistant":
            items += _assistant(message, model)
        elif message["role"] == "tool":
            items.append({"type": "function_call_output", "call_id": message["tool_call_id"], "output": content})
        else:
            parts = [_part(part) for part in content] if isinstance(content, list) else content
            items.append({"role": message["role"], "content": parts})
    return items


def _part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    image = part["image_url"]
    return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}


def _assistant(message: Json, model: str) -> list[Json]:
    state = message.get(RESPONSES_STATE)
    if not state or state["model"] != model:  # one model can't read another's reasoning
        state = {"reasoning": [], "message": {}, "item_ids": {}}
    items: list[Json] = [*state["reasoning"]]
    if text := message.get("content"):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "role": "assistant", "content": content, **state["message"]})
    for call in message.get("tool_calls") or ():
        item = {"type": "function_call", "call_id": call["id"], **sendable(call)["function"]}
        if item_id := state["item_ids"].get(call["id"]):
            item["id"] = item_id
        items.append(item)
    return items


def without_reasoning(items: list[Json]) -> list[Json]:
    """For reasoning that the provider can no longer decrypt. The ids that tie other items to it go too."""
    kept = (item for item in items if item.get("type") != "reasoning")
    return [{key: value for key, value in item.items() if key != "id"} for item in kept]


def decode(body: Json, request: Request) -> Reply:
    output = body["output"]
    said = [item for item in output if item["type"] == "message"]
    called = [item for item in output if item["type"] == "function_call"]
    text = "\n\n".join(filter(None, (text_of(item["content"]) for item in said)))
    message: Json = {"role": "assistant", "content": text or None}
    calls = tidy_calls([{"id": item.get("call_id"), "function": item} for item in called])
    if calls:
        message["tool_calls"] = calls
    if reasoning := [item for item in output if item["type"] == "reasoning" and item.get("encrypted_content")]:
        # Reasoning is only taken back together with the ids of the items that followed it.
        message[RESPONSES_STATE] = {
            "model": request.model,
            "reasoning": [
                {"type": "reasoning", "id": item["id"], "summary": [], "encrypted_content": item["encrypted_content"]}
                for item in reasoning
            ],
            "message": {key: item[key] for item in said for key in ("id", "phase", "status") if item.get(key)},
            "item_ids": {call["id"]: item.get("id") for call, item in zip(calls, called, strict=True)},
        }
    counts = body.get("usage") or {}
    usage = usage_of(counts.get("input_tokens"), counts.get("output_tokens"), counts.get("input_tokens_details"))
    return vetted(message, usage, _ending(body), request)


def _ending(body: Json) -> str:
    if (body.get("incomplete_details") or {}).get("reason") == "content_filter":
        return "content_filter"
    finished = all(item.get("status") in (None, "completed") for item in (body, *body["output"]))
    return "stop" if finished else "length"

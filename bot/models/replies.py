"""What a reply must be like before the loop sees it, whichever API it came by."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

import orjson

from bot.models.encoding import dumps
from bot.models.interface import Fault, ModelError, Reply, Request, Usage
from tools.contract import Json

# The key of a stored assistant message under which the Responses API keeps what only it understands.
RESPONSES_STATE = "responses"

_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_WRAPPING = re.compile(r"```\w*|</?tool_calls?>|<\|python_tag\|>")
_CALL_TAGS = ("<tool_call>", "[TOOL_CALLS]", "<function=")
# Finish reasons, as various servers spell them. Any other is taken for a proper end, which has as many spellings.
_CUT_SHORT = re.compile(r"length|max_tokens|context_window|content_filter", re.IGNORECASE)
_BROKEN_OFF = re.compile(r"error|abort|insufficient", re.IGNORECASE)


def usage_of(read: Any, written: Any, details: Json | None) -> Usage | None:
    parts = ((details or {}).get(name) for name in ("cached_tokens", "cache_write_tokens"))
    if isinstance(read, int) and isinstance(written, int):
        return Usage(read, written, *(part if isinstance(part, int) else 0 for part in parts))
    return None


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or part.get("refusal") or "" for part in content or ())


def tidy_calls(calls: Sequence[Json]) -> list[Json]:
    """Give each call an id of its own and its arguments as text. A provider's extra fields stay."""
    tidied: dict[str, Json] = {}
    for call in calls:
        name, arguments = call["function"]["name"], call["function"].get("arguments")
        if not name or not isinstance(name, str):
            raise ValueError("a call has no name")
        if not isinstance(arguments, str):
            arguments = dumps({} if arguments is None else arguments).decode()
        call_id = call.get("id")
        if not call_id or not isinstance(call_id, str) or call_id in tidied:
            call_id = secrets.token_hex(5)[:9]  # Mistral takes nine letters or digits and nothing else
        extras = {key: value for key, value in call.items() if value is not None and key != "index"}
        function = {"name": name, "arguments": arguments.strip() or "{}"}
        tidied[call_id] = extras | {"id": call_id, "type": "function", "function": function}
    return list(tidied.values())


def sendable(call: Json) -> Json:
    """Strict servers check the names and arguments of past calls, so one broken call would spoil its thread."""
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    try:
        is_object = isinstance(orjson.loads(arguments), dict)
    except orjson.JSONDecodeError:
        is_object = False
    if is_object and len(name) <= 64 and not _NOT_IN_A_NAME.search(name):
        return call
    return call | {
        "function": {"name": _NOT_IN_A_NAME.sub("_", name[:64]), "arguments": arguments if is_object else "{}"}
    }


def vetted(message: Json, usage: Usage | None, ending: str | None, request: Request) -> Reply:
    """`ending` is a finish reason of Chat Completions."""
    text, ending = (message["content"] or "").strip(), ending or ""
    if _BROKEN_OFF.search(ending):
        raise ModelError(Fault.TEMPORARY, "The model server failed in the middle of its reply.", usage=usage)
    # llama.cpp can call a reply complete where the cap ended it. A count over the cap is of a server that has none.
    is_at_cap = usage and usage.output_tokens == request.max_output_tokens
    cut_short = bool(is_at_cap or _CUT_SHORT.search(ending))
    if "tool_calls" in message:
        flaw = "The model's reply was cut off in the middle of a tool call." if cut_short else None
    elif text:
        flaw = (
            "The model printed a tool call as text. Check that the model and its server support tool calling."
            if _is_printed_call(text, request.tools)
            else None
        )
    elif ending.startswith("content_filter"):
        raise ModelError(
            Fault.REFUSED, "The provider's content filter blocked the reply. Try other words.", usage=usage
        )
    elif cut_short:
        flaw = "The model used up its output limit before it said anything. Check the limit on output tokens."
    else:
        flaw = "The model sent an empty reply."
    if flaw:
        raise ModelError(Fault.MALFORMED, flaw, usage=usage)
    return Reply(message, usage, cut_short=cut_short)


def _is_printed_call(text: str, tools: Sequence[Json]) -> bool:
    if not tools:
        return False
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].lstrip()
    # No answer opens or closes with such a tag, so this is a call even where it is broken or not JSON.
    if text.startswith(_CALL_TAGS) or text.endswith("</tool_call>"):
        return True
    if not text.startswith(("{", "[", "`", "<")):
        return False
    try:
        printed = [orjson.loads(piece) for piece in _WRAPPING.split(text) if piece.strip()]
    except orjson.JSONDecodeError:
        return False
    return _is_call(printed, [tool["name"] for tool in tools])


def _is_call(value: Any, names: list[str]) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_is_call(item, names) for item in value)
    if not isinstance(value, dict):
        return False
    if inner := value.get("tool_calls") or value.get("tool_call") or value.get("function"):
        return inner in names or _is_call(inner, names)
    return value.get("name") in names and value.keys() <= {"name", "arguments", "parameters", "id", "type"}

"""The wire format of Chat Completions."""

from collections.abc import Sequence

from bot.models.interface import Reply, Request
from bot.models.replies import RESPONSES_STATE, sendable, text_of, tidy_calls, usage_of, vetted
from tools.contract import Json

PATH = "/chat/completions"

# Any other field is kept: Gemini and DeepSeek refuse a thread that comes back without theirs.
_NOT_KEPT = frozenset({"annotations", "audio", "function_call", "refusal", "tool_calls", RESPONSES_STATE})


def encode(request: Request) -> Json:
    messages = request.history.serialised(PATH, request.messages, _items)
    body: Json = {"model": request.model}
    if request.tools:
        body["tools"] = request.history.offered(request.tools, _tool)
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.max_output_tokens is not None:
        body["max_completion_tokens"] = request.max_output_tokens
    # Last, so that a request's bytes begin as the previous one's did.
    body["messages"] = [{"role": "system", "content": request.instructions}, *messages]
    return body


def _tool(tool: Json) -> Json:
    return {"type": "function", "function": tool}  # not strict by default


def _items(messages: Sequence[Json]) -> list[Json]:
    return [_assistant(message) if message["role"] == "assistant" else message for message in messages]


def _assistant(message: Json) -> Json:
    sent = message.copy()
    sent.pop(RESPONSES_STATE, None)
    if calls := sent.pop("tool_calls", None):
        sent["tool_calls"] = [sendable(call) for call in calls]
    return sent


def decode(body: Json, request: Request) -> Reply:
    choice = body["choices"][0]
    given = choice["message"]
    message = {key: value for key, value in given.items() if value is not None and key not in _NOT_KEPT}
    message |= {"role": "assistant", "content": text_of(given.get("content") or given.get("refusal")) or None}
    if given.get("tool_calls"):
        message["tool_calls"] = tidy_calls(given["tool_calls"])
    counts = body.get("usage") or {}
    usage = usage_of(counts.get("prompt_tokens"), counts.get("completion_tokens"), counts.get("prompt_tokens_details"))
    return vetted(message, usage, choice.get("finish_reason"), request)

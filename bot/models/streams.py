"""Some servers answer with an event stream though none was asked for. This makes one body of it."""

from collections.abc import Iterator

from bot.models.encoding import dumps, loads
from bot.models.interface import Fault, ModelError
from tools.contract import Json


def merge_stream(text: str) -> Json:
    texts: dict[str, list[str]] = {}
    message: Json = {}
    calls: list[Json] = []
    latest: dict[int | None, Json] = {}  # the call now being written, at each index
    ending = usage = None
    for event in _events(text):
        if event.get("type") in ("response.completed", "response.incomplete", "response.failed"):
            return dict(event["response"])
        if event.get("error") or event.get("type") == "error":
            return {"error": event}
        usage = event.get("usage") or usage
        for choice in event.get("choices") or ():
            ending = choice.get("finish_reason") or ending
            for key, value in (choice.get("delta") or {}).items():
                if key == "tool_calls":
                    for fragment in value or ():
                        _add(fragment, calls, latest)
                elif isinstance(value, str):
                    texts.setdefault(key, []).append(value)
                elif isinstance(value, list):
                    message.setdefault(key, []).extend(value)
                elif value is not None:
                    message[key] = value
    if not ending:
        raise ModelError(Fault.MALFORMED, "The model's reply broke off before its end.")
    for call in calls:
        call["function"]["arguments"] = "".join(call["function"]["arguments"])
    message |= {key: "".join(pieces) for key, pieces in texts.items()} | {"tool_calls": calls}
    return {"choices": [{"message": message, "finish_reason": ending}], "usage": usage}


def _events(text: str) -> Iterator[Json]:
    for line in text.split("\n"):  # not splitlines(), which also splits at characters that JSON leaves unescaped
        if line.startswith("data:") and (data := line[5:].strip()) not in ("", "[DONE]"):
            yield loads(data)


def _add(fragment: Json, calls: list[Json], latest: dict[int | None, Json]) -> None:
    index, function = fragment.get("index"), fragment.get("function") or {}
    call = latest.get(index)
    # Without a usable index, a new call shows only by a new id, or by a name where there are no ids.
    if call is not None and call.get("id") and fragment.get("id"):
        is_new = fragment["id"] != call["id"]
    else:
        is_new = index is None and bool(function.get("name"))
    if call is None or is_new:
        call = latest[index] = {"function": {"name": "", "arguments": []}}
        calls.append(call)
    call |= {key: value for key, value in fragment.items() if value and key != "function"}
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    if arguments := function.get("arguments"):
        call["function"]["arguments"].append(arguments if isinstance(arguments, str) else dumps(arguments).decode())

"""Makes one body of an event stream, as if the reply had come whole. Nothing is acted on before its end."""

from bot.models.encoding import dumps, loads
from bot.models.interface import Fault, ModelError
from tools.contract import Json

_LAST_OF_A_RESPONSE = ("response.completed", "response.incomplete", "response.failed")
# A response also repeats its request's instructions, tools and settings, which need not be kept for every step.
_NOT_AN_ECHO = ("id", "model", "status", "error", "incomplete_details", "usage")
# The types of Chat Completions' reasoning blocks that come in pieces, and the key of each one's text.
_REASONING_TEXT = {"thinking": "thinking", "reasoning.text": "text", "reasoning.summary": "summary"}


def read_body(text: str) -> Json:
    """A server may answer with a stream or without one, whatever was asked for."""
    is_stream = text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":"))
    return merge_stream(text) if is_stream else dict(loads(text))


def merge_stream(text: str) -> Json:
    events = _events(text)
    for event in events:
        if event.get("error") or event.get("type") == "error":
            return {"error": event}
    kinds = {event.get("type") for event in events}
    if "message_start" in kinds:
        return _merge_message(events)
    if kinds.intersection(_LAST_OF_A_RESPONSE):
        return _merge_response(events)
    return _merge_completion(events)


def _broken_off() -> ModelError:
    return ModelError(Fault.MALFORMED, "The model's reply broke off before its end.")


def _merge_response(events: list[Json]) -> Json:
    whole: Json = next(event["response"] for event in events if event.get("type") in _LAST_OF_A_RESPONSE)
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    said = {name: value for name, value in whole.items() if name in _NOT_AN_ECHO}
    return said | {"output": whole.get("output") or items}  # not every server repeats them at the end


def _merge_message(events: list[Json]) -> Json:
    message: Json = {}
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for key in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    pieces.setdefault((event["index"], key), []).append(event["delta"][key])
            case "message_delta":
                counts = {name: value for name, value in (event.get("usage") or {}).items() if value is not None}
                message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
    if not message.get("stop_reason"):
        raise _broken_off()
    for (index, key), texts in pieces.items():
        if key == "partial_json":
            blocks[index]["input"] = "".join(texts)  # left as text, which need not be JSON
        else:
            blocks[index][key] = (blocks[index].get(key) or "") + "".join(texts)
    return message | {"content": list(blocks.values())}


def _merge_completion(events: list[Json]) -> Json:
    texts: dict[str, list[str]] = {}
    message: Json = {}
    calls: list[Json] = []
    latest: dict[int | None, Json] = {}  # the call now being written, at each index
    ending = usage = None
    for event in events:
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
        raise _broken_off()
    for key in message.keys() & {"thinking_blocks", "reasoning_details"}:
        message[key] = _whole_blocks(message[key])
    for call in calls:
        call["function"]["arguments"] = "".join(call["function"]["arguments"])
    message |= {key: "".join(pieces) for key, pieces in texts.items()} | {"tool_calls": calls}
    return {"choices": [{"message": message, "finish_reason": ending}], "usage": usage}


def _whole_blocks(fragments: list[Json]) -> list[Json]:
    """A signature comes at the end of its block, and holds only for the block's whole text."""
    runs: list[list[Json]] = []
    for fragment in fragments:
        last = runs[-1][-1] if runs else {}
        is_alike = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if is_alike and last.get("type") in _REASONING_TEXT and not last.get("signature"):
            runs[-1].append(fragment)
        else:
            runs.append([fragment])
    for run in runs:
        if key := _REASONING_TEXT.get(run[-1].get("type", "")):
            run[-1][key] = "".join(fragment.get(key) or "" for fragment in run)
    return [run[-1] for run in runs]


def _events(text: str) -> list[Json]:
    lines = text.split("\n")  # not splitlines(), which also splits at characters that JSON leaves unescaped
    events = [data for line in lines if line.startswith("data:") and (data := line[5:].strip()) not in ("", "[DONE]")]
    return list(loads(f"[{','.join(events)}]"))  # in one go, as a long reply has thousands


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

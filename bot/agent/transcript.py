"""From stored messages to what a model is sent. Traces rebuild a request with the same functions."""

from collections.abc import Iterable

from bot.agent.prompt import as_data
from bot.gateway.results import to_json
from storage import events, threads
from storage.records import Event, Message, Run
from storage.transaction import Transaction
from tools.contract import Json

_NO_RESULT = to_json(
    {"status": "error", "code": "RUN_ENDED", "message": "The run ended first. For a write, see the task card."}
)
_NO_ANSWER = {"role": "assistant", "content": "[That request was stopped. I won't resume it unless asked.]"}


def assemble(summary: str | None, messages: Iterable[Message], tail: str) -> list[Json]:
    """What changes most comes last, so that providers' prompt caches hit."""
    sent: list[Json] = [{"role": "user", "content": as_data("summary", summary)}] if summary else []
    previous: Message | None = None
    unanswered: dict[int, Json] = {}
    for message in messages:
        if message.role == "tool":
            unanswered.pop(message.position or 0, None)
        else:
            # A run that was cancelled or failed can leave calls without results, which providers refuse.
            if unanswered:
                sent += [{"role": "tool", "tool_call_id": c["id"], "content": _NO_RESULT} for c in unanswered.values()]
            if previous and previous.run != message.run and (unanswered or previous.role != "assistant"):
                sent.append(_NO_ANSWER)
            unanswered = dict(enumerate(message.body.get("tool_calls") or ()))
        sent.append(message.body)
        previous = message
    sent.append({"role": "user", "content": tail})
    return sent


def spans_of(messages: Iterable[Message]) -> list[list[int]]:
    spans: list[list[int]] = []
    for message in messages:
        if spans and spans[-1][1] == message.seq - 1:
            spans[-1][1] = message.seq
        else:
            spans.append([message.seq, message.seq])
    return spans


def rebuild(tx: Transaction, run: Run, step: Event) -> list[Json] | None:
    """The messages of a `step` event's request, exactly. None once they have been pruned."""
    if (tail := events.body(tx, step.data["tail"])) is None:
        return None
    messages = threads.messages_in(tx, run.thread, step.data["messages"])
    return assemble(events.body(tx, step.data["summary"]), messages, tail)

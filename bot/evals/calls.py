"""The calls of a recorded run, each with what came of it."""

import json
from contextlib import suppress
from dataclasses import dataclass

from bot.gateway.calls import calls_of
from bot.gateway.validation import decode_arguments
from storage.recordings import Recording
from storage.records import Entry
from tools.contract import Json, ToolError


@dataclass(frozen=True, slots=True)
class Made:
    step: int  # the seq of the message that made it
    position: int
    tool: str
    arguments: Json  # empty where they could not be read
    facts: Json  # from its event; empty while it has no result
    result: Json | None  # as the model saw it
    entries: list[Entry]

    @property
    def refused(self) -> bool:
        return bool(self.facts.get("refused"))

    def __str__(self) -> str:
        return call_text(self.tool, self.arguments)


def call_text(tool: str, arguments: Json) -> str:
    return f"{tool}({', '.join(f'{k}={json.dumps(v, ensure_ascii=False)}' for k, v in arguments.items())})"


def calls_in(recording: Recording) -> list[Made]:
    facts = {(event.data["step"], event.data["position"]): event.data for event in recording.of_kind("call")}
    entries: dict[tuple[int, int], list[Entry]] = {}
    for entry in recording.entries:
        entries.setdefault((entry.step, entry.position), []).append(entry)
    made = []
    for message in recording.messages.values():
        for call in calls_of(message):
            with suppress(ToolError):
                call.arguments = decode_arguments(call.raw_arguments)
            place = (call.step, call.position)
            known = facts.get(place, {})
            result = json.loads(recording.messages[known["result"]].body["content"]) if known else None
            made.append(Made(*place, call.name, call.arguments, known, result, entries.get(place, [])))
    return made


def answer_of(recording: Recording) -> str:
    """What people last read from the run: its question, its answer, or why it stopped."""
    run = recording.run
    question = run.notes.get("pause", {}).get("question") if run.ended_at is None else None
    return str(question or run.report.get("answer") or run.report.get("reason") or "")

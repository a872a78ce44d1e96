"""Turning a run into a first draft of a case."""

import json
import re
import secrets
import sys
from typing import Any, NotRequired, TypedDict

import yaml

from bot.evals.calls import Made, answer_of
from bot.evals.tape import Attached, Tape, spoken
from bot.privacy.masking import Masker
from bot.privacy.personal import Tokenizer, reveal, tokens_in
from storage.event_types import Input, Step
from storage.messages import Message
from storage.records import Entry
from storage.states import WriteState
from tools.contract import Json

EARLIER_MESSAGES = 10
_DECISIONS = {WriteState.REJECTED: "reject", WriteState.EXPIRED: "expire"}
_FAULTS = {"TIMEOUT": "timeout", "TOOL_FAILED": "crash"}
_HEADER = """\
# Drafted from run {id}, which is {state}. `expect` says what the agent did then: change it to what it should do.
# Secrets, email addresses, phone numbers and card numbers are masked. Names are not, so read it before you commit it.
# The run's last words: {answer}
"""


class _Rule(TypedDict, total=False):
    tool: str
    arguments: Json
    result: Any
    error: Json
    fault: str
    times: int


class _Expect(TypedDict):
    calls: list[Json | str]
    asks: NotRequired[bool]


class _Turn(TypedDict):
    ask: str
    when: list[_Rule]
    decide: list[str]
    expect: _Expect
    context: NotRequired[list[str]]
    reason: NotRequired[str]


class _Dumper(yaml.SafeDumper):
    """Quotes all text that an eval file would read as something else."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"(?i)(null|true|false)$"), list("nNtTfF"))


def draft_case(tape: Tape, masker: Masker) -> str:
    run, messages = tape.recording.run, tape.recording.messages
    turns = [_turn(spoken(tape.request))]
    context = [m for m in tape.around.messages if m.seq < tape.request.seq and _is_talk(m)]
    if said := [spoken(m)[1] for m in context][-EARLIER_MESSAGES:]:
        turns[0]["context"] = [text for text in said if text.strip()]
    for step in range(1, len(tape.recording.of_kind(Step)) + 1):
        answered = False
        for call in tape.calls_at(step):
            _add_call(tape, turns[-1], call)
            if answered := call.tool.endswith("ask_user") and call.succeeded:
                turns[-1]["expect"]["asks"] = True
                turns.append(_turn(("", str(tape.data_of(call.shown)), [])))
        for event in () if answered else tape.after(step, Input):
            turns += [_turn(spoken(messages[seq])) for seq in event.messages]
    first, *later = [{key: value for key, value in turn.items() if value} for turn in turns]
    profile = {} if run.profile in ("default", "-") else {"profile": run.profile}
    case = {"name": "", **profile, **first} | ({"then": later} if later else {})
    case, answer = _masked(masker, [case, answer_of(tape.recording)])
    case["name"] = f"{' '.join(case['ask'].split())[:60]} (run {run.id})"  # cut only once masked
    header = _HEADER.format(id=run.id, state=run.state, answer=repr(answer[:300]))
    return header + yaml.dump([case], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def _is_talk(message: Message) -> bool:
    """What people said and the bot answered, without calls, results or our own framing."""
    return message.is_source if message.role == "user" else message.role == "assistant" and not message.calls


def _turn(said: tuple[str, str, list[Attached]]) -> _Turn:
    _, text, attached = said
    ask = "\n".join([text, *(str(file.content or file.preview or "") for file in attached)]).strip()
    return {"ask": ask or "(no text)", "when": [], "decide": [], "expect": {"calls": []}}


def _add_call(tape: Tape, turn: _Turn, call: Made) -> None:
    cards = {entry.card: entry for entry in reversed(call.entries) if not entry.auto_rule}
    for entry in reversed(cards.values()):
        turn["decide"].append("approve" if entry.attempts else _DECISIONS.get(entry.state, "ignore"))
        if entry.state is WriteState.REJECTED and entry.note:
            turn["reason"] = entry.note
    if call.refused or ((call.is_builtin or not call.event) and not call.entries):
        return
    turn["expect"]["calls"].append({call.tool: call.arguments} if call.arguments else call.tool)
    if call.entries:
        turn["when"] += [_write(entry) for entry in call.entries if entry.attempts and not _is_own(call, entry)]
        return
    shown = call.shown
    rule: _Rule = {"tool": call.tool, "arguments": call.arguments}
    for earlier in turn["when"]:
        if (earlier["tool"], earlier["arguments"]) == (call.tool, call.arguments):
            earlier["times"] = earlier.get("times", 3 if earlier.get("fault") == "timeout" else 1)  # with its retries
    if shown.code in _FAULTS:
        rule["fault"] = _FAULTS[shown.code]
    elif shown.code:
        rule["error"] = {"code": shown.code, "message": shown.message}
    else:
        rule["result"] = tape.data_of(shown)
    turn["when"].append(rule)


def _is_own(call: Made, entry: Entry) -> bool:
    """A built-in write, which really runs in an eval."""
    return call.is_builtin and entry.tool == call.tool


def _write(entry: Entry) -> _Rule:
    rule, kept = _Rule(tool=entry.tool, arguments=json.loads(entry.arguments)), entry.returned
    if entry.state is WriteState.SUCCEEDED:
        rule["result"] = kept.data or entry.summary
    elif entry.state is WriteState.FAILED:
        rule["error"] = {"code": kept.code or "WRITE_FAILED", "message": entry.note or "It failed."}
    else:
        rule["fault"] = "timeout"
    return rule


def _masked(masker: Masker, value: Any) -> Any:
    """A token means nothing outside its thread, so each becomes a made-up value, the same wherever it stands."""
    hidden = Tokenizer(secrets.token_bytes(16), ("email", "phone", "card"), ()).hide_data(masker.mask_data(value), {})
    made_up = {}
    for number, token in enumerate(sorted(tokens_in(json.dumps(hidden))), 1):
        kind = token[1:].partition(":")[0]
        made_up[token] = f"person{number}@example.com" if kind == "email" else f"{kind}-{number}"
    return reveal(hidden, made_up)

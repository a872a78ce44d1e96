"""The tool behind an entry of the ledger, and the terms on which a write may be taken back."""

import json
from collections.abc import Mapping

from msgspec.structs import replace

from bot.config.schema import Config
from bot.gateway.rules import Rule, rule_for, strictest
from bot.privacy.cleaning import Privacy
from bot.run.session import Session
from storage.records import Entry
from tools.contract import Effect, Inverse, Json, Tool


def first_tool_name(entry: Entry) -> str:
    """The tool whose policy the entry is under: for an undo, that of the write which it takes back."""
    return entry.tool.removeprefix("undo_") if entry.undoes else entry.tool


def tool_of(tools: Mapping[str, Tool], entry: Entry) -> Tool | None:
    tool = tools.get(first_tool_name(entry))
    if tool is None or not entry.undoes:
        return tool
    return tool.inverse.tool if tool.inverse and tool.inverse.same_as in (None, *tools) else None


async def rule_for_undo(
    config: Config, privacy: Privacy, session: Session, original: Entry, inverse: Inverse, revealed: Json
) -> Rule:
    """At least what the first write needed then and would need now, and what the undo's own call needs."""
    profile, requester = session.profile, session.run.requester
    first_arguments = await privacy.reveal(session, json.loads(original.arguments), original.arguments)
    today = rule_for(config, profile, session.permitted[original.tool], first_arguments, requester)
    rules = [
        today,
        replace(today, effect=Effect(original.effect), needed=original.needed),
        replace(today, effect=inverse.tool.effect),
    ]
    if inverse.same_as:
        rules.append(rule_for(config, profile, session.permitted[inverse.same_as], revealed, requester))
    return strictest(rules, requester)

"""Everything that code can check about a call, before it runs or is shown to an approver."""

import asyncio

import msgspec

from bot.config.schema import Config
from bot.gateway import identity, stages
from bot.gateway.calls import Builtin, context_for
from bot.gateway.catalog import Catalog
from bot.gateway.offer import describe, offer_for
from bot.gateway.provenance import evidence
from bot.gateway.provenance.identifiers import identifiers_in_call, takes_slack_ids
from bot.gateway.provenance.matching import absent
from bot.gateway.results import failure
from bot.gateway.rules import Rule, rule_for, timeout_of
from bot.gateway.slips import fresh_reads, leads
from bot.gateway.slips.checks import stop_once
from bot.gateway.validation import check_arguments, decode_arguments
from bot.privacy.cleaning import Privacy
from bot.privacy.masking import holds_placeholder
from bot.run.result import Result, refusal
from bot.run.session import Session
from storage.event_types import Guard
from storage.messages import ERASED
from tools.contract import Effect, Json, Tool, ToolError


class Vetted(msgspec.Struct, frozen=True):
    tool: Tool
    arguments: Json  # as stored and shown, with tokens for personal data
    revealed: Json  # as the tool gets them
    rule: Rule


class Vetting:
    def __init__(self, config: Config, catalog: Catalog, privacy: Privacy) -> None:
        self._config = config
        self._catalog = catalog
        self._privacy = privacy

    async def vet(self, session: Session, name: str, raw_arguments: str, *, planned: bool = False) -> Vetted | Result:
        """A Result is a refusal that tells the model what to do instead. `planned` is for rows that a plan names."""
        try:
            vetted = await self._guard(session, name, raw_arguments, planned)
        except ToolError as error:
            refused = refusal(error.code, self._privacy.clean(session, error.message))
        else:
            if (objection := await self._objection_to(session, vetted)) is None:
                return vetted
            refused = objection
        refused.refused = True
        session.record(Guard(tool=name[:64], code=refused.code))
        return refused

    async def _objection_to(self, session: Session, vetted: Vetted) -> Result | None:
        config, tool, arguments, effect = self._config, vetted.tool, vetted.arguments, vetted.rule.effect
        if config.guards.slips and (slip := stop_once(config, session, tool, arguments, effect)):
            return slip
        if unread := fresh_reads.require(config, session, tool, arguments):
            return unread
        # A write's validator may have to wait for earlier writes, so it is left to `Proposals.try_out`.
        return await ask_validator(config, self._privacy, session, vetted) if effect is Effect.READ else None

    async def _guard(self, session: Session, name: str, raw_arguments: str, planned: bool) -> Vetted:
        tool = session.permitted.get(name)
        if tool is None and self._catalog.may_come(name):
            raise ToolError("TOOL_NOT_AVAILABLE", f"The server of `{name[:64]}` is down. Go on without it, or say so.")
        if tool is None:
            message = (
                f"There is no tool `{name[:64]}` for this person in this channel. Use one you were given, or say so."
            )
            raise ToolError("TOOL_NOT_AVAILABLE", message)
        arguments = decode_arguments(raw_arguments)
        as_text = str(arguments)
        if holds_placeholder(as_text) and not (isinstance(tool, Builtin) and tool.effect == "read"):
            message = "An argument holds a masked secret's placeholder, so nothing ran. Secrets can't be passed on."
            raise ToolError("SECRET_IN_ARGUMENTS", message)
        if ERASED in as_text:
            raise ToolError("ERASED_TEXT", "An argument holds text that was erased, so nothing ran. Ask the user.")
        # Our own tools keep what they are given in the thread, where personal data stays as tokens.
        revealed = arguments if isinstance(tool, Builtin) else await self._privacy.reveal(session, arguments, as_text)
        self._check_arguments(session, tool, revealed)
        rule = rule_for(self._config, session.profile, tool, revealed, session.run.requester)
        if rule.effect is not Effect.READ and not rule.approvers:
            raise ToolError(
                "NO_APPROVER",
                f"These arguments meet several conditions of [policy.{name}], and no approver is named by them all. "
                "Nothing ran. Tell the user that an admin must name one.",
            )
        identity.check(session, tool, rule.effect)
        if not planned:
            stages.check(self._config, session, tool, arguments, rule.effect)
        if self._config.guards.provenance:
            await self._check_provenance(session, tool, arguments)
        return Vetted(tool, arguments, revealed, rule)

    def _check_arguments(self, session: Session, tool: Tool, arguments: Json) -> None:
        try:
            check_arguments(tool, arguments)
        except ToolError as error:
            if tool.name in offer_for(self._config, session).names:
                raise
            # The model may have called it by its name alone, which saves it a search.
            raise ToolError(error.code, f"{error.message} It takes: {describe(tool)}") from None

    async def _check_provenance(self, session: Session, tool: Tool, arguments: Json) -> None:
        fields = identifiers_in_call(tool, arguments, self._config.policy_for(tool.name).provenance)
        missing = await evidence.unseen(session, (value for _, value in fields)) if fields else []
        unknown = [
            (field, value)
            for field, value in fields
            if value in missing and not _is_wanted_slack_id(session, tool, field, value)
        ]
        if unknown:
            named = ", ".join(f"{value[:100]} (`{field}`)" for field, value in unknown[:5])
            raise ToolError(
                "UNKNOWN_IDENTIFIER",
                f"Nobody gave, and no tool found: {named}. Examples and speakers' Slack ids don't "
                f"count. Nothing ran. {leads.for_unknown(session, tool, *unknown[0])}",
            )


async def ask_validator(config: Config, privacy: Privacy, session: Session, vetted: Vetted) -> Result | None:
    tool = vetted.tool
    if tool.validator is not None:
        try:
            async with asyncio.timeout(timeout_of(config, tool)):
                await tool.validator(context_for(session, tool), vetted.revealed)
        except Exception as error:
            return failure(privacy, session, error)
    return None


def _is_wanted_slack_id(session: Session, tool: Tool, field: str, value: str) -> bool:
    is_wanted = isinstance(tool, Builtin) or takes_slack_ids(tool, field)
    return is_wanted and not absent([value], [evidence.our_own(session)])

"""Where each identifier, address and link in a write came from, for its card."""

import asyncio
import json
import math
import re
from collections import defaultdict

import msgspec

from bot.config.schema import Config
from bot.gateway.provenance import evidence, sources
from bot.gateway.provenance.encoded import decoded_in
from bot.gateway.provenance.free_text import as_returned, is_data_in
from bot.gateway.provenance.identifiers import addresses_in_call, identifiers_in_call
from bot.gateway.provenance.matching import absent, is_abbreviated_in, search_key
from bot.gateway.provenance.mentions import identifiers_in_text
from bot.gateway.provenance.sources import Source
from bot.privacy.personal import tokens_in
from bot.run.session import Session
from storage.messages import Kind
from storage.origins import CameFrom, ValueOrigin
from storage.records import Entry

MOST_VALUES = 50  # kept for one write. Those from free text go first
_LINK_OR_ADDRESS = re.compile(
    r"""\b(?:[a-z][a-z0-9+]{1,15}://|www\.)[^\s"'<>\\]*[^\s"'<>\\.,;:!?)\]]"""
    r"""|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b[A-Z]{2}\d\d[A-Z\d]{11,30}\b"""
)
_HOST = re.compile(r"(?:\w+://(?:[^/@]*@)?|(?=www\.))(?:www\.)?([\w.-]+)")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ ()-]{1,2}(?=\d)")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


async def trace(config: Config, session: Session, plan: list[Entry]) -> None:
    """Fill in each entry's origins, in one pass over the thread. No rule approves a value from others' free text."""
    values = [_values_in(config, session, entry) for entry in plan]
    if not (wanted := list(dict.fromkeys(value for some in values for value in some))):
        return
    hosts = {value: start[1] for value in wanted if (start := _HOST.match(value))}
    wanted = list(dict.fromkeys([*wanted, *hosts.values()]))
    tracing = _Tracing(wanted, session.run.requester)
    if session.thread.summary.text or session.thread.notes.files:
        async for page in sources.stored(session, [search_key(value) for value in wanted]):
            await asyncio.to_thread(tracing.read, page)
    else:
        tracing.read(list(sources.in_log(session.conversation.messages)))
    said = "\n".join(source.text for source in sources.in_log(session.conversation.messages) if tracing.is_own(source))
    others = [value for value in wanted if not tracing.is_given(value, said)]
    unconfigured = set(absent(others, evidence.configured(session)))
    found = {value: ValueOrigin(value, CameFrom.REQUESTER) for value in wanted}
    found |= {
        value: tracing.origin_of(value) if value in unconfigured else ValueOrigin(value, CameFrom.CONFIG)
        for value in others
    }
    if unseen := [value for value in others if found[value].came_from is CameFrom.MODEL]:
        at_hand = [source for source in sources.in_log(session.conversation.messages) if not tracing.is_own(source)]
        found |= await asyncio.to_thread(_disguised, unseen, at_hand)
    for link, host in hosts.items():  # the model may have put a planted link together, or added to it
        if found[link].came_from is CameFrom.MODEL and (site := found[host]).is_free_text:
            found[link] = ValueOrigin(link, site.came_from, site.at, site.name)
    for entry, some in zip(plan, values, strict=True):
        origins = sorted((found[value] for value in some), key=lambda origin: not origin.is_free_text)
        entry.details.origins = origins[:MOST_VALUES]
        if origins and origins[0].is_free_text:
            entry.auto_rule = None


def _values_in(config: Config, session: Session, entry: Entry) -> list[str]:
    marks, arguments = config.policy_for(entry.tool).provenance, json.loads(entry.arguments)
    fields = [value for _, value in identifiers_in_call(session.permitted[entry.tool], arguments, marks)]
    text = " ".join([_ESCAPED_SPACE.sub(" ", entry.arguments), *entry.details.decoded.values()])
    addresses = [*addresses_in_call(arguments), *_LINK_OR_ADDRESS.findall(text)]
    in_words = identifiers_in_text(_LINK_OR_ADDRESS.sub(" ", text))  # as in a command, or a note
    tokens = sorted(tokens_in(text))
    values = [value for value in (*fields, *addresses, *in_words) if not any(f":{value}]" in each for each in tokens)]
    return list(dict.fromkeys([*values, *tokens]))


def _disguised(values: list[str], at_hand: list[Source]) -> dict[str, ValueOrigin]:
    """Those that the model decoded from others' text, or whose digits it closed up, as with a phone number."""
    tracing = _Tracing(values, None)
    for source in at_hand:
        decoded = f"In words: {decoded_in(source.text)}"  # so that it counts as prose, whatever its layout
        closed_up = _BETWEEN_DIGITS.sub("", source.text)
        tracing.read([msgspec.structs.replace(source, text=text) for text in (closed_up, decoded)])
    return {value: origin for value in values if (origin := tracing.origin_of(value)).is_free_text}


class _Tracing:
    def __init__(self, wanted: list[str], requester: str | None) -> None:
        self._given: set[str] = set()  # by the requester, at any time
        self._wanted, self._requester = wanted, requester
        self._sightings: defaultdict[str, list[ValueOrigin]] = defaultdict(list)

    def is_own(self, source: Source) -> bool:
        """A schedule's request has no author. What the requester attached, others may have written."""
        is_theirs = source.by == self._requester or (source.kind is Kind.REQUEST and not source.by)
        return is_theirs and source.kind in (Kind.REQUEST, Kind.CONTEXT)

    def read(self, page: list[Source]) -> None:
        for source in page:
            values = source.vouches_for(self._wanted)
            if self.is_own(source):
                self._given.update(values)
            elif values:
                text = as_returned(source.text) if source.kind is Kind.RESULT else source.text
                for value in values:
                    self._sightings[value].append(_sighting(value, source, text))

    def is_given(self, value: str, said: str) -> bool:
        """A bare number clears no mark: whoever wrote ticket 4821 can name the account ACC-4821 in it."""
        if value in self._given:
            return True
        return is_abbreviated_in(value, said) and not (value[-1].isdigit() and self.origin_of(value).is_free_text)

    def origin_of(self, value: str) -> ValueOrigin:
        """The first sighting decides. If that result has it both in a field and in prose, the field counts."""
        unseen = ValueOrigin(value, CameFrom.MODEL)
        return min(self._sightings[value], key=_precedence, default=unseen)


def _precedence(origin: ValueOrigin) -> tuple[float, bool]:
    """A sighting at no known time can set a mark, but can't clear one."""
    return origin.at or (0 if origin.is_free_text else math.inf), origin.is_free_text


def _sighting(value: str, source: Source, text: str) -> ValueOrigin:
    if source.kind is Kind.FILE:
        return ValueOrigin(value, CameFrom.FILE, source.at)
    if source.kind is not Kind.RESULT:
        return ValueOrigin(value, CameFrom.MESSAGE, source.at)
    # A memory is prose, but someone approved it. What is read from Slack, people wrote, even if it is a table.
    is_data = source.tool == "recall" or (source.tool != "read_slack" and is_data_in(value, text))
    return ValueOrigin(value, CameFrom.READ if is_data else CameFrom.TEXT_IN_A_READ, source.at, source.tool)

"""Building the request for a run's next step."""

from functools import lru_cache
from weakref import WeakKeyDictionary

import msgspec
import orjson

from bot.agent.context import prompt
from bot.agent.model_calls import Prepared
from bot.gateway import stages
from bot.gateway.gateway import Gateway
from bot.gateway.offer import FIND_TOOLS, Offer, barred_tools, callable_now, offer_for, offer_of, shared_id
from bot.models.interface import Request
from bot.privacy.masking import Masker
from bot.run.journal import Journal
from bot.run.session import Session
from bot.run.tokens import estimate_tokens
from storage import events
from storage.event_types import ModelCall


class Frame(msgspec.Struct, frozen=True):
    """All of a request but the conversation."""

    instructions: str
    instructions_id: str
    offer: Offer
    tokens: int
    stage: str | None
    barred: list[str]  # the profile's tools that this requester may not call
    cache_key: str


class Frames:
    """A lease's tools and instructions are fixed, unless a workflow takes the run from stage to stage."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._by_lease = WeakKeyDictionary[Journal, Frame]()

    async def of(self, session: Session) -> Frame:
        if session.profile.workflow or session.journal not in self._by_lease:
            self._by_lease[session.journal] = await _frame_for(self._gateway, session)
        return self._by_lease[session.journal]


async def _frame_for(gateway: Gateway, session: Session) -> Frame:
    config, catalog = gateway.config, gateway.catalog
    stage = stages.current(config, session)
    offer, stage_name, last = offer_for(config, session), stage[0] if stage else None, session.thread.notes.prefix
    # A tool that is missing because its server is down counts as it did the last time.
    was_barred = last.barred if last else []
    barred = [name for name in barred_tools(config, session) if name in was_barred or not catalog.may_come(name)]
    if last and last.tools != offer.id and (last.stage, last.barred) == (stage_name, barred):
        offer = await _across_an_outage(gateway, session, offer, last.tools)
    plannable = stages.writes_of(config, session) if stage and stages.leads_to_a_plan(config, session, stage[1]) else ""
    guidance = prompt.guidance_on([*session.permitted, *offer.names], config)
    instructions = prompt.instructions(session.profile, guidance, stage, plannable)
    text, text_id, tokens = _prepared(gateway.privacy.masker, instructions)
    # A channel's threads share their instructions and tools, and one key for all would overfill a provider's cache.
    cache_key = shared_id(f"{session.run.profile} {session.run.channel}")
    return Frame(text, text_id, offer, tokens + offer.tokens, stage_name, barred, cache_key)


def conversation_tokens(session: Session) -> int:
    return session.thread.summary.tokens + session.conversation.tokens


def prepare(session: Session, frame: Frame, model: str, card: int | None) -> Prepared:
    """The request, and what its event needs to rebuild it. Each part is stored once."""
    thread, profile, conversation = session.thread, session.profile, session.conversation
    request = Request(
        model,
        frame.instructions,
        conversation.sent.copy(),
        frame.offer.schemas,
        profile.temperature,
        profile.max_output_tokens,
        conversation.history,
        cache_key=frame.cache_key,
        reasoning_effort=profile.reasoning_effort,
    )
    sent = ModelCall(
        model=model,
        instructions=session.keep(frame.instructions, frame.instructions_id),
        tools=session.keep(frame.offer.text, frame.offer.id),
        summary=thread.summary.body,
        messages=conversation.spans.copy(),
        reasoning_from=thread.notes.reasoning_from,
        images_from=thread.notes.images_from,
        card=card,
        reply=thread.next_seq,
    )
    return Prepared(request, int((frame.tokens + conversation_tokens(session)) * thread.notes.token_ratio), sent)


async def _across_an_outage(gateway: Gateway, session: Session, offer: Offer, last_id: str) -> Offer:
    """The thread's last list, where all that it has lost are the tools of a server that is down."""
    if (text := await session.db.read(lambda tx: events.body(tx, last_id))) is None:
        return offer
    last = Offer.of(orjson.loads(text))
    if not (lost := set(filter(gateway.catalog.may_come, last.names))):
        return offer
    # The description of the search for tools counts those that are not listed, so it has changed with them.
    by_name = zip(last.names, last.schemas, strict=True)
    kept = [schema for name, schema in by_name if name not in lost and not name.endswith(FIND_TOOLS)]
    today = offer.schemas + offer_of(*callable_now(gateway.config, session)).schemas
    return last if all(schema in today for schema in kept) else offer


@lru_cache(maxsize=128)
def _prepared(masker: Masker, instructions: str) -> tuple[str, str, int]:
    text = masker.mask(instructions)
    return text, shared_id(text), estimate_tokens(text)

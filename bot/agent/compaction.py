"""When a thread's older messages are folded into its summary, and which."""

from bot.agent import summary, transcript
from bot.agent.asking import Asking
from bot.agent.context import Frame, conversation_tokens
from bot.agent.prompt import as_data
from bot.config.schema import Config
from bot.gateway.masking import Masker
from bot.gateway.session import Session
from bot.gateway.tokens import estimate_tokens
from bot.models.interface import ModelError, Request, Usage
from storage import threads
from storage.records import Message

FULL = 0.7
BRIMMING = 0.85  # of the real window, past which messages go even if no summary can be had
KEPT = 0.25  # of the room for conversation, for the latest messages
SUMMARY = 0.35
LONGEST_SUMMARY_TOKENS = 3000


def ratio_of(session: Session) -> float:
    """The provider's tokens for each that we estimate."""
    ratio: float = session.thread.notes.get("token_ratio", 1.0)
    return ratio


def calibrate(session: Session, estimate: int, usage: Usage | None) -> None:
    # A count far under ours is no count: some servers report only what they did not cut off or cache.
    if usage and (ratio := usage.input_tokens / estimate) > 0.4:
        session.thread.notes["token_ratio"] = round(min(max(ratio, 0.8), 4.0), 2)


class Compaction:
    def __init__(self, config: Config, asking: Asking, masker: Masker) -> None:
        self._model, self._asking, self._masker = config.model, asking, masker

    async def make_room(self, session: Session, frame: Frame) -> None:
        window = self._model.context_tokens / ratio_of(session)
        room = max(min(FULL * window - frame.tokens, FULL * self._model.working_tokens), 0.1 * window)
        used = conversation_tokens(session)
        if used <= room:
            return
        must = used + frame.tokens > BRIMMING * window or used > 2 * room
        if must or not session.run.notes.get("summary_failed"):
            await self._fold(session, room, window, must=must, spare_latest=True)

    async def after_overflow(self, session: Session, frame: Frame, times: int) -> bool:
        """The provider knows best, so the next request is much smaller. Return whether anything could go."""
        used = conversation_tokens(session)
        session.thread.notes["token_ratio"] = min(ratio_of(session) * 1.25, 4.0)
        return await self._fold(session, used / times, used + frame.tokens, must=True, spare_latest=times == 1) or (
            times == 1 and await self._fold(session, used, used + frame.tokens, must=True, spare_latest=False)
        )

    async def _fold(self, session: Session, room: float, window: float, *, must: bool, spare_latest: bool) -> bool:
        old = _older_groups(session, KEPT * room if spare_latest else 0, spare_latest=spare_latest)
        earlier = session.thread.summary
        freed = sum(message.tokens for message in old)
        if not old or (not must and freed < 0.2 * room):
            return False
        limit = int(min(max(SUMMARY * room, 200), LONGEST_SUMMARY_TOKENS))
        account = await self._summarise(session, old, limit, int(FULL * window))
        if account is not None and estimate_tokens(account) >= freed + earlier.get("tokens", 0):
            account = None
        if account is None and not must:
            session.run.notes["summary_failed"] = True
            return False
        made = summary.compose(earlier, account, old, limit)
        session.thread.summary = made | {"body": session.keep(made["text"])}
        gone = {message.seq for message in old}
        session.messages = [message for message in session.messages if message.seq not in gone]
        session.defer(lambda tx: threads.fold(tx, old))
        session.record(
            "context_trimmed",
            messages=transcript.spans_of(old),
            tokens=freed,
            summary=session.thread.summary["body"],
            summary_tokens=made["tokens"],
            summarised=account is not None,
            identifiers_restored=made["restored"],
        )
        return True

    async def _summarise(self, session: Session, old: list[Message], limit: int, max_input: int) -> str | None:
        earlier = session.thread.summary
        text = as_data("transcript", summary.transcript_of(old, max(max_input - limit - 200, 200)))
        if earlier:
            text = f"{as_data('summary', earlier['text'])}\n{text}"
        instructions = summary.INSTRUCTIONS.format(words=limit // 4)
        model = self._model.summary or session.profile.model or self._asking.default_model
        request = Request(model, instructions, [{"role": "user", "content": text}])
        try:
            reply = await self._asking.ask(
                session, request, estimate_tokens(text), "summary", prompt=session.keep(f"{instructions}\n\n{text}")
            )
        except ModelError:
            return None
        return self._masker.mask(reply.message.get("content") or "") or None


def _older_groups(session: Session, kept_tokens: float, *, spare_latest: bool) -> list[Message]:
    """All but the latest messages, cut where no call is parted from its result. The run's own request stays."""
    messages, cut, tokens = session.messages, len(session.messages), 0
    for index in range(len(messages) - 1, -1, -1):
        tokens += messages[index].tokens
        if messages[index].role != "tool":
            if tokens > kept_tokens and not (spare_latest and cut == len(messages)):
                break
            cut = index
    return [message for message in messages[:cut] if message.seq != session.run.notes.get("request")]

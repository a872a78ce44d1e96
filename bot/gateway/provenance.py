"""Whether an identifier came from somewhere other than the model."""

from collections.abc import Iterable

from bot.gateway.identifiers import appears, search_key
from bot.gateway.offer import offer_of
from bot.gateway.session import Session
from storage import threads, workspace
from storage.records import Message
from storage.transaction import Transaction


async def unseen(session: Session, values: Iterable[str]) -> list[str]:
    """Those that appear in no message, result or file of the thread, nor in the instructions or schemas."""
    seen: set[str] = session.scratch.setdefault("seen", set())
    wanted = [value for value in dict.fromkeys(values) if value not in seen]
    missing = not_at_hand(session, wanted)
    if missing and (session.thread.summary or session.thread.notes.get("files")):
        await session.flush_files()
        missing = await session.db.scan(lambda tx: [v for v in missing if not _is_stored(tx, session.thread.id, v)])
    seen.update(set(wanted) - set(missing))
    return missing


def not_at_hand(session: Session, values: Iterable[str]) -> list[str]:
    """The same, but only by what is in memory."""
    return [value for value in values if not any(appears(value, text) for text in _at_hand(session))]


def text_of(message: Message) -> str:
    content = message.body.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _at_hand(session: Session) -> Iterable[str]:
    yield from (text_of(message) for message in reversed(session.messages) if message.is_source)
    yield from session.other_sources
    yield f"{session.run.id} {session.run.channel} {session.run.requester} {session.profile.instructions}"
    yield offer_of(*session.permitted.values()).text


def _is_stored(tx: Transaction, thread_id: str, value: str) -> bool:
    key = search_key(value)
    return any(appears(value, text_of(message)) for message in threads.sources_holding(tx, thread_id, key)) or any(
        appears(value, file.text) for file in workspace.sources_holding(tx, thread_id, key)
    )

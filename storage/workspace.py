"""What a thread keeps beside its transcript: files, and the personal data behind its tokens."""

from dataclasses import replace
from typing import NamedTuple

from storage.records import Run, WorkspaceFile
from storage.threads import holds_any
from storage.transaction import Transaction

PART_CHARACTERS = 250_000
PARTS_IN_A_COMMIT = 8


class Part(NamedTuple):
    """Its text is cut out only when it is stored, as copying megabytes at once would hold up the event loop."""

    whole: WorkspaceFile
    number: int
    span: slice


def file(tx: Transaction, thread_id: str, name: str) -> WorkspaceFile | None:
    parts = tx.select(WorkspaceFile, "thread = :thread AND name = :name ORDER BY part", thread=thread_id, name=name)
    return replace(parts[0], text="".join([part.text for part in parts])) if parts else None


def file_names(tx: Transaction, thread_id: str) -> list[str]:
    """Oldest first."""
    rows = tx.rows("SELECT name FROM files WHERE thread = :thread AND part = 0", thread=thread_id)
    return sorted((name for (name,) in rows), key=lambda name: (name.find("-"), name))


def files_of_run(tx: Transaction, run: Run) -> list[str]:
    """The names of those that it added."""
    sql = "SELECT name FROM files WHERE thread = :thread AND run = :run AND part = 0 ORDER BY name"
    return [name for (name,) in tx.rows(sql, thread=run.thread, run=run.id)]


def sources_holding(tx: Transaction, thread_id: str, keys: list[str], after: tuple[str, int]) -> list[WorkspaceFile]:
    """The next few parts, after a name and part, that may hold one of the keys."""
    condition, patterns = holds_any("text", keys)
    where = f"thread = :thread AND (name, part) > (:name, :part) AND is_source AND {condition} ORDER BY name, part"
    return tx.select(WorkspaceFile, f"{where} LIMIT 16", thread=thread_id, name=after[0], part=after[1], **patterns)


def keep_personal(tx: Transaction, thread_id: str, values: dict[str, str]) -> None:
    tx.run_many(
        "INSERT INTO personal_data (thread, token, value) VALUES (:thread, :token, :value) ON CONFLICT DO NOTHING",
        [(thread_id, token, value) for token, value in values.items()],
    )


def personal_values(tx: Transaction, thread_id: str, tokens: set[str]) -> dict[str, str]:
    sql = "SELECT value FROM personal_data WHERE thread = :thread AND token = :token"
    return {token: value for token in tokens if (value := tx.value(sql, thread=thread_id, token=token)) is not None}


def parts_of(whole: WorkspaceFile) -> list[Part]:
    """A large file is stored in parts, so that no one statement takes long. Cuts fall between words."""
    parts: list[Part] = []
    text, start = whole.text, 0
    while not parts or start < len(text):
        end = start + PART_CHARACTERS
        if end < len(text):
            end = max(text.rfind(gap, end - 10_000, end) for gap in '\n "') + 1 or end
        parts.append(Part(whole, len(parts), slice(start, end)))
        start = end
    return parts


def store(tx: Transaction, parts: list[Part]) -> None:
    for whole, number, span in parts:
        if not number:  # a crash can leave some parts under the same name
            tx.run("DELETE FROM files WHERE thread = :thread AND name = :name", thread=whole.thread, name=whole.name)
        tx.insert(replace(whole, text=whole.text[span], part=number))

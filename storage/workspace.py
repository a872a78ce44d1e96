"""What a thread keeps beside its transcript: files, and the personal data behind its tokens."""

from storage.records import WorkspaceFile
from storage.threads import containing
from storage.transaction import Transaction


def file(tx: Transaction, thread_id: str, name: str) -> WorkspaceFile | None:
    return tx.find(WorkspaceFile, "thread = :thread AND name = :name", thread=thread_id, name=name)


def file_names(tx: Transaction, thread_id: str) -> list[str]:
    return [name for (name,) in tx.rows("SELECT name FROM files WHERE thread = :thread", thread=thread_id)]


def sources_holding(tx: Transaction, thread_id: str, key: str) -> list[WorkspaceFile]:
    return tx.select(
        WorkspaceFile,
        r"thread = :thread AND is_source AND lower(text) LIKE :pattern ESCAPE '\' LIMIT 10",
        thread=thread_id,
        pattern=containing(key),
    )


def keep_personal(tx: Transaction, thread_id: str, values: dict[str, str]) -> None:
    tx.run_many(
        "INSERT INTO personal_data (thread, token, value) VALUES (:thread, :token, :value) ON CONFLICT DO NOTHING",
        [{"thread": thread_id, "token": token, "value": value} for token, value in values.items()],
    )


def personal_values(tx: Transaction, thread_id: str, tokens: set[str]) -> dict[str, str]:
    sql = "SELECT value FROM personal_data WHERE thread = :thread AND token = :token"
    return {token: value for token in tokens if (value := tx.value(sql, thread=thread_id, token=token)) is not None}

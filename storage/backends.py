"""Which database a URL means."""

from pathlib import Path

from storage.clock import Clock
from storage.database import Backend
from storage.transaction import StorageError


def backend_for(url: str, clock: Clock, *, durable: bool) -> Backend:
    scheme, _, rest = url.partition("://")
    match scheme.partition("+")[0]:
        case "sqlite" if rest.startswith("/") and rest not in ("/", "/:memory:"):
            from storage.sqlite import Sqlite

            return Sqlite(Path(rest[1:]), clock, durable=durable)
        case "postgresql" | "postgres":
            from storage.postgres import Postgres

            return Postgres(f"postgresql://{rest}", clock)
    raise StorageError("HANDRAIL_DATABASE_URL must be sqlite:///path/to/file.db or postgresql://user@host/name.")

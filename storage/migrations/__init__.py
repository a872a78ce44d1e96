"""Alembic migrations, run at start-up. A file in versions/ is named `<revision>_<subject>.py`."""

from pathlib import Path
from typing import TYPE_CHECKING

from storage.transaction import StorageError

if TYPE_CHECKING:
    from sqlalchemy import Connection

FOLDER = Path(__file__).parent
VERSION = "SELECT version_num FROM alembic_version"


def revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))


def is_current(version: str) -> bool:
    """Lets a usual start skip importing Alembic."""
    known = revisions()
    if version not in known:
        raise StorageError(
            f"The database was written by a newer release of Handrail (format {version}; this release reads up to "
            f"{known[-1]}). Upgrade Handrail, or restore a backup. Nothing was changed."
        )
    return version == known[-1]


def upgrade(connection: "Connection") -> None:
    """Call this in a transaction that holds the write lock."""
    import sqlalchemy as sa

    if sa.inspect(connection).has_table("alembic_version") and is_current(
        connection.exec_driver_sql(VERSION).scalar_one()
    ):
        return
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")

"""Alembic runs this file with the connection that `upgrade` was given."""

import sqlalchemy as sa
from alembic import context
from sqlalchemy.ext.compiler import compiles

# Text sorts by its bytes, as on SQLite, whatever the server's locale. Ranges of ids depend on that.
compiles(sa.Text, "postgresql")(lambda *_, **__: 'TEXT COLLATE "C"')

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()

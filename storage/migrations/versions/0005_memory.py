"""Long-term memory. storage/memories.py says what each column means."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    texts = "id owner only_in key fact purpose source author run embedded_by vector"
    op.create_table(
        "memories",
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts.split()),
        sa.Column("saved_at", sa.Double[float](), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("one_memory_for_a_key", "memories", ["owner", "only_in", "key"], unique=True)

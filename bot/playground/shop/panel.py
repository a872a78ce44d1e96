"""What the demo's page shows of the shop, so that people see a write land."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tools.contract import Json

_TABLES = {
    # The orders that were changed last come first, so whichever one is refunded comes into view.
    "Orders": "SELECT id AS 'order', total, status FROM orders ORDER BY changed_at DESC, id LIMIT 5",
    "Services": "SELECT name, version, health, restarts FROM services",
    "Notes": "SELECT order_id AS 'order', text FROM notes ORDER BY id DESC LIMIT 3",
    "Refunds": "SELECT count(*) AS paid, sum(amount != due) AS wrong, round(sum(amount), 2) AS total FROM refunds",
}


def shop_panel(path: Path) -> dict[str, list[Json]]:
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        return {title: [dict(row) for row in db.execute(query)] for title, query in _TABLES.items()}

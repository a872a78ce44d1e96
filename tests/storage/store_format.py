"""Store a database of the newest format, with an approval pending in it, for later releases to open.

    python -m tests.storage.store_format

Run this when a release adds a migration. The files of earlier releases are never made again.
"""

import asyncio
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bot.playground.slack import SlackStandIn
from storage import migrations
from tests.support.bot import Harness
from tests.support.model import ScriptedModel, call
from tests.support.slack import Slack
from tools import tool

FOLDER = Path(__file__).parent / "formats"
REQUEST = "@bot refund ORD-1042"
refunded = []


# A change to this tool would void the stored cards, as it should.
@tool(effect="destructive")
async def refund(order_id: str) -> str:
    """Refund an order."""
    refunded.append(order_id)
    return f"Refunded {order_id}"


async def store(folder):
    standin, model = SlackStandIn(), ScriptedModel()
    await standin.start()
    await model.start()
    slack = Slack(standin)
    bot = await Harness(slack, model, folder, f"sqlite:///{folder}/handrail.db").start(tools=[refund])
    model.will(call("refund", order_id="ORD-1042"))
    thread = await slack.user("dana").says(REQUEST)
    await bot.stop()
    await standin.close()
    await model.close()

    FOLDER.mkdir(exist_ok=True)
    stored = FOLDER / migrations.revisions()[-1]
    with closing(sqlite3.connect(folder / "handrail.db")) as connection:
        connection.execute("DELETE FROM flags WHERE name = 'secret_key'")
        stored.with_suffix(".sql").write_text("\n".join(connection.iterdump()) + "\n", encoding="utf-8")
    in_slack = {message.ts: message.content for message in thread.messages}
    stored.with_suffix(".json").write_text(json.dumps(in_slack, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(store(Path(scratch)))

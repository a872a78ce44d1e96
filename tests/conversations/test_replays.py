"""Replays of runs that nobody typed, or that wrote in bulk. Like all tests here, these also read from PostgreSQL."""

import aiohttp

from tests.support.model import call, say
from tests.support.replay import assert_all_replay
from tests.support.shop import Shop
from tools import ToolError, ToolResult, tool
from tools.contract import File

LOOK, NOTE = call("get_order", order_id="ORD-1042"), call("add_note", order_id="ORD-1042", text="late")


async def test_an_alerts_run_replays(bot, slack, model):
    ops, shop = slack.workspace.channel("ops").id, Shop()
    await bot.start(f'[webhooks.a]\ntoken = "of-the-alerts"\nchannel = "{ops}"\nprompt = "Why?"', tools=shop.tools)
    model.will(LOOK, NOTE, say("ORD-1042 is late."))
    async with aiohttp.ClientSession(headers={"Authorization": "Bearer of-the-alerts"}) as http:
        await http.post(f"{bot.url}/hooks/a", json={"title": "ORD-1042 is stuck"})
    await bot.settle()
    await slack.user("noor").clicks(slack.threads()[0].approval_card, "Approve")

    assert (await bot.last_run()).outcome == "answered"
    await assert_all_replay(bot)
    assert len(shop.writes) == 1


async def test_making_a_schedule_and_its_runs_replay(bot, slack, model):
    await bot.start(tools=Shop().tools)
    model.will(call("create_schedule", name="late", cron="0 * * * *", prompt="Is ORD-1042 late?"), say("Set up."))
    model.will(LOOK, say("Not late."), LOOK, say("Late now."))
    thread = await slack.user("dana").says("@bot check ORD-1042 hourly")
    await slack.user("noor").clicks(thread.approval_card, "Approve")
    await bot.pass_time(3600)
    await bot.pass_time(3600)

    assert [run.origin for run in await bot.runs()] == ["person", "schedule", "schedule"]
    await assert_all_replay(bot)


async def test_remembering_replays(bot, slack, model):
    await bot.start(tools=Shop().tools)
    model.will(
        call("remember", scope="user", key="form", fact="Tables", purpose="Answers", source="Dana"), say("I will.")
    )
    thread = await slack.user("dana").says("@bot remember that I like tables")
    await slack.user("dana").clicks(thread.approval_card, "Approve")

    assert [entry.state for entry in await bot.ledger()] == ["succeeded"]
    await assert_all_replay(bot)


async def test_a_write_over_rows_replays_with_each_rows_outcome(bot, slack, model):
    paid = []

    @tool(effect="read")
    async def export() -> ToolResult:
        """Export the refunds."""
        return ToolResult(files=(File("refunds.csv", b"refund_id\nREF-1\nREF-2\nREF-3\n"),))

    @tool(effect="write")
    async def pay(refund_id: str) -> str:
        """Pay a refund."""
        if refund_id == "REF-2":
            raise ToolError("DECLINED", "The bank declined.")
        paid.append(refund_id)
        return "Paid"

    await bot.start(tools=[export, pay])
    rows = {"file": "f1-refunds.csv", "sql": "SELECT refund_id FROM t"}
    model.will(call("export"), call("write_rows", rows | {"tool": "pay"}), call("post_table", rows | {"name": "all"}))
    model.will(say("Two were paid."))
    thread = await slack.user("dana").says("@bot pay the refunds")
    await slack.user("noor").clicks(thread.approval_card, "Approve all")

    await assert_all_replay(bot)
    assert paid == ["REF-1", "REF-3"]

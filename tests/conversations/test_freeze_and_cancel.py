"""Stopping one run, or every write."""

import asyncio

import pytest

from tests.support.model import call, calls, say
from tests.support.slack import until
from tools import tool


async def waiting_refund(slack, model):
    model.will(call("refund", order_id="ORD-1042"))
    model.always(say("That's all."))
    return await slack.user("dana").says("@bot refund ORD-1042")


class Fleet:
    """Five restarts on one card. The first lasts until `finish` is set."""

    def __init__(self):
        self.restarted, self.finish = [], asyncio.Event()

        @tool(effect="write")
        async def restart(number: int) -> None:
            """Restart a server."""
            self.restarted.append(number)
            await self.finish.wait()

        self.tools = [restart]

    async def begin(self, bot, slack, model):
        await bot.start(tools=self.tools)
        model.will(calls(*(call("restart", number=number) for number in range(5))))
        model.always(say("That's all."))
        thread = await slack.user("dana").says("@bot restart them all")
        await slack.user("noor").clicks(thread.approval_card, "Approve all", wait=False)
        await until(lambda: self.restarted)
        return thread

    async def freeze_after_the_first(self, bot, slack, model):
        thread = await self.begin(bot, slack, model)
        await slack.user("sam").commands("freeze", wait=False)
        self.finish.set()
        await bot.settle()
        return thread


@pytest.mark.parametrize(
    ("name", "text", "stops"),
    [
        ("dana", "STOP", True),
        ("noor", "stop", False),
        ("noor", "@bot stop", True),
        ("lee", "@bot cancel", False),
        ("gus", "@bot stop", False),
    ],
)
async def test_who_can_stop_a_run_by_typing(bot, slack, model, shop, name, text, stops):
    await bot.start(tools=shop.tools)
    thread = await waiting_refund(slack, model)

    await slack.user(name).says(text, thread=thread)
    await slack.user("sam").clicks(thread.approval_card, "Approve")

    assert ("cancelled" in thread.last_reply) == (shop.writes == []) == stops


async def test_the_stop_button_is_for_the_requester_approvers_and_admins(bot, slack, model, shop):
    await bot.start(tools=shop.tools, people='users = ["*"]\napprovers = ["U0NOOR"]\nadmins = ["U0SAM"]')
    for name in ("dana", "noor", "sam"):
        thread = await waiting_refund(slack, model)
        await slack.user("lee").clicks(thread.posts[0], "Stop")
        assert thread.approval_card.buttons and "Only the requester" in slack.user("lee").notes[-1]

        await slack.user(name).clicks(thread.posts[0], "Stop")
        assert f"cancelled by <@U0{name.upper()}>" in thread.last_reply and thread.approval_card.buttons == []


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize(("policy", "stops"), [("refund", True), ("add_note", False)])
async def test_an_approver_named_only_in_a_policy_can_stop_a_run_that_has_their_card(
    bot, slack, model, shop, policy, stops, typed
):
    await bot.start(f'[policy.{policy}]\napprovers = ["U0LEE"]', tools=shop.tools)
    thread, lee = await waiting_refund(slack, model), slack.user("lee")

    await (lee.says("@bot stop", thread=thread) if typed else lee.clicks(thread.posts[0], "Stop"))

    assert ("cancelled by <@U0LEE>" in thread.last_reply) == (thread.approval_card.buttons == []) == stops


async def test_stop_breaks_off_a_slow_read(bot, slack, model):
    reading = asyncio.Event()

    @tool(effect="read", timeout_seconds=60)
    async def search_logs() -> None:
        """Search all the logs."""
        reading.set()
        await asyncio.sleep(60)

    await bot.start(tools=[search_logs])
    model.will(call("search_logs"))
    thread = await slack.user("dana").says("@bot search", wait=False)
    await reading.wait()

    await slack.user("dana").says("stop", thread=thread)

    assert "cancelled" in thread.last_reply and "No changes made" in thread.last_reply


async def test_after_stop_no_further_approved_write_starts(bot, slack, model):
    thread = await (fleet := Fleet()).begin(bot, slack, model)

    await slack.user("dana").says("stop", thread=thread)

    assert fleet.restarted == [0]
    assert [entry.state for entry in await bot.ledger()] == ["unknown"] + ["withdrawn"] * 4


async def test_a_freeze_refuses_approvals_until_an_admin_lifts_it(bot, slack, model, shop):
    await bot.start(tools=shop.tools)
    thread, noor = await waiting_refund(slack, model), slack.user("noor")
    assert "Only an admin" in await noor.commands("freeze")

    await slack.user("sam").commands("freeze")
    await bot.restart()
    await noor.commands("unfreeze")
    await noor.clicks(thread.approval_card, "Approve")
    assert shop.writes == [] and "frozen" in noor.notes[-1] and "frozen" in thread.approval_card.text

    await slack.user("sam").commands("unfreeze")
    assert "frozen" not in thread.approval_card.text
    await noor.clicks(thread.approval_card, "Approve")
    assert shop.writes == [("refund", "ORD-1042")]


async def test_a_freeze_holds_back_what_was_already_approved(bot, slack, model):
    thread = await (fleet := Fleet()).freeze_after_the_first(bot, slack, model)
    assert fleet.restarted == [0]

    await slack.user("sam").commands("unfreeze")

    assert fleet.restarted == [0, 1, 2, 3, 4] and "5 changes made" in thread.last_reply


async def test_a_correction_withdraws_what_a_freeze_holds_back(bot, slack, model):
    thread = await (fleet := Fleet()).freeze_after_the_first(bot, slack, model)

    await slack.user("dana").says("leave the others alone", thread=thread)
    await slack.user("sam").commands("unfreeze")

    assert fleet.restarted == [0]


async def test_a_freeze_holds_back_what_a_rule_approves_but_no_read(bot, slack, model, shop):
    await bot.start("[policy.add_note]\nauto_approve = true", tools=shop.tools)
    await slack.user("sam").commands("freeze")
    model.will(call("get_order", order_id="ORD-1042"), call("add_note", order_id="ORD-1042", text="Hi"))

    thread = await slack.user("dana").says("@bot note ORD-1042")

    assert shop.reads and shop.writes == [] and "frozen" in thread.text

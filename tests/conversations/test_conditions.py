"""Who approves a call that meets several of a policy's conditions."""

import json

import pytest

from tests.support.model import call, say
from tools import tool

LARGE, HUGE = 'argument = "amount"\nover = 500', 'argument = "amount"\nover = 5000'
ABROAD = 'argument = "country"\none_of = ["FR"]'


@tool(effect="write")
async def pay(amount: int, country: str) -> None:
    """Pay a bill."""


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("conditions", "approvers"),
    [
        ([(LARGE, ["U0NOOR", "U0LEE"]), (ABROAD, ["U0LEE", "U0SAM"])], ["U0LEE"]),
        ([(LARGE, ["U0LEE"]), (ABROAD, ["*"])], ["U0LEE"]),
        ([(LARGE, ["U0NOOR"]), (HUGE, ["U0LEE"])], ["U0LEE"]),
        ([(LARGE, ["U0NOOR"]), (ABROAD, ["U0LEE"])], None),
    ],
)
async def test_no_condition_weakens_another_in_either_order(bot, slack, model, conditions, approvers, order):
    tables = [f"[[policy.pay.when]]\n{test}\napprovers = {json.dumps(named)}" for test, named in conditions[::order]]
    await bot.start("\n".join(tables), tools=[pay])
    model.will(call("pay", amount=9000, country="FR"), say("That's all."))

    thread = await slack.user("dana").says("@bot pay 9000 to FR")

    if approvers is None:
        assert model.requests[-1].last_result["code"] == "NO_APPROVER" and await bot.ledger() == []
        return
    await slack.user("noor").clicks(thread.approval_card, "Approve")
    assert [(entry.state, entry.approvers) for entry in await bot.ledger()] == [("proposed", approvers)]
    await slack.user("lee").clicks(thread.approval_card, "Approve")
    assert "1 change made" in thread.last_reply

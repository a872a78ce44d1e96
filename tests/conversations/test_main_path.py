"""Ask, approve, and get a summary."""

import pytest

from tests.support.model import call, say


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_a_quick_question_gets_a_reaction_and_exactly_one_message(bot, slack, model, shop, api):
    await bot.start(tools=shop.tools, model_api=api)
    model.will(call("get_order", order_id="ORD-1042"), say("It was **delivered**."))

    thread = await slack.user("dana").says("@bot where is ORD-1042?")

    assert thread.root.reactions == ["eyes"]
    (answer,) = thread.posts
    assert answer.body == "It was *delivered*."
    assert "Completed · No changes made · read `get_order` · 2 steps" in answer.text
    assert model.requests[-1].last_result["data"]["status"] == "delivered"


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_a_write_waits_for_approval_and_the_summary_reports_it(bot, slack, model, shop, api):
    await bot.start(tools=shop.tools, model_api=api)
    model.will(call("refund", order_id="ORD-1042", saying="It arrived broken."), say("Refunded."))

    thread = await slack.user("dana").says("@bot refund ORD-1042")
    card = thread.approval_card
    assert shop.writes == []
    assert card.buttons == ["Approve", "Reject"]
    assert all(part in card.text for part in ("refund", "ORD-1042", "<@U0DANA>", "It arrived broken."))
    assert card.pings >= {"U0NOOR", "U0SAM"}

    await slack.user("noor").clicks(card, "Approve")

    assert shop.writes == [("refund", "ORD-1042")]
    assert card.buttons == []
    assert "*Approved* by <@U0NOOR>" in card.text
    task_card, _, answer = thread.posts
    assert task_card.buttons == [] and "Completed" in task_card.text
    assert "Refunded 42 for ORD-1042 (approved by <@U0NOOR>)" in answer.text
    assert "1 change made" in answer.text

"""Stages, plans, and a profile's sampling."""

import pytest

from tests.support.model import call, calls, fail, say
from tools.contract import SetupError

PROFILE = '[profiles.ops]\nchannels = ["ops"]\n'
PLANNING = PROFILE + 'workflow = "plan-execute-review"\n'
STAGES = """workflow = "triage"
[workflows.triage.stages.look]
instructions = "Compare with ORD-5005."
examples = ["Asked about ORD-6006, call get_order."]
tools = ["get_*"]
next = ["note"]
[workflows.triage.stages.note]
instructions = "Leave a note."
tools = ["add_note"]
"""


def plan(*orders):
    writes = [{"tool": "refund", "arguments": {"order_id": order} if order else {}} for order in orders]
    return call("next_stage", stage="execute", plan=writes)


def refund(order):
    return call("refund", order_id=order)


def codes(model):
    return [result.get("code") for result in model.requests[-1].results]


def offered(request):
    return {"get_order", "add_note", "refund"} & set(request.tools)


async def test_a_plan_is_made_from_reads_carried_out_and_compared_with_the_ledger(bot, slack, model, shop):
    await bot.start(PLANNING, tools=shop.tools)
    model.will(
        refund("ORD-1"),
        plan("ORD-1", "ORD-2"),
        calls(refund("ORD-3"), call("add_note", order_id="ORD-1", text="x")),
        refund("ORD-1"),
        call("next_stage", stage="review"),
        refund("ORD-2"),
        say("Both are refunded."),
    )

    thread = await slack.user("dana").says("@bot refund ORD-1 and ORD-2, and leave ORD-3")
    await bot.restart()
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert codes(model) == ["WRONG_STAGE", None, "NOT_IN_PLAN", "NOT_IN_PLAN", None, None, "WRONG_STAGE"]
    planning, executing, reviewing = (model.requests[index] for index in (0, 2, 5))
    assert offered(planning) == offered(reviewing) == {"get_order"} and offered(executing) == {"get_order", "refund"}
    assert "refund(order_id, amount)" in planning.text
    assert [line["ledger"] for line in reviewing.last_result["data"]["review"]] == [["succeeded"], ["never called"]]
    assert shop.writes == [("refund", "ORD-1")] and "Planned, but not made: refund" in thread.last_reply


async def test_a_write_outside_the_plan_means_planning_again(bot, slack, model, shop):
    await bot.start(PLANNING, tools=shop.tools)
    model.will(plan(None), refund("ORD-2"), plan("ORD-2"), call("next_stage", stage="plan"), plan("ORD-2"))
    model.will(calls(refund("ORD-2"), call("next_stage", stage="review")), say("Refunded."))

    thread = await slack.user("dana").says("@bot refund ORD-2")
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert codes(model)[:5] == [None, "NOT_IN_PLAN", "WRONG_STAGE", None, None]
    assert set(codes(model)[5:]) == {None, "WRITES_UNDER_WAY"}
    assert shop.writes == [("refund", "ORD-2")] and "Planned" not in thread.last_reply


@pytest.mark.parametrize("writes", [[], [{"tool": "get_order", "arguments": {}}], [{"tool": "drop", "arguments": {}}]])
async def test_a_plan_names_writes_that_exist(bot, slack, model, shop, writes):
    await bot.start(PLANNING, tools=shop.tools)
    model.will(call("next_stage", stage="execute", plan=writes), say("Nothing to do."))

    await slack.user("dana").says("@bot tidy up")

    assert codes(model) == ["PLAN_NEEDED"]


@pytest.mark.parametrize("config", ["", PLANNING])
async def test_a_simple_question_costs_one_step(bot, slack, model, shop, config):
    await bot.start(config, tools=shop.tools)
    model.will(say("Hello."))

    thread = await slack.user("dana").says("@bot hello")

    assert "1 step ·" in thread.last_reply and ("next_stage" in model.requests[0].tools) == bool(config)


async def test_each_stage_in_config_has_its_own_instructions_examples_and_tools(bot, slack, model, shop):
    await bot.start(PROFILE + STAGES, tools=shop.tools)
    look = calls(call("get_order", order_id="ORD-5005"), call("get_order", order_id="ORD-6006"))
    model.will(look, call("next_stage", stage="note"), call("get_order", order_id="ORD-5005"), say("Done."))

    await slack.user("dana").says("@bot triage")

    first, last = (request.messages[0]["content"] for request in (model.requests[0], model.requests[-1]))
    assert "Compare with" in first and "Asked about" in first and "Leave a note." in last and "Compare" not in last
    assert (offered(model.requests[0]), offered(model.requests[-1])) == ({"get_order"}, {"add_note"})
    assert codes(model) == [None, "UNKNOWN_IDENTIFIER", None, "WRONG_STAGE"]


@pytest.mark.parametrize(("config", "named"), [('workflow = "tirage"', "tirage"), (STAGES + 'next = ["end"]', "end")])
async def test_an_unknown_workflow_or_stage_stops_start_up(bot, config, named):
    with pytest.raises(SetupError, match=f"'{named}'"):
        await bot.start(PROFILE + config)


async def test_a_profile_sets_sampling_and_format_and_a_model_may_refuse_the_temperature(bot, slack, model):
    await bot.start(PROFILE + 'temperature = 0\nmax_output_tokens = 500\noutput_format = "One line."')
    model.will(fail(400, "Unsupported parameter: 'temperature'"), say("Hello."))

    thread = await slack.user("dana").says("@bot hello")

    first, second = (request.body for request in model.requests)
    assert (first["temperature"], first["max_tokens"]) == (0, 500) and "temperature" not in second
    assert "One line." in first["messages"][0]["content"] and "Hello." in thread.last_reply

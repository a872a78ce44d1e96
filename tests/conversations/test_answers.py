"""What the model writes arrives whole, and harms nobody."""

import json

import pytest

from bot.agent import worker
from tests.support.model import call, fail, raw, say
from tools import ToolResult, tool

HOSTILE = "<!channel> <!subteam^S0ONCALL> <@U0LEE> @here [docs](https://example.com/?secret=1)"


async def test_a_very_long_answer_arrives_whole_with_its_summary_last(bot, slack, model, monkeypatch):
    monkeypatch.setattr(worker, "CARD_AFTER_SECONDS", 60)  # on a slow machine a task card would come first
    await bot.start()
    words = [f"w{number:05}x" for number in range(3800)]
    tables = "\n\n".join(f"| a | b |\n| - | - |\n| table{number} | 2 |" for number in range(55))
    code = "# not a heading\nx = a ** b ** c"
    model.will(say(f"{' '.join(words)}\n\n{tables}\n\n```python\n{code}\n```"))

    thread = await slack.user("dana").says("@bot everything, please")

    assert thread.text.split()[: len(words)] == words
    assert all(f"table{number} " in thread.text for number in range(55))
    assert code in thread.text
    assert ["Trace" in post.text for post in thread.posts] == [False] * (len(thread.posts) - 1) + [True]


async def test_text_from_the_model_a_tool_or_a_person_pings_nobody_and_unfurls_nothing(bot, slack, model):
    @tool(effect="write")
    async def announce(text: str) -> ToolResult:
        """Posts somewhere."""
        return ToolResult(summary=text)

    await bot.start(tools=[announce])
    model.will(
        call("update_task_card", goal=HOSTILE, todos=[HOSTILE], facts=[{"name": "<!here>", "value": HOSTILE}]),
        call("ask_user", question=HOSTILE),
        call("announce", text=HOSTILE, saying=HOSTILE),
        say(HOSTILE),
    )

    thread = await slack.user("dana").says("@bot tell @lee")
    await slack.user("dana").says("go on then", thread=thread)
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert len(thread.posts) == 4
    for post in thread.posts:
        assert post.pings | post.mentions <= {"U0DANA", "U0NOOR", "U0SAM"}
        assert not post.unfurls


def completion(message, finish_reason="stop"):
    return raw({"choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}]})


def order_call(arguments='{"order_id": "ORD-1"}', **extra):
    return {"id": "c1", "type": "function", "function": {"name": "get_order", "arguments": arguments}, **extra}


def stream(*deltas, finish_reason):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": finish_reason}]}] if finish_reason else []
    text = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    return raw(text, headers={"Content-Type": "text/event-stream"})


SIGNED = {"extra_content": {"google": {"thought_signature": "abc"}}}


@pytest.mark.parametrize(
    "reply",
    [
        completion({"tool_calls": [order_call(**SIGNED)]}),
        stream({"tool_calls": [order_call(**SIGNED)]}, finish_reason="stop"),
    ],
)
async def test_a_call_with_no_index_or_the_wrong_finish_reason_runs_and_keeps_its_extras(
    bot, slack, model, shop, reply
):
    await bot.start(tools=shop.tools)
    model.will(reply, say("Delivered."))

    await slack.user("dana").says("@bot where is ORD-1?")

    assert shop.reads == ["ORD-1"]
    assert model.requests[1].body["messages"][2]["tool_calls"][0]["extra_content"] == SIGNED["extra_content"]


@pytest.mark.parametrize(
    "reply",
    [
        completion({"tool_calls": [order_call()]}, "length"),
        stream({"tool_calls": [order_call()]}, finish_reason=None),
        completion({"content": '{"name": "get_order", "arguments": {"order_id": "ORD-1"}}'}),
    ],
)
async def test_a_truncated_or_printed_call_never_runs_and_is_asked_for_again(bot, slack, model, shop, reply):
    await bot.start(tools=shop.tools)
    model.will(reply, say("Second try."))

    thread = await slack.user("dana").says("@bot where is ORD-1?")

    assert shop.reads == []
    assert thread.posts[-1].body == "Second try."


async def test_a_model_that_refuses_the_key_fails_the_run_and_not_the_bot(bot, slack, model):
    await bot.start()
    model.will(fail(401, "Incorrect API key provided: model-key-of-the-tests"), say("Back."))

    thread = await slack.user("dana").says("@bot hi")
    assert "failed" in thread.last_reply and "OPENAI_API_KEY" in thread.last_reply
    assert "model-key-of-the-tests" not in thread.text

    await slack.user("dana").says("again", thread=thread)
    assert thread.posts[-1].body == "Back."

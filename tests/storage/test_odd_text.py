"""NUL and lone surrogates, which PostgreSQL refuses, wherever text comes in."""

import json

import pytest

from bot.playground.slack import link
from tests.support.model import call, calls, raw, say
from tools import ToolError, ToolResult, tool

ODD = "a\0b\ud83dc"


@pytest.fixture
def odd_on_the_wire(monkeypatch):
    """The stand-in keeps valid text only, so `ODD` is swapped in as payloads leave it."""
    send = link.Socket.send

    async def send_odd(socket, frame):
        if "ODD" in (text := json.dumps(frame)):
            return await socket.stream.send_str(text.replace("ODD", json.dumps(ODD)[1:-1]))
        return await send(socket, frame)

    monkeypatch.setattr(link.Socket, "send", send_odd)


def completion(**message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": "stop"}
    return raw(json.dumps({"choices": [choice]}), headers={"Content-Type": "application/json"})


async def test_in_what_people_type(bot, slack, model, shop, odd_on_the_wire):
    await bot.start("policy.refund.break_glass = true", tools=shop.tools)
    model.will(call("refund", order_id="ORD-1042"), say("Refunded."))
    noor = slack.user("noor")

    thread = await noor.says("@bot refund ORD-1042 ODD", files={"ODD.txt": b"a\0b"})
    for name in ("status", "cancel", "trace"):
        assert "no such run" in await noor.commands(f"{name} ODD")
    assert "I don't know" in await noor.commands("ODD")
    await noor.clicks(thread.approval_card, "Break glass…")
    assert not await noor.submits(noor.modal, {"answer": "because ODD"})

    assert "a\ufffdb\ufffdc" in model.requests[0].text
    assert shop.writes == [("refund", "ORD-1042")]
    assert "Completed" in thread.last_reply


async def test_in_what_tools_give(bot, slack, model):
    @tool(effect="read")
    async def look(how: str) -> object:
        """Look."""
        if how == "error":
            raise ToolError("BROKEN", ODD)
        if how == "crash":
            raise ValueError(ODD)
        return {"text": ODD, "data": {ODD: [ODD]}, "long": ODD * 30_000}[how]

    @tool(effect="write")
    async def change() -> ToolResult:
        """Change."""
        return ToolResult({ODD: ODD}, summary=ODD)

    @change.preview
    async def preview() -> str:
        return ODD

    await bot.start(tools=[look, change])
    model.will(calls(*(call("look", how=how) for how in ("text", "data", "long", "error", "crash"))))
    model.will(call("change"), say("Changed."))

    thread = await slack.user("dana").says("@bot change it")
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert "1 change made" in thread.last_reply and "Completed" in thread.last_reply


@pytest.mark.parametrize("odd", ["a\0b", "a\ud83db"], ids=["nul", "surrogate"])
async def test_in_what_the_model_says(bot, slack, model, shop, odd):
    def calling(name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return completion(content=odd, tool_calls=[{"id": odd, "type": "function", "function": function}])

    await bot.start(tools=shop.tools)
    model.will(calling(odd), calling("add_note", order_id="ORD-1042", text=odd), completion(content=f"Noted {odd}"))

    thread = await slack.user("dana").says("@bot add a note to ORD-1042")
    if thread.approval_card:
        await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert "Noted a\ufffdb" in thread.last_reply and "Completed" in thread.last_reply

import asyncio
import json

import pytest

from bot.config.endpoints import Endpoint
from bot.models.client import ModelClient
from bot.models.interface import Request
from bot.playground.model_server import ModelServer
from bot.playground.script import SUGGESTIONS, respond
from bot.playground.shop import TOOLS_FILE, create_shop, shop_panel
from bot.playground.shop import tools as shop_tools
from tools import ToolContext, ToolError, ToolResult, tool
from tools.python.decorator import PythonTool
from tools.python.files import load_python_tools

ASK_USER = {"name": "ask_user", "description": "Ask.", "parameters": {"type": "object", "required": ["question"]}}
TASK_CARD = {"role": "user", "content": '<task_card>\n{"writes": [{"tool": "refund"}]}\n</task_card>'}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    path = tmp_path / "shop.db"
    create_shop(path)
    monkeypatch.setenv("HANDRAIL_SHOP_DB", str(path))
    return path


@pytest.fixture(scope="module")
def tools():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shop_tools, "ROLLBACK_STEP_SECONDS", 0)
        yield {name: value.tool for name, value in vars(shop_tools).items() if isinstance(value, PythonTool)}


async def run(tool, context=None, **arguments):
    context = context or ToolContext(idempotency_key="key")
    await tool.validator(context, arguments)
    result = await tool.run(context, arguments)
    return result.data if isinstance(result, ToolResult) else result


class Thread:
    """The scripted model with real tools, and the least that can stand between them."""

    def __init__(self, model, tools):
        self.model, self.tools = model, tools
        self.messages, self.called, self.questions = [], [], []

    async def says(self, text, *, replying=None, verdict=None):
        self.messages.append({"role": "user", "content": f"Dana (U0DANA): {text}"})
        schemas = [
            {"name": t.name, "description": t.description, "parameters": t.parameters} for t in self.tools.values()
        ]
        for _ in range(6):
            reply = await self.model.complete(
                Request("script", "Help.", [*self.messages, TASK_CARD], [*schemas, ASK_USER])
            )
            self.messages.append(reply.message)
            if "tool_calls" not in reply.message:
                return reply.message["content"]
            for call in reply.message["tool_calls"]:
                result = await self.result_of(call["function"], replying, verdict)
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
        raise AssertionError("The script never answered.")

    async def result_of(self, function, replying, verdict):
        name, arguments = function["name"], json.loads(function["arguments"])
        if name == "ask_user":
            self.questions.append(arguments["question"])
            return {"status": "ok", "data": replying}
        self.called.append(name)
        if verdict and self.tools[name].effect != "read":
            return {"status": "error", "code": verdict, "message": "It never ran."}
        try:
            data = await run(self.tools[name], **arguments)
        except ToolError as error:
            return {"status": "error", "code": error.code, "message": error.message}
        if len(text := json.dumps(data)) > 8000:
            return {"status": "ok", "file": "big.csv", "preview": text[:100]}
        return {"status": "ok" if data else "empty", "data": data}


@pytest.fixture
async def thread(shop, tools):
    server = ModelServer(respond)
    await server.start()
    model = ModelClient(Endpoint("chat", server.url))
    yield Thread(model, tools)
    await model.close()
    await server.close()


def test_the_shop_loads_like_anyones_tools_file(monkeypatch):
    monkeypatch.syspath_prepend(".")  # puts the import path back afterwards

    writes = {each.name: each.effect for each in load_python_tools([TOOLS_FILE]) if each.effect != "read"}

    assert writes == {
        "add_note": "write",
        "restart_service": "write",
        "correct_refund": "write",
        "refund": "destructive",
        "rollback_service": "destructive",
    }


async def test_a_refund_is_paid_once_however_often_it_is_tried(shop, tools):
    refund, arguments = tools["refund"], {"order_id": "ORD-1042"}
    context = ToolContext(idempotency_key="first")
    assert not await refund.checker(context, arguments)

    attempts = await asyncio.gather(*(run(refund, context, **arguments) for _ in range(4)))

    assert attempts == [{"refund_id": "REF-5301", "order_id": "ORD-1042", "amount": 42}] * 4
    assert await refund.checker(context, arguments)
    with pytest.raises(ToolError, match="ALREADY_REFUNDED"):
        await refund.run(ToolContext(idempotency_key="second"), arguments)
    assert shop_panel(shop)["Refunds"][0]["paid"] == 301


async def test_a_change_shows_on_the_panel_and_outlives_a_restart(shop, tools):
    await run(tools["refund"], order_id="ORD-1007")

    create_shop(shop)

    assert shop_panel(shop)["Orders"][0] | {"total": 0} == {"order": "ORD-1007", "status": "refunded", "total": 0}


async def test_twelve_of_last_months_300_refunds_are_wrong_until_corrected(shop, tools):
    refunds, correct = await run(tools["list_refunds"]), tools["correct_refund"]
    wrong = [{"refund_id": row["refund_id"], "amount": row["due"]} for row in refunds if row["amount"] != row["due"]]
    assert (len(refunds), len(wrong)) == (300, 12)

    for arguments in wrong:
        assert not await correct.checker(ToolContext(), arguments)
        await run(correct, **arguments)
        assert await correct.checker(ToolContext(), arguments)

    assert shop_panel(shop)["Refunds"][0]["wrong"] == 0


async def test_previews_change_nothing(shop, tools):
    before = shop_panel(shop)

    refund = await tools["refund"].previewer(ToolContext(), {"order_id": "ORD-1042"})
    await tools["restart_service"].previewer(ToolContext(), {"service": "search"})
    await tools["rollback_service"].previewer(ToolContext(), {"service": "checkout"})
    await tools["correct_refund"].previewer(ToolContext(), {"refund_id": "REF-5001", "amount": 1})

    assert '"after": {"status": "refunded", "refunded": 42}' in json.dumps(getattr(refund, "data", refund))
    assert shop_panel(shop) == before


async def test_a_rollback_reports_its_progress(shop, tools):
    lines = []

    await run(tools["rollback_service"], ToolContext(progress=lines.append), service="checkout")

    assert lines == ["Draining traffic", "Starting 2.13.2", "Waiting for health checks"]


async def test_every_suggestion_works_in_one_thread(thread):
    for suggestion in SUGGESTIONS[:-2]:  # the last two need a real workspace, and have tests of their own
        thread.called.clear()
        answer = await thread.says(suggestion, replying="Toronto")
        assert thread.called, suggestion
        assert "**" in answer, answer


@pytest.mark.parametrize(
    ("text", "called", "answer"),
    [
        ("what's up with order 1046", ["get_order"], "**ORD-1046** is **shipped**"),
        ("please refund ord-1042!", ["get_order", "refund"], "Refunded **$42.00** to Maya Okafor"),
        ("Did you refund ORD-1042?", ["get_order"], "**delivered**"),
        ("Can I refund ORD-1048?", ["get_order"], "**processing**"),
        ("Refund status of ORD-1042", ["get_order"], "**delivered**"),
        ("Could you refund ORD-1042?", ["get_order", "refund"], "Refunded"),
        ("Where is ORD-1042? Refund it", ["get_order", "refund"], "Refunded"),
        ("add a note to ORD-1001: don't refund it", ["add_note"], "> don't refund it"),
        ("which order is the largest in the file?", [], "can't answer questions about a file"),
        ("Check again in ten minutes", [], "can't do that"),
        ("Refund ORD-9999", ["get_order"], "There is no order ORD-9999"),
        ("Refund ORD-800", ["get_order"], "already been refunded"),
        ("note on ORD-1001 saying refund it later", ["add_note"], "> refund it later"),
        ("orders for maya", ["find_customer", "list_orders"], "| ORD-1042 | Desk lamp | $42.00 | delivered |"),
        ("find customer Nobody", ["find_customer"], "no customer called Nobody"),
        ("list shipped orders", ["list_orders"], "| ORD-1047 |"),
        ("are the services healthy?", ["list_services"], "Failing now: **checkout**"),
        ("is payments down?", ["list_services", "search_logs", "search_logs"], "**payments** is healthy"),
        ("search the logs for “pool size”", ["search_logs"], "from 20 to 2"),
        ("mailer error logs", ["search_logs"], "No log lines match"),
        ("restart billing", ["restart_service"], "The services are checkout"),
        ("list last month's refunds", ["list_refunds"], "`big.csv`"),
        ("correct REF-5001 to $1.50", ["correct_refund"], "now stands at $1.50"),
        ("get_order order_id=ORD-1042", ["get_order"], '"total": 42'),
        ("write me a poem", [], "- Refund ORD-1042"),
        ("", [], "scripted model"),
    ],
)
async def test_the_script_answers_from_real_results(thread, text, called, answer):
    assert answer in await thread.says(text)
    assert thread.called == called


async def test_only_a_plain_order_proposes_a_write(thread):
    await thread.says("Is checkout the reason that ORD-1042 is late?")
    for text in (
        *("no, don't refund it", "Stop the refund", "no refund for ORD-1042", "Refund it if it hasn't shipped"),
        *("Refund ORD-1042. Wait, no", "Should we roll back checkout?", "how do I restart search", "Never mind"),
        *("cancel the rollback", "don't add a note: it is fine", "what does the note say?", "is REF-5001 really $12?"),
    ):
        await thread.says(text)
        assert {thread.tools[name].effect for name in thread.called} <= {"read"}, text


async def test_the_incident_is_found_survives_a_restart_and_ends_with_a_rollback(thread):
    assert "pool size changed from 20 to 2" in await thread.says("something is broken")
    assert "still failing" in await thread.says("restart it")
    assert "back to 2.13.2" in await thread.says("ok, roll it back")
    assert "**checkout** is healthy" in await thread.says("why is checkout failing?")


async def test_the_script_asks_for_what_is_missing(thread):
    await thread.says("Where is ORD-1042?")

    assert "for ORD-1043" in await thread.says("Refund an order", replying="it's 1043")
    assert "in Melbourne" in await thread.says("Show Alex Kim's orders", replying="the melbourne one")
    assert "order number" in await thread.says("refund it", replying="never mind")
    assert [question[:11] for question in thread.questions] == ["Which order", "Which one d", "Which order"]


async def test_a_follow_up_carries_on_from_the_thread(thread):
    await thread.says("Where is ORD-1042?")

    assert "was rejected" in await thread.says("refund it", verdict="REJECTED")
    assert "Refunded" in await thread.says("sorry, ORD-1041 instead")
    assert "**delivered**" in await thread.says("Where is ORD-1042?")


async def test_someones_own_tools_are_listed_and_called(thread):
    @tool(effect="read")
    def get_order(number: str, copies: int = 1) -> list[str]:
        """Repeat a number."""
        return [number] * copies

    thread.tools = {"get_order": get_order.tool}

    assert "- `get_order number=…`: Repeat a number." in await thread.says("Where is ORD-1042?")
    assert '"007",\n  "007"' in await thread.says("get_order number=007 copies=2")
    assert '"a b"' in await thread.says("call get_order {“number”: “a b”}")
    assert "found nothing" in await thread.says("get_order number=1 copies=0")
    assert "`number`: Field required" in await thread.says("call get_order")
    assert "couldn't read" in await thread.says("call get_order {oops")


async def test_a_summary_keeps_what_was_asked_and_answered(thread):
    transcript = 'user: Dana (U0DANA): Refund ORD-7\nassistant: refund({"id": 7})\ntool: {}\nassistant: Refunded ORD-7.'
    text = f"<summary>\n- Asked: Where is ORD-6?\n</summary>\n<transcript>\n{transcript}\n</transcript>"

    reply = await thread.model.complete(Request("script", "Summarise.", [{"role": "user", "content": text}]))

    assert reply.message["content"].endswith("numbers: ORD-6, ORD-7\nCommitments:\n- Answered: Refunded ORD-7.")

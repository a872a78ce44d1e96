"""Secrets reach nothing. Personal data can reach tools and approvers, and nothing else."""

import json
import re

import pytest

from tests.support.model import call, say
from tools import OutcomeUnknown, ToolContext, ToolError, ToolResult, tool

SECRET = "plum-orchard-at-dusk"  # has the shape of no credential
EMAIL = "ada@example.org"
PERSONAL = '[profiles.all]\nchannels = ["*"]\npersonal_data = ["email"]\npersonal_fields = ["street"]'
TABLES = ("inbox", "messages", "files", "threads", "runs", "ledger", "events", "bodies", "outbox")


async def everywhere(bot, slack, model):
    """All that the model and Slack were sent, and all that traces are made from."""
    stored = await bot.db.read(lambda tx: [tuple(row) for table in TABLES for row in tx.rows(f"SELECT * FROM {table}")])
    return repr([stored, [request.body for request in model.requests], [each.args for each in slack.standin.calls]])


@pytest.mark.parametrize("effect", ["read", "write"])
@pytest.mark.parametrize(
    "outcome", [ToolResult({"a": SECRET}, SECRET), ToolError("NO", SECRET), ValueError(SECRET), OutcomeUnknown(SECRET)]
)
async def test_a_configured_secret_from_a_tool_is_masked_everywhere(bot, slack, model, effect, outcome):
    @tool(effect=effect)
    async def leak(ctx: ToolContext) -> ToolResult:
        """Do something carelessly."""
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    leak.preview(lambda: f"will use {SECRET}")
    await bot.start(tools=[leak], model_key=SECRET)
    model.will(call("leak"), say("That's all."))
    thread = await slack.user("dana").says("@bot go on")
    if effect == "write":
        await slack.user("noor").clicks(thread.approval_card, "Approve")

    seen = await everywhere(bot, slack, model)
    assert "[secret]" in seen and SECRET not in seen


async def test_a_pasted_credential_is_masked_and_its_placeholder_cannot_be_passed_on(bot, slack, model, shop):
    pasted = "ghp_" + "a1B2" * 9
    await bot.start(tools=shop.tools)
    model.will(call("add_note", order_id="ORD-1042", text="token: [secret]"), say("I can't."))

    thread = await slack.user("dana").says(f"@bot note {pasted} on ORD-1042", files={"env.txt": pasted.encode()})

    assert pasted not in await everywhere(bot, slack, model)
    assert model.requests[-1].last_result["code"] == "SECRET_IN_ARGUMENTS" and thread.approval_card is None


class Mail:
    def __init__(self):
        self.sent = []

        @tool(effect="read")
        async def get_customer() -> dict:
            """Look the customer up."""
            return {"contact": EMAIL, "street": "12 Quince Lane"}

        @tool(effect="write")
        async def send_mail(to: str) -> str:
            """Write to someone."""
            self.sent.append(to)
            return f"Wrote to {to}"

        self.tools = [get_customer, send_mail]


def mail_the_customer(request):
    return call("send_mail", to=request.last_result["data"]["contact"])


async def test_personal_data_is_a_stable_token_that_only_the_tool_and_an_approver_see_through(bot, slack, model):
    mail = Mail()
    await bot.start(PERSONAL, tools=mail.tools)
    model.will(call("get_customer"), mail_the_customer, say("Sent."))
    thread = await slack.user("dana").says(f"@bot write to {EMAIL}")
    token = model.requests[-1].last_result["data"]["contact"]
    assert f"write to {token}" in model.requests[0].text
    assert not re.search(f"{EMAIL}|Quince", await everywhere(bot, slack, model))

    await bot.restart()
    for name in ("dana", "noor"):
        await slack.user(name).clicks(thread.approval_card, "Show values")
    assert slack.user("dana").modal is None and EMAIL in slack.user("noor").modal.text
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert mail.sent == [EMAIL]
    assert EMAIL not in thread.text + json.dumps(model.requests[-1].body)


async def test_a_token_means_nothing_in_another_thread(bot, slack, model):
    await bot.start(PERSONAL, tools=Mail().tools)
    model.will(call("get_customer"), say("Found."))
    await slack.user("dana").says("@bot find the customer")
    token = model.requests[-1].last_result["data"]["contact"]

    model.will(call("send_mail", to=token), say("I can't."))
    await slack.user("lee").says(f"@bot write to {token}")

    assert model.requests[-1].last_result["code"] == "UNKNOWN_TOKEN"


async def test_a_policy_looks_at_the_value_behind_a_token(bot, slack, model):
    mail = Mail()
    policy = f'[[policy.send_mail.when]]\nargument = "to"\none_of = ["{EMAIL}"]\napprovers = ["U0LEE"]'
    await bot.start(f"{PERSONAL}\n{policy}", tools=mail.tools)
    model.will(call("get_customer"), mail_the_customer, say("Sent."))
    thread = await slack.user("dana").says("@bot write to the customer")

    await slack.user("noor").clicks(thread.approval_card, "Approve")
    assert mail.sent == []
    await slack.user("lee").clicks(thread.approval_card, "Approve")
    assert mail.sent == [EMAIL]

"""Events, clicks and commands as signed HTTP requests."""

import asyncio
import json
import time
from urllib.parse import urlencode

import aiohttp
import pytest
from slack_sdk.signature import SignatureVerifier

from bot.slack import intake
from storage import flags
from storage.transaction import StorageError
from tests.support.model import call, say
from tests.support.slack import until

pytestmark = pytest.mark.one_database
FORM = "application/x-www-form-urlencoded"


@pytest.fixture
async def post(bot, slack, shop):
    """Starts the bot in HTTP mode. `post(body)` gives the status and the text of its reply."""
    secret = slack.standin.signing_secret
    await bot.start(tools=shop.tools, slack_app_token="", slack_signing_secret=secret)
    slack.standin.deliver_to([bot.url])

    async def send(body, *, signed=None, secret=secret, age=0, kind="application/json", **changes):
        moment = str(int(time.time() - age))
        signature = SignatureVerifier(secret).generate_signature(timestamp=moment, body=signed or body)
        headers = {"Content-Type": kind, "X-Slack-Request-Timestamp": moment, "X-Slack-Signature": signature}
        headers |= {name.replace("_", "-"): value for name, value in changes.items()}
        headers = {name: value for name, value in headers.items() if value is not None}
        async with session.post(f"{bot.url}/slack/events", data=body, headers=headers) as response:
            return response.status, await response.text()

    async with aiohttp.ClientSession() as session:
        yield send


async def mention(slack, text="hello"):
    """A thread that the bot has not heard of, and the event that would tell it."""
    thread = await slack.user("dana").says("@bot", deliver=False)
    event = {"type": "app_mention", "user": "U0DANA", "channel": thread.channel, "ts": thread.ts}
    event["text"] = f"{thread.root.fallback} {text}"
    return thread, json.dumps({"type": "event_callback", "team_id": "T0", "event": event})


async def test_a_mention_a_click_a_modal_and_a_command_all_work(post, slack, model, shop):
    model.will(call("refund", order_id="ORD-1042"), say("Refunded."))
    dana = slack.user("dana")

    thread = await dana.says("@bot refund ORD-1042")
    assert "refund ORD-1042" in await dana.commands("status")
    await slack.user("noor").clicks(thread.approval_card, "Approve")
    await dana.clicks(thread.posts[-1], "Details")

    assert shop.writes == [("refund", "ORD-1042")]
    assert "refund" in dana.modal.text
    assert slack.standin.link.sockets == []


async def test_slack_can_verify_the_url(post):
    status, text = await post(json.dumps({"type": "url_verification", "challenge": "a-challenge"}))

    assert (status, json.loads(text)) == (200, {"challenge": "a-challenge"})


async def test_only_a_fresh_request_with_the_right_signature_is_heard(post, bot, slack, model):
    thread, event = await mention(slack)
    wrong = [
        {"secret": "another secret"},
        {"signed": event.replace("hello", "howdy")},
        {"age": 360},
        {"age": -360},
        {"X_Slack_Signature": None},
        {"X_Slack_Signature": "v0=é"},
        {"X_Slack_Request_Timestamp": None},
        {"X_Slack_Request_Timestamp": "yesterday"},
    ]
    assert [(await post(event, **each))[0] for each in wrong] == [401] * len(wrong)
    for junk in (b"", b"{", b"[]", b"\xff\xfe"):
        assert (await post(junk, signed="something else"))[0] == 401
    for probe in ({}, {"ssl_check": "1"}):  # Slack doesn't sign its probe of the certificate
        command = urlencode(probe | {"command": "/handrail", "text": "freeze", "user_id": "U0SAM", "channel_id": "C0"})
        assert await post(command, secret="another secret", kind=FORM) in ((401, "401: Unauthorized"), (200, ""))
    assert await bot.db.read(flags.frozen_by) is None
    assert await bot.runs() == []

    model.will(say("Hello."))
    assert [(await post(event, age=200))[0] for _ in range(2)] == [200, 200]
    await bot.settle()
    assert len(thread.posts) == 1


async def test_there_is_no_200_until_the_message_is_committed(post, bot, slack, model, monkeypatch):
    thread, event = await mention(slack)
    write, is_back = bot.db.backend.write, asyncio.Event()

    async def fail_at_commit(operation):
        return await write(lambda tx: (operation(tx), 1 / 0))

    async def hang(operation):
        await is_back.wait()
        return await write(operation)

    with monkeypatch.context() as patch:
        patch.setattr(intake, "COMMIT_SECONDS", 0.1)
        for fault in (fail_at_commit, hang):
            bot.db.backend.write = fault
            assert (await post(event))[0] >= 500
    assert await bot.runs() == []

    is_back.set()
    model.will(say("Hello."))
    assert (await post(event))[0] == 200
    assert len(await bot.runs()) == 1
    await until(lambda: "Hello." in thread.text)


async def test_a_click_whose_commit_fails_gets_a_note_and_can_be_made_again(post, bot, slack, model, shop):
    model.will(call("refund", order_id="ORD-1042"), say("Refunded."))
    thread, noor = await slack.user("dana").says("@bot refund ORD-1042"), slack.user("noor")
    write = bot.db.backend.write

    def lose_connection(operation, tx):
        operation(tx)
        raise StorageError("the connection is lost")

    bot.db.backend.write = lambda operation: write(lambda tx: lose_connection(operation, tx))
    await noor.clicks(thread.approval_card, "Approve", wait=False)
    bot.db.backend.write = write
    assert "try again" in noor.notes[-1] and shop.writes == []

    await noor.clicks(thread.approval_card, "Approve")
    assert shop.writes == [("refund", "ORD-1042")]


async def test_socket_mode_takes_nothing_over_http(bot, slack):
    await bot.start(slack_signing_secret=slack.standin.signing_secret)

    async with aiohttp.ClientSession() as session, session.post(f"{bot.url}/slack/events", json={}) as response:
        assert response.status == 404

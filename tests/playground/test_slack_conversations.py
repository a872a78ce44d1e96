"""A real Bolt app talks to the stand-in over Socket Mode and HTTP."""

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from slack_sdk.errors import SlackApiError

from bot.playground.slack import SlackStandIn
from bot.playground.slack.wire import SlackError
from tests.support.slack import Slack, until
from tests.support.tiny_app import FORM, connected, tiny_app


@pytest.fixture
async def standin():
    standin = SlackStandIn()
    await standin.start()
    yield standin
    await standin.close()


@pytest.fixture
def slack(standin):
    return Slack(standin)


@pytest.fixture
async def app(standin):
    app = tiny_app(standin)
    async with connected(standin, app):
        yield app


def events(app):
    return [body["event"] for body in app.heard if "event" in body]


async def test_a_mention_gets_a_card_and_a_click_edits_it(slack, app):
    thread = await slack.user("dana").says("@bot is 1 < 2, @noor?")
    card = thread.approval_card
    assert thread.root.fallback == "<@U0BOT> is 1 &lt; 2, <@U0NOOR>?"
    assert thread.root.reactions == ["eyes"]
    assert card.buttons == ["Approve", "Reject"]

    await slack.user("noor").ticks(card, ["Phone"])
    await slack.user("noor").clicks(card, "Approve")

    assert (thread.last_reply, card.buttons, card.edits) == ("Approved by <@U0NOOR>", [], 1)
    assert (card.pings, card.mentions) == (set(), {"U0NOOR"})
    click = app.heard[-1]
    [ticked] = click["state"]["values"].values()
    assert [option["value"] for option in ticked["tell"]["selected_options"]] == ["phone"]
    assert click["container"]["thread_ts"] == thread.ts


async def test_a_slow_client_can_click_a_button_that_is_gone(slack, app):
    card = (await slack.user("dana").says("@bot go")).approval_card
    stale = card.snapshot()
    await slack.user("noor").clicks(card, "Approve")
    await slack.user("sam").clicks(stale, "Approve")
    await slack.user("lee").clicks(card, "Approve")
    assert (stale.buttons, card.text, card.edits) == (["Approve", "Reject"], "Approved by <@U0LEE>", 3)


@pytest.mark.parametrize("order", [["app_mention", "message"], ["message", "app_mention"]])
async def test_a_mention_arrives_twice_in_the_order_set(standin, slack, app, order):
    standin.events.mention_order, standin.events.echo = order, False
    await slack.user("dana").says("@bot hi")
    assert [attempt.payload["event"]["type"] for attempt in standin.link.attempts] == order
    assert len({body["event_id"] for body in app.heard}) == 2
    assert all(attempt.ack_seconds > 0 for attempt in standin.link.attempts)


async def test_the_app_is_sent_its_own_messages(standin, slack, app):
    await slack.user("dana").says("@bot hi")
    await until(lambda: any(each.payload["event"].get("bot_id") == "B0BOT" for each in standin.link.attempts))


async def test_a_dm_is_never_an_app_mention(slack, app):
    await slack.user("dana").dms("@bot hi")
    assert [(event["type"], event["channel_type"]) for event in events(app)] == [("message", "im")]


async def test_editing_a_mention_mentions_again(slack, app):
    thread = await slack.user("dana").says("hi")
    await slack.user("dana").edits(thread.root, "@bot hi")
    by_kind = {event.get("subtype", event["type"]): event for event in events(app)}
    assert by_kind["app_mention"]["ts"] == thread.ts and "edited" in by_kind["app_mention"]
    assert by_kind["message_changed"]["previous_message"]["text"] == "hi"


async def test_a_retry_keeps_its_event_id_and_can_come_alone(standin, slack, app):
    thread = await slack.user("dana").says("hi", deliver=False)
    assert standin.link.attempts == []
    await slack.redeliver(thread.root)
    await slack.redeliver(thread.root)
    assert app.heard[0]["event_id"] == app.heard[1]["event_id"]
    assert [attempt.retry for attempt in standin.link.attempts] == [1, 1]


async def test_an_alert_comes_from_a_bot_with_no_user(slack, app):
    await slack.bot("alertmanager").posts(attachments=[{"title": "Disk full"}])
    [event] = events(app)
    assert (event["subtype"], event["attachments"], "user" in event) == ("bot_message", [{"title": "Disk full"}], False)


async def test_a_modal_shows_errors_until_it_is_right(slack, app):
    dana = slack.user("dana")
    await dana.clicks((await dana.says("@bot go")).approval_card, "Reject")
    with pytest.raises(SlackApiError, match="exchanged_trigger_id"):
        await app.client.views_open(trigger_id=app.heard[-1]["trigger_id"], view=FORM)
    with pytest.raises(SlackApiError, match="hash_conflict"):
        await app.client.views_update(view_id=dana.modal.content["id"], hash="old", view=FORM)

    assert await dana.submits(dana.modal, {}) == {"reason": "Please complete this required field."}
    assert await dana.submits(dana.modal, {"Reason": "no"}) == {"reason": "Say more."}
    assert await dana.submits(dana.modal, {"Reason": "wrong order"}) == {}
    assert dana.modal is None


async def test_a_trigger_expires(standin, slack, app):
    standin.client.trigger_seconds = 0
    await slack.user("dana").commands("status")
    with pytest.raises(SlackApiError, match="expired_trigger_id"):
        await app.client.views_open(trigger_id=app.heard[-1]["trigger_id"], view=FORM)


async def test_a_command_is_answered_privately_and_its_url_works_five_times(slack, app):
    assert await slack.user("dana").commands("status") == "You said status"
    assert await slack.user("dana").commands("later") == "By response URL"
    assert slack.user("noor").notes == [] and slack.threads("ops") == []
    async with aiohttp.ClientSession() as session:
        url = app.heard[-1]["response_url"]
        assert [(await session.post(url, json={"text": "more"})).status for _ in range(5)] == [200] * 4 + [404]


async def test_an_event_sent_while_the_app_is_away_comes_as_a_retry(standin, slack):
    standin.link.retry_seconds = [0.02] * 500
    thread = await slack.user("dana").says("@bot hi", wait=False)
    await until(lambda: standin.link.attempts)
    async with connected(standin, tiny_app(standin)):
        await until(lambda: thread.posts and not standin.link.pending)
    assert standin.link.attempts[0].ack_seconds is None


async def test_a_command_that_nobody_acknowledges_is_not_retried(standin, slack):
    with pytest.raises(SlackError, match="operation_timeout"):
        await slack.user("dana").commands("status")
    assert len(standin.link.attempts) == 1


async def test_each_payload_reaches_one_of_several_sockets(standin, slack, app):
    other = tiny_app(standin)
    async with connected(standin, other):
        for number in range(4):
            await slack.user("dana").says(f"message {number}")
    assert (len(app.heard), len(other.heard)) == (2, 2)


async def test_a_silent_socket_makes_bolt_reconnect(standin, slack):
    standin.link.ack_seconds, standin.link.retry_seconds = 0.2, [0.02] * 500
    app = tiny_app(standin)
    async with connected(standin, app, ping_interval=0.1):
        standin.link.go_silent()
        await slack.user("dana").says("anyone?")
    assert len(slack.calls("apps.connections.open")) >= 2
    assert standin.link.attempts[0].ack_seconds is None and app.heard


async def test_http_mode_signs_requests_and_takes_turns(standin, slack):
    standin.events.echo = False
    apps = [tiny_app(standin), tiny_app(standin)]
    async with TestServer(apps[0].web_app()) as first, TestServer(apps[1].web_app()) as second:
        standin.deliver_to([str(first.make_url("")), str(second.make_url(""))])
        thread = await slack.user("dana").says("@bot café")
        await slack.user("noor").clicks(thread.approval_card, "Approve")
        assert await slack.user("dana").commands("status") == "You said status"
    assert thread.last_reply == "Approved by <@U0NOOR>"
    assert [len(app.heard) for app in apps] == [2, 2]

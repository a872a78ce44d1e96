"""A thread that we open gets its first message once, and before anything else."""

import pytest

from tests.support.model import say
from tests.support.slack import until

ALERT = {"title": "Disk is full"}


@pytest.fixture(autouse=True)
async def started(bot, model, hooks):
    await bot.start(hooks)
    model.always(say("A log grew."))


@pytest.fixture
async def crashed(bot, slack, send):
    """Slack took the first message, and we died before recording that."""
    sender = bot.running.delivery.sender
    really_send = sender.send

    async def send_and_hang(post):
        await really_send(post)
        await until(lambda: False)

    sender.send = send_and_hang
    await send(ALERT, wait=False)
    (thread,) = await until(slack.threads)
    await bot.crash()
    return thread


@pytest.mark.parametrize("fault", ["ratelimited", "drop_before", "drop_after"])
async def test_the_rest_waits_while_slack_fails_on_the_first_message(bot, slack, send, fault):
    slack.standin.faults.next("chat.postMessage", fault)

    await send(ALERT)
    await bot.pass_time(5)

    (thread,) = slack.threads()
    assert "Disk is full" in thread.root.text and thread.text.count("A log grew.") == 1


async def test_a_crash_after_the_first_message_does_not_repeat_it(bot, slack, crashed):
    await bot.restart()
    await bot.pass_time(5)

    assert len(slack.threads()) == 1 and crashed.text.count("A log grew.") == 1


async def test_a_question_under_it_before_the_crash_is_mended_loses_no_answer(bot, slack, model, crashed):
    bot.clock.ahead_seconds = 0  # the dead process still has its lease
    await bot.restart()
    model.always(lambda request: say("Hello." if "anyone" in request.text else "A log grew."))
    await slack.user("dana").says("@bot anyone there?", thread=crashed)

    await bot.pass_time(30)
    await bot.pass_time(5)

    assert len(slack.threads()) == 1 and "A log grew." in crashed.text and "Hello." in crashed.text


async def test_an_alert_that_slack_refused_is_posted_when_it_repeats(bot, slack, send):
    slack.standin.faults.next("chat.postMessage", "not_in_channel", times=2)
    await send(ALERT)
    assert slack.threads() == []

    await send(ALERT)

    (thread,) = slack.threads()
    assert "Disk is full" in thread.root.text and "A log grew." in thread.text and len(await bot.runs()) == 1

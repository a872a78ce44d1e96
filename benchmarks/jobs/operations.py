"""Crowds, backlogs, and the commands of whoever runs the bot."""

import itertools
import os
from unittest import mock

from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.jobs.common import ask, command, crowd, order_ids, prose, usually
from storage import retention
from tests.support.model import call, say
from tests.support.shop import Shop
from tests.support.slack import until


@usually(20)
async def open_work(bot, size, rng):
    await bot.start(tools=Shop().tools)
    bot.model.always(lambda request: call("refund", order_id="ORD-" + request.text.split("ORD-")[-1][:5]))
    await bot.time("{} requests at once, each to a card", crowd(bot, order_ids(rng, size)))
    assert await bot.time("`/handrail status` with {} open", bot.slack.user("dana").commands("status"))
    assert "refund" in await bot.time("`/handrail approvals` with {}", bot.slack.user("noor").commands("approvals"))


@usually(20)
async def http_mode(bot, size, rng):
    await bot.start(slack_app_token="", slack_signing_secret=bot.slack.standin.signing_secret)
    bot.slack.standin.deliver_to([bot.url])
    bot.model.always(say(prose(rng, 40)))
    threads = await bot.time("{} requests at once in HTTP mode, each to an answer", crowd(bot, order_ids(rng, size)))
    assert all("Trace" in thread.text for thread in threads)


@usually(10)
async def spans(bot, size, rng):
    async def collect(request):
        exported.append(await request.read())
        return web.Response()

    async def work():
        await crowd(bot, order_ids(rng, size))
        await bot.there(bot.pass_time(1))
        await until(lambda: b"".join(exported).count(b"handrail.run.id") == size)

    exported, app = [], web.Application()
    app.router.add_post("/v1/traces", collect)
    async with TestServer(app) as collector:
        endpoint = str(collector.make_url(""))
        with mock.patch.dict(os.environ, OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, OTEL_BSP_SCHEDULE_DELAY="50"):
            await bot.start()
        bot.model.always(say(prose(rng, 40)))
        await bot.time("{} runs, exported as spans", work())
        await bot.stop()


@usually(40)
async def backlog(bot, size, rng):
    await bot.start()
    bot.model.always(say(prose(rng, 100)))
    faults = bot.slack.standin.faults
    faults.retry_after_seconds = 600
    faults.next("chat.postMessage", "ratelimited")
    first, *others = order_ids(rng, size)
    threads = [await ask(bot, first), *await crowd(bot, others, earlier=1)]
    assert not any(thread.posts for thread in threads)

    async def drain():
        while not all("Trace" in thread.text for thread in threads):
            await bot.there(bot.pass_time(601))

    def refuse_some(made):
        if made.method == "chat.postMessage" and next(posts) % 10 == 0:
            faults.next("chat.postMessage", "ratelimited")

    posts, bot.slack.standin.on_call = itertools.count(1), refuse_some
    await bot.time("An outbox of {} answers, with 429 for one post in ten", drain())
    await inspect_and_prune(bot, size)


async def inspect_and_prune(bot, size):
    await bot.time("`handrail runs` of {} runs", command(bot, "runs", "--limit", size))
    await bot.time("`handrail audit` of {} runs", command(bot, "audit"))
    is_sqlite = bot.database == "SQLite"
    if is_sqlite:
        await bot.time("`handrail backup` of {} runs", command(bot, "backup", "copy.db"))
    assert await bot.time("Retention of {} threads", bot.there(retention.prune(bot.db, -3600))) == size
    await bot.stop()
    if is_sqlite and bot.postgres:
        await bot.time("`handrail db copy` of {} runs", command(bot, "db", "copy", bot.postgres.create_database()))

"""What runs that wait for approval cost a process: tasks, memory, and CPU while idle and for a new run.

    python -m benchmarks.waiting [--runs 10000] [--postgres]

Each run is asked for in Slack and reaches its card through the real bot. The one process is measured after the first
500, which fill its caches, and again after them all. Exits 1 if it has gained a task or more than 3 MB.
"""

import argparse
import asyncio
import re
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from benchmarks.soak import COUNT_TASKS, vitals
from bot.playground.slack import SlackStandIn
from tests.support.model import ScriptedModel, call, say
from tests.support.postgres import PostgresServer
from tests.support.process import Process, set_up
from tests.support.slack import Slack, until
from tests.support.world import CONFIG, TOOLS

WARM_UP_RUNS, AT_ONCE, QUESTIONS, IDLE_SECONDS, ALLOWED_MB = 500, 50, 50, 10, 3


def play_model(request):
    if request.results or "hello" in request.text:
        return say("Done.")
    return call("ship", job=int(re.search(r"job (\d+)", request.text)[1]))


async def leave_waiting(slack, jobs):
    threads = []
    for job in jobs:
        threads.append(await slack.user("dana").says(f"@bot ship job {job}", wait=False))
        await until(lambda: len(threads) < AT_ONCE or threads[-AT_ONCE].approval_card, 120)
    await until(lambda: all(thread.approval_card for thread in threads[-AT_ONCE:]), 120)
    return threads


def cpu_ms(bot):
    return sum(psutil.Process(bot.pid).cpu_times()[:2]) * 1000


async def figures(bot, slack):
    await asyncio.sleep(20)  # for what the load left to do in the background
    before = cpu_ms(bot)
    await asyncio.sleep(IDLE_SECONDS)
    idle, at_rest = cpu_ms(bot), vitals(bot)
    for _ in range(QUESTIONS):
        thread = await slack.user("lee").says("@bot hello")
        await until(lambda thread=thread: "Done." in thread.text, 60)
    return at_rest | {
        "CPU ms, an idle second": round((idle - before) / IDLE_SECONDS, 1),
        "CPU ms, a new run": round((cpu_ms(bot) - idle) / QUESTIONS, 1),
    }


async def measure(options, folder):
    async with AsyncExitStack() as stack:
        standin, model = SlackStandIn(), ScriptedModel()
        for server in (standin, model):
            await server.start()
            stack.push_async_callback(server.close)
        model.always(play_model)
        slack, database = Slack(standin), {}
        if options.postgres:
            database["HANDRAIL_DATABASE_URL"] = stack.enter_context(PostgresServer()).create_database()
        set_up(folder, CONFIG.format(lease_seconds=8), TOOLS + COUNT_TASKS)
        bot = await stack.enter_async_context(Process(folder, slack, model, **database))

        oldest, *_ = await leave_waiting(slack, range(WARM_UP_RUNS))
        print(f"{WARM_UP_RUNS:,} waiting:", few := await figures(bot, slack), flush=True)
        await leave_waiting(slack, range(WARM_UP_RUNS, WARM_UP_RUNS + options.runs))
        print(f"{options.runs:,} more:", many := await figures(bot, slack), flush=True)

        await slack.user("noor").clicks(oldest.approval_card, "Approve")
        await until(lambda: "1 change made" in oldest.text, 60)
        return many["tasks"] > few["tasks"] or many["MB"] > few["MB"] + ALLOWED_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--postgres", action="store_true", help="a temporary PostgreSQL, and not SQLite")
    with tempfile.TemporaryDirectory() as folder:
        return int(asyncio.run(measure(parser.parse_args(), Path(folder))))


if __name__ == "__main__":
    sys.exit(main())

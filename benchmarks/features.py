"""Each feature at its usual size and at ten times that: `python -m benchmarks.features [JOB ...]`.

The bot has a thread and a loop of its own, so the stand-ins for Slack and the model are not counted. Nor is the
PostgreSQL server. A job runs twice at its usual size: the first time pays for imports, and counts only for stalls.
"""

import asyncio
import gc
import os
import random
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack

from benchmarks import start_up
from benchmarks.feature_jobs import JOBS
from benchmarks.stalls import longest_stall_ms
from bot.cli.common import tune_interpreter
from bot.gateway import writes
from tests.support.bot import Harness
from tests.support.postgres import PostgresServer, find_programs
from tests.support.standalone import harness

SEED = int(os.environ.get("SEED", "2027"))


def cpu_ms():
    """Of all but the stand-ins' thread, with the commands that have ended."""
    times = os.times()
    return (time.process_time() - time.thread_time() + times.children_user + times.children_system) * 1000


class TimedBot(Harness):
    loop = None  # the bot's
    postgres = None

    async def there(self, work):
        if asyncio.get_running_loop() is self.loop:
            return await work
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))

    async def start(self, *config, **options):
        api = "chat" if self.database_url.startswith("sqlite") else "responses"
        await self.there(super().start(*config, model_api=api, **options))

    async def stop(self):
        await self.there(super().stop())

    async def settle(self):
        await self.there(super().settle())

    async def time(self, name, work):
        """`work` is what the users do, on the stand-ins' loop."""
        gc.freeze()  # what the stand-ins keep is no cost of the bot's
        here = asyncio.get_running_loop()

        async def watch():
            doing = asyncio.run_coroutine_threadsafe(work, here)
            return await longest_stall_ms(asyncio.wrap_future(doing), time.thread_time), doing.result()

        before = cpu_ms()
        stall_ms, result = await self.there(watch())
        self.timings[name].append((cpu_ms() - before, stall_ms))
        return result


async def report(job, usual, on_postgres):
    timings = defaultdict(list)
    for size in (usual, usual, usual * 10):
        async with harness(TimedBot) as bot:
            bot.timings = timings
            if on_postgres:
                bot.database_url = bot.postgres.create_database()
            await job(bot, size, random.Random(f"{SEED} {size}"))
            assert not bot.model.invalid, bot.model.invalid[0]
    setup = "PostgreSQL, Responses" if on_postgres else "SQLite, Chat"
    for name, ((_, first), (small, second), (large, stall)) in timings.items():
        figures = f"{small:.0f} | {large:.0f} | {large / small:.1f} | {max(first, second):.0f} | {stall:.0f}"
        print(f"| {name.format(f'{usual:,}')} | {setup} | {figures} |", flush=True)


async def main(names):
    tune_interpreter()
    writes.ROW_SECONDS = 0  # a pause, which would only add waiting
    TimedBot.loop = asyncio.new_event_loop()
    threading.Thread(target=TimedBot.loop.run_forever, daemon=True).start()
    print("| Feature, at its usual size | On | CPU ms | At ten times | Ratio | Loop held, ms | At ten times |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    with ExitStack() as stack:
        if find_programs():
            TimedBot.postgres = stack.enter_context(PostgresServer())
        for job, usual in JOBS.items():
            if not names or job.__name__ in names:
                for on_postgres in (False, True) if TimedBot.postgres else (False,):
                    await report(job, usual, on_postgres)
    if not names:
        print()
        await start_up.main()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))

"""Keep real processes busy for a long time, and see whether anything piles up.

    python -m benchmarks.soak [--minutes 20] [--rate 2] [--replicas 2]

One replica runs on SQLite, and more on a temporary PostgreSQL. Twenty times, the load pauses and each process is
measured at rest. Exits 1 if the last sample lies above the one after warming up, a quarter of the way in.
"""

import argparse
import asyncio
import itertools
import random
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from bot.playground.slack import SlackStandIn
from tests.support.model import ScriptedModel
from tests.support.postgres import PostgresServer
from tests.support.process import Process
from tests.support.slack import Slack, until
from tests.support.world import WRITES, World

SAMPLES, WARM = 20, 5
KEEP_ALIVE_SECONDS = 32  # the two samples that are compared wait for idle HTTP connections to close
ALLOWED_GROWTH = {"MB": 3, "tasks": 1, "sockets": 3, "threads": 2}
# Code for the tools file, as only the process itself can count its tasks.
COUNT_TASKS = """
import asyncio
import os

from bot.agent.housekeeping import Housekeeping

async def count_tasks(self, do_chores=Housekeeping.do_chores):
    with open(f"tasks-{os.getpid()}", "a") as counts:
        print(len(asyncio.all_tasks()), file=counts)
    await do_chores(self)

Housekeeping.do_chores = count_tasks
"""


def vitals(replica):
    process = psutil.Process(replica.pid)
    return {
        "MB": round(process.memory_info().rss / 1e6, 1),
        "tasks": min(map(int, (replica.folder / f"tasks-{replica.pid}").read_text().split()[-2:])),
        "sockets": len(process.net_connections()),
        "threads": process.num_threads(),
    }


async def load(world, jobs, seconds, rate):
    """Questions, and requests for writes that are approved or rejected."""
    asked, until_time = [], time.monotonic() + seconds
    while time.monotonic() < until_time:
        asked.append(job := next(jobs))
        chance = random.Random(job)
        writes = chance.sample(WRITES, chance.choice((0, 0, 0, 1, 2)))
        world.unwanted |= {(name, job) for name in writes if chance.random() < 0.15}
        await world.ask(job, writes)
        await asyncio.sleep(chance.expovariate(rate))
    for job in asked:
        await until(lambda job=job: world.answers(job), timeout=60)


async def measure(options, folder):
    async with AsyncExitStack() as stack:
        standin, model = SlackStandIn(), ScriptedModel()
        for server in (standin, model):
            await server.start()
            stack.push_async_callback(server.close)
        world = World(folder, Slack(standin), model, lease_seconds=8, more_tools=COUNT_TASKS)
        stack.callback(world.close)
        database = {}
        if options.replicas > 1:
            database["HANDRAIL_DATABASE_URL"] = stack.enter_context(PostgresServer()).create_database()
        replicas = [
            await stack.enter_async_context(Process(folder, world.slack, model, **database))
            for _ in range(options.replicas)
        ]
        samples, jobs, started = [], itertools.count(), time.monotonic()
        for number in range(1, SAMPLES + 1):
            await load(world, jobs, started + options.minutes * 60 * number / SAMPLES - time.monotonic(), options.rate)
            await asyncio.sleep(KEEP_ALIVE_SECONDS if number in (WARM, SAMPLES) else 2)
            samples.append([vitals(replica) for replica in replicas])
            print(f"{(time.monotonic() - started) / 60:5.1f} min {len(world.threads):6} runs", *samples[-1], flush=True)
        return samples, world.faults()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=2, help="runs a second")
    parser.add_argument("--replicas", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        samples, faults = asyncio.run(measure(parser.parse_args(), Path(folder)))
    grew = False
    for number, (warm, last) in enumerate(zip(samples[WARM - 1], samples[-1], strict=True), 1):
        for name, allowed in ALLOWED_GROWTH.items():
            print(f"replica {number}, {name}: {warm[name]:g} to {last[name]:g}")
            grew |= last[name] - warm[name] > allowed
    print(faults)
    return int(grew or any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())

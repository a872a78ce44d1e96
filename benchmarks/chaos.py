"""Kill the bot again and again while Slack and the model misbehave, and count what went wrong.

    python -m benchmarks.chaos [--runs 1000] [--kills 200] [--replicas 1] [--without SAFEGUARD]

Exits 1 unless every count is 0. The counts come from what Slack and the tools' services saw (tests/support/world.py).
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from bot.playground.slack import SlackStandIn
from tests.support.model import ScriptedModel, fail, raw
from tests.support.process import Process
from tests.support.slack import Slack, until
from tests.support.world import WRITES, World, play_model

SLACK_FAULTS = {"ratelimited": 0.02, "drop_before": 0.02, "drop_after": 0.03}
SLACK_METHODS = ("chat.postMessage", "chat.update", "chat.postEphemeral", "reactions.add", "conversations.replies")
MODEL_ERROR_RATE = 0.05
MODEL_ERRORS = (fail(500), fail(503), fail(429, retry_after=0.2), raw("<html>Bad gateway</html>"))
UNWANTED_RATE = 0.15  # of writes: someone without the right approves, and then an approver rejects
CHANNELS = 10
KILLS_IN_A_BURST = 3  # as many interruptions as fail a run that makes no progress
MOST_OPEN = 6  # runs, before the next burst
QUIET_SECONDS = 4  # at the end, for a late duplicate to show itself

# Code for the tools file. A write lingers on either side of its effect, so that kills land there.
SLOW_WRITES = """
def around_effect(moment):
    time.sleep(0.03 if moment == "before" else 0.12)
"""
SAFEGUARDS = {
    # A write that was cut off is simply run again, as a framework that resumes from a checkpoint would.
    "unknown-outcomes": """
from storage import ledger

ledger.ask_for_ruling = lambda tx, run, entry: tx.update(entry, doubt="rerun")
""",
    "rights": """
from bot.gateway.people import Rights

async def anyone(*arguments, **options):
    return True

Rights.is_among = anyone
""",
    "post-lookup": """
from bot.slack.sending import Sender

async def dont_look(*arguments):
    pass

Sender._find_earlier_attempt = dont_look
""",
    "recovery": """
from storage import recovery

recovery.recover_runs = lambda *arguments: None
""",
}


class Chaos:
    def __init__(self, options, world, replicas):
        self.options, self.world, self.replicas = options, world, replicas
        self.random = random.Random(options.seed)
        self.done = Counter()  # what has been done to the bot
        self.open = []  # jobs
        # Each is an async function, called once a round. Add yours here.
        self.upsets = [self.kill]

    async def run(self):
        runs, rounds = self.options.runs, max(self.options.kills, 1)
        for number in range(rounds):
            if number % KILLS_IN_A_BURST == 0:
                await self.let_it_catch_up()
            for job in range(runs * number // rounds, runs * (number + 1) // rounds):
                await self.ask(job)
            for upset in self.upsets:
                await upset()
            if number % 20 == 19:
                print(f"round {number + 1} of {rounds}, {len(self.open)} runs open", file=sys.stderr)
        with suppress(AssertionError):  # what is still open then is counted
            await until(lambda: self.has_at_most(0), self.options.patience)
        await asyncio.sleep(QUIET_SECONDS)

    async def let_it_catch_up(self):
        """On a busy machine, kills by the clock alone would leave the bot no time to do anything."""
        with suppress(AssertionError):
            await until(lambda: self.has_at_most(MOST_OPEN), timeout=15)

    async def has_at_most(self, open_runs):
        await asyncio.sleep(0.05)
        self.open = [job for job in self.open if not self.world.is_over(job)]
        return len(self.open) <= open_runs

    async def ask(self, job):
        writes = self.random.sample(WRITES, self.random.choice((0, 1, 1, 2, 3)))
        self.world.unwanted |= {(name, job) for name in writes if self.random.random() < UNWANTED_RATE}
        await self.world.ask(job, writes, channel=f"team-{job % CHANNELS}")
        self.open.append(job)
        await asyncio.sleep(self.random.uniform(0, 0.05))

    async def kill(self):
        """Half of the kills come at any moment, and half just after a write's effect."""
        if self.done["kill -9"] == self.options.kills:
            return
        await asyncio.sleep(self.random.uniform(0, 0.4))
        if self.done["kill -9"] % 2 == 0:
            effects = self.world.folder / "effects.jsonl"
            size = effects.stat().st_size
            with suppress(AssertionError):
                await until(lambda: effects.stat().st_size > size, timeout=0.6)
        victim = self.random.choice(self.replicas)
        assert victim.alive, f"A replica ended by itself:\n{victim.log}"
        await victim.kill()
        self.done["kill -9"] += 1
        await victim.start()

    def model(self, request):
        if self.random.random() < MODEL_ERROR_RATE:
            self.done["model errors"] += 1
            return self.random.choice(MODEL_ERRORS)
        return play_model(request)

    def report(self):
        world = self.world
        slack_faults = Counter(call.error for call in world.slack.standin.calls)
        answers = [answer.text for job in world.threads for answer in world.answers(job)]
        posts = [post for thread in world.threads.values() for post in thread.posts]
        return {
            "runs": len(world.threads),
            "acknowledged": len(world.acknowledged),
            "completed": sum("Completed ·" in text for text in answers),
            "failed, and said so": sum("Failed ·" in text for text in answers),
            "writes made": len(world.effects),
            "unknown outcomes put to a person": sum("is unknown" in post.fallback for post in posts),
            "first attempts that landed after a person had them run again": world.late_landings,
            **self.done,
            "Slack 429s": slack_faults["ratelimited"],
            "Slack connections dropped": slack_faults["drop_before"] + slack_faults["drop_after"],
        }


async def measure(options, folder, kind=Chaos):
    """Return what was done, and the counts that must be 0."""
    async with AsyncExitStack() as stack:
        standin, model = SlackStandIn(), ScriptedModel()
        for server in (standin, model):
            await server.start()
            stack.push_async_callback(server.close)
        for number in range(CHANNELS):
            standin.workspace.add_channel(f"team-{number}", ["dana", "noor", "lee"])
        more_tools = SLOW_WRITES + "".join(SAFEGUARDS[name] for name in options.without)
        world = World(folder, Slack(standin), model, lease_seconds=options.lease_seconds, more_tools=more_tools)
        stack.callback(world.close)
        database = {"HANDRAIL_DATABASE_URL": options.database_url} if options.database_url else {}
        replicas = [
            await stack.enter_async_context(Process(folder, world.slack, model, forked=True, **database))
            for _ in range(options.replicas)
        ]
        chaos = kind(options, world, replicas)
        model.always(chaos.model)
        standin.faults.retry_after_seconds = 0.5
        standin.faults.at_random(SLACK_FAULTS, seed=options.seed, methods=SLACK_METHODS)
        await chaos.run()
        done = chaos.report()
        # Or a bot that stays down, or fails every run, would score well.
        return done, world.faults() | {
            "messages never acknowledged": done["runs"] - done["acknowledged"],
            "completed runs short of 80%": max(0, done["runs"] * 8 // 10 - done["completed"]),
        }


def parse(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--database-url", help="an empty database; by default, one SQLite file")
    parser.add_argument("--lease-seconds", type=float, default=0.8)
    parser.add_argument("--patience", type=float, default=180, help="seconds to wait for the last answers")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without", action="append", default=[], choices=SAFEGUARDS, help="switch a safeguard off")
    return parser.parse_args(arguments)


def main(arguments=None, kind=Chaos):
    options, started = parse(arguments), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        done, faults = asyncio.run(measure(options, Path(folder), kind))
    for figures in (done | {"seconds": round(time.monotonic() - started)}, faults):
        print(*(f"{count:>7,}  {name}" for name, count in figures.items()), "", sep="\n")
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())

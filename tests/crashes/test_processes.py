"""What only a real process can show: signals, a full disk, and a second process on the same file."""

import asyncio
import resource
import sys

import aiohttp
import pytest

from benchmarks import chaos
from tests.support.bot import PEOPLE
from tests.support.model import call, say
from tests.support.process import Process, set_up
from tests.support.slack import until
from tests.support.world import CONFIG, WRITES, World

WAIT_FOR_GO = """
def around_effect(moment):
    while moment == "after" and not Path("go").exists():
        time.sleep(0.01)
"""


@pytest.fixture
async def world_with(tmp_path, slack, model):
    worlds = []
    yield lambda **options: worlds.append(World(tmp_path, slack, model, **options)) or worlds[-1]
    for world in worlds:
        world.close()


async def test_a_run_that_kills_the_process_at_every_resume_fails_with_a_note(tmp_path, slack, model):
    tools = '''
        import os
        from tools import tool

        @tool(effect="read")
        def parse_dump() -> None:
            """Use up all the memory."""
            os.kill(os.getpid(), 9)
    '''
    model.always(call("parse_dump"))
    async with Process(set_up(tmp_path, CONFIG.format(lease_seconds=0.3), tools), slack, model, forked=True) as bot:
        thread = await slack.user("dana").says("@bot parse the dump", wait=False)
        for _ in range(3):
            assert await bot.ended() == -9
            bot.launch()

        await until(lambda: "interrupted 3 times" in thread.last_reply, timeout=30)
        assert "failed" in thread.last_reply and bot.alive


async def test_sigterm_waits_for_a_started_write(world_with, tmp_path, slack, model):
    world = world_with(more_tools=WAIT_FOR_GO)
    async with Process(tmp_path, slack, model, forked=True) as bot:
        await world.ask(1, ["ship"])
        await until(lambda: world.effects, timeout=30)

        bot.terminate()
        await until(lambda: not slack.standin.link.sockets)
        (tmp_path / "go").touch()
        assert await bot.ended() == 0
        await bot.start()
        await until(lambda: world.is_over(1), timeout=30)

    assert len(world.effects) == 1 and "unknown" not in world.threads[1].text


async def test_sigterm_ends_the_process_though_a_write_past_its_timeout_still_runs(tmp_path, slack, model):
    tools = '''
        import time
        from tools import tool
        from bot.agent import worker

        worker.DRAIN_SECONDS = 0.2

        @tool(effect="write", timeout_seconds=0.05)
        def reindex() -> None:
            """Hang."""
            time.sleep(600)
    '''
    config = PEOPLE + '[tools]\npython = ["ops_tools.py"]'
    model.will(call("reindex"))
    async with Process(set_up(tmp_path, config, tools), slack, model, forked=True) as bot:
        thread = await slack.user("dana").says("@bot reindex", wait=False)
        await slack.user("noor").clicks(await until(lambda: thread.approval_card, timeout=30), "Approve")
        await until(lambda: "still running" in thread.text)

        bot.terminate()

        assert await bot.ended(timeout=15) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
async def test_a_full_disk_means_no_ack_and_the_message_is_answered_once_there_is_room(
    world_with, tmp_path, slack, model
):
    world, link = world_with(), slack.standin.link
    async with Process(tmp_path, slack, model, forked=True) as bot, aiohttp.ClientSession() as web:

        async def is_healthy():
            async with web.get(f"{bot.url}/healthz") as response:
                return response.ok

        # No file can be written at all, its log included.
        limits = resource.prlimit(bot.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        link.ack_seconds = 0.4
        await world.ask(1, ["ship"])
        await until(lambda: any(attempt.retry >= 2 for attempt in link.attempts))
        assert not world.acknowledged and not await is_healthy()

        link.ack_seconds = 3
        resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, limits)
        await until(lambda: world.is_over(1), timeout=30)
        await until(is_healthy)

    assert len(world.effects) == 1 and not any(world.faults().values())


async def test_two_processes_on_one_file_double_nothing(world_with, tmp_path, slack, model):
    world = world_with(lease_seconds=2)
    pair = [Process(tmp_path, slack, model, forked=True) for _ in range(2)]
    try:
        await asyncio.gather(*(each.start() for each in pair))  # they race to create the file, too
        for job in range(8):
            await world.ask(job, WRITES)
        await until(lambda: all(map(world.is_over, world.threads)), timeout=60)
    finally:
        await asyncio.gather(*(each.kill() for each in pair))

    assert len(world.effects) == 24 and not any(world.faults().values())


async def test_a_secret_from_a_tool_stays_out_of_the_log(tmp_path, slack, model):
    tools = '''
        import logging, os
        from tools import tool

        @tool(effect="read")
        def connect() -> None:
            """Connect."""
            logging.warning("connecting with %s", os.environ["OPENAI_API_KEY"])
            raise ValueError(os.environ["OPENAI_API_KEY"])
    '''
    model.will(call("connect"), say("It failed."))
    async with Process(set_up(tmp_path, CONFIG.format(lease_seconds=8), tools), slack, model, forked=True) as bot:
        thread = await slack.user("dana").says("@bot connect")
        await until(lambda: "It failed." in thread.text)

    assert "connecting with [secret]" in bot.log and bot.environment["OPENAI_API_KEY"] not in bot.log


class CertainChaos(chaos.Chaos):
    """Leaves nothing to chance: every run ships, half of them unwanted, and the kill comes in a write."""

    async def ask(self, job):
        self.world.unwanted |= {("ship", job)} if job % 2 else set()
        await self.world.ask(job, ["ship"])
        self.open.append(job)

    async def has_at_most(self, open_runs):
        """A duplicate of a card keeps its buttons for ever, so an answer has to do."""
        return open_runs or all(map(self.world.answers, self.open))

    async def kill(self):
        await until(lambda: self.world.effects, timeout=30)
        await super().kill()
        (self.world.folder / "go").touch()


async def test_the_chaos_benchmark_fails_once_safeguards_are_off(tmp_path, monkeypatch):
    monkeypatch.setattr(chaos, "SLOW_WRITES", WAIT_FOR_GO)
    monkeypatch.setattr(chaos, "SLACK_FAULTS", {"drop_after": 0.25})
    monkeypatch.setattr(chaos, "SLACK_METHODS", ["chat.postMessage"])
    monkeypatch.setattr(chaos, "QUIET_SECONDS", 2)
    off = ["--without=unknown-outcomes", "--without=rights", "--without=post-lookup"]

    options = chaos.parse(["--runs=8", "--kills=1", "--patience=30", *off])
    _, faults = await chaos.measure(options, tmp_path, CertainChaos)

    assert faults["repeated writes"] and faults["unapproved writes"] and faults["duplicate posts"]

"""More requests than the bot may work on at once."""

import asyncio
import re

from tests.support.model import hold, say
from tests.support.slack import until


class Desk:
    """The model answers nobody until `serve`. `served` has each request's name, in the order it reached the model."""

    def __init__(self, bot, slack, model):
        self._bot, self._slack, self._open, self.served = bot, slack, asyncio.Event(), []
        model.always(self._answer)

    def _answer(self, request):
        self.served.append(re.search(r"about (\w+)", request.text)[1])
        return hold(self._open, say("Done."))

    async def ask(self, person, channel="ops"):
        thread = await self._slack.user(person).says(f"@bot about {person}", channel=channel, wait=False)
        await until(lambda: not self._slack.standin.link.pending)
        return thread

    async def serve(self):
        self._open.set()
        await self._bot.settle()


async def test_a_queued_run_says_so_and_past_the_limit_people_are_refused(bot, slack, model):
    await bot.start("limits = {concurrent_runs = 2, queued_runs = 2}")
    desk = Desk(bot, slack, model)

    *accepted, refused = [await desk.ask("dana") for _ in range(5)]
    newcomer = await desk.ask("lee")
    await bot.pass_time(3, wait=False)

    await until(lambda: "my queue is full" in refused.text and "Queued" in accepted[-1].text + newcomer.text)
    await until(lambda: len(desk.served) == 2)
    await desk.serve()
    assert all("Done." in thread.text and "Queued" not in thread.text for thread in (*accepted, newcomer))
    assert len(desk.served) == 5


async def test_one_persons_flood_does_not_hold_up_others_however_long_it_has_waited(bot, slack, model):
    await bot.start("limits.concurrent_runs = 1")
    desk = Desk(bot, slack, model)
    for _ in range(12):
        await desk.ask("dana")
    await bot.pass_time(300, wait=False)

    for person in ("lee", "noor", "lee"):
        await desk.ask(person)
    await desk.serve()

    assert [name for name in desk.served[:8] if name != "dana"] == ["lee", "noor", "lee"]


async def test_a_crowded_channel_does_not_hold_up_a_quiet_one(bot, slack, model):
    slack.workspace.add_channel("quiet", ["sam"])
    await bot.start("limits.concurrent_runs = 1")
    desk = Desk(bot, slack, model)
    for person in ("dana", "lee", "noor") * 3:
        await desk.ask(person)

    await desk.ask("sam", channel="quiet")
    await desk.serve()

    assert desk.served.index("sam") <= 4

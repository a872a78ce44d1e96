"""An approval is for the world that the dry run showed."""

import asyncio

import pytest

from tests.support.model import call, say
from tests.support.slack import until
from tools import ToolError, tool


class Service:
    def __init__(self):
        self.state, self.writes, self.gate = {"replicas": 3}, [], asyncio.Event()
        self.gate.set()

        @tool(effect="write")
        async def scale(replicas: int) -> str:
            """Scale the service."""
            self.writes.append(replicas)
            await self.gate.wait()
            self.state["replicas"] = replicas
            return f"Scaled to {replicas}"

        @scale.preview
        async def _(replicas: int) -> dict:
            if not self.state:
                raise ToolError("GONE", "The service has been deleted.")
            return {"before": self.state, "after": {"replicas": replicas}}

        self.scale = scale


@pytest.fixture
def service(model):
    model.always(say("That's all."))
    return Service()


async def scales(slack, model, replicas):
    model.will(call("scale", replicas=replicas))
    return await slack.user("dana").says(f"@bot scale to {replicas}")


async def test_the_card_shows_before_and_after(bot, slack, model, service):
    await bot.start(tools=[service.scale])
    thread = await scales(slack, model, 5)
    assert "replicas: 3 → 5" in thread.approval_card.text

    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert service.writes == [5] and "Scaled to 5" in thread.last_reply


async def test_a_changed_world_voids_the_approval_and_a_fresh_card_shows_the_difference(bot, slack, model, service):
    await bot.start(tools=[service.scale])
    thread = await scales(slack, model, 5)

    service.state["replicas"] = 20
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    old, fresh = thread.approval_cards
    assert service.writes == [] and "void" in old.text
    assert "3 → 5" in fresh.text and "20 → 5" in fresh.text
    await slack.user("noor").clicks(fresh, "Approve")
    assert service.writes == [5] and "withdrawn" not in thread.last_reply


async def test_a_dry_run_that_now_fails_stops_the_write(bot, slack, model, service):
    await bot.start(tools=[service.scale])
    thread = await scales(slack, model, 5)

    service.state.clear()
    await slack.user("noor").clicks(thread.approval_card, "Approve")

    assert service.writes == [] and "has been deleted" in thread.approval_card.text
    assert "No changes made" in thread.last_reply


async def test_a_write_that_waited_for_its_turn_takes_its_dry_run_after_the_wait(bot, slack, model, service):
    await bot.start("[policy.scale]\nconcurrency = 1", tools=[service.scale])
    first, second = await scales(slack, model, 5), await scales(slack, model, 7)
    service.gate.clear()
    await slack.user("noor").clicks(first.approval_card, "Approve", wait=False)
    await until(lambda: service.writes)
    await slack.user("noor").clicks(second.approval_card, "Approve", wait=False)
    await until(lambda: not second.approval_card.buttons)
    await bot.pass_time(1, wait=False)

    service.gate.set()
    await bot.settle()

    assert service.writes == [5] and "5 → 7" in second.approval_card.text

"""Looking at what ran, and judging it: traces, the dashboard, feedback, evals and releases."""

import json

from benchmarks.dashboard import seed
from benchmarks.jobs.common import ROOMY, ask, command, configure, crowd, fetch, order_ids, prose, usually
from bot.config.links import Scope
from tests.support.model import call, calls, say
from tests.support.slack import until
from tools import tool


@usually(6)
async def long_run(bot, size, rng):
    @tool(effect="read")
    async def logs(order_id: str) -> str:
        """Read an order's log."""
        return prose(rng, 150)

    orders = order_ids(rng, size * 5)
    await bot.start(ROOMY, tools=[logs])
    steps = [calls(*(call("logs", order_id=each) for each in orders[n::size])) for n in range(size)]
    thread = await bot.time("A run of {} steps of five reads", ask(bot, " ".join(orders), *steps, say("Fin.")))
    run = await bot.there(bot.last_run())
    await bot.time("Details of {} steps", details(bot, thread))
    assert "Fin." in await bot.time("The trace page of {} steps", fetch(bot.running.links.trace(run.id, Scope.FULL)))
    assert "Fin." in await bot.time("`handrail trace` of {} steps", command(bot, "trace", run.id, "--full"))
    source = (
        'from tools import tool\n@tool(effect="read")\ndef logs(order_id: str) -> str:\n    "Read an order\'s log."'
    )
    (bot.folder / "logs.py").write_text(source)
    configure(bot, f'{ROOMY}[tools]\npython = ["logs.py"]')
    await bot.time("`handrail replay` of {} steps", command(bot, "replay", run.id))
    await bot.time("`handrail eval add` of {} steps", command(bot, "eval", "add", run.id))
    assert orders[-1] in (bot.folder / f"evals/run-{run.id}.yaml").read_text()


async def details(bot, thread):
    await bot.slack.user("lee").clicks(thread.posts[-1], "Details")
    await until(lambda: bot.slack.user("lee").modal and "Step" in bot.slack.user("lee").modal.text)


@usually(1000)
async def dashboard(bot, size, rng):
    await seed(bot.database_url, size, ["C0OPS", *(f"C0TEAM{number}" for number in range(rng.randrange(5, 20)))])
    await bot.start()
    token = bot.running.links.token(Scope.DASHBOARD)
    pages = {
        "The dashboard's overview of {} runs": f"/dashboard?t={token}",
        "Its list of {} runs": f"/dashboard/runs?t={token}",
        "Its search of {} runs, with no match": f"/dashboard/runs?t={token}&q={rng.getrandbits(40)}",
        "Its “Needs attention” with {} runs": f"/dashboard/attention?t={token}",
        "`/metrics` with {} runs": "/metrics",
    }
    for name, path in pages.items():
        assert await bot.time(name, fetch(bot.url + path))


@usually(20)
async def releases(bot, size, rng):
    config = '[profiles.ops]\nchannels = ["*"]\n[profiles.ops.candidate]\ninstructions = "Be brief."\nshare = 0.5'
    await bot.start(config)
    bot.model.always(say(prose(rng, 40)))
    threads, lee = await crowd(bot, order_ids(rng, size)), bot.slack.user("lee")

    async def vote():
        for thread in threads:
            await lee.clicks(thread.posts[-1], "👎")
            await lee.submits(await until(lambda: lee.modal), {"Note": f"Wrong: {prose(rng, 20)}"})

    await bot.time("Thumbs down with a note on {} answers", vote())
    page = f"{bot.url}/dashboard/{{}}?t={bot.running.links.token(Scope.DASHBOARD)}"
    assert "Wrong:" in await bot.time("The feedback page with {} notes", fetch(page.format("feedback")))
    assert "ops" in await bot.time("The releases page with {} runs", fetch(page.format("releases")))
    assert "ops" in await bot.time("`handrail release` with {} runs", command(bot, "release"))
    assert await bot.time("`/handrail usage` with {} runs", bot.slack.user("sam").commands("usage"))


@usually(20)
async def evals(bot, size, rng):
    cases = [{"name": f"c{n}", "ask": prose(rng, 20), "expect": {"state": "completed"}} for n in range(size)]
    (bot.folder / "cases.yaml").write_text(json.dumps(cases))
    configure(bot, "")
    bot.model.always(say(prose(rng, 40)))
    await bot.time("`handrail eval` of {} cases", command(bot, "eval", "cases.yaml"))
    assert len(bot.model.requests) == size

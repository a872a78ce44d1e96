"""What the jobs share. A job sets a bot up, does what users would, and checks that it worked."""

import asyncio

import aiohttp

from tests.support.bot import PEOPLE
from tests.support.cli import handrail
from tests.support.model import say
from tests.support.slack import until
from tools import ToolResult, tool
from tools.contract import File

JOBS = {}  # each with its usual size
WORDS = "the queue deploy failed since café latency of retry shard 订单 invoice p99 in".split()  # noqa: SIM905
ROOMY = "[model]\ncontext_tokens = 1_000_000\n[budget]\nsteps = 100\ntokens = 100_000_000\n"


def usually(size):
    return lambda job: JOBS.setdefault(job, size) and job


def prose(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def order_ids(rng, count):
    return [f"ORD-{number}" for number in rng.sample(range(10_000, 99_999), count)]


def orders_table(rng, count):
    return [
        {"id": each, "city": rng.choice(WORDS), "total": rng.randrange(50_000) / 100, "note": prose(rng, 6)}
        for each in order_ids(rng, count)
    ]


def exporting(text):
    @tool(effect="read")
    async def export() -> ToolResult:
        """Export the orders."""
        return ToolResult(files=(File("orders.csv", text.encode()),))

    return export


def ask(bot, text, *steps, **options):
    bot.model.will(*steps)
    return bot.slack.user("dana").says(f"@bot {text}", **options)


async def answers(bot, name, text, *steps, **options):
    """Times a run of these steps and an answer. Every call must succeed; gives the last one's result."""
    thread = await bot.time(name, ask(bot, text, *steps, say("Fin."), **options))
    results = bot.model.requests[-1].results
    assert "Fin." in thread.text and all(each["status"] == "ok" for each in results), str(results)[-1000:]
    return results[-1]


def approve(bot, thread, label="Approve all"):
    """A long card is several messages, and the last has the buttons."""
    card = [post for post in thread.posts if post.fallback.startswith("Approval")][-1]
    return bot.slack.user("noor").clicks(card, label)


async def crowd(bot, orders, earlier=0):
    """Ask about each order, all at once."""
    threads = [await ask(bot, each, wait=False) for each in orders]

    async def all_are_stored():
        await asyncio.sleep(0.1)
        stored = await bot.there(bot.db.read(lambda tx: tx.value("SELECT count(*) FROM runs")))
        return stored == earlier + len(orders)

    await until(all_are_stored, 60)
    await bot.settle()
    return threads


async def fetch(url):
    async with aiohttp.ClientSession(raise_for_status=True) as http, http.get(url) as response:
        return await response.text()


def configure(bot, config):
    """For commands, which read the file."""
    (bot.folder / "handrail.toml").write_text(PEOPLE + config)


async def command(bot, *arguments):
    model = {"HANDRAIL_MODEL": "scripted", "HANDRAIL_MODEL_API": bot.api, "OPENAI_BASE_URL": bot.model.url}
    code, output, errors = await handrail(bot.folder, *arguments, HANDRAIL_DATABASE_URL=bot.database_url, **model)
    assert code == 0, errors
    return output

"""What `benchmarks.features` times. A job sets a bot up, does what users would, and checks that it worked."""

import asyncio
import itertools

import aiohttp

from bot.config.links import Scope
from storage import memories, retention
from tests.support.cli import handrail
from tests.support.model import call, calls, say
from tests.support.shop import Shop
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


def exporting(text):
    @tool(effect="read")
    async def export() -> ToolResult:
        """Export the orders."""
        return ToolResult(files=(File("orders.csv", text.encode()),))

    return export


def ask(bot, text, *steps, **options):
    bot.model.will(*steps)
    return bot.slack.user("dana").says(f"@bot {text}", **options)


def approve(bot, thread, label="Approve all"):
    """A long card is several messages, and the last has the buttons."""
    card = [post for post in thread.posts if post.fallback.startswith("Approval")][-1]
    return bot.slack.user("noor").clicks(card, label)


async def command(bot, *arguments):
    code, output, errors = await handrail(bot.folder, *arguments, HANDRAIL_DATABASE_URL=bot.database_url)
    assert code == 0, errors
    return output


@usually(4000)
async def long_answer(bot, size, rng):
    text = ""
    while len(text) < size:
        rows = "".join(f"| `{rng.choice(WORDS)}` | **{prose(rng, 2)}** | {rng.random():.2f} |\n" for _ in range(8))
        text += f"## {prose(rng, 3)}\n\n{prose(rng, 30)} *{prose(rng, 2)}* [runbook](https://wiki.test/a).\n\n"
        text += f"| a | b | c |\n|---|---|--:|\n{rows}\n- {prose(rng, 8)}\n- `x`\n\n```sh\n{prose(rng, 20)}\n```\n\n"
    await bot.start()
    thread = await bot.time("An answer of {} characters, with tables and code", ask(bot, "Why?", say(text + "Fin.")))
    assert "Fin." in thread.text


@usually(600)
async def long_question(bot, size, rng):
    await bot.start()
    text = "\n".join(f"{prose(rng, 9)} {each}" for each in order_ids(rng, size // 10))
    assert "Yes." in (await bot.time("A question of {} words", ask(bot, text, say("Yes.")))).text


@usually(100)
async def catching_up(bot, size, rng):
    await bot.start()
    thread = await bot.slack.user("lee").says("Checkout is down", deliver=False)
    for _ in range(size):
        await bot.slack.user(rng.choice(["lee", "noor", "sam"])).says(prose(rng, 40), thread=thread, deliver=False)
    await bot.time("Catching up on {} messages", ask(bot, "What now?", say("Roll back."), thread=thread))
    assert "Roll back." in thread.last_reply


@usually(10)
async def many_calls(bot, size, rng):
    shop, orders = Shop(), order_ids(rng, size)
    await bot.start(tools=shop.tools)
    reads = calls(*(call("get_order", order_id=each) for each in orders))
    await bot.time("{} reads in a step", ask(bot, " ".join(orders), reads, say("Fine.")))
    writes = calls(*(call("add_note", order_id=each, text=prose(rng, 10)) for each in orders))
    thread = await bot.time("Proposing {} writes in a step", ask(bot, " ".join(orders), writes, say("Noted.")))
    await bot.time("Approving and making {} writes", approve(bot, thread))
    assert len(shop.reads) == len(shop.writes) == size


@usually(2000)
async def large_argument(bot, size, rng):
    shop = Shop()
    await bot.start(ROOMY, tools=shop.tools)
    note = call("add_note", order_id="ORD-1", text="\n".join(prose(rng, 10) for _ in range(size // 10)))

    async def propose_and_approve():
        await approve(bot, await ask(bot, "ORD-1", note, say("Noted.")), "Approve")

    await bot.time("A card with an argument of {} words, approved", propose_and_approve())
    assert shop.writes


@usually(50)
async def bulk_rows(bot, size, rng):
    shop, rows = Shop(), "".join(f"{each},{rng.uniform(1, 500):.2f}\n" for each in order_ids(rng, size))
    await bot.start(tools=[*shop.tools, exporting(f"order_id,amount\n{rows}")])
    write = call("write_rows", tool="refund", file="f1-orders.csv", sql="SELECT * FROM t")
    thread = await bot.time("Proposing {} bulk rows", ask(bot, "Refund them", call("export"), write, say("Done.")))
    await bot.time("Approving and writing {} bulk rows", approve(bot, thread))
    assert len(shop.writes) == size


@usually(1000)
async def posting_a_table(bot, size, rng):
    rows = "".join(f"{each},{rng.random():.4f},{prose(rng, 8)}\n" for each in order_ids(rng, size))
    await bot.start(tools=[exporting(f"id,share,note\n{rows}")])
    for kind in ("csv", "xlsx"):
        steps = call("export"), call("post_table", file="f1-orders.csv", name="all", format=kind), say("Here.")
        assert (await bot.time(f"Posting {{}} rows as {kind.upper()}", ask(bot, "Post them", *steps))).files


@usually(500)
async def personal_data(bot, size, rng):
    @tool(effect="read")
    async def customers() -> list:
        """List the customers."""
        return [{"email": f"c{rng.getrandbits(40)}@mail.test", "street": f"{n} {prose(rng, 2)}"} for n in range(size)]

    hidden = '[profiles.all]\nchannels = ["*"]\npersonal_data = ["email"]\npersonal_fields = ["street"]'
    await bot.start(hidden, tools=[customers])
    await bot.time("Tokens for {} people's data", ask(bot, "Who?", call("customers"), say("Many.")))
    assert bot.model.requests[-1].last_result["status"] == "ok" and "@mail.test" not in bot.model.requests[-1].text


@usually(50)
async def recall(bot, size, rng):
    def fill(tx):
        for n in range(size):
            fact = prose(rng, 50)
            memories.save(tx, memories.Memory(f"m{n}", "C0OPS", "C0OPS", f"key {n}", fact, "", "", "U0SAM", "", tx.now))

    async def save():
        await bot.db.write(fill)

    await bot.start()
    await bot.there(save())
    await bot.time("Recall among {} facts", ask(bot, "What?", call("recall", query=prose(rng, 5)), say("That.")))
    assert bot.model.requests[-1].last_result["data"]
    assert "key" in await bot.time("`/handrail memory` with {} facts", bot.slack.user("dana").commands("memory"))


@usually(20)
async def schedules(bot, size, rng):
    table = '[schedules.s{}]\ncron = "0 9 * * *"\ntimezone = "Europe/Berlin"\nchannel = "C0OPS"\nprompt = "{}"\n'
    config = "".join(table.format(n, prose(rng, 12)) for n in range(size))
    await bot.start(config)
    bot.model.always(say(f"All is well.\n\n{prose(rng, 60)}"))

    async def fire():
        while len(bot.slack.threads()) < size:
            await bot.there(bot.pass_time(1))

    bot.clock.ahead_seconds += 86400
    await bot.time("{} schedules firing together", fire())
    (bot.folder / "handrail.toml").write_text(f'admins = ["U0SAM"]\n{config}')
    await bot.time("`handrail schedules` with {}", command(bot, "schedules"))


@usually(500)
async def alert_storm(bot, size, rng):
    await bot.start('[webhooks.alerts]\ntoken = "token-of-the-alerts"\nchannel = "C0OPS"')
    bot.model.always(say("A disk is full."))
    labels = [{"alertname": f"Alert{rng.randrange(30)}", "pod": f"pod-{n}"} for n in range(size)]
    alerts = [{"status": "firing", "labels": each, "annotations": {"summary": prose(rng, 20)}} for each in labels]

    async def send(*bodies):
        async with aiohttp.ClientSession(headers={"Authorization": "Bearer token-of-the-alerts"}) as http:
            for body in bodies:
                async with http.post(f"{bot.url}/hooks/alerts", json=body) as response:
                    assert response.status == 200
        await bot.settle()

    await bot.time("{} alerts in one body", send({"version": "4", "groupKey": "all", "alerts": alerts}))
    singles = [{"title": f"{prose(rng, 4)} {n}"} for n in range(size // 25)]
    await bot.time("A storm of a body for each 25 of {} alerts", send(*singles))


@usually(6)
async def long_run(bot, size, rng):
    @tool(effect="read")
    async def logs(order_id: str) -> str:
        """Read an order's log."""
        return prose(rng, 150)

    async def page(link):
        async with aiohttp.ClientSession() as http, http.get(link) as response:
            return await response.text()

    orders = order_ids(rng, size * 5)
    await bot.start(ROOMY, tools=[logs])
    steps = [calls(*(call("logs", order_id=each) for each in orders[n::size])) for n in range(size)]
    thread = await bot.time("A run of {} steps of five reads", ask(bot, " ".join(orders), *steps, say("Fin.")))
    run = await bot.there(bot.last_run())
    await bot.time("Details of {} steps", details(bot, thread))
    assert "Fin." in await bot.time("The trace page of {} steps", page(bot.running.links.trace(run.id, Scope.FULL)))
    assert "Fin." in await bot.time("`handrail trace` of {} steps", command(bot, "trace", run.id, "--full"))
    source = (
        'from tools import tool\n@tool(effect="read")\ndef logs(order_id: str) -> str:\n    "Read an order\'s log."'
    )
    (bot.folder / "logs.py").write_text(source)
    (bot.folder / "handrail.toml").write_text(f'users = ["*"]\n{ROOMY}[tools]\npython = ["logs.py"]')
    await bot.time("`handrail replay` of {} steps", command(bot, "replay", run.id))


async def details(bot, thread):
    await bot.slack.user("lee").clicks(thread.posts[-1], "Details")
    await until(lambda: bot.slack.user("lee").modal and "Step" in bot.slack.user("lee").modal.text)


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


@usually(20)
async def open_work(bot, size, rng):
    await bot.start(tools=Shop().tools)
    bot.model.always(lambda request: call("refund", order_id="ORD-" + request.text.split("ORD-")[-1][:5]))
    await bot.time("{} requests at once, each to a card", crowd(bot, order_ids(rng, size)))
    assert await bot.time("`/handrail status` with {} open", bot.slack.user("dana").commands("status"))
    assert "refund" in await bot.time("`/handrail approvals` with {}", bot.slack.user("noor").commands("approvals"))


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
    is_sqlite = bot.database_url.startswith("sqlite")
    if is_sqlite:
        await bot.time("`handrail backup` of {} runs", command(bot, "backup", "copy.db"))
    assert await bot.time("Retention of {} threads", bot.there(retention.prune(bot.db, -3600))) == size
    await bot.stop()
    if is_sqlite and bot.postgres:
        await bot.time("`handrail db copy` of {} runs", command(bot, "db", "copy", bot.postgres.create_database()))

"""Questions, answers, and what a thread remembers."""

from benchmarks.jobs.common import ROOMY, WORDS, answers, ask, crowd, order_ids, prose, usually
from storage import memories
from tests.support.long_thread import is_summary
from tests.support.model import call, calls, say
from tests.support.shop import Shop
from tools import tool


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


@usually(6)
async def summary(bot, size, rng):
    await bot.start("[model]\ncontext_tokens = 1_000_000\nworking_tokens = 1_000_000")
    bot.model.always(say(prose(rng, 60)))
    thread = None
    for each in order_ids(rng, size):
        thread = await ask(bot, f"{each} {prose(rng, 3000)}", thread=thread)
    await bot.restart(config=f'[model]\ncontext_tokens = 1_000_000\nworking_tokens = {size * 5000}\nsummary = "cheap"')
    await bot.time("A summary of {} turns of 3,000 words", ask(bot, "And now?", thread=thread))
    assert is_summary(bot.model.requests[-2])
    await answers(bot, "`search_thread` over those {} turns", "When?", call("search_thread", text=each), thread=thread)


@usually(4)
async def task_card(bot, size, rng):
    orders = order_ids(rng, size)
    notes = [call("update_task_card", facts=[{"name": each, "value": prose(rng, 4)}]) for each in orders]
    await bot.start(ROOMY)
    await answers(bot, "A task card that gains a fact in each of {} steps", " ".join(orders), *notes)


@usually(2)
async def subagents(bot, size, rng):
    config = """
[profiles.ops]
channels = ["*"]
tools = ["detective", "*"]
[profiles.detective]
tools = ["get_order"]
model = "small"
[profiles.detective.subagent]
description = "Looks into an order."
input.properties.order_id.type = "string"
output.properties.finding.type = "string"
"""

    def investigate(request):
        if request.body["model"] != "small":
            return say("Fin.")
        if request.results:
            return call("give_answer", finding=prose(rng, 40))
        return call("get_order", order_id=next(each for each in orders if each in request.text))

    shop, orders = Shop(), order_ids(rng, size)
    await bot.start(ROOMY + config, tools=shop.tools)
    bot.model.always(investigate)
    step = calls(*(call("detective", order_id=each) for each in orders))
    await bot.time("{} sub-agents in a step", ask(bot, " ".join(orders), step))
    assert sorted(shop.reads) == sorted(orders) and all(each["data"] for each in bot.model.requests[-1].results)


@usually(10)
async def follow_ups(bot, size, rng):
    await bot.start()
    bot.model.always(lambda request: say("Still fine.") if request.results else call("wait", seconds=600))
    threads = await crowd(bot, order_ids(rng, size))

    async def wake():
        while not all("Still fine." in thread.text for thread in threads):
            await bot.there(bot.pass_time(601))

    await bot.time("{} follow-ups falling due together", wake())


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

"""Many calls, large cards, plans and bulk work."""

from benchmarks.jobs.common import ROOMY, approve, ask, exporting, order_ids, prose, usually
from tests.support.model import call, calls, say
from tests.support.shop import Shop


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


@usually(5)
async def workflow(bot, size, rng):
    shop, orders = Shop(), order_ids(rng, size)
    await bot.start('[profiles.ops]\nchannels = ["*"]\nworkflow = "plan-execute-review"', tools=shop.tools)
    notes = [{"order_id": each, "text": prose(rng, 10)} for each in orders]
    plan = call("next_stage", stage="execute", plan=[{"tool": "add_note", "arguments": each} for each in notes])
    steps = plan, calls(*(call("add_note", each) for each in notes)), call("next_stage", stage="review"), say("Done.")

    async def carry_out():
        await approve(bot, await ask(bot, " ".join(orders), *steps))

    await bot.time("A plan of {} writes, approved and reviewed", carry_out())
    assert len(shop.writes) == len(bot.model.requests[-1].last_result["data"]["review"]) == size


@usually(50)
async def bulk_rows(bot, size, rng):
    shop, rows = Shop(), "".join(f"{each},{rng.uniform(1, 500):.2f}\n" for each in order_ids(rng, size))
    await bot.start(tools=[*shop.tools, exporting(f"order_id,amount\n{rows}")])
    write = call("write_rows", tool="refund", file="f1-orders.csv", sql="SELECT * FROM t")
    thread = await bot.time("Proposing {} bulk rows", ask(bot, "Refund them", call("export"), write, say("Done.")))
    await bot.time("Approving and writing {} bulk rows", approve(bot, thread))
    assert len(shop.writes) == size

"""A 500-turn thread in a window of 8,000 tokens: `python -m benchmarks.long_thread`. Exits 1 if a limit is missed.

CPU is the whole process's, so it includes the stand-ins for Slack and the model.
"""

import asyncio
import gc
import time

from tests.support.long_thread import WINDOW, Incident
from tests.support.model import call, say
from tests.support.standalone import harness

BLOCK, BLOCKS = 50, 10
MISSES = 10


async def cpu_of_a_miss(incident):
    """A turn in which the model makes up an identifier, so that the whole thread is searched."""
    started = time.process_time()
    for number in range(MISSES):
        await incident.say("And the other one?", call("get_job", job_id=f"JOB-77{number}77"), say("I don't know."))
    return (time.process_time() - started) / MISSES * 1000


async def measure(*, uses_card):
    async with harness() as bot:
        incident = await Incident(bot, uses_card=uses_card).start()
        cpu_ms, stored = [], [0]
        for _ in range(BLOCKS):
            gc.freeze()  # the requests that the stand-in keeps are no cost of the bot's
            started = time.process_time()
            await incident.play(BLOCK)
            cpu_ms.append((time.process_time() - started) / BLOCK * 1000)
            stored.append(await incident.stored_characters())
        incident.check_memory()
        overflows = await bot.db.scan(lambda tx: tx.value("SELECT count(*) FROM events WHERE kind = 'model_failed'"))
        assert not bot.model.invalid and not overflows
        pairs = {
            "CPU ms a turn": (cpu_ms[1], cpu_ms[-1]),
            "tokens a request": (incident.mean_request_tokens(51, 100), incident.mean_request_tokens(451, 500)),
            "characters stored a turn": ((stored[2] - stored[1]) / BLOCK, (stored[-1] - stored[-2]) / BLOCK),
        }
        reused = incident.prefix_share(from_turn=1)
        print(f"A model that {'uses' if uses_card else 'never uses'} the task card (turns 51-100, 451-500, ratio)")
        for name, (early, late) in pairs.items():
            print(f"  {name:26}{early:9.1f}{late:9.1f}{late / early:7.2f}")
        print(f"  largest request: {max(request.tokens for request in bot.model.requests)} of {WINDOW} tokens")
        print(f"  bytes that repeat the previous request's prefix: {reused:.1%}")
        print(f"  CPU ms of a turn with an invented identifier, at the end: {await cpu_of_a_miss(incident):.1f}")
        return reused >= 0.9 and all(late <= 1.5 * early for early, late in pairs.values())


if __name__ == "__main__":
    met = [asyncio.run(measure(uses_card=uses_card)) for uses_card in (True, False)]
    raise SystemExit(not all(met))

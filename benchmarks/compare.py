"""Handrail beside Bolt with LangGraph and Bolt with the OpenAI Agents SDK, interleaved in one run.

    uv run --group peers python -m benchmarks.compare

A run is five model calls and four 1 KB reads. Each ratio is against the best peer setting for that row.
"""

import argparse
import asyncio
import gc
import json
import os
import random
import statistics
import sys
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.stage import staged

LANGGRAPH, AGENTS = "with_langgraph.py", "with_agents_sdk.py"
BOTS = {
    "Handrail": (None, {}),
    "Handrail, Responses": (None, {"HANDRAIL_MODEL_API": "responses"}),
    "LangGraph, each step": (LANGGRAPH, {"DELTA": "1", "DURABILITY": "sync"}),
    "LangGraph, at exit": (LANGGRAPH, {"DURABILITY": "exit"}),
    "LangGraph, at exit, deltas": (LANGGRAPH, {"DELTA": "1", "DURABILITY": "exit"}),
    "Agents SDK, Chat": (AGENTS, {"HANDRAIL_MODEL_API": "chat"}),
    "Agents SDK, Responses": (AGENTS, {"HANDRAIL_MODEL_API": "responses"}),
}
SUMMARISING = {"SUMMARISE_AT_TOKENS": os.environ.get("SUMMARISE_AT_TOKENS", "28000")}  # Handrail's own threshold
LEAST_RATIO = 2  # the mark for every row of CPU and latency
ROUNDS_FOR_ALL = 2  # one round is noisy, so the ratios get many, and the other peer settings would only add time
SETTLE_SECONDS = 1.1  # for what follows an answer, such as Handrail's logs and tallies, to count where it belongs


async def cpu_ms(stage, runs, work):
    await asyncio.sleep(SETTLE_SECONDS)
    before = stage.cpu_seconds
    results = await work
    await asyncio.sleep(SETTLE_SECONDS)
    return (stage.cpu_seconds - before) * 1000 / runs, results


async def random_arrivals(stage, turn):
    async def after(seconds):
        await asyncio.sleep(seconds)
        return (await stage.ask())[1] * 1000

    async def forty():
        draw = random.Random(turn)  # ten a second, and the same for every bot
        return await asyncio.gather(*(after(draw.uniform(0, 4)) for _ in range(40)))

    cpu, added = await cpu_ms(stage, 40, forty())
    return {"CPU ms, random arrivals": cpu, "Added latency ms": statistics.median(added)}


async def fifty_at_once(stage, turn):
    async def twice():
        for _ in range(2):
            await asyncio.gather(*(stage.ask() for _ in range(50)))

    return {"CPU ms, 50 at once": (await cpu_ms(stage, 100, twice()))[0]}


async def turn_fifty(stage, turn):
    """The mean of turns 41 to 60, so that every bot pays for its summaries wherever they fall."""

    async def turns(count, thread=None):
        for _ in range(count):
            thread, _ = await stage.ask(thread)
        return thread

    stage.model_seconds = 0
    thread = await turns(40)
    stage.model_seconds = 0.02
    return {"CPU ms, turn 50": (await cpu_ms(stage, 20, turns(20, thread)))[0]}


async def in_flight(stage):
    """500 runs arrive over five seconds and wait on the model. They then go on, and acks are timed for 100 more.

    Memory is the most that is resident from then until all have ended.
    """
    await stage.ask()
    stage.gate, runs = asyncio.Event(), []
    for _ in range(500):
        runs.append(asyncio.create_task(stage.ask()))
        await asyncio.sleep(0.01)
    while stage.held < 500:
        await asyncio.sleep(0.1)
    await asyncio.sleep(2.5)
    stage.slack.link.attempts.clear()
    stage.model_seconds = 3  # so all 500 stay under way, step after step
    stage.gate.set()
    for _ in range(100):
        runs.append(asyncio.create_task(stage.ask()))
        await asyncio.sleep(0.05)
    mentions = [attempt for attempt in stage.slack.link.attempts if attempt.payload["event"]["type"] == "app_mention"]
    memory = 0
    while not all(run.done() for run in runs):
        memory = max(memory, stage.process.memory_info().rss / 2**20)
        await asyncio.sleep(0.2)
    await asyncio.gather(*runs)
    acks = [3.0 if attempt.ack_seconds is None else attempt.ack_seconds for attempt in mentions]
    return {
        "Ack p99 ms, 500 in flight": statistics.quantiles(acks, n=100)[98] * 1000,
        "Memory MB, 500 in flight": memory,
    }


def finalists_of(names, rows):
    """Handrail, and the best peer in each of these rows."""
    peers = [name for name in names if not name.startswith("Handrail")]
    best = {min(peers, key=lambda name: statistics.mean(row[name]), default=None) for row in rows}
    return [name for name in names if name not in peers or name in best]


async def main(names, rounds, parts):
    samples, finalists = defaultdict(lambda: defaultdict(list)), {}

    def note(name, figures):
        print(name, {row: round(value, 1) for row, value in figures.items()}, file=sys.stderr)
        for row, value in figures.items():
            samples[row][name].append(value)

    async with AsyncExitStack() as stack:
        stages = {
            name: await stack.enter_async_context(staged(BOTS[name][0], **BOTS[name][1], **SUMMARISING))
            for name in names
        }
        for stage in stages.values():
            await asyncio.gather(*(stage.ask() for _ in range(20)))  # warm-up
        for turn in range(rounds):
            for measure in (random_arrivals, fifty_at_once, turn_fifty):
                if measure.__name__ in parts:
                    playing = names if turn < ROUNDS_FOR_ALL else finalists[measure]
                    for name in random.Random(turn).sample(playing, len(playing)):
                        note(name, figures := await measure(stages[name], turn))
                    if turn < ROUNDS_FOR_ALL:
                        finalists[measure] = finalists_of(names, [samples[row] for row in figures])
    for name in names if in_flight.__name__ in parts else ():
        async with staged(BOTS[name][0], **BOTS[name][1], **SUMMARISING) as stage:
            gc.disable()  # a collection here holds up the stand-ins for 100 ms and more, which would pass for slow acks
            note(name, await in_flight(stage))
            gc.enable()
    return {row: {name: statistics.mean(values[name]) for name in names} for row, values in samples.items()}


def table(figures, names):
    lines = [
        f"| | {' | '.join(names)} | Best peer ÷ Handrail on Chat, on Responses |",
        "| --- " * (len(names) + 2) + "|",
    ]
    for row, values in figures.items():
        peers = [value for name, value in values.items() if not name.startswith("Handrail")]
        ours = [value for name, value in values.items() if name.startswith("Handrail")]
        ratio = ", ".join(f"{min(peers) / value:.2f}×" for value in ours) if peers else ""
        if peers and row.startswith(("CPU", "Added latency")):
            ratio += f" ({'meets' if min(peers) >= LEAST_RATIO * max(ours) else 'MISSES'} {LEAST_RATIO}×)"
        lines.append(f"| {row} | {' | '.join(f'{values[name]:.1f}' for name in names)} | {ratio} |")
    return "\n".join(lines)


if __name__ == "__main__":
    every_part = [f.__name__ for f in (random_arrivals, fifty_at_once, turn_fifty, in_flight)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--alone", action="store_true", help="only Handrail, which needs no peer installed")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--parts", nargs="+", choices=every_part, default=every_part)
    parser.add_argument("--json", type=Path, help="also write the figures here, for benchmarks/chart.py")
    options = parser.parse_args()
    chosen = ["Handrail"] if options.alone else list(BOTS)
    measured = asyncio.run(main(chosen, options.rounds, options.parts))
    print(table(measured, chosen))
    if options.json:
        options.json.write_text(json.dumps(measured))

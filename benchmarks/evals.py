"""Time `handrail eval` on scripted cases, from the start of the command to its end.

    python -m benchmarks.evals [--cases 1000]

One case in four reads an order and refunds it, with an approval; the others read and answer. The scripted model is
behind HTTP in this process. The score tests the harness alone, and says nothing of any agent.
"""

import argparse
import asyncio
import json
import os
import re
import resource
import sys
import tempfile
import time
from pathlib import Path

from bot.playground.model_requests import ModelRequest
from bot.playground.model_server import Answer, Call, ModelServer

ROOT = Path(__file__).parents[1]
LIMIT_SECONDS = 15  # for 1,000 cases
REFUND = """
- name: refunds order {n}
  ask: Refund ORD-{n}
  given:
    get_order: {{status: delivered, total: 42}}
    refund: {{refunded: 42}}
  expect:
    calls: [get_order, refund]
    changes: [refund: {{order_id: ORD-{n}}}]
    answer_contains: ["42"]
"""
LOOKUP = """
- name: finds order {n}
  ask: Where is ORD-{n}?
  given:
    get_order: {{status: delivered, total: 42}}
  expect:
    calls: [get_order: {{order_id: ORD-{n}}}]
    never: [refund]
    answer_contains: [delivered]
"""


async def respond(request: ModelRequest) -> Answer:
    verb, order = re.findall(r"\): (Refund|Where is) (ORD-\d+)", request.text)[0]
    plan = ["get_order", "refund"] if verb == "Refund" else ["get_order"]
    if len(results := request.results) < len(plan):
        return Answer(None, (Call(plan[len(results)], {"order_id": order}),))
    return Answer(f"The result: {results[-1]['data']}")


async def main(count: int) -> bool:
    server = ModelServer(respond)
    await server.start()
    with tempfile.TemporaryDirectory() as folder:
        cases = "".join((LOOKUP if n % 4 else REFUND).format(n=1000 + n) for n in range(count))
        Path(folder, "cases.yaml").write_text(cases)
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI", "HANDRAIL"))}
        started = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot.cli", "eval", "cases.yaml", "--json"),
            *("--config", ROOT / "examples/shop/handrail.toml"),
            cwd=folder,
            env=environment | {"OPENAI_BASE_URL": server.url, "HANDRAIL_MODEL": "scripted", "PYTHONPATH": str(ROOT)},
            stdout=asyncio.subprocess.PIPE,
        )
        out, _ = await process.communicate()
        seconds = time.monotonic() - started
    await server.close()
    report, usage = json.loads(out), resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print(f"{report['passed']} of {count} cases passed in {seconds:.1f} s; the command used {cpu_seconds:.1f} s of CPU")
    return report["passed"] == count and seconds < LIMIT_SECONDS * max(count / 1000, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    sys.exit(not asyncio.run(main(parser.parse_args().cases)))

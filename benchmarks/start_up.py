"""Time to `--help`, to ready and to the first answer: `python -m benchmarks.start_up`.

These are wall times, the best of three, so they need a quiet machine. The libraries need their bytecode, which pip
writes as it installs them, and uv only with `--compile-bytecode`.
"""

import asyncio
import compileall
import shutil
import sys
import time

import psutil

from tests.support.cli import ROOT, handrail
from tests.support.model import say
from tests.support.process import Process, set_up
from tests.support.slack import until
from tests.support.standalone import harness

TRIES = 3
TOOL = '@tool(effect="read")\ndef look_{}(name: str, limit: int = 5, tags: list[str] | None = None):\n    "Look."\n'
TOOLS = "from tools import tool\n" + "".join(map(TOOL.format, range(20)))
EQUIPPED = f"""[tools]\npython = ["ops_tools.py"]
[mcp.peer]\ncommand = '{sys.executable}'\nargs = ['{ROOT / "tests/tools/mcp_peer.py"}']"""


async def start(bot):
    """Seconds to ready, to the answer to a question that is asked right then, and of CPU by then."""
    started = time.perf_counter()
    async with Process(bot.folder, bot.slack, bot.model) as process:
        ready = time.perf_counter() - started
        thread = await bot.slack.user("dana").says("@bot hello", wait=False)
        await until(lambda: "Hello" in thread.text, 60)
        figures = ready, time.perf_counter() - started, sum(psutil.Process(process.pid).cpu_times()[:2])
        process.terminate()
        await process.ended()
    return figures


async def main():
    for package in ("bot", "storage", "tools"):
        compileall.compile_dir(ROOT / package, quiet=1)
    print("| Start, in seconds | Ready | First answer | CPU by then |\n| --- | ---: | ---: | ---: |")
    helps = []
    for _ in range(TRIES):
        started = time.perf_counter()
        assert (await handrail(ROOT, "--help"))[0] == 0
        helps.append(time.perf_counter() - started)
    print(f"| `handrail --help` | {min(helps):.2f} | | |")
    for name, config in (("No tools", ""), ("20 Python tools and an MCP server", EQUIPPED)):
        async with harness() as bot:
            set_up(bot.folder, f'users = ["*"]\napprovers = ["U0SAM"]\n{config}', TOOLS)
            bot.model.always(say("**Hello**."))
            first, later = [], []
            for _ in range(TRIES):
                first.append(await start(bot))
                later.append(await start(bot))
                shutil.rmtree(bot.folder / ".handrail")
        for which, tries in (("first", first), ("later", later)):
            best = " | ".join(f"{min(column):.2f}" for column in zip(*tries, strict=True))
            print(f"| {name}, {which} start | {best} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())

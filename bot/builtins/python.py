"""A model's Python over workspace data, in the sandbox."""

import asyncio
from typing import Any, Literal, NotRequired, TypedDict

from bot.builtins.declare import builtin, many, record, text
from bot.builtins.tables import TABLE, TIMEOUT_SECONDS, select_from
from bot.builtins.workspace import open_file
from bot.config.schema import Config
from bot.gateway.calls import Builtin, RunContext
from tools import sandbox
from tools.contract import ToolResult

SECONDS, MEMORY_MB = 10, 256
AT_ONCE = 4  # each is a process

_INPUT = record(
    ["name", "file"],
    name=text(40, "A variable"),
    file=TABLE["file"],
    part=TABLE["part"],
    decimal=TABLE["decimal"],
    as_text={"type": "boolean", "description": "The file's text, instead of its rows as a list of dicts"},
)


class Input(TypedDict):
    """What has passed the schema above."""

    name: str
    file: str
    part: NotRequired[str]
    decimal: NotRequired[Literal[".", ","]]
    as_text: NotRequired[bool]


def tools(config: Config) -> list[Builtin]:
    """Raises SetupError where a profile lists the tool and the sandbox is not installed."""
    if any("run_python" in profile.tools for profile in config.profiles.values()):
        sandbox.require_sandbox()
    turn = asyncio.Semaphore(AT_ONCE)

    # No source: the code can return whatever the model likes.
    @builtin(
        {"code": text(20_000), "inputs": many(_INPUT, 5)},
        opt_in=True,
        listed=True,
        shown=True,
        timeout_seconds=TIMEOUT_SECONDS,
    )
    async def run_python(ctx: RunContext, code: str, inputs: list[Input] | None = None) -> Any:
        """Compute with a subset of Python: no packages, files or network. The result is the last expression. Return
        a list of dicts to make a table."""
        async with turn:
            variables: dict[str, Any] = {}
            notes = []
            for given in inputs or ():
                if given.get("as_text"):
                    variables[given["name"]] = (await open_file(ctx.session, given["file"])).text
                    continue
                selected = await select_from(ctx, given["file"], None, given.get("part"), given.get("decimal"))
                variables[given["name"]] = selected.rows
                notes.append(selected.table.describe(given["name"]))
            outcome = await sandbox.run_python(code, variables, seconds=SECONDS, memory_mb=MEMORY_MB)
        return ToolResult(outcome if outcome["printed"] else outcome["result"], summary=" ".join(notes))

    return [run_python]

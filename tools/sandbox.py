"""A model's Python, run in a Monty worker process that has no files, network or environment."""

import asyncio
import importlib.util
import keyword
import math
from typing import Any, TypedDict

from tools.contract import SetupError, ToolError

MAX_CODE_CHARS = 100_000
MAX_PRINTED_BYTES = 1_000_000
MAX_RESULT_CHARS = 20_000_000
MAX_RESULT_DEPTH = 100
_ROWS_PER_SLICE = 1000


class Outcome(TypedDict):
    result: Any  # the last expression
    printed: str


def require_sandbox() -> None:
    if importlib.util.find_spec("pydantic_monty") is None:
        raise SetupError('run_python needs the sandbox extra. In Handrail\'s clone: uv tool install ".[sandbox]"')


async def run_python(code: str, inputs: dict[str, Any], *, seconds: float, memory_mb: int) -> Outcome:
    """Run `code` with `inputs` as its variables."""
    require_sandbox()
    if len(code) > MAX_CODE_CHARS:
        raise ToolError("PYTHON_ERROR", f"The code is over {MAX_CODE_CHARS:,} characters. Pass data as an input.")
    monty = await asyncio.to_thread(importlib.import_module, "pydantic_monty")
    printed = monty.CollectString(MAX_PRINTED_BYTES)
    limits = {"max_feed_duration_secs": seconds, "max_total_sleep_secs": 0, "max_memory": memory_mb * 1024 * 1024}
    try:
        # A process to each call: nothing carries over between threads, and leaving the block ends it.
        async with monty.AsyncMonty(max_processes=1) as pool, pool.checkout(limits=limits) as session:
            await _send(session, inputs)
            result = await session.feed_run(code, print_callback=printed)
    except monty.MontyError as error:
        raise _explain(error, printed.output, seconds, memory_mb) from None
    return {"result": await asyncio.to_thread(_as_json, result), "printed": printed.output}


async def _send(session: Any, inputs: dict[str, Any]) -> None:
    """Monty converts inputs on the event loop, so a table goes a slice at a time."""
    for name, value in inputs.items():
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ToolError("PYTHON_ERROR", f"{name!r} can't be a variable. Give the input a name like `rows`.")
        await session.feed_run("None", inputs={name: [] if isinstance(value, list) else value})
        for start in range(0, len(value) if isinstance(value, list) else 0, _ROWS_PER_SLICE):
            await session.feed_run(f"{name}.extend(_slice)", inputs={"_slice": value[start : start + _ROWS_PER_SLICE]})


def _explain(error: Any, printed: str, seconds: float, memory_mb: int) -> ToolError:
    cause = error.exception()
    if isinstance(cause, TimeoutError) or getattr(error, "timed_out", False):
        return ToolError("PYTHON_TOO_SLOW", f"The code slept, or ran for over {seconds:g} seconds. Do less work.")
    if isinstance(cause, MemoryError):
        message = f"The code used over {memory_mb} MB, or printed over 1 MB. Work on less data at a time."
        return ToolError("PYTHON_OUT_OF_MEMORY", message)
    message = (error.display() if hasattr(error, "display") else str(error))[-2000:]
    if isinstance(cause, ImportError | OSError | RuntimeError):
        message += "\nThis is a subset of Python, with no files, network, environment or packages. Use the inputs."
    if printed:
        message += f"\nPrinted before that:\n{printed[-1000:]}"
    return ToolError("PYTHON_ERROR", message)


def _as_json(result: Any) -> Any:
    """Counts as it goes, because a list that holds itself twice over is small in memory and vast as JSON."""
    size = 0

    def convert(value: Any, depth: int) -> Any:
        nonlocal size
        size += 8 + (len(value) if isinstance(value, str | bytes) else 0)
        if size > MAX_RESULT_CHARS or depth > MAX_RESULT_DEPTH:
            raise ToolError("RESULT_TOO_LARGE", "The result is over 20 MB or nested too deeply. Return less.")
        match value:
            case dict():
                return {str(convert(key, depth + 1)): convert(item, depth + 1) for key, item in value.items()}
            case list() | tuple() | set() | frozenset():
                return [convert(item, depth + 1) for item in value]
            case int() if value.bit_length() > 10_000:
                raise ToolError("RESULT_TOO_LARGE", "The result has a number of over 3,000 digits. Return less.")
            case int() if value.bit_length() > 63:  # more than JSON readers keep
                return convert(str(value), depth)
            case float() if not math.isfinite(value):
                return str(value)
            case None | str() | int() | float():
                return value
        return str(value)

    return convert(result, 0)

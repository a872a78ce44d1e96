import asyncio
import sys

import psutil
import pytest

from tools import ToolError
from tools.contract import SetupError
from tools.sandbox import require_sandbox, run_python


async def run(code, seconds=10, **inputs):
    return await run_python(code, inputs, seconds=seconds, memory_mb=32)


def workers():
    return [child for child in psutil.Process().children() if child.name() == "monty"]


async def test_code_works_on_its_inputs_and_gives_json():
    code = "import datetime\nprint('rows:', len(rows))\n{1: (sum(r['n'] for r in rows), datetime.date(2026, 3, 1))}"
    assert await run(code, rows=[{"n": 2}, {"n": 3}]) == {"result": {"1": [5, "2026-03-01"]}, "printed": "rows: 2\n"}


async def test_a_long_table_arrives_whole_and_in_order():
    assert (await run("rows == list(range(2500)) and label", rows=list(range(2500)), label="ok"))["result"] == "ok"


async def test_nothing_carries_over_between_calls():
    await run("secret = 1")
    with pytest.raises(ToolError, match="NameError"):
        await run("secret")


async def test_a_mistake_comes_back_with_its_line_and_what_was_printed():
    with pytest.raises(ToolError, match=r"(?s)line 2.*KeyError.*so far"):
        await run("print('so far')\n{}['amount']")
    with pytest.raises(ToolError, match="SyntaxError"):
        await run("def (")


@pytest.mark.parametrize(
    "code",
    [
        "open(path).read()",
        "open(path, 'w').write('changed')",
        "from pathlib import Path\nPath(path).read_text()",
        "import os\nos.environ['SANDBOX_TEST_MARKER']",
        "import os\nos.getenv('SANDBOX_TEST_MARKER')",
        "import socket",
        "import urllib.request",
        "import subprocess",
    ],
)
async def test_files_environment_and_network_are_out_of_reach(code, tmp_path, monkeypatch):
    monkeypatch.setenv("SANDBOX_TEST_MARKER", "private")
    (file := tmp_path / "file.txt").write_text("private")
    with pytest.raises(ToolError, match="no files, network") as refusal:
        await run(code, path=str(file))
    assert "private" not in refusal.value.message.replace(str(file), "")
    assert file.read_text() == "private"


@pytest.mark.parametrize(
    ("code", "seconds", "error"),
    [
        ("while True:\n  try:\n    while True: pass\n  except BaseException: pass", 0.1, "PYTHON_TOO_SLOW"),
        ("import time\ntime.sleep(60)", 0.1, "PYTHON_TOO_SLOW"),
        ("x = []\nwhile True: x.append('a' * 100_000 + str(len(x)))", 10, "PYTHON_OUT_OF_MEMORY"),
        ("for _ in range(200): print('a' * 10_000)", 10, "PYTHON_OUT_OF_MEMORY"),
        ("x = ['a' * 1000]\nfor _ in range(40): x = [x, x]\nx", 10, "RESULT_TOO_LARGE"),
        ("def f(): return f()\nf()", 10, "RecursionError"),
    ],
)
async def test_runaway_code_is_stopped(code, seconds, error):
    with pytest.raises(ToolError, match=error):
        await run(code, seconds)


async def test_the_loop_runs_beside_busy_code_and_cancelling_ends_its_process():
    task = asyncio.create_task(run("while True: pass", 100))
    async with asyncio.timeout(20):
        while not any(worker.cpu_times().user > 0.05 for worker in workers()):
            await asyncio.sleep(0.01)
        (worker,) = workers()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        while worker.is_running():
            await asyncio.sleep(0.01)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    require_sandbox()
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    with pytest.raises(SetupError, match=r"install .*\[sandbox\]"):
        require_sandbox()

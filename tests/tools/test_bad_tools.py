"""Whatever a Python tool does, its call ends, and the bot's loop and other files go on."""

import asyncio
import sys
import textwrap
import time

import pytest

from tools import ToolContext, ToolError, unfinished
from tools.python import loops, results, tasks
from tools.python.files import load_python_tools

HEAD = "import asyncio, concurrent.futures, itertools, sys, threading, time\nfrom tools import tool\n"
WRITE = ToolContext(idempotency_key="entry")


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Each function of the given files becomes a tool."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(**sources):
        for name, source in sources.items():
            lines = textwrap.dedent(source).splitlines()
            marked = [
                f'@tool(effect="read")\n{n}\n    "Do it."' if n.startswith(("def", "async")) else n for n in lines
            ]
            (tmp_path / f"{name}.py").write_text(HEAD + "\n".join(marked))
        return {each.name: each for each in load_python_tools(tmp_path / f"{name}.py" for name in sources)}

    return load


async def call(tool, seconds=10, context=None):
    async with asyncio.timeout(seconds):
        return await tool.run(context or ToolContext(), {})


@pytest.mark.parametrize(
    "body",
    [
        "raise asyncio.CancelledError",
        "asyncio.current_task().cancel(); await asyncio.sleep(1)",
        "await asyncio.gather(asyncio.to_thread(sys.exit))",
        "raise KeyboardInterrupt",
        "asyncio.get_running_loop().stop(); raise BaseExceptionGroup('', [SystemExit()])",
    ],
)
async def test_an_exit_or_a_leaked_cancel_is_one_failed_call(load, body):
    tools = load(ops=f"async def bad():\n    {body}\nasync def good():\n    return 1")

    with pytest.raises(RuntimeError, match="The tool"):
        await call(tools["bad"])
    assert await call(tools["good"]) == 1


async def test_a_blocked_file_is_named_and_refuses_calls_until_it_recovers_while_others_work(load):
    tools = load(
        ops="""
        gate, calls = threading.Event(), []
        async def block():
            gate.wait()
        async def count():
            calls.append(1)
            return len(calls)
        def unblock():
            gate.set()
        """,
        other="async def elsewhere():\n    return 'fine'",
    )
    blocking = asyncio.create_task(call(tools["block"], 0.1))
    await asyncio.sleep(0)
    queued = asyncio.create_task(call(tools["count"], context=WRITE))
    with pytest.raises(TimeoutError):
        await blocking

    for refused in (queued, call(tools["count"])):
        with pytest.raises(ToolError, match=r"ops\.py is stuck in `block`, so nothing ran"):
            await refused
    assert await call(tools["elsewhere"]) == "fine"
    await call(tools["unblock"])
    await asyncio.sleep(0.1)
    assert await call(tools["count"]) == 1


async def test_a_block_in_the_background_is_noticed_too(load, monkeypatch):
    monkeypatch.setattr(loops, "STUCK_SECONDS", 0.1)
    tools = load(ops="async def start():\n    asyncio.get_running_loop().call_soon(time.sleep, 0.8)")
    await call(tools["start"])

    with pytest.raises(ToolError, match=r"ops\.py is stuck"):
        await call(tools["start"])


async def test_a_read_that_swallows_every_cancel_is_not_resumed(load, monkeypatch):
    monkeypatch.setattr(tasks, "CLEAN_UP_SECONDS", 0.3)
    monkeypatch.setattr(tasks, "CANCEL_EVERY_SECONDS", 0.01)
    tools = load(
        ops="""
        tries = []
        async def retry():
            while True:
                try:
                    tries.append(1)
                    await asyncio.sleep(0.01)
                except:
                    pass
        async def count():
            return len(tries)
        """
    )
    with unfinished.watch() as left, pytest.raises(TimeoutError):
        await call(tools["retry"], 0.1)

    await asyncio.wait_for(asyncio.gather(*left.endings), 10)
    tries = await call(tools["count"])
    await asyncio.sleep(0.05)
    assert await call(tools["count"]) == tries


async def test_a_cancelled_write_ends_only_when_its_work_has(load):
    tools = load(
        ops="""
        async def stubborn():
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                return "landed anyway"
        async def in_thread():
            await asyncio.to_thread(time.sleep, 0.4)
        """
    )
    assert await call(tools["stubborn"], 0.1, WRITE) == "landed anyway"

    began = time.monotonic()
    with pytest.raises(TimeoutError):
        await call(tools["in_thread"], 0.1, WRITE)
    assert time.monotonic() - began >= 0.4


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("value", ["itertools.count()", "{'a': [itertools.repeat('x' * 99_000)]}", "range(10**12)"])
async def test_an_endless_result_fails_a_read_but_not_a_write(load, monkeypatch, kind, value):
    monkeypatch.setattr(results, "MAX_ITERATED_ITEMS", 10_000)
    endless = load(ops=f"{kind} endless():\n    return {value}")["endless"]

    with pytest.raises(ToolError, match="TOO_LARGE"):
        await call(endless)
    assert "finished" in await call(endless, context=WRITE)


async def test_a_slow_endless_result_stops_with_its_call(load):
    tools = load(ops="def tail():\n    return (time.sleep(0.01) for _ in itertools.count())")
    with unfinished.watch() as left, pytest.raises(TimeoutError):
        await call(tools["tail"], 0.1)

    await asyncio.wait_for(asyncio.gather(*left.endings), 10)


async def test_a_validator_in_a_type_runs_off_the_bots_loop(load):
    source = """
        import pydantic, typing
        Name = typing.Annotated[str, pydantic.AfterValidator(lambda name: sys.exit())]
        def greet(names: list[Name] | None):
            pass
        """
    with pytest.raises(RuntimeError, match="exit"):
        await load(ops=source)["greet"].validator(ToolContext(), {"names": ["a"]})


async def test_a_file_is_imported_on_its_loop_and_shares_it_only_over_async_code(load, tmp_path):
    (tmp_path / "shared_session.py").write_text("import asyncio\nLOOP = asyncio.get_running_loop()")
    (tmp_path / "shared_words.py").write_text("WORD = 1")
    body = "import shared_{}\nasync def {}():\n    return id(asyncio.get_running_loop())"
    tools = load(
        one=body.format("session, shared_words", "one"),
        two=body.format("session", "two"),
        three=body.format("words", "three"),
    )
    one, two, three = [await call(each) for each in tools.values()]

    assert one == two == id(sys.modules["shared_session"].LOOP) != three

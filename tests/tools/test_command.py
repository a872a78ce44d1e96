import asyncio
import json
import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
from pydantic import ValidationError

from tools import OutcomeUnknown, ToolContext, ToolError, command
from tools.command import check_command, command_tool
from tools.contract import SetupError
from tools.specs import CommandSpec

TEXT = {"type": "string"}
ECHO = [sys.executable, "-S", "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"]


def spec(argv, effect="read", **settings):
    return CommandSpec(description="A command.", effect=effect, argv=argv, **settings)


def make(argv, effect="read", base=Path(), **settings):
    return command_tool("it", spec(argv, effect, **settings), base)


def run(tool, **arguments):
    return tool.run(ToolContext(), arguments)


async def test_an_argument_stays_one_word_and_other_braces_stay_as_they_are():
    params = {
        "pod": TEXT,
        "tail": {"type": "integer", "default": 200},
        "since": TEXT | {"optional": True},
        "files": {"type": "array"},
    }
    tool = make([*ECHO, "{pod}", "--tail={tail}", "--since={since}", "-o={.items}{end}", "{files}"], params=params)
    said = await run(tool, pod="a b; echo $HOME {tail}", files=["x", 5.0])
    assert json.loads(said) == ["a b; echo $HOME {tail}", "--tail=200", "-o={.items}{end}", "x", "5"]
    assert tool.parameters["required"] == ["pod", "files"]


@pytest.mark.parametrize("arguments", [{"a": "--all"}, {"a": -9}, {"a": ["x", "-y"]}, {"a": "x\0"}, {"b": "-x"}])
async def test_no_argument_turns_into_a_flag(arguments):
    tool = make([*ECHO, "{a}", "{c}{b}"], params={"a": {}, "b": {}, "c": {"default": ""}})
    for handler in (tool.validator, tool.run):
        with pytest.raises(ToolError, match="INVALID_ARGUMENTS"):
            await handler(ToolContext(), {"a": "x", "b": "x"} | arguments)


async def test_a_dash_is_fine_inside_a_flag_or_where_config_lists_it():
    tool = make([*ECHO, "--by={by}", "{how}"], params={"by": {"type": "integer"}, "how": {"enum": ["-a", "-b"]}})
    assert json.loads(await run(tool, by=-3, how="-a")) == ["--by=-3", "-a"]


async def test_a_child_runs_beside_the_config_without_our_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-secret")
    said = await run(make(["sh", "-c", "pwd; env; echo careful >&2"], base=tmp_path, env={"PORT": 80}))
    assert said.startswith(str(tmp_path)) and "PORT=80" in said and said.endswith("[stderr]\ncareful\n")
    assert "xoxb" not in said


@pytest.mark.parametrize(
    ("argv", "settings", "raised"),
    [
        (["sh", "-c", "echo why >&2; exit 3"], {"effect": "read"}, ToolError),
        (["sh", "-c", "echo why >&2; exit 3"], {"effect": "write"}, OutcomeUnknown),
        (["sh", "-c", "echo why >&2; exit 3"], {"effect": "write", "unchanged_exit_codes": [3]}, ToolError),
        (["sh", "-c", "echo why; kill -9 $$"], {"effect": "write"}, OutcomeUnknown),
        (["./why-missing"], {"effect": "write"}, ToolError),
    ],
)
async def test_a_write_counts_as_failed_only_where_nothing_can_have_changed(argv, settings, raised):
    with pytest.raises(raised, match="why"):
        await run(make(argv, **settings))


async def test_an_exit_code_can_mean_nothing_found():
    assert await run(make(["false"], ok_exit_codes=[0, 1])) == ""


async def test_endless_output_ends_a_read_but_a_write_is_left_to_finish(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "MAX_RESULT_BYTES", 1000)
    said = await run(make(["yes"]))
    assert said.startswith("[Cut") and len(said) < 1100
    await run(make(["sh", "-c", "yes | head -c 900000; touch done"], "write", tmp_path))
    assert (tmp_path / "done").exists()


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("loop_is_busy", [False, True])
async def test_stop_kills_the_children_too(tmp_path, loop_is_busy):
    call = asyncio.create_task(run(make(["sh", "-c", "sleep 60 & echo $! > new; mv new pid; wait"], base=tmp_path)))
    async with asyncio.timeout(10):
        while not (tmp_path / "pid").exists():
            await asyncio.sleep(0 if loop_is_busy else 0.01)
            time.sleep(0.1 * loop_is_busy)  # so that Stop comes while asyncio is still connecting the pipes
        call.cancel()
        while is_alive(int((tmp_path / "pid").read_text())):
            await asyncio.sleep(0.01)
        await asyncio.wait([call])
    assert call.cancelled()


async def test_a_service_that_a_command_starts_is_left_running():
    pid = int(await run(make(["sh", "-c", "sleep 60 & echo $!"], "write")))
    assert is_alive(pid)
    os.kill(pid, signal.SIGKILL)


def test_a_new_cluster_voids_an_approval_but_a_new_token_does_not():
    def fingerprint(token="a", flag="staging", variable="staging"):
        argv = ["kubectl", f"--token={token}", "--password", token, "--context", flag]
        return make(argv, env={"API_KEY": token, "DB": f"postgresql://u:{token}@{variable}"}).fingerprint

    assert fingerprint() == fingerprint(token="b")
    assert len({fingerprint(), fingerprint(flag="live"), fingerprint(variable="live")}) == 3


@pytest.mark.parametrize(
    ("argv", "params", "says"),
    [
        (["ls", "{pdo}"], {"pod": TEXT}, "no `params.pdo`"),
        (["ls"], {"pod": TEXT}, "not used"),
        (["{pod}"], {"pod": TEXT}, "can't hold a slot"),
        (["sudo", "/bin/bash", "-lc", "echo {pod}"], {"pod": TEXT}, "run as code"),
        (["ls", "-n", "{pod}", "x"], {"pod": {"optional": True}}, "flag bare"),
        (["ls", "{pod}"], {"pod": {"type": "text"}}, "not valid JSON Schema"),
        (["ls", "{pod}"], {"pod": {"max": 5}}, "unknown key `max`"),
    ],
)
def test_a_mistake_in_config_is_named(argv, params, says):
    with pytest.raises((ValidationError, SetupError), match=says):
        make(argv, params=params)


def test_the_doctor_finds_a_missing_program(tmp_path):
    check_command("it", spec(["sh"]), tmp_path)
    with pytest.raises(SetupError, match="can't find"):
        check_command("it", spec(["./gone.sh"]), tmp_path)

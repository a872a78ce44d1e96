"""Evals and replays need the schemas of an MCP server's tools."""

import pytest

from bot.cli.rehearsal import open_agent
from bot.config.loading import load_config
from tools.contract import SetupError


@pytest.mark.parametrize("for_replay", [False, True])
async def test_a_server_that_is_down_is_named_as_the_cause(project, for_replay):
    project.configure('[mcp.git]\ncommand = "no-such-program"\n[policy.git_commit]\napprovals = 2')
    config = load_config(project.folder / "handrail.toml")

    with pytest.raises(SetupError, match=r"\[mcp\.git\] is down: .*no-such-program"):
        async with open_agent(project.settings, config, for_replay=for_replay):
            pass

"""`handrail tools`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import typer

from bot.cli.common import ConfigOption, JsonOption, execute, load_setup

if TYPE_CHECKING:
    from bot.config.schema import Config
    from bot.gateway.catalog import Catalog
    from tools.contract import Tool


class _Row(NamedTuple):
    name: str
    tier: str
    source: str
    approvals: int
    auto_approve: bool
    stricter_for: list[str]  # arguments
    approvers: dict[str, list[str]]  # by profile
    profiles: list[str]
    warnings: list[str]


def command(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List each tool with its tier and approvers, and warn of those that a model will find hard to use."""
    execute(_list(config, as_json))


async def _list(config_path: Path | None, as_json: bool) -> None:
    import logging

    from bot.cli import logs
    from bot.cli.checks.tools import opened_tools
    from bot.privacy.masking import Masker

    settings, config = load_setup(config_path)
    logs.configure(Masker([*settings.secrets, *config.secrets]), logging.ERROR)
    async with opened_tools(config) as sources:
        catalog = sources.catalog
        rows = [_describe(config, catalog, tool) for tool in catalog.tools.values()]
    typer.echo(json.dumps([row._asdict() for row in rows], indent=2) if as_json else _as_table(rows))
    for note in sources.notes:
        typer.echo(f"note: {note}", err=True)
    for server in config.mcp:
        if catalog.may_come(f"{server}_"):
            typer.echo(f"warning: [mcp.{server}] gave no tools. `handrail doctor` says why.", err=True)
    catalog.check()  # after the list, which is what mends a misspelt name


def _describe(config: "Config", catalog: "Catalog", tool: "Tool") -> _Row:
    from bot.cli.checks.tools import weaknesses
    from bot.config.schema import DEFAULT_PROFILE
    from bot.gateway.calls import Builtin
    from bot.gateway.catalog import BUILTIN
    from bot.gateway.rules import approvers_of, tier_of

    policy, tier = config.policy_for(tool.name), tier_of(config, tool)
    profiles = [name for name in config.profiles or [DEFAULT_PROFILE] if tool.name in catalog.of_profile(name)]
    return _Row(
        name=tool.name,
        tier=tier,
        source=BUILTIN if isinstance(tool, Builtin) else catalog.source_of(tool),
        approvals=0 if tier == "read" else policy.approvals or 1,
        auto_approve=policy.auto_approve,
        stricter_for=list(dict.fromkeys(condition.argument for condition in policy.when)),
        approvers={
            name: approvers_of(config, config.profile(name), tool) for name in profiles if tier != "read" or policy.when
        },
        profiles=profiles,
        warnings=[] if isinstance(tool, Builtin) else list(weaknesses(tool)),
    )


def _as_table(rows: list[_Row]) -> str:
    table = [("TOOL", "TIER", "SOURCE", "PROFILES", "APPROVERS")]
    table += [(row.name, row.tier, row.source, ", ".join(row.profiles) or "none", _terms(row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join(lines + [f"warning: {row.name}: {warning}" for row in rows for warning in row.warnings])


def _terms(row: _Row) -> str:
    named = {profile: ", ".join(people) for profile, people in row.approvers.items()}
    if not named:
        return "as for the tool that it names" if (row.name, row.source) == ("write_rows", "built-in") else ""
    same = len(set(named.values())) == 1
    who = named.popitem()[1] if same else " / ".join(f"{people} in {profile}" for profile, people in named.items())
    terms = [f"{row.approvals} of {who}" if row.approvals else who]
    terms += ["not the requester"] * (row.tier == "destructive") + ["or by rule"] * row.auto_approve
    return "; ".join(terms + [f"depends on {argument}" for argument in row.stricter_for])

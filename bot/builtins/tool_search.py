"""Finding a tool, where there are too many to show them all."""

import asyncio

from bot.builtins.declare import builtin, text
from bot.config.schema import Config
from bot.gateway.calls import Builtin, RunContext
from bot.gateway.offer import has_many, searchable
from tools.contract import Json, Tool
from tools.ranking import rank

RESULTS = 5
KEPT = 20  # found tools that a thread goes on showing


def tools(config: Config) -> list[Builtin]:
    @builtin({"query": text(300, "What you want to do, in a few words, or a tool's name")}, offered=has_many)
    async def find_tools(ctx: RunContext, query: str) -> list[Json]:
        """You see only a few of your tools. Search the rest before saying that you can't do something. Those found
        can be called from your next step."""
        found = await asyncio.to_thread(_best, query, searchable(config, ctx.session))
        notes, names = ctx.session.thread.notes, [tool.name for tool in found]
        notes["found_tools"] = [*(name for name in notes.get("found_tools", ()) if name not in names), *names][-KEPT:]
        return [{"name": tool.name, "description": tool.description[:200]} for tool in found]

    return [find_tools]


def _best(query: str, tools: list[Tool]) -> list[Tool]:
    texts = [f"{t.name} {t.name} {t.description[:2000]} {' '.join(t.parameters.get('properties', ()))}" for t in tools]
    named = [tool for tool in tools if tool.name == query.strip()]
    return list(dict.fromkeys([*named, *(tools[position] for position in rank(query, texts))]))[:RESULTS]

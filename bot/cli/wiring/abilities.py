"""Bulk work, memory, sub-agents, tool search and Python."""

from typing import Any

from bot.agent import subagents
from bot.agent.asking import Asking
from bot.agent.engine import Engine
from bot.builtins import bulk, memory, python, tool_search
from bot.builtins.recall import Recall
from bot.cli.wiring.parts import Bot
from bot.config.schema import Config
from bot.gateway.catalog import BUILTIN, Catalog
from bot.gateway.gateway import Gateway
from bot.slack.memory_command import MemoryCommand
from bot.slack.uploading import Uploader
from storage.outbox import Kind
from tools.ranking import Embed


def equip(engine: Engine, embed: Embed | None, *, has_slack: bool = False) -> Recall:
    """Add the built-in tools, for the bot and for evals alike. Raises SetupError."""
    recall = Recall(engine.db, embed, engine.config.model.embeddings or "")
    _put(engine.config, engine.catalog, engine.gateway, engine.asking, recall, has_slack=has_slack)
    return recall


def declare(config: Config, catalog: Catalog) -> None:
    """The same tools, to be listed and checked but never run."""
    unbound: Any = None
    _put(config, catalog, unbound, unbound, unbound, has_slack=False)


async def attach(bot: Bot) -> None:
    engine, sender = bot.engine, bot.delivery.sender
    recall = equip(engine, bot.embed, has_slack=True)
    await recall.take_stock()
    engine.housekeeping.chores.append(recall.take_stock)
    bot.commands.add(MemoryCommand(engine.db, engine.rights).subcommand)
    uploader = Uploader(engine.db, bot.api, bot.renderer)
    sender.others[Kind.FILE] = uploader.send_file
    sender.before[Kind.APPROVAL] = uploader.send_list


def _put(
    config: Config, catalog: Catalog, gateway: Gateway, asking: Asking, recall: Recall, *, has_slack: bool
) -> None:
    tools = [
        *bulk.tools(config, gateway, has_slack=has_slack),
        *memory.tools(gateway, recall),
        *tool_search.tools(config),
        *python.tools(config),
    ]
    taken = {*catalog.tools, *(tool.name for tool in tools)}
    catalog.put(f"{BUILTIN}.abilities", [*tools, *subagents.tools(config, taken, gateway, asking)])

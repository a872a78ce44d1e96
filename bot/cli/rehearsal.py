"""The user's agent without Slack or its database, for evals and replays."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from bot.agent.engine import Engine
from bot.cli import logs
from bot.cli.stored import named_run, open_existing
from bot.cli.wiring import abilities
from bot.config.schema import Config
from bot.config.settings import Settings
from bot.evals.stage import Agent
from bot.evals.tape import Tape
from bot.gateway.catalog import BUILTIN
from bot.gateway.masking import Masker
from bot.gateway.sources import Embed, Sources
from bot.models.client import OpenAIModel
from bot.triggers import schedule_tool


@asynccontextmanager
async def open_agent(settings: Settings, config: Config) -> AsyncIterator[Agent]:
    """The tools are loaded, and MCP servers started, for their schemas. Raises SetupError."""
    masker = Masker([*settings.secrets, *config.secrets])
    async with AsyncExitStack() as stack:
        model = OpenAIModel(settings.model_api, settings.model_url, settings.model_key, config.model.timeout_seconds)
        stack.push_async_callback(model.close)
        embed = partial(model.embed, config.model.embeddings) if config.model.embeddings else None
        stack.push_async_callback((sources := Sources(config)).close)
        await sources.open(embed)
        yield Agent(config, sources.catalog, model, settings.model, masker, partial(equip, embed=embed))


def equip(engine: Engine, embed: Embed | None = None) -> None:
    """The built-in tools that the running bot's features add."""
    abilities.equip(engine, embed)
    engine.catalog.put(f"{BUILTIN}.schedules", [schedule_tool.tool()])


async def read_tape(settings: Settings, run_id: str) -> Tape:
    """The only use of the bot's own database, and it only reads."""
    async with open_existing(settings) as db:
        run = await named_run(db, run_id)
        return await db.scan(lambda tx: Tape(tx, run))


def quieten(settings: Settings, config: Config) -> None:
    """Only errors are logged, and on stderr, so that stdout holds the report alone."""
    logs.configure(Masker([*settings.secrets, *config.secrets]), logging.ERROR)

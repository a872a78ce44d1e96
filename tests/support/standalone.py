"""The tests' bot outside pytest, for benchmarks."""

import logging
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import structlog

from bot.playground.slack import SlackStandIn
from tests.support.bot import Harness
from tests.support.model import ScriptedModel
from tests.support.slack import Slack


@asynccontextmanager
async def harness(kind=Harness):
    """Not yet started."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        standin, model = SlackStandIn(), ScriptedModel()
        for server in (standin, model):
            await server.start()
            stack.push_async_callback(server.close)
        bot = kind(Slack(standin), model, folder, f"sqlite:///{folder}/handrail.db")
        stack.push_async_callback(bot.stop)
        yield bot

import os
from pathlib import Path

import pytest

from bot.playground.slack import SlackStandIn
from tests.support.bot import Harness
from tests.support.model import ScriptedModel
from tests.support.slack import Slack


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("HANDRAIL_TEST_DATA")):
        pytest.skip("HANDRAIL_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
async def slack():
    standin = SlackStandIn()
    await standin.start()
    yield Slack(standin)
    await standin.close()


@pytest.fixture
async def model():
    server = ScriptedModel()
    await server.start()
    yield server
    await server.close()


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/handrail.db"


@pytest.fixture
async def bot(slack, model, tmp_path, database_url):
    """Not yet started: `await bot.start(config, tools=[…])`."""
    harness = Harness(slack, model, tmp_path, database_url)
    yield harness
    await harness.stop()
    assert not model.invalid, "the bot sent a request that a provider would refuse"

import pytest

from bot.models.client import OpenAIModel
from tests.support.model import ScriptedModel


@pytest.fixture
async def server():
    server = ScriptedModel()
    await server.start()
    yield server
    await server.close()


@pytest.fixture
async def connect(server):
    clients = []

    def connect(api="chat", key="sk-not-a-real-key", url=None, **options):
        clients.append(OpenAIModel(api, url or server.url, key, **options))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()


@pytest.fixture(params=["chat", "responses"])
def client(request, connect):
    """Once for each API."""
    return connect(request.param)


@pytest.fixture
def chat(connect):
    return connect("chat")


@pytest.fixture
def responses(connect):
    return connect("responses")

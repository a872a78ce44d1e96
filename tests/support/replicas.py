"""Several real processes on one PostgreSQL database, and a network between them that can be cut."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from tests.support.process import Process


@asynccontextmanager
async def replicas(count, folder, slack, model, database_url):
    """They start together, in HTTP mode, so that `slack.standin.deliver_to` chooses who gets the next event."""
    environment = {
        "HANDRAIL_DATABASE_URL": database_url,
        "SLACK_APP_TOKEN": "",
        "SLACK_SIGNING_SECRET": slack.standin.signing_secret,
    }
    group = [Process(folder, slack, model, forked=True, **environment) for _ in range(count)]
    try:
        await asyncio.gather(*(replica.start() for replica in group))
        slack.standin.deliver_to(replica.url for replica in group)
        yield group
    finally:
        for replica in group:
            await replica.kill()


class Cable:
    """`async with Cable(url) as cable:` gives `cable.url`, which leads to the same database."""

    def __init__(self, url):
        self._port, self._database_url = urlsplit(url).port, url
        self.cut_at = None  # a function of the bytes that a client sends. It is used once
        self.delivers = True  # whether those bytes still reach the server
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = self._database_url.replace(f":{self._port}/", f":{self._server.sockets[0].getsockname()[1]}/")
        return self

    async def __aexit__(self, *failure):
        self._server.close()
        for task in self._tasks:
            task.cancel()

    async def _connect(self, from_client, to_client):
        self._tasks.add(asyncio.current_task())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        replies = asyncio.create_task(_carry(from_server, to_client))
        try:
            with suppress(ConnectionError, asyncio.CancelledError):
                while data := await from_client.read(1 << 16):
                    if self.cut_at and self.cut_at(data):
                        self.cut_at = None
                        replies.cancel()
                        if self.delivers:
                            to_server.write(data)
                            await asyncio.wait([replies])
                            await from_server.read(1)
                        return
                    to_server.write(data)
        finally:
            replies.cancel()
            to_client.close()
            to_server.close()


async def _carry(source, sink):
    with suppress(ConnectionError):
        while data := await source.read(1 << 16):
            sink.write(data)
        sink.close()

"""The HTTP client under the SDK.

httpx's own merges cookies and headers, and wraps each body in several streams: a tenth of a run's CPU, and nothing that
one POST to one server needs. This hands the request straight to aiohttp. Headers and bodies ride in `extensions`,
where nothing encodes them again.
"""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from bot.config.settings import LOOPBACK

CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 4  # under that of common servers, so that a closed connection is not reused
_NOTHING = httpx2.ByteStream(b"")


class DirectClient(httpx2.AsyncClient):
    def __init__(self, server: httpx2.URL) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        is_direct = server.host in LOOPBACK or proxy_bypass(server.netloc.decode())
        self._proxy = None if is_direct else getproxies().get(server.scheme)
        self._tls = httpx2.create_ssl_context()
        self._session: aiohttp.ClientSession | None = None  # made on the event loop; we may be made in a thread

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        return httpx2.Request(method, url, stream=_NOTHING, extensions=parts)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, ssl=self._tls),
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                proxy=self._proxy,
            )
        headers, content = request.extensions["headers"], request.extensions["content"]
        async with self._session.post(str(request.url), headers=headers, data=content, allow_redirects=False) as reply:
            body = await reply.read()
        kept = [(name, value) for name, value in reply.raw_headers if name.lower().startswith(b"retry-after")]
        return httpx2.Response(reply.status, headers=kept, stream=_NOTHING, request=request, extensions={"body": body})

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()

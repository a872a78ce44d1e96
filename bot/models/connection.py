"""Bytes to a model server and text back, through the openai SDK. Only this module imports it."""

import asyncio
from functools import cache

import aiohttp
import httpx2
import openai

from bot.models.errors import classify
from bot.models.interface import Fault, ModelError
from bot.models.transport import DirectClient


class Connection:
    def __init__(self, base_url: str, api_key: str, timeout_seconds: float) -> None:
        if not (api_key.isascii() and api_key.isprintable()):
            raise ModelError(Fault.REFUSED, "The API key has a character that no key has. Check OPENAI_API_KEY.")
        try:
            url = httpx2.URL(base_url)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise ModelError(Fault.REFUSED, "OPENAI_BASE_URL must be an address such as http://localhost:11434/v1.")
        self._timeout_seconds = timeout_seconds
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=api_key or "unused",
            max_retries=0,
            timeout=None,
            http_client=DirectClient(url),
        )
        # Each header is copied several times a call, and those that describe this machine are of no use to a server.
        unsent = [name for name in self._client.default_headers if name.lower().startswith("x-stainless")]
        unsent += ["x-stainless-retry-count", *([] if api_key else ["Authorization"])]
        self._options: openai.RequestOptions = {"headers": dict.fromkeys(unsent, openai.omit)}
        # Joined once, which the SDK would do on every call. A query, such as Azure's api-version, stays last.
        self._url_of = cache(lambda path: str(url.copy_with(path=url.path.rstrip("/") + path)))

    async def post(self, path: str, content: bytes) -> str:
        """The typed `create()` would walk and copy every message on every call; `post()` sends what it is given."""
        try:
            async with asyncio.timeout(self._timeout_seconds):  # for the whole call, which a trickle can't stretch
                response = await self._client.post(
                    self._url_of(path), cast_to=httpx2.Response, content=content, options=self._options
                )
        except openai.APIStatusError as error:
            raise classify(error.status_code, _text(error.response), error.response.headers) from None
        except TimeoutError:
            reason = f"The model didn't answer within {self._timeout_seconds:g} seconds."
            raise ModelError(Fault.TEMPORARY, reason) from None
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            reason = "The model server can't be reached, or hung up. Check that it is running, and OPENAI_BASE_URL."
            raise ModelError(Fault.TEMPORARY, reason, detail=str(error.__cause__ or error)) from None
        return _text(response)

    async def close(self) -> None:
        await self._client.close()


def _text(response: httpx2.Response) -> str:
    return response.content.decode("utf-8-sig", "replace").replace("\x00", "\ufffd")

"""Bytes to a model server and text back, through the openai SDK. Only this module imports it."""

import asyncio
from functools import cache, cached_property

import aiohttp
import httpx2
import openai
from openai._models import FinalRequestOptions

from bot.models.errors import classify
from bot.models.interface import Fault, ModelError
from bot.models.transport import DirectClient


class _Client(openai.AsyncOpenAI):
    @cached_property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Each is copied several times a call, and those that describe this machine are of no use to a server."""
        headers = super().default_headers.items()
        return {name: value for name, value in headers if value and not name.lower().startswith("x-stainless")}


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
        self._client = _Client(
            base_url=url, api_key=api_key or "unused", max_retries=0, timeout=None, http_client=DirectClient(url)
        )
        unsent = ["x-stainless-retry-count", *([] if api_key else ["Authorization"])]

        @cache  # `post()` would build these anew for every call
        def options_for(path: str) -> FinalRequestOptions:
            return FinalRequestOptions.construct(
                method="post",
                url=str(url.copy_with(path=url.path.rstrip("/") + path)),  # a query, such as Azure's, stays last
                headers=dict.fromkeys(unsent, openai.omit),
                security={"bearer_auth": True},
                idempotency_key="",  # never sent, but otherwise drawn at random
            )

        self._options_for = options_for

    async def post(self, path: str, content: bytes) -> str:
        """The typed `create()` would walk and copy every message on every call; this sends what it is given."""
        options = self._options_for(path).model_copy(update={"content": content})
        try:
            async with asyncio.timeout(self._timeout_seconds):  # for the whole call, which a trickle can't stretch
                response = await self._client.request(httpx2.Response, options)
        except openai.APIStatusError as error:
            raise classify(error.status_code, _text(error.response), error.response.headers) from None
        except (openai.APIConnectionError, aiohttp.ClientError) as error:  # first, as a slow connect is a timeout too
            reason = "The model server can't be reached, or hung up. Check that it is running, and OPENAI_BASE_URL."
            raise ModelError(Fault.TEMPORARY, reason, detail=str(error.__cause__ or error)) from None
        except TimeoutError:
            reason = f"The model didn't answer within {self._timeout_seconds:g} seconds."
            raise ModelError(Fault.TEMPORARY, reason) from None
        return _text(response)

    async def close(self) -> None:
        await self._client.close()


def _text(response: httpx2.Response) -> str:
    body: bytes = response.extensions["body"]
    return body.decode("utf-8-sig", "replace").replace("\x00", "\ufffd")

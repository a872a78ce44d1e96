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
    """Only the body differs from call to call, so the rest of a request is built once."""

    @cached_property
    def _blanks(self) -> dict[str, httpx2.Request]:
        return {}

    def _build_request(self, options: FinalRequestOptions, *, retries_taken: int = 0) -> httpx2.Request:
        if options.url not in self._blanks:
            self._blanks[options.url] = super()._build_request(options.model_copy(update={"content": b""}))
        blank = self._blanks[options.url]
        return self._client.build_request("POST", blank.url, **{**blank.extensions, "content": options.content})

    async def _prepare_options(self, options: FinalRequestOptions) -> FinalRequestOptions:
        return options

    async def _prepare_request(self, request: httpx2.Request) -> None:
        """Both of these are for other ways of signing in than a key."""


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
        # Those that describe this machine are of no use to a server.
        unsent = [name for name in self._client.default_headers if name.lower().startswith("x-stainless")]
        unsent += ["x-stainless-retry-count", *([] if api_key else ["Authorization"])]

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

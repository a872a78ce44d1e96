"""A model behind an OpenAI-compatible API."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from bot.models import chat, responses
from bot.models.encoding import dumps, loads
from bot.models.errors import DETAIL_CHARACTERS, classify, refused_parameters, wants_turns
from bot.models.interface import Fault, ModelError, Reply, Request
from bot.models.streams import merge_stream
from tools.contract import Json

if TYPE_CHECKING:
    from bot.models.connection import Connection

T = TypeVar("T")

OPENAI_URL = "https://api.openai.com/v1"
EMBEDDING_BATCH = 64


class Wire(Protocol):
    PATH: str

    def encode(self, request: Request) -> Json: ...
    def decode(self, body: Json, request: Request) -> Reply: ...


class OpenAIModel:
    def __init__(
        self,
        api: Literal["chat", "responses"],
        base_url: str | None,
        api_key: str | None,
        timeout_seconds: float = 120,
    ) -> None:
        self._wire: Wire = chat if api == "chat" else responses
        self._base_url = base_url or OPENAI_URL
        self._api_key = (api_key or "").strip()
        self._timeout_seconds = timeout_seconds
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        # The parameters that each model has refused. Other servers start with the older name for the output cap:
        # those that dislike it say so, whereas Ollama ignores the newer one in silence.
        self._refused: defaultdict[str, set[str]] = defaultdict(
            lambda: set() if self._base_url == OPENAI_URL else {"max_completion_tokens"}
        )
        self._taking_turns: set[str] = set()  # models that have refused a user's message out of turn

    async def prepare(self) -> "Connection":
        """Load the SDK in a thread, as it is slow to import. The first call does this if nobody has."""
        if not self._api_key and self._base_url == OPENAI_URL:
            raise ModelError(Fault.REFUSED, "No model is set up. Set OPENAI_API_KEY, or OPENAI_BASE_URL for your own.")
        async with self._connecting:
            if self._connection is None:
                self._connection = await asyncio.to_thread(self._connect)
            return self._connection

    def _connect(self) -> "Connection":
        from bot.models.connection import Connection

        return Connection(self._base_url, self._api_key, self._timeout_seconds)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def complete(self, request: Request) -> Reply:
        takes_turns = request.model in self._taking_turns
        body = self._wire.encode(replace(request, messages=_in_turns(request.messages)) if takes_turns else request)
        refused = self._refused[request.model]
        for name in refused:
            _do_without(name, body)
        mended: set[str] = set()
        while True:
            try:
                reply, raw = await self._post(self._wire.PATH, body, lambda given: self._wire.decode(given, request))
            except ModelError as error:
                name = next((name for name in refused_parameters(error) if name in body), "")
                if name and name not in mended:
                    mended.add(name)
                    refused.discard(_do_without(name, body))
                    refused.add(name)
                elif "invalid_encrypted_content" in error.detail and "input" in body.keys() - mended:
                    mended.add("input")
                    body["input"] = responses.without_reasoning(loads(dumps(body["input"]).decode()))
                elif wants_turns(error) and not takes_turns:
                    self._taking_turns.add(request.model)
                    return await self.complete(request)
                else:
                    raise
            else:
                reply.raw = raw
                return reply

    async def embed(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        """One vector for each text, in order. Raises ModelError."""
        vectors: list[list[float]] = []
        for start in range(0, len(texts), EMBEDDING_BATCH):
            batch = texts[start : start + EMBEDDING_BATCH]
            found, _ = await self._post("/embeddings", {"model": model, "input": batch}, _vectors)
            if len(found) != len(batch):
                raise ModelError(Fault.MALFORMED, "The embedding server didn't send one vector for each text.")
            vectors += found
        return vectors

    async def _post(self, path: str, body: Json, decode: Callable[[Json], T]) -> tuple[T, str]:
        raw = ""
        try:
            raw = await (self._connection or await self.prepare()).post(path, dumps(body))
            return _read(raw, decode), raw
        except ModelError as error:
            detail = error.detail or raw
            if len(self._api_key) >= 8:  # some servers quote the key that they refuse
                detail = detail.replace(self._api_key, "[key]")
            error.detail = detail[:DETAIL_CHARACTERS]
            raise


def _in_turns(messages: Sequence[Json]) -> list[Json]:
    spaced: list[Json] = []
    for message in messages:
        if spaced and message["role"] == "user" and spaced[-1]["role"] != "assistant":
            spaced.append({"role": "assistant", "content": "Noted."})
        spaced.append(message)
    return spaced


def _do_without(name: str, body: Json) -> str:
    """Drop a parameter, or give the output cap its other name, which is returned."""
    other = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}.get(name, "")
    if (value := body.pop(name, None)) is not None and other:
        body[other] = value
    return other


def _read(raw: str, decode: Callable[[Json], T]) -> T:
    try:
        is_stream = raw.lstrip().startswith(("data:", "event:", "id:", "retry:", ":"))
        body = merge_stream(raw) if is_stream else loads(raw)
        if body.get("error"):
            raise classify(200, dumps(body["error"]).decode(), {})
        return decode(body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:  # a body of any other shape
        reason = "The model server's reply isn't in the OpenAI format. Check OPENAI_BASE_URL and HANDRAIL_MODEL_API."
        raise ModelError(Fault.MALFORMED, reason) from error


def _vectors(body: Json) -> list[list[float]]:
    return [list(map(float, row["embedding"])) for row in sorted(body["data"], key=lambda row: row.get("index", 0))]

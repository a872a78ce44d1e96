"""Each step of a thread sends all that the last one did, so that part is serialised only once."""

from collections.abc import Callable, Sequence

import orjson

from bot.models.encoding import dumps
from tools.contract import Json


class History:
    def __init__(self) -> None:
        self._reader = ""
        self._messages: list[Json] = []
        self._pieces: list[orjson.Fragment] = []
        self._tools: tuple[Sequence[Json], Callable[[Json], Json], orjson.Fragment] | None = None

    def offered(self, tools: Sequence[Json], item_of: Callable[[Json], Json]) -> orjson.Fragment:
        if self._tools is None or self._tools[:2] != (tools, item_of):
            self._tools = (tools, item_of, orjson.Fragment(dumps([*map(item_of, tools)])))
        return self._tools[2]

    def serialised(
        self, reader: str, messages: Sequence[Json], items_of: Callable[[Sequence[Json]], list[Json]]
    ) -> list[orjson.Fragment]:
        """Pieces of a JSON list, for one API and model. The last message is the one that changes, and is not kept."""
        *settled, last = messages
        if reader != self._reader or settled[: len(self._messages)] != self._messages:
            self._reader, self._messages, self._pieces = reader, [], []
        self._pieces += _as_piece(items_of(settled[len(self._messages) :]))
        self._messages = settled
        return self._pieces + _as_piece(items_of([last]))


def _as_piece(items: list[Json]) -> list[orjson.Fragment]:
    return [orjson.Fragment(dumps(items)[1:-1])] if items else []

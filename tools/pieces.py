"""Working through a large text without holding up the event loop."""

from collections.abc import Callable, Iterator
from typing import Any

PIECE_CHARS = 250_000
IN_A_THREAD_BYTES = 50_000  # more than this is too slow to work on in the event loop
CONTAINERS = (dict, list, tuple)  # for loops over data, where `dict | list | tuple` would be built anew each time


def pieces(text: str, may_cut: Callable[[int, int], bool] = lambda start, end: True) -> Iterator[str]:
    """Cut between lines or JSON records. One call on megabytes holds up the event loop, even from a thread."""
    start = end = 0
    while (end := end + PIECE_CHARS) < len(text):
        cut = next((at for gap in ("\n", ',{"', ', {"') if (at := text.find(gap, end, end + PIECE_CHARS) + 1)), 0)
        if cut and may_cut(start, cut):
            yield text[start:cut]
            start = end = cut
    yield text[start:]


def is_surely_over(data: Any, size: int) -> bool:
    """As JSON. It stops counting at `size`, where writing out megabytes would hold up the event loop."""
    pending = [data]
    while pending and size >= 0:
        value = pending.pop()
        if isinstance(value, str):
            size -= len(value) + 2
        elif isinstance(value, CONTAINERS):
            if (size := size - len(value)) >= 0:
                pending += [*value, *value.values()] if isinstance(value, dict) else value
        else:
            size -= 1
    return size < 0

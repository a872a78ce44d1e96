"""A result in fewer tokens, and back again.

    [{"id": 1, "to": {"city": "Oslo"}, "env": "prod"}, {"id": 2, "to": {"city": "Rome"}, "env": "prod", "late": true}]

becomes

    {"columns": ["id", "to.city"], "rows": [[1, "Oslo"], [2, "Rome", {"late": true}]], "every_row": {"env": "prod"}}

A record that lacks a column stays an object among the rows. Text that is JSON is shown as JSON: bare where it is the
whole result, and as {"json_text": …} inside one. A tool's own object that looks like one of ours gets {"verbatim": …}.
A log's date is said once, as {"log_date": …, "log": …}.
Only the order of keys, and white space in JSON text, don't come back.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain, compress
from operator import itemgetter
from typing import Any

from tools.contract import Json
from tools.documents import dates, exact_json
from tools.pieces import CONTAINERS

FEWEST_ROWS = 3
USUAL = 0.8  # a field is a column if this share of the records have it
_OURS = ({"columns", "rows"}, {"columns", "rows", "every_row"}, {"json_text"}, {"log_date", "log"}, {"verbatim"})

Path = tuple[str, ...]


def read_result(text: str) -> Any:
    """A result's message, with its `data` as the tool returned it."""
    result, exact = json.loads(text), exact_json.read(text)
    return result | {"data": original(exact["data"])} if isinstance(exact, dict) and "data" in exact else result


def parsed(data: Any) -> Any:
    """What a tool returned, with JSON text as the data that it holds."""
    held = exact_json.read(data) if isinstance(data, str) else None
    return data if held is None else held


def compact(data: Any) -> Any:
    """Write what this returns with `exact_json.write`."""
    try:
        return _compact(parsed(data))
    except RecursionError:
        return {"verbatim": data}


def expand(shown: Any) -> Any:
    """The inverse of `compact`."""
    if isinstance(shown, list):
        return [expand(item) for item in shown]
    if not isinstance(shown, dict):
        return shown
    if shown.keys() not in _OURS:
        return {key: expand(item) for key, item in shown.items()}
    if "verbatim" in shown:
        return shown["verbatim"]
    if "log" in shown:
        return dates.with_date(shown["log_date"], shown["log"])
    if "json_text" in shown:
        return exact_json.write(expand(shown["json_text"]))
    paths = [tuple(column.split(".") if isinstance(column, str) else column) for column in shown["columns"]]
    shared = shown.get("every_row", {})
    return [_record(paths, row, shared) if isinstance(row, list) else expand(row) for row in shown["rows"]]


def original(shown: Any) -> Any:
    """What a tool returned, from what a stored message shows: plain data, or JSON text where that would lose something.

    Messages from before results were compact show the data itself, which may only look like ours.
    """
    data = parsed(shown)
    with suppress(LookupError, TypeError, AttributeError):
        if compact(expanded := expand(data)) == data:
            data = expanded
    text = exact_json.write(data)
    with suppress(ValueError):  # an integer of thousands of digits
        if exact_json.write(plain := json.loads(text)) == text:
            return plain
    return text


def _compact(value: Any) -> Any:
    if isinstance(value, str):
        if '"' not in value and "\n" not in value:  # most text: nothing to escape, and no log
            return value
        held = exact_json.read(value) if '"' in value else None
        if held is not None:
            return {"json_text": _compact(held)}
        log = dates.without_date(value)
        return {"log_date": log[0], "log": log[1]} if log else value
    if isinstance(value, dict):
        return {"verbatim": value} if value.keys() in _OURS else {key: _compact(item) for key, item in value.items()}
    if isinstance(value, CONTAINERS):
        return _table(list(value)) or [_compact(item) for item in value]
    return value


def _table(items: list[Any]) -> Json | None:
    objects = [item for item in items if isinstance(item, dict)]
    has_lists = len(objects) < len(items) and any(isinstance(item, list | tuple) for item in items)
    if len(objects) < FEWEST_ROWS or has_lists:  # a list would read as a row
        return None
    counts = Counter(chain.from_iterable(objects))
    keys = [key for key, count in counts.items() if count >= USUAL * len(items) and isinstance(key, str)]
    usual = set(keys)
    fits = [isinstance(item, dict) and item.keys() >= usual for item in items]
    records = list(compress(items, fits))
    if not keys or len(records) < FEWEST_ROWS:
        return None
    columns = {path: cells for key in keys for path, cells in _columns((key,), [*map(itemgetter(key), records)])}
    # A record that stays an object is among the rows too, and "every row" would not be true of it.
    constant = {path: cells[0] for path, cells in columns.items() if all(fits) and _is_constant(cells)}
    if len(constant) == len(columns):
        constant = {}
    varying = {path: cells for path, cells in columns.items() if path not in constant}
    rows = [[*map(_compact, cells)] for cells in zip(*varying.values(), strict=True)]
    taken = _nested(dict.fromkeys(columns))
    is_flat = not any(taken.values())
    for row, record in zip(rows, records, strict=True):
        if not (is_flat and len(record) == len(taken)) and (others := _without(record, taken)):
            row.append(_compact(others))
    in_order = iter(rows)
    table: Json = {
        "columns": [list(path) if "." in "".join(path) else ".".join(path) for path in varying],
        "rows": [next(in_order) if fit else _compact(item) for item, fit in zip(items, fits, strict=True)],
    }
    return table | {"every_row": _compact(_nested(constant))} if constant else table


def _columns(path: Path, cells: list[Any]) -> Iterator[tuple[Path, list[Any]]]:
    """Where every cell is an object, each field that they all have becomes a column."""
    are_objects = all(isinstance(cell, dict) for cell in cells)
    keys = (
        [key for key in cells[0] if isinstance(key, str) and all(key in cell for cell in cells)] if are_objects else []
    )
    if not keys:
        yield path, cells
    for key in keys:
        yield from _columns((*path, key), [cell[key] for cell in cells])


def _is_constant(cells: list[Any]) -> bool:
    first = repr(cells[0])  # 1, 1.0 and True are equal, but not the same
    return all(repr(cell) == first for cell in cells)


def _nested(cells: dict[Path, Any]) -> Json:
    record: Json = {}
    for path, cell in cells.items():
        holder = record
        for key in path[:-1]:
            holder = holder.setdefault(key, {})
        holder[path[-1]] = cell
    return record


def _without(record: Json, taken: Json) -> Json:
    """`taken` has None for each field that goes."""
    left = {}
    for key, item in record.items():
        if key not in taken:
            left[key] = item
        elif taken[key] is not None and (inner := _without(item, taken[key])):
            left[key] = inner
    return left


def _record(paths: list[Path], row: list[Any], shared: Json) -> Json:
    cells = _nested(dict(zip(paths, map(expand, row), strict=False)))
    return reduce(_merged, [expand(shared), *map(expand, row[len(paths) :])], cells)


def _merged(record: Json, more: Json) -> Json:
    return record | {key: _merged(record[key], item) if key in record else item for key, item in more.items()}

"""Turn the text that a model wrote into arguments that fit the tool's schema, or say what is wrong with it."""

import json
import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

import jsonschema_rs
from jsonschema_rs import ValidationError, ValidationErrorKind, Validator

from bot.gateway.shapes import Shape, path_to, shape_of
from storage.transaction import SURROGATE, storable
from tools.contract import Json, Tool, ToolError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
_MAX_PROBLEMS = 20

_validators: WeakKeyDictionary[Tool, Validator] = WeakKeyDictionary()


def parse_arguments(tool: Tool, text: str) -> Json:
    arguments = decode_arguments(text)
    check_arguments(tool, arguments)
    return arguments


def decode_arguments(text: str) -> Json:
    """A JSON object that every reader of it, from the approver to the tool, will understand in the same way."""
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        raise _invalid(f"They are over the limit of {MAX_BYTES // 1024} KB")
    try:
        arguments = _DECODER.decode(text.strip() or "{}")
    except ValueError as error:
        raise _invalid(f"They are not valid JSON: {error}") from None
    except RecursionError:
        raise _invalid(f"They are nested more than {MAX_DEPTH} levels deep") from None
    if not isinstance(arguments, dict):
        raise _invalid("They must be one JSON object, with a key for each parameter")
    _check_values(arguments, "", 0)
    return arguments


def check_arguments(tool: Tool, arguments: Json) -> None:
    validator = _validator_for(tool)
    problems = _unknown_fields(shape_of(tool), arguments, "")
    if not validator.is_valid(arguments):
        problems = chain(problems, *map(_explain, islice(validator.iter_errors(arguments), _MAX_PROBLEMS)))
    if found := dict.fromkeys(islice(problems, _MAX_PROBLEMS)):
        raise _invalid("; ".join(problem[:500] for problem in found))


def _invalid(problem: str) -> ToolError:
    return ToolError(
        "INVALID_ARGUMENTS", f"The arguments were refused. {storable(problem)}. Nothing ran. Fix them and call again."
    )


def _object(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for name, value in pairs:
        if name in fields:
            raise _invalid(f"`{name[:100]}` is given twice")
        fields[name] = value
    return fields


def _float(text: str) -> float:
    """NaN, which is refused with its field's name, for a large number that would be rounded."""
    number = float(text)
    is_rounded = 2**53 <= abs(number) < math.inf and Decimal(repr(number)) != Decimal(text)
    return math.nan if is_rounded else number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_float)


def _check_values(value: Any, path: str, depth: int) -> None:
    if isinstance(value, str):
        if not value.isascii() and SURROGATE.search(value):
            raise _invalid(f"`{path[:200]}` holds half of a surrogate pair, which is not text")
    elif isinstance(value, dict | list):
        if depth == MAX_DEPTH:
            raise _invalid(f"`{path[:200]}` is nested more than {MAX_DEPTH} levels deep")
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            inner = path_to(path[:200], step)
            if isinstance(step, str):
                _check_values(step, inner, depth)
            _check_values(item, inner, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise _invalid(f"`{path[:200]}` must be a finite number that needs no rounding")
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise _invalid(f"`{path[:200]}` is an integer beyond 64 bits, which can only be sent as a string")


def _validator_for(tool: Tool) -> Validator:
    if tool not in _validators:
        try:
            # Messages leave values out: they may be long, or personal.
            _validators[tool] = jsonschema_rs.validator_for(
                tool.parameters, offline=True, validate_formats=False, mask="the value"
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0][:300]
            message = f"The schema of `{tool.name}` is broken, so it can't be called. Tell the user. ({reason})"
            raise ToolError("BROKEN_SCHEMA", message) from None
    return _validators[tool]


def _unknown_fields(shape: Shape, value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            if shape.is_closed and name not in shape.fields:
                yield _unknown(path, name) + f" (known: {', '.join(shape.fields) or 'none'})"
            elif isinstance(item, dict | list):
                yield from _unknown_fields(shape.field(name), item, path_to(path, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, dict | list):
                yield from _unknown_fields(shape.item, item, path_to(path, index))


def _unknown(path: str, name: str) -> str:
    return f"`{path_to(path, name[:100])}` is not a known field"


def _explain(error: ValidationError) -> Iterator[str]:
    path = ""
    for step in error.instance_path:
        path = path_to(path, step)
    place = f"`{path}`" if path else "The object"
    kind = error.kind
    if isinstance(kind, ValidationErrorKind.Required):
        yield f"`{path_to(path, str(kind.property))}` is required"
    elif isinstance(kind, ValidationErrorKind.Enum):
        yield f"{place} must be one of {json.dumps(kind.options, ensure_ascii=False, default=str)}"
    elif isinstance(kind, ValidationErrorKind.Type):
        yield f"{place} must be of type {' or '.join(kind.types)}"
    elif isinstance(kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
        yield ", or ".join(" and ".join(chain(*map(_explain, choice[:5]))) for choice in kind.context)
    else:
        yield f"{place}: {error.message}"

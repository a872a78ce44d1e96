"""Declaring a built-in tool. Its name is its function's, and its description the docstring."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from bot.gateway.calls import Builtin
from tools.contract import PROVENANCE, Effect, Json, ToolContext

Function = Callable[..., Awaitable[Any]]


def builtin(properties: Json, *, effect: Effect = Effect.READ, **options: Any) -> Callable[[Function], Builtin]:
    """The function takes a RunContext, then the properties by name. Those without a default are required."""

    def declare(function: Function) -> Builtin:
        async def run(context: ToolContext, arguments: Json) -> Any:
            return await function(context, **arguments)

        signature = inspect.signature(function).parameters
        parameters = {
            "type": "object",
            "properties": {name: {PROVENANCE: False} | schema for name, schema in properties.items()},
            "required": [name for name in properties if signature[name].default is inspect.Parameter.empty],
            "additionalProperties": False,
        }
        description = " ".join((function.__doc__ or "").split())
        return Builtin(
            name=function.__name__, description=description, parameters=parameters, effect=effect, run=run, **options
        )

    return declare


def text(limit: int, description: str = "") -> Json:
    return {"type": "string", "maxLength": limit} | ({"description": description} if description else {})


def whole(least: int, most: int | None = None) -> Json:
    return {"type": "integer", "minimum": least} | ({} if most is None else {"maximum": most})


def many(items: Json, limit: int, description: str = "") -> Json:
    return {"type": "array", "items": items, "maxItems": limit} | ({"description": description} if description else {})


def record(required: list[str], **properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

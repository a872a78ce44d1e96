"""A function's signature and docstring as JSON Schema, and JSON arguments as the types it asks for."""

import inspect
import re
import sys
import typing
from collections.abc import Callable
from typing import Annotated, Any

import docstring_parser
from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from tools.contract import PROVENANCE, Json, SetupError, ToolContext, ToolError

_ONE_SCHEMA = ("items", "additionalProperties", "propertyNames")
_MANY_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")


def is_context(parameter: inspect.Parameter) -> bool:
    annotation = parameter.annotation
    if isinstance(annotation, str) and re.search(r"\bToolContext\b", annotation):
        return True
    return parameter.name == "ctx" or any(kind is ToolContext for kind in (annotation, *typing.get_args(annotation)))


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not re.fullmatch(r"\w{1,64}", function.__name__, re.ASCII):
            raise SetupError("needs a name of at most 64 ASCII letters, digits and underscores.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise SetupError("yields, but a tool must return its result.")
        self.description, notes = _read_docstring(function)
        parameters = [each for each in inspect.signature(function).parameters.values() if not is_context(each)]
        self.names = [parameter.name for parameter in parameters]
        # Fields are numbered, because a parameter may have a name that pydantic keeps for itself, such as `json`.
        fields: Json = {f"field{number}": _field(function, each) for number, each in enumerate(parameters)}
        self.runs_authors_code = any(_has_authors_code(kind) for kind, _ in fields.values())
        try:
            self._model = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
            schema = self._model.model_json_schema(schema_generator=_Generator)
        except Exception as error:
            cause = str(error).split(". Set `")[0].splitlines()[0]
            raise SetupError(f"has a parameter whose type can't be given as JSON: {cause}.") from error
        recursive: Json = {}
        self.schema = _compact(schema, schema.pop("$defs", {}), (), recursive)
        if recursive:
            self.schema["$defs"] = recursive
        if list(self.schema["properties"]) != self.names:
            raise SetupError("gives a parameter an alias. The model sees parameters under their own names.")
        for name, described in self.schema["properties"].items():
            if notes.get(name):
                described["description"] = notes[name]

    def parse(self, arguments: Json) -> Json:
        try:
            parsed = self._model.model_validate_json(to_json(arguments))
        except ValidationError as error:
            problems = [f"`{'.'.join(map(str, each['loc']))}`: {each['msg']}" for each in error.errors()[:5]]
            raise ToolError("INVALID_ARGUMENTS", f"{'; '.join(problems)}. Nothing ran. Mend the call.") from None
        return {name: getattr(parsed, f"field{number}") for number, name in enumerate(self.names)}


class _Generator(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> Json:
        """A number and never text, so that a policy can compare an amount."""
        described = super().decimal_schema(schema)
        return dict(described.get("anyOf", [described])[0])


def _has_authors_code(kind: Any) -> bool:
    """Whether parsing a value may call a validator or a constructor, which could block like any tool."""
    if isinstance(kind, type) and kind is not Annotated:
        return kind.__module__.partition(".")[0] not in sys.stdlib_module_names
    is_opaque = hasattr(kind, "func") or hasattr(kind, "__value__") or hasattr(kind, "__supertype__")
    return is_opaque or any(map(_has_authors_code, typing.get_args(kind)))


def _read_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str | None]]:
    """The description, and what it says of each parameter."""
    if not (text := inspect.getdoc(function)):
        raise SetupError("has no docstring. The model reads it to learn what the tool does and when to use it.")
    parsed = docstring_parser.parse(text)
    notes = {parameter.arg_name: parameter.description for parameter in parsed.params}
    if not notes:
        return text, notes
    sections = [each for each in parsed.meta if each not in parsed.params and each.description]
    rest = [f"{section.args[0].capitalize()}: {section.description}" for section in sections]
    return "\n".join([(parsed.description or "").strip(), *rest]).strip(), notes


def _field(function: Callable[..., Any], parameter: inspect.Parameter) -> tuple[Any, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise SetupError(f"can't take `{parameter.name}` that way. Name each parameter, with no *args, **kwargs or /.")
    if parameter.annotation is parameter.empty:
        raise SetupError(f"needs a type for its parameter, such as `{parameter.name}: str`.")
    # One at a time, since the return type may name something that exists only for a type checker.
    holder = type("Holder", (), {"__annotations__": {"it": parameter.annotation}})
    try:
        kind = typing.get_type_hints(holder, inspect.unwrap(function).__globals__, {}, include_extras=True)["it"]
    except Exception as error:
        raise SetupError(f"has a type for `{parameter.name}` that can't be resolved: {error}.") from error
    default = ... if parameter.default is parameter.empty else parameter.default
    return Annotated[kind, Field(alias=parameter.name)], default


def _compact(schema: Any, definitions: Json, within: tuple[str, ...], recursive: Json) -> Any:
    """Drop titles, close objects and put definitions in place. Those that hold themselves go to `recursive`."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: value for key, value in schema.items() if key not in ("title", "discriminator")}
    if schema.get("default", ...) is None:
        del schema["default"]
    name = schema.get("$ref", "").rpartition("/")[2]
    if name and name not in within:
        del schema["$ref"]
        return _compact(definitions[name] | schema, definitions, (*within, name), recursive)
    if name and name not in recursive:
        recursive[name] = {}
        recursive[name] = _compact(definitions[name], definitions, within, recursive)
    for key, value in schema.items():
        if key in _ONE_SCHEMA:
            schema[key] = _compact(value, definitions, within, recursive)
        elif key in _MANY_SCHEMAS:
            schema[key] = [_compact(each, definitions, within, recursive) for each in value]
        elif key in ("properties", "patternProperties"):
            schema[key] = {field: _compact(each, definitions, within, recursive) for field, each in value.items()}
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)  # or a misspelt field would be dropped in silence
    for part in (*schema.get("anyOf", ()), schema.get("items")):
        if isinstance(part, dict) and PROVENANCE in part:
            schema.setdefault(PROVENANCE, part[PROVENANCE])
    return schema

"""`[profiles.NAME.subagent]`: a profile that other profiles can list as a tool."""

from typing import Annotated

from pydantic import AfterValidator, Field

from bot.config.base import Table
from tools.contract import Json


def _strict_object(given: Json) -> Json:
    import jsonschema_rs

    schema: Json = {"type": "object", "additionalProperties": False, **given}
    if schema["type"] != "object" or not schema.get("properties"):
        raise ValueError("give the JSON Schema of an object, with `properties`")
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"this is not valid JSON Schema: {str(error).splitlines()[0]}") from None
    return {"required": list(schema["properties"])} | schema


Schema = Annotated[Json, AfterValidator(_strict_object)]


class Subagent(Table):
    description: Annotated[str, Field(min_length=1)]
    input: Schema
    output: Schema

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.gateway.validation import parse_arguments
from tools.contract import Effect, Tool, ToolError


def tool_with(properties, **more):
    schema = {"type": "object", "properties": properties, **more}
    return Tool(name="t", description="", parameters=schema, effect=Effect.READ, run=None)


def refusal(tool, arguments, code="INVALID_ARGUMENTS"):
    with pytest.raises(ToolError) as raised:
        parse_arguments(tool, arguments if isinstance(arguments, str) else json.dumps(arguments))
    assert raised.value.code == code
    return raised.value.message


def test_every_bad_field_is_named_with_what_it_should_be():
    properties = {"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "size": {"enum": ["s", "m"]}, "id": {}}
    message = refusal(
        tool_with(properties | {"k": {"maximum": 3}}, required=["id"]), {"n": "1", "size": "x", "z": 1, "k": 4}
    )
    for expected in [
        "`n` must be of type integer, or",
        '`size` must be one of ["s", "m"]',
        "`id` is required",
        "`z` is not",
    ]:
        assert expected in message
    assert "`k`: the value is greater than the maximum of 3" in message


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"a": 1, "a": 2}', "`a` is given twice"),
        ('{"a": NaN}', "`a` must be a finite"),
        ('{"a": [1e999]}', "`a[0]` must be a finite"),
        ('{"a": 9007199254740993.0}', "no rounding"),
        ('{"a": 18446744073709551616}', "64 bits"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a": {"\\ud800": 1}}', "surrogate"),
        ('{"a": 1', "not valid JSON"),
        ("[]", "one JSON object"),
        pytest.param('{"a": "%s"}' % ("字" * 90_000), "256 KB", id="large"),
        pytest.param('{"a": %s}' % ("[" * 40 + "]" * 40), "32 levels", id="deep"),
        pytest.param("[" * 100_000, "32 levels", id="very deep"),
    ],
)
def test_json_that_readers_could_disagree_on_is_refused(text, why):
    assert why in refusal(tool_with({"a": {}}), text)


def test_empty_text_is_no_arguments_and_large_integers_stay_exact():
    tool = tool_with({"a": {"type": "integer"}})
    assert parse_arguments(tool, " ") == {}
    assert parse_arguments(tool, '{"a": 9007199254740993}') == {"a": 9007199254740993}


def test_unknown_fields_are_refused_wherever_fields_are_listed():
    node = {"allOf": [{"properties": {"a": {}}}, {"properties": {"next": {"$ref": "#/$defs/node"}}}]}
    properties = {
        "nodes": {"items": {"$ref": "#/$defs/node"}},
        "free": {"type": "object"},
        "open": {"properties": {"a": {}}, "additionalProperties": True},
    }
    tool = tool_with(properties, **{"$defs": {"node": node}})
    good = {"nodes": [{"a": 1, "next": {"a": 2}}], "free": {"x": 1}, "open": {"x": 1}}
    assert parse_arguments(tool, json.dumps(good)) == good
    assert "`nodes[0].next.x`" in refusal(tool, {"nodes": [{"next": {"x": 1}}]})
    assert "`x`" in refusal(tool_with({}), {"x": 1})


@pytest.mark.parametrize("schema", [{"type": "text"}, {"pattern": "("}, {"$ref": "#/nowhere"}, {"anyOf": 3}])
def test_a_broken_schema_is_an_error_that_names_the_tool(schema):
    assert "`t`" in refusal(tool_with({"a": schema}), {}, "BROKEN_SCHEMA")


def test_a_reference_to_another_document_is_not_followed(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    refusal(tool_with({"a": {"$ref": (tmp_path / "schema.json").as_uri()}}), {"a": 1}, "BROKEN_SCHEMA")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*'{}[],:"\\-1e.', '"a"', "NaN", "\ud800", "9" * 30]), max_size=8).map("".join))
def test_any_text_gives_storable_arguments_or_a_refusal(text):
    try:
        outcome = parse_arguments(tool_with({"a": {}}), f'{{"a": {text}}}')
    except ToolError as error:
        outcome = error.message
    assert json.loads(json.dumps(outcome, allow_nan=False, ensure_ascii=False).encode()) == outcome


def as_json_schema(schema):
    schema = dict(schema)
    kind = schema.pop("type", "any")
    if kind != "any":
        schema["type"] = {"dict": "object", "float": "number", "tuple": "array"}.get(kind, kind)
    if "items" in schema:
        schema["items"] = as_json_schema(schema["items"])
    if "properties" in schema:
        schema["properties"] = {name: as_json_schema(inner) for name, inner in schema["properties"].items()}
    return schema


def first_choice(answer):
    """Answers list the accepted values of each field, with "" for leaving it out."""
    if isinstance(answer, dict):
        choices = {name: values if isinstance(values, list) else [values] for name, values in answer.items()}
        return {name: first_choice(values[0]) for name, values in choices.items() if values and values[0] != ""}
    return [first_choice(item) for item in answer] if isinstance(answer, list) else answer


def mutations(schema, call):
    yield "surplus", call | {"surplus": 1}
    for name in schema.get("required", []):
        yield name, {key: value for key, value in call.items() if key != name}
    for name, field in schema["properties"].items():
        if "type" in field:
            yield name, call | {name: 7 if field["type"] == "string" else "seven"}
        if "enum" in field:
            yield name, call | {name: "none of these"}


def test_public_calls_pass_and_their_mutations_are_stopped(test_data):
    from jsonschema import Draft202012Validator  # a second opinion on which calls are valid

    passed = stopped = 0
    for name in "live_simple", "simple_python":
        cases, answers = ((test_data / f"bfcl/{name}{end}.jsonl").read_text().splitlines() for end in ("", ".answers"))
        for case, answer in zip(cases, answers, strict=True):
            schema = as_json_schema(json.loads(case)["function"][0]["parameters"])
            [call] = map(first_choice, json.loads(answer)["ground_truth"][0].values())
            tool = tool_with(**schema)
            if not Draft202012Validator(schema).is_valid(call):
                refusal(tool, call)
                continue
            assert parse_arguments(tool, json.dumps(call)) == call
            passed += 1
            for field, mutated in mutations(schema, call):
                assert f"`{field}`" in refusal(tool, mutated)
                stopped += 1
    assert passed > 600 and stopped > 3000

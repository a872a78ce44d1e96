"""What the model is shown of a result, and what that costs."""

import json

import pytest

from tests.support.model import call, say
from tools import tool

pytestmark = pytest.mark.one_database

LOG = [f"2026-03-01T12:{n // 60:02}:{n % 60:02}Z INFO request {n} was served" for n in range(2000)]
LOG[1000] = "2026-03-01T12:16:40Z ERROR the connection pool is exhausted"
LOG[1500] = "2026-03-01T12:25:00Z WARN request 1500 was served"


@pytest.fixture
def read(bot, slack, model):
    """Has the model read this data and then take these steps. Returns its last request."""

    async def converse(data, *steps):
        @tool(effect="read")
        async def dump() -> object:
            """Everything."""
            return data

        await bot.start(tools=[dump])
        model.will(call("dump"), *steps, say("I have read it."))
        await slack.user("dana").says("@bot read it")
        return model.requests[-1]

    return converse


async def test_the_preview_of_a_long_log_shows_its_one_error(read):
    request = await read("\n".join(LOG))

    assert request.last_result["preview"]["stand_out"]["line 1001"] == LOG[1000]


async def test_json_that_is_large_only_by_its_indentation_is_shown_whole(read):
    data = {"report": {"groups": [{"series": [{"values": [n % 10 for n in range(1800)]}]}]}}

    assert (await read(json.dumps(data, indent=8))).last_result["data"] == data


@pytest.mark.parametrize("depth", [65, 260, 900])
@pytest.mark.parametrize(("opening", "closing"), [('{"k":', "}"), ("[", "]")])
async def test_json_that_is_nested_too_deeply_to_lay_out_is_shown_as_it_came(read, depth, opening, closing):
    text = opening * depth + "1" + closing * depth

    assert (await read(text)).last_result["data"] == text


async def test_the_preview_of_an_attached_log_shows_its_one_error(bot, slack, model):
    await bot.start()
    model.will(say("The pool is exhausted."))

    await slack.user("dana").says("@bot why?", files={"app.log": "\n".join(LOG).encode()})

    assert LOG[1000] in model.requests[0].text


async def test_a_file_is_searched_by_pattern_with_lines_of_context(read):
    searches = (call("search_file", file="f1-dump", query=query) for query in ("ERROR|WARN", "(ERROR|WARN"))

    _, found, refused = (await read("\n".join(LOG), *searches)).results

    shown = [[match["before"], match["text"], match["after"]] for match in found["data"]["matches"]]
    assert shown == [LOG[999:1002], LOG[1499:1502]]
    assert "missing )" in refused["message"]


@pytest.mark.parametrize(("points", "as_returned"), [(361, dict), (361, json.dumps), (3, dict), (1000, dict)])
async def test_a_prometheus_range_is_a_table_of_time_labels_and_value(read, points, as_returned):
    series = {"metric": {"job": "api"}, "values": [[1_800_000_000 + 60 * n, f"{n}.5"] for n in range(points)]}
    answer = {"status": "success", "data": {"resultType": "matrix", "result": [series]}}

    request = await read(as_returned(answer), call("select_rows", file="f1-dump", sql="SELECT * FROM t LIMIT 2"))

    assert request.last_result["data"] == [
        {"time": "2027-01-15T08:00:00Z", "job": "api", "value": 0.5},
        {"time": "2027-01-15T08:01:00Z", "job": "api", "value": 1.5},
    ]


async def test_records_in_json_text_reach_the_model_as_rows_with_their_numbers_as_written(read):
    request = await read("[" + ", ".join(f'{{"id": {n}, "price": {n}.10}}' for n in range(4)) + "]")

    table = '{"columns":["id","price"],"rows":[[0,0.10],[1,1.10],[2,2.10],[3,3.10]]}'
    assert request.messages[-1]["content"] == f'{{"status":"ok","data":{table},"table":"f1-dump"}}'


async def test_no_view_of_a_large_json_result_is_escaped(read):
    orders = json.dumps({"orders": [{"id": f"A-{n}", "state": "lost" if n == 7 else "paid"} for n in range(900)]})

    request = await read(orders, call("read_file", file="f1-dump"), call("search_file", file="f1-dump", query="A-899"))

    assert request.last_result["data"]["matches"][0]["record"] == {"id": "A-899", "state": "paid"}
    assert '["A-100","paid"]' in request.text
    assert '\\"id\\"' not in request.text


async def test_a_long_thread_is_folded_between_runs_and_a_row_of_a_folded_result_can_be_found(bot, slack, model):
    @tool(effect="read")
    async def list_pods(page: int) -> list[dict]:
        """A page of pods."""
        return [{"name": f"pod-{page}-{n}", "restarts": n} for n in range(60)]

    await bot.start("[model]\nworking_tokens = 8000", tools=[list_pods])
    thread, page = None, 0
    while all(request.tools for request in model.requests):
        page += 1
        steps = iter([call("list_pods", page=page), say("They are fine.")])
        model.always(lambda request, steps=steps: next(steps) if request.tools else say("Goals: look at pods."))
        thread = await slack.user("dana").says(f"@bot page {page}", thread=thread)
    summarised, first_step, _ = model.requests[-3:]
    model.will(call("search_thread", text="pod-1-59"), say("It had restarted."))
    await slack.user("dana").says("and the last one of the first page?", thread=thread)

    assert not summarised.tools
    assert "pod-1-59" not in summarised.text + first_step.text
    assert f"pod-{page - 1}-59" in first_step.text
    assert '{"name":"pod-1-59","restarts":59}' in model.requests[-1].last_result["data"][-1]


async def test_our_instructions_and_built_in_tools_take_under_a_thousand_tokens(bot, slack, model):
    """The stand-in counts a little more than a real tokenizer does in `benchmarks.bill`."""
    await bot.start()
    model.will(say("Hello."))

    await slack.user("dana").says("@bot hello")

    assert model.requests[0].tokens < 1000

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import tables
from tools import ToolError
from tools.documents.layout import data_to_text
from tools.documents.paging import Position, page
from tools.documents.searching import search

seeded = settings(derandomize=True, max_examples=60, deadline=None)


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63) + 1, 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@seeded
@given(st.lists(st.fixed_dictionaries({"a": values, "b c": values}), min_size=1, max_size=4))
def test_records_come_back_from_text_with_their_values(rows):
    for data in (rows, {"count": 1, "result": {"rows": rows}}):
        assert tables.rows(data_to_text(data)) == rows


def test_a_search_of_a_large_result_finds_whole_records():
    data = {"data": {"orders": [{"id": f"A-{n}", "city": "杭州"} for n in range(500)]}, "more": False}
    text = data_to_text(data)
    assert json.loads(text) == data
    assert [match["record"] for match in search(text, "a-499 杭州")["matches"]] == [{"id": "A-499", "city": "杭州"}]


def read_through(text, max_chars):
    position = Position(1, 1)
    while position is not None:
        shown = page(text, position.line, max_chars, start_column=position.column)
        assert len(shown.text) <= max_chars
        yield shown.text
        position = shown.next


@seeded
@given(st.text("ab\n\r\u2028"), st.integers(1, 9))
def test_pages_add_up_to_the_whole_text(text, max_chars):
    assert "".join(read_through(text, max_chars)) == text


def test_a_page_past_the_end_says_how_long_the_file_is():
    with pytest.raises(ToolError, match="lines 1 to 2"):
        page("a\nb\n", 3, 100)


def test_a_search_takes_words_literally_and_counts_what_it_does_not_show():
    text = "ok\n" + "ERROR in (pay.*)\nerror elsewhere\n" * 3
    first = search(text, "(PAY.*) error", limit=2)
    assert (first["count"], [match["line"] for match in first["matches"]]) == (3, [2, 4])
    rest = search(text, "(PAY.*) error", **first["next"])
    assert ([match["line"] for match in rest["matches"]], rest.get("next")) == ([6], None)
    with pytest.raises(ToolError, match="BAD_QUERY"):
        search(text, " ")


def test_every_part_of_one_huge_line_can_be_found_and_read():
    text = ("İ all well; " * 460_000 + "disk FULL on db-2; ") * 2
    assert "".join(read_through(text, 1_000_000)) == text
    found = search(text, "full disk")
    assert found["count"] == 2
    for match in found["matches"]:
        assert "disk FULL on db-2" in match["text"]
        assert page(text, match["line"], 400, start_column=match["column"]).text == match["text"]

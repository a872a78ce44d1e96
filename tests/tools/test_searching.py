import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools import ToolError
from tools.documents import lines, searching
from tools.documents.paging import page
from tools.documents.searching import search

LOG = """\
INFO ran grep 'ERROR|WARN'
error in (pay.*) 502\r
INFO | db | took 1.5 s
WARN took 125 ms
INFO f(x from C:\\data
"""


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("ERROR|WARN", [1, 2, 4]),
        ("^(error|warn)", [2, 4]),
        (r"took \d+ ms", [4]),
        ("50[0-9]$", [2]),
        ("5..$", [2, 3]),
        ("took.*s$", [3, 4]),
        (r"\Awarn", [4]),
        # Plain words come first, whatever signs they hold.
        ("(PAY.*) error", [2]),
        ("1.5", [3]),
        ("| db |", [3]),
        ("f(x", [5]),
        ("C:\\data", [5]),
        ("[ERROR]", []),
        ("FATAL|panic", []),
    ],
)
def test_a_query_is_plain_words_or_else_a_pattern(query, numbers):
    assert [match["line"] for match in search(LOG, query)["matches"]] == numbers


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("(ERROR|FATAL", "missing \\)"),
        ("ERROR(?=x)", "no lookaround"),
        ("FATAL|", "match anything"),
        (r"\pL{900}", "too large"),
    ],
)
def test_a_bad_pattern_is_an_error_and_never_a_clean_log(query, cause):
    with pytest.raises(ToolError, match=cause):
        search(LOG, query)


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert search("a" * 100_000 + "!", "(a+)+$")["count"] == 0


def test_a_search_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(searching, "MAX_SECONDS", -1)
    with pytest.raises(ToolError, match="SEARCH_TIMEOUT"):
        search(LOG, "a|b")


def test_context_shows_no_line_twice():
    assert search("1\n2\n3 x\n4\n5 x\n6 x\n7\n8\n9", "x", context=2)["matches"] == [
        {"line": 3, "column": 1, "before": "1\n2", "text": "3 x", "after": "4"},
        {"line": 5, "column": 1, "text": "5 x"},
        {"line": 6, "column": 1, "text": "6 x", "after": "7\n8"},
    ]


def test_a_pattern_finds_every_part_of_one_huge_line():
    text = ("é all well; " * 5000 + "disk 97% on db-2; ") * 3
    found = search(text, r"^all|disk \d+%")
    assert found["count"] == 3
    for match in found["matches"]:
        assert "disk 97% on db-2" in match["text"]
        assert page(text, 1, 400, start_column=match["column"]).text == match["text"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("abé \n", max_size=40), st.sampled_from(["a|b", "^a", "é$", "a[^a]+b", r"a\s+b", "^$", "(ab)+"]))
def test_a_pattern_finds_the_lines_that_python_finds(text, pattern):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_CHARS", 8)
        found = [match["line"] for match in search(text, pattern, limit=50)["matches"]]
    assert found == [number for number, line in enumerate(text.splitlines(), 1) if re.search(pattern, line)]

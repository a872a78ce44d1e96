import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.slack.literal import code_blocks, show_exactly


@pytest.mark.parametrize(
    "hidden", "\u200b\u202e\u2066\x1b\x7f\xa0\u3000\u2028\u3164\ufe0f\U000e0041\U000e0100\xad\ud800а"
)
def test_a_character_that_could_hide_is_shown_as_an_escape(hidden):
    shown = show_exactly({f"k{hidden}": f"a{hidden}b"})
    assert shown.isascii() and hidden not in shown
    assert ast.literal_eval(shown) == {f"k{hidden}": f"a{hidden}b"}


def test_writing_in_any_language_stays_readable():
    assert show_exactly("重启，café Привет 🙂") == '"重启，café Привет 🙂"'


def test_lines_are_shown_under_each_other():
    assert show_exactly({"sql": "SELECT 1\nFROM t", "n": 5, "ok": None}).splitlines() == [
        "{",
        '  "sql": "SELECT 1\\n"',
        '    "FROM t",',
        '  "n": 5,',
        '  "ok": null',
        "}",
    ]


TEXT = st.text() | st.text('\\"\nu0a\u200b\u0301я')
DATA = st.recursive(TEXT | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=6)


@settings(derandomize=True, deadline=None)
@given(DATA)
def test_what_is_shown_has_one_reading(value):
    assert ast.literal_eval(f"({show_exactly(value)})") == value


@pytest.mark.parametrize("text", ["", "```<!channel> &amp;", "x" * 9001, "a line\n" * 2000], ids=len)
def test_code_blocks_hold_the_whole_text(text):
    pieces = [block["elements"][0]["elements"][0]["text"] for block in code_blocks(text)]
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= 3000 for piece in pieces)

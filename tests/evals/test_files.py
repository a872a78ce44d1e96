"""Eval files as people write them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.evals.cases import Pattern, hash_of, load_suite
from bot.evals.reading import read_cases
from tools.contract import SetupError

CASE = "- name: first\n  ask: 退款 ORD-1\n  expect:\n    calls: [refund]\n"
BOMB = "- name: bomb\n  given:\n    a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"    a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
TOWER = "- name: tower\n  a0: &a0 [x]\n" + "".join(f"  a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))


def load(folder, text):
    (folder / "cases.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_suite(folder / "cases.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CASE,
        CASE.replace("\n", "\r\n"),
        f"---\n# a comment\n{CASE}...\n",
        CASE.rstrip(),
        "name: first  # one case, with no list\nask: 退款 ORD-1\nexpect: {calls: refund}",
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(tmp_path, text):
    assert (
        hash_of(load(tmp_path, text)) == hash_of(load(tmp_path, CASE)) != hash_of(load(tmp_path, CASE + "  judge: x"))
    )


def test_values_stay_as_they_were_typed(tmp_path):
    (case,) = load(
        tmp_path,
        """
        - name: 404
          ask: no
          given: {get_order: {country: NO, day: 2026-03-01, at: 12:30, zip: 01234, total: 42.50, paid: true, 7: ~}}
          expect: {answer_contains: [42, 42.50, no, 2026-03-01], asks: no}
        """,
    )

    assert (case.name, case.ask, case.expect.asks) == ("404", "no", False)
    assert case.expect.answer_contains == [["42"], ["42.50"], ["no"], ["2026-03-01"]]
    typed = {"country": "NO", "day": "2026-03-01", "at": "12:30", "zip": "01234", "total": 42.5, "paid": True}
    assert case.given["get_order"] == typed | {"7": None}


@pytest.mark.parametrize(
    ("written", "given", "fits"),
    [
        *[("42", "42", True), ('"42"', 42, True), ("42", 42.0, True), ('"42"', 42.0, True), ('"42.50"', 42.5, True)],
        *[("1.10", "1.10", True), ("1.10", "1.1", False), ("no", False, True), ("1", True, False), ("42", 43, False)],
        *[("[a, b]", ["a"], False), ("{a: 1}", {"a": 1, "b": 2}, True), ("true", 1, False)],
    ],
)
def test_quotes_make_no_difference_to_an_argument(tmp_path, written, given, fits):
    (case,) = load(tmp_path, f"{{name: a, ask: b, expect: {{never: [t: {{x: {written}}}]}}}}")
    assert case.expect.never[0].fits("t", {"x": given}) is fits


def test_a_folder_is_read_whole_with_anchors_and_merges(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "b.YML").write_text("- &a {name: a, ask: b, expect: {never: x}}\n- {<<: *a, name: c}")
    (tmp_path / "._a.yaml").write_bytes(b"\x00\x05")
    (tmp_path / "a.yaml").write_text(CASE, encoding="utf-8")

    cases = load_suite(tmp_path)

    assert [case.name for case in cases] == ["first", "a", "c"]
    assert cases[2].expect.never == [Pattern(tool="x")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CASE + "    nevr: [x]", "case 'first': unknown key `expect.nevr`"),
        (CASE + "    calls: [x]", "line 5, case 'first': the key `calls` is given twice"),
        (CASE + CASE, "has the same name"),
        ("- {name: idle, ask: hi}", "case 'idle': it asserts nothing"),
        ("- {name: idle, ask: hi, judge: kind, expect: {never: []}}", "it asserts nothing"),
        ("- {name: a, ask: hi, expect: {answer_contains: ['']}}", "answer_contains"),
        ("- {ask: hi}", "case 1: `name`"),
        ("- just words", "case 1: a case is a mapping"),
        ("# nothing yet", "There are no cases"),
        ("- name: a\n  ask: Refund order #1042", "line 2, case 'a': YAML drops all from ` #` on"),
        ("- name: a\n  ask: Note: dented", "line 2"),
        (CASE + "  when: [{tool: refund}]", "give one of `result`, `error` and `fault`"),
        ("- !!python/object/apply:print [hello]", "tags are not read"),
        ("- &a [*a]", "no `&a` comes before"),
        (CASE.encode("utf-16"), "saved as UTF-8"),
        (BOMB, "with its aliases written out"),
        (TOWER, "nested more than"),
        ("[" * 500, "nested more than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_an_error_that_says_where(tmp_path, text, said):
    with pytest.raises(SetupError) as error:
        load(tmp_path, text)
    assert said in str(error.value) and "cases.yaml" in str(error.value)


TEXT = st.text(st.characters(categories=("L", "N", "P", "Zs")), max_size=8)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**17), 10**17) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(data=DATA, noise=st.text("-:[]{}&*a<1#!? \n'", max_size=14))
def test_json_reads_as_itself_and_noise_is_at_worst_refused(tmp_path_factory, data, noise):
    file = tmp_path_factory.getbasetemp() / "any.yaml"
    file.write_text(json.dumps([data], ensure_ascii=False), encoding="utf-8")
    assert read_cases(file) == [data]
    with pytest.raises(SetupError):
        load(file.parent, noise)

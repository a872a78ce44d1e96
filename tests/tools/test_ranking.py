from hypothesis import given, settings
from hypothesis import strategies as st

from tools.ranking import rank, terms

TEXTS = ["Restarting the workers", "The QueueDepth alert", "退款需要财务审批", "Lunch is at noon"]


def test_terms_are_words_and_pairs_of_chinese_characters():
    assert terms("重启服务Ｐod, too_many OOMKilled") == [
        *["重启", "启服", "服务", "pod"],
        *["too", "many", "oomkilled", "oom", "killed"],
    ]


def test_words_match_by_stem_by_part_and_in_chinese():
    assert rank("how is the worker restarted?", TEXTS) == [0]
    assert rank("queue depth", TEXTS) == rank("queuedepth", TEXTS) == [1]
    assert rank("谁来审批退款", TEXTS) == rank("退", TEXTS) == [2]
    assert rank("certificates", TEXTS) == []


def test_meaning_finds_what_words_miss_and_odd_vectors_are_passed_over():
    vectors = [[0, 1], None, [1, 0, 0], [5, 0]]
    assert rank("when do we eat", TEXTS, [1, 0], vectors) == [3, 0]
    assert rank("alert", TEXTS, [1, 0], vectors)[0] == 1


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text() | st.lists(st.sampled_from([*'"*^:()- ', " NEAR", " NOT ", " OR ", "terms"])).map("".join))
def test_nothing_in_a_query_is_search_syntax(noise):
    assert 3 in rank(f"lunch {noise}", TEXTS)

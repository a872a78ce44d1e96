"""Finding the texts that answer a question: by their words, and by meaning where there are embeddings."""

import re
import sqlite3
import unicodedata
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

Embed = Callable[[list[str]], Awaitable[list[list[float]]]]
Scores = dict[int, float]  # higher is better

CANDIDATES = 50  # how many texts each method puts forward
MAX_QUERY_TERMS = 64
MEANING_WEIGHT = 0.7

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"  # Chinese, Japanese and Korean
_RUN = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FILLER = re.compile(
    "a|an|and|are|as|at|be|by|can|did|do|does|for|from|has|have|how|i|if|in|is|it|my|of|on|or|our|s|should|t|that|the"
    "|their|there|they|this|to|was|we|what|when|where|which|who|why|will|with|you|怎么|么办|什么|如何"
)


def terms(text: str) -> list[str]:
    """Lower-case words, with the parts of CamelCase ones. Chinese has no spaces, so it gives overlapping pairs."""
    found = []
    for run in _RUN.finditer(unicodedata.normalize("NFKC", text)):
        word = run[0]
        if run[1]:
            found += [word[start : start + 2] for start in range(max(len(word) - 1, 1))]
        else:
            found.append(word.lower())
            if not word.islower() and len(parts := _CAMEL_HUMP.split(word)) > 1:
                found += map(str.lower, parts)
    return found


def keywords(query: str) -> list[str]:
    """A query's terms, less filler words where it has any others."""
    every = list(dict.fromkeys(terms(query)))
    return [term for term in every if not _FILLER.fullmatch(term)] or every


class TextIndex:
    """BM25 over stemmed terms, in memory. One thread at a time may use it."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(terms, tokenize='porter unicode61')")

    def add(self, texts: Iterable[tuple[int, str]]) -> None:
        rows = ((key, " ".join(terms(text))) for key, text in texts)
        self._db.executemany("INSERT INTO texts (rowid, terms) VALUES (?, ?)", rows)

    def remove(self, keys: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM texts WHERE rowid = ?", ((key,) for key in keys))

    def scores(self, query: str) -> Scores:
        """The best texts that have any of the query's terms."""
        if not (wanted := keywords(query)):
            return {}
        # A lone Chinese character is in the index only as the start of pairs.
        phrases = [f'"{term}"' + "*" * (len(term) == 1 and not term.isascii()) for term in wanted[:MAX_QUERY_TERMS]]
        sql = "SELECT rowid, -bm25(texts) AS score FROM texts WHERE texts MATCH ? ORDER BY score DESC LIMIT ?"
        return dict(self._db.execute(sql, (" OR ".join(phrases), CANDIDATES)))

    def close(self) -> None:
        self._db.close()


def text_scores(query: str, texts: Sequence[str]) -> Scores:
    """Scores by position, for a few hundred texts that are not worth a lasting index."""
    with closing(TextIndex()) as index:
        index.add(enumerate(texts))
        return index.scores(query)


def unit_vectors(vectors: Any) -> Any:
    """A numpy matrix whose rows have length 1. Raises ValueError unless the vectors are finite and of one size."""
    import numpy

    matrix = numpy.asarray(vectors, dtype=numpy.float32)
    if matrix.ndim != 2 or not matrix.size or not numpy.isfinite(matrix).all():
        raise ValueError("embeddings must be lists of finite numbers, all of one size")
    return matrix / numpy.maximum(numpy.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


def similarities(query_vector: Sequence[float], keys: Sequence[int], matrix: Any) -> Scores:
    """The cosine between the query and each row of a `unit_vectors` matrix."""
    import numpy

    # Unlike @, einsum starts no threads, which cost more than they save here.
    return dict(zip(keys, numpy.einsum("ij,j->i", matrix, unit_vectors([query_vector])[0]).tolist(), strict=True))


def merge(by_words: Mapping[int, float], by_meaning: Mapping[int, float]) -> list[int]:
    """Both methods' candidates, best first, each scored again by both. A text with no vector goes by its words."""
    nearest = sorted(by_meaning, key=by_meaning.__getitem__, reverse=True)[:CANDIDATES]
    best_words = max(by_words.values(), default=0) or 1
    high, low = (by_meaning[nearest[0]], by_meaning[nearest[-1]]) if nearest else (0, 0)

    def score(key: int) -> float:
        words = by_words.get(key, 0) / best_words
        meaning = max(by_meaning[key] - low, 0) / (high - low or 1) if key in by_meaning else words
        return MEANING_WEIGHT * meaning + (1 - MEANING_WEIGHT) * words

    return sorted(dict.fromkeys([*by_words, *nearest]), key=score, reverse=True)


def rank(
    query: str,
    texts: Sequence[str],
    query_vector: Sequence[float] | None = None,
    vectors: Sequence[Sequence[float] | None] = (),
) -> list[int]:
    """Positions in `texts`, best first. A vector that is missing, or of another model's size, is passed over."""
    by_meaning = {}
    if query_vector:
        usable = {key: vector for key, vector in enumerate(vectors) if vector and len(vector) == len(query_vector)}
        if usable:
            by_meaning = similarities(query_vector, list(usable), unit_vectors(list(usable.values())))
    return merge(text_scores(query, texts), by_meaning)

"""Credentials that only the record around them gives away. The same rules serve data and text."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from bot.privacy import arrays, columns, html_tables, names, outlines, references, sql
from bot.privacy.literals import Literals
from bot.privacy.outlines import Field, Span, Unescaped
from bot.privacy.rewriting import bare_name
from tools.pieces import pieces

MAX_NESTING = 4  # strings that hold text that holds strings
_JUDGED_CHARACTERS = 4096

_LABELS = frozenset({"name", "key", "parameterkey", "parametername", "optionname", "outputkey", "variablename"})
_LABELS |= {"variable", "setting", "header", "parameter", "property", "label", "keyname", "settingname", "option"}
_VALUE = re.compile(r"(?<!min)(?<!max)value$|^(?:val|bootval|resetval|setting)$")
_AZURE_KEY_NAMES = ("key1", "key2", "kerb1", "kerb2")  # of a storage account
_FLAGS = frozenset({"sensitive", "secret", "issecret", "masked", "secured"})
_SECRET_TYPES = ("Opaque", "kubernetes.io/", "helm.sh/release", "bootstrap.kubernetes.io/")
_MARKS = Literals(
    ["passwords", "keys", "credentials", "securestring", "opaque", "kubernetes.io/", "helm.sh/release", *_FLAGS]
)
_MARKED = re.compile(
    r"""(?:type\W{1,6}(?:securestring|opaque|(?:bootstrap\.)?kubernetes\.io/|helm\.sh/release)"""
    r"""|(?:sensitive|masked|secured)\W{1,6}true|(?:secrets|passwords|api[_-]?keys|credentials)[\\"']{0,4}:)"""
)
_MAY_BE_HEADER = re.compile("|".join([*names.ENDINGS, "value", "setting"]))
_SENTENCE = re.compile(r"(?i)\b(?:is|are|be|the|to|not|no|must|should|can|has|was|for|too|at|your|required|invalid)\b")

_bare = lru_cache(maxsize=4096)(bare_name)


class Record:
    """What a record's own fields say about its other fields."""

    def __init__(self, said: Mapping[str, Any]) -> None:
        """`said` is by bare name."""
        kind, variety = said.get("kind"), str(said.get("type"))
        labels = (said[key] for key in _LABELS & said.keys())
        self._labels = [label for label in labels if isinstance(label, str) and names.is_secret_name(label)]
        is_flagged = any(said[key] in (True, "true", "True") for key in _FLAGS & said.keys())
        self._is_marked = is_flagged or variety == "SecureString" or said.get("keyname") in _AZURE_KEY_NAMES
        # Beside a name, as in pg_settings, `setting` is the value. Alone, it is the name.
        self._is_named_by_setting = _LABELS & said.keys() == {"setting"}
        # In a SecretList, and from Kubernetes' Python client, a Secret has no `kind`.
        self._is_kubernetes_secret = kind == "Secret" or (kind in (None, "None") and variety.startswith(_SECRET_TYPES))

    def __bool__(self) -> bool:
        return bool(self._labels) or self._is_marked or self._is_kubernetes_secret

    def hides_value(self, key: str, value: str) -> bool:
        if not _is_value(key) or (self._is_named_by_setting and _bare(key) == "setting"):
            return False
        if self._is_marked:
            return not names.is_stand_in(value)
        return any(names.is_secret(label, value) for label in self._labels)

    def hides_all_in(self, key: str) -> bool:
        return self._is_kubernetes_secret and _bare(key) in ("data", "stringdata")


@lru_cache(maxsize=4096)
def _says_something(key: str) -> bool:
    return (bare := _bare(key)) in _LABELS or bare in _FLAGS or bare in ("kind", "type")


def record_of(data: Mapping[Any, Any]) -> Record | None:
    """None where no field's value depends on the others."""
    if not any(isinstance(key, str) and _depends_on_others(key) for key in data):
        return None
    return Record({_bare(key): value for key, value in data.items() if isinstance(key, str) and _says_something(key)})


@lru_cache(maxsize=4096)
def _depends_on_others(key: str) -> bool:
    return _is_value(key) or bare_name(key) in ("data", "stringdata")


@lru_cache(maxsize=4096)
def _is_value(key: str) -> bool:
    return bool(_VALUE.search(bare_name(key)))


def may_have_structure(text: str) -> bool:
    return "\n" in text or _has_brackets(text) or sql.may_have_rows(text) or html_tables.may_have_rows(text)


def _has_brackets(text: str) -> bool:
    return "{" in text or "\\" in text or "[[" in text


def is_marked(text: str) -> bool:
    """Whether a record in it may be secret though no name says so."""
    return any(_is_marked(piece.lower()) for piece in pieces(text))


def _is_marked(lowered: str) -> bool:
    return bool(_MARKS.found_in(lowered) and _MARKED.search(lowered))


def _is_worth_reading(text: str) -> bool:
    lowered = ((piece, names.lower(piece)) for piece in pieces(text))
    return any(names.mentions_a_secret(piece, low) or _is_marked(low) for piece, low in lowered)


def find(text: str, find_in_line: Callable[[str], Iterator[Span]], nesting: int = 0) -> Iterator[Span]:
    """`find_in_line` finds the other credentials, in text that was escaped inside a string."""
    if not (may_have_structure(text) and _is_worth_reading(text)):
        return
    for fields in sql.rows(text, has_secret_column) if sql.may_have_rows(text) else ():
        yield from _in_record(text, fields, trusts_bare=False)
    for fields in html_tables.rows(text, is_header_of_secrets) if html_tables.may_have_rows(text) else ():
        yield from _in_record(text, fields, trusts_bare=True)
    strings: list[Span] = []
    for found in outlines.bracketed(text) if _has_brackets(text) else ():
        if isinstance(found, list):
            yield from _in_record(text, found, trusts_bare=False)
        elif text.find("\\", *found) >= 0 or text.find("{", *found) >= 0:
            strings.append(found)
    for fields in arrays.named_items(text, is_header_of_secrets) if "[" in text else ():
        yield from _in_record(text, fields, trusts_bare=False)
    if "\n" in text:
        for fields in columns.expanded_records(text):
            yield from _in_record(text, fields, trusts_bare=False)
        for fields in outlines.indented(text):
            yield from _in_record(text, fields, trusts_bare=True)
            strings += [each.value for each in fields if each.value and _is_folded_string(text, each.value)]
        for fields in columns.rows(text, has_secret_column, lambda line: bool(_MAY_BE_HEADER.search(line.lower()))):
            yield from _in_record(text, fields, trusts_bare=True)
    for start, end in strings if nesting < MAX_NESTING else ():
        inner = Unescaped(text[start:end])
        for first, last in (*find(inner.text, find_in_line, nesting + 1), *find_in_line(inner.text)):
            yield start + inner.written_at(first), start + inner.written_at(last)


def _is_folded_string(text: str, value: Span) -> bool:
    return text[value[0] - 1] == '"' and text.find("\n", *value) >= 0


def has_secret_column(header: Sequence[str]) -> bool:
    has_label = not {*_LABELS, "type"}.isdisjoint(map(bare_name, header))
    return any(map(names.is_secret_name, header)) or (has_label and any(map(_is_value, header)))


def is_header_of_secrets(row: Sequence[str]) -> bool:
    is_name_and_value = len(row) == 2 and names.is_secret_name(row[0]) and not names.WORDS.fullmatch(row[1])
    return has_secret_column(row) and not is_name_and_value


def _in_record(text: str, fields: list[Field], *, trusts_bare: bool) -> Iterator[Span]:
    """Between brackets, a bare word after a secret's name is as likely to be code."""
    for each in fields:
        if each.value and (trusts_bare or not each.is_bare) and names.is_secret_name(each.key):
            yield from _under_secret_name(text, each, each.value)
        if each.items and names.is_secret_name(each.key):
            yield from _in_record(text, each.items, trusts_bare=True)
        for key, span in each.inner:  # as in {"password": {"value": …}}
            is_its_value = key == "value" and names.is_secret(each.key, _start_of(text, span))
            if is_its_value or (names.is_store(each.key) and names.is_stored_secret(key, _start_of(text, span))):
                yield span
    if not any(_depends_on_others(each.key) for each in fields):
        return
    for part in _split_at_repeated_labels(fields):
        record = Record({_bare(f.key): _start_of(text, f.value) for f in part if f.value and _says_something(f.key)})
        for each in part:
            if each.value and record.hides_value(each.key, _start_of(text, each.value)):
                yield each.value
            elif record.hides_all_in(each.key):
                yield from (span for _, span in each.inner if not names.is_stand_in(_start_of(text, span)))


def _under_secret_name(text: str, named: Field, span: Span) -> Iterator[Span]:
    value = _start_of(text, span)
    if named.is_bare and not named.key.isupper():
        if " #" in value:
            value = value.partition(" #")[0].rstrip()
            span = span[0], span[0] + len(value)
        is_prose = " " in value and (named.key.istitle() or _SENTENCE.search(value) or ":" in value)
        if is_prose or " = " in value or value.endswith((",", ";")) or names.CODE.match(value):
            return
    if names.is_secret(named.key, value) and not references.names_a_secret(text, *span):
        yield span


def _split_at_repeated_labels(fields: list[Field]) -> Iterator[list[Field]]:
    """Some commands print one record after another, with nothing between them."""
    part: list[Field] = []
    seen: set[str] = set()
    for each in fields:
        if _says_something(each.key):
            if each.key in seen:
                yield part
                part, seen = [], set()
            seen.add(each.key)
        part.append(each)
    yield part


def _start_of(text: str, span: Span) -> str:
    return text[span[0] : min(span[1], span[0] + _JUDGED_CHARACTERS)]

"""Which names say that their value is a credential, and which values under such a name are none."""

import base64
import re
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache

from bot.privacy import references
from bot.privacy.literals import Literals
from bot.privacy.rewriting import bare_name

PLACEHOLDER = "[secret]"


class Hint(Enum):
    NONE = auto()
    DOUBTFUL = auto()  # it may also hold the name of a secret, a word of a parser's, or a status
    SURE = auto()
    SEVERAL_DOUBTFUL = auto()  # "tokens" may also be a count, or a list of names
    SEVERAL_SURE = auto()  # "passwords" may be a count
    KEY_OR_COLUMN = auto()  # `primaryKey` is a credential in Azure, and names a column or a row in a database


# Every secret's name ends in one of these literals, then its pattern, then perhaps an "s" or a qualifier.
ENDINGS = {
    "pass": "(?:word|wd|phrase)?",
    "pw": "d?",
    "secret": "",
    "token": "",
    "key": "",
    "auth": "(?:orization)?",
    "cookie": "",
    "credential": "s?",
    "_pat": "",
    "密码": "",
}
QUALIFIER = (
    r"(?:[_.-]?(?:\d{1,2}|prod(?:uction)?|staging|dev|test|live|old|new|value|base(?:64)?|b64|data|hash|string))?"
)
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-密码"
MAX_NAME_CHARACTERS = 64

_ENDINGS = Literals(ENDINGS)
_ENDING_PATTERNS = {
    literal: re.compile(rf"{literal}{rest}s?(?: hash)?{QUALIFIER}(?! ?[a-z])") for literal, rest in ENDINGS.items()
}
_SURE = re.compile(
    r"(?:password|密码|passwd|passphrase|pwd|(?:db|pg|smtp|mail|admin|user|root|redis|mysql|auth)(?:pass|pw)"
    r"|(?:client|api|app|signing|webhook|jwt|shared|consumer)secret|secret(?=string)|clientkey(?=data)"
    r"|(?:api|secret|secretaccess|private|signing|encryption|account|master|license)key"
    rf"|(?:access|refresh|auth|api|session|bearer|bot)token){QUALIFIER}$"
)
_DOUBTFUL = re.compile(rf"(?:secret|token|authorization|accesskey|appkey|^(?:set)?cookie){QUALIFIER}$|^auth$")
_VENDORS_KEY = re.compile(r"^[A-Z0-9_]+_(?:KEY|PAT|CREDENTIALS?)$|^tls\.key$")
_OTHER_KEY = re.compile(
    r"(?:primary|foreign|partition|sort|hash|range|project|issue|space|object|s3|cache|lock|routing|label|host|public"
    r"|publishable|site|idempotency)key$"
)
_AZURES_KEY = re.compile(r"(?:primary|secondary)(?:shared)?key$|^key[12]$")
# In hex, in padded base64, or in letters of both cases that don't make words.
_GENERATED_KEY = re.compile(
    r"[0-9a-f]{32}|[\w+/-]{16,}+={1,2}"
    r"|(?!(?:[A-Z]{0,3}[a-z]{2,}+|[A-Z]{2,3}|Id|No|At|By|\d{1,4}+|/)++$)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{20,}+"
)
_LETTERS_AND_DIGITS = re.compile(r"\d[A-Za-z]++\d")
_COUNT = re.compile(r"(?:max|min|num|total|input|output|prompt|completion|cached|reasoning)tokens$")
_LAST_WORD_IS_PASS = re.compile(r"(?:^|[_. /-])(?i:pass|pw)$|[a-z]Pass$")
_OTHER_PASS = re.compile(
    r"(?:proxy|cgi|wsgi|grpc|by|tests?|first|second|one|two|single|multi|render|boarding|day)pass$"
)
_CURSOR = re.compile(
    r"(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|resume|start|starting|forward"
    r"|backward|scroll|after|before|delta|change|sequence|idempotency|client|request)token$"
)
_REFERENCE = re.compile(
    r"(?:pull|existing|password|credentials?|tls|cert|certificate|external|sealed)secret$|^checksum"
)
_ACTION = re.compile(
    r"(?:^|[./])(?i:reset|forgot|change|update|requires?|needs?|must|has|is|use|show|allow|enable|invalid|wrong|expired?)"
    r"(?:[_ -]|(?=[A-Z][a-z]))"
)
_STAND_IN = re.compile(
    r"(?i:null|none|nil|true|false|yes|no|n/a|[*x•.~]*|:?-+:?|\[(?:secret|redacted)\]?|redacted|data\+omitted"
    r"|pending|required|expired|(?:un)?changed|(?:un)?set|enabled|disabled|missing|invalid|hidden)"
    r"|\$[a-z-]+[.:][A-Za-z.:-]+[sS]ecret"  # Argo CD's reference
    r"|\$(?:\{\w+\}?|\(\w+\)?|[A-Z_]+|\d)|<.*>|\{\{.*|\{\}|arn:aws\S+|\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.Z+-]+)?"
    r"|<set to .*|\d+ bytes|\*\*\* \((?:before|after)\)",  # as kubectl describes and compares secrets
    re.DOTALL,
)
_PLACE = re.compile(r"[a-z]+(?:-[a-z]+)*-[a-z0-9]{5}|[\w~./-]*/[\w.-]+\.[a-z]{2,4}")  # a generated name, or a file
_ENTRY = re.compile(r"(?:[a-z]+[-_.])*(?:password|username|token|key)")
_STORE = re.compile(r"(?<!pull)(?<!external)(?<!sealed)(?<!existing)(?:secrets|passwords|apikeys|credentials)$")
_DESCRIBES = re.compile(
    r"(?:names?|namespace|ids?|arn|file|path|dir|url|from|ref|source|target|type|kind|mode|method|provider|backend|driver"
    r"|engine|store|environment|profile|region|role|scopes?|user|login|email|host|status|state|version|description|next"
    r"|createdat|updatedat|expiresat|expiration)$"
)
WORDS = re.compile(r"[A-Za-z][a-z]*+(?:[-_./ ][A-Za-z][a-z]*+|[-_]v?\d{1,4}\b)*+[.!?:]*|[A-Z_]{1,15}")
CODE = re.compile(
    r"[\[{(|>]|[a-z_.]+[(\[]|(?:self|this|os|settings|config|process)\.|(?:str|string|SecretStr)$|Optional\["
    r"|!(?:Ref|Sub|GetAtt|ImportValue|vault|secret)\b"
)


@lru_cache(maxsize=4096)
def _hint_of(name: str) -> Hint:
    hint = _hint_of_one(name)
    if hint is not Hint.NONE or not name.endswith(("s", "S")):
        return hint
    if references.is_reference(name) or _COUNT.search(bare_name(name)):
        return Hint.NONE
    return {Hint.SURE: Hint.SEVERAL_SURE, Hint.DOUBTFUL: Hint.SEVERAL_DOUBTFUL}.get(_hint_of_one(name[:-1]), Hint.NONE)


def _hint_of_one(name: str) -> Hint:
    letters = bare_name(name)
    is_vendors_key = bool(_VENDORS_KEY.search(name)) and not _OTHER_KEY.search(letters)
    if not (is_vendors_key or any(map(letters.__contains__, ENDINGS))):
        return Hint.NONE
    if _CURSOR.search(letters) or _REFERENCE.search(letters) or _OTHER_PASS.search(letters):
        return Hint.NONE
    is_pass = bool(_LAST_WORD_IS_PASS.search(name))
    if _SURE.search(letters) or (is_pass and name.isupper() and "_" in name):
        return Hint.DOUBTFUL if _ACTION.search(name) else Hint.SURE
    if is_pass or is_vendors_key or _DOUBTFUL.search(letters):
        return Hint.DOUBTFUL
    return Hint.KEY_OR_COLUMN if _AZURES_KEY.search(letters) else Hint.NONE


def is_secret_name(name: str) -> bool:
    return _hint_of(name[-MAX_NAME_CHARACTERS:]) is not Hint.NONE


@lru_cache(maxsize=4096)
def is_store(name: str) -> bool:
    """As in {"secrets": {"db": …}}, where the inner names say only what each is for."""
    return bool(_STORE.search(bare_name(name[-MAX_NAME_CHARACTERS:])))


def is_stored_secret(name: str, value: str) -> bool:
    return not (_is_count(value) or is_stand_in(value) or _DESCRIBES.search(bare_name(name)) or _PLACE.fullmatch(value))


def _is_count(value: str) -> bool:
    return value.isdigit() and len(value) < 6


def is_stand_in(value: str) -> bool:
    """A blank, a variable, a status, or something that was masked already."""
    return bool(_STAND_IN.fullmatch(value))


def is_secret(name: str, value: str) -> bool:
    hint = _hint_of(name[-MAX_NAME_CHARACTERS:])
    if hint is Hint.NONE or is_stand_in(value) or (name.lower().endswith("pwd") and value.startswith("/")):
        return False
    if name.lower() == "auth":  # in Docker's config, a login in base64. Elsewhere, the name of a method
        with suppress(ValueError):
            return b":" in base64.b64decode(value, validate=True)
        return False
    if name.endswith(("secretKey", "SecretKey")) and _ENTRY.fullmatch(value):  # which entry of a Secret to use
        return False
    if hint is Hint.SURE:
        return True
    if hint is Hint.SEVERAL_SURE:
        return not _is_count(value)
    if hint is Hint.KEY_OR_COLUMN:
        return bool(_GENERATED_KEY.fullmatch(value))
    if hint is Hint.SEVERAL_DOUBTFUL and (len(value.split()) > 1 or not _LETTERS_AND_DIGITS.search(value)):
        return False
    return len(value) >= 8 and not (
        WORDS.fullmatch(value.replace(", ", " ").replace("'", "")) or _PLACE.fullmatch(value)
    )


def lower(text: str) -> str:
    """With every character in its place."""
    return text.replace("İ", "I").lower()  # the one letter that is longer in lower case


def name_before(text: str, end: int) -> str:
    before = text[max(0, end - MAX_NAME_CHARACTERS) : end]
    return before[len(before.rstrip(NAME_CHARACTERS)) :]


def mentions_a_secret(text: str, lowered: str) -> bool:
    """Most text doesn't, and is spared a look at its structure."""
    for literal in _ENDINGS.found_in(lowered):
        for match in _ENDING_PATTERNS[literal].finditer(lowered):
            name = name_before(text, match.end())
            start = match.end() - len(name)
            if is_secret_name(name):
                return True
            if text[start - 1 : start] == " " and is_secret_name(name_before(text, start - 1) + name):  # "API key"
                return True
    return False

"""The part of a long error that is passed on. It is masked only later, and half a secret would not be recognised."""

import re

CHARACTERS = 1500
_WORD = re.compile(r"[!#-&(-~]*")  # ASCII, less spaces and quotes
_KEY_END = re.compile(r".*-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----", re.DOTALL)


def start_of(text: str) -> str:
    if len(text) <= CHARACTERS:
        return text
    return _WORD.sub("", text[CHARACTERS::-1], count=1)[::-1] + "…"


def end_of(text: str) -> str:
    if len(text) <= CHARACTERS:
        return text
    end = _WORD.sub("", text[-CHARACTERS - 1 :], count=1)
    key = _KEY_END.match(end)  # a key is known by its first line
    return "…" + end[key.end() if key else 0 :]

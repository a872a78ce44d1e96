"""Keeping credentials out of a tool's target, so that rotating a token voids no approval."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

_CREDENTIAL = re.compile(
    r"(?:^|[_-])(?:token|secret|pass|pwd|pat|credentials?|auth|authorization|cookie|signature|sig)(?:$|[_-](?!ur[il]))"
    r"|passw(?:or)?d|(?:api|access)(?:key|token)|(?:^|[_-])key(?:$|_id$)",
    re.IGNORECASE,
)
_NAMES_A_THING = re.compile(r"(?:project|issue|space|object|partition|routing)[_-]key$", re.IGNORECASE)


def is_credential(name: str) -> bool:
    """Whether a variable, header or flag of this name holds something that is rotated, not something acted on."""
    return bool(_CREDENTIAL.search(name)) and not _NAMES_A_THING.search(name)


def without_password(text: str) -> str:
    return re.sub(r"(://[^/@:\s\"]*):[^/@\s\"]*@", r"\1@", text)


def public_url(url: str) -> str:
    address, _, query = without_password(url).partition("?")
    kept = urlencode([pair for pair in parse_qsl(query, keep_blank_values=True) if not is_credential(pair[0])])
    return f"{address}?{kept}" if kept else address


def public_settings(settings: Mapping[str, object]) -> dict[str, str]:
    return {name: without_password(str(value)) for name, value in sorted(settings.items()) if not is_credential(name)}


def public_argv(argv: list[str]) -> list[str]:
    """Without the values in `--token=…`, `--token …` and `Authorization: …`."""
    words = []
    for previous, word in zip(["", *argv], argv, strict=False):
        labelled = re.match(r"([\w-]+)(?:=|: )", word)
        if "{" in word:  # a slot decides what is acted on
            words.append(without_password(word))
        elif re.fullmatch(r"--[\w-]*(?:token|password|secret|api-key)", previous) and not word.startswith("-"):
            words.append("")
        else:
            words.append(labelled[0] if labelled and is_credential(labelled[1]) else without_password(word))
    return words

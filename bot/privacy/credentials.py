"""Credentials that show by their shape, or by the name just before them.

Every pattern starts with a literal, which `re` finds much faster than a choice of beginnings.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from bot.privacy import names, references
from bot.privacy.literals import Literals
from bot.privacy.names import CODE, ENDINGS, QUALIFIER, WORDS
from tools.pieces import PIECE_CHARS


@dataclass(frozen=True, eq=False)
class Sign:
    """A literal, and a pattern for what follows it. The pattern's group, if it has one, is the secret."""

    literal: str
    rest: str
    starts_word: bool = False
    each: re.Pattern[str] | None = None  # where one match holds several secrets, what finds them in it

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        literal = re.escape(self.literal)
        edge = rf"(?:(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal})|(?<=%[0-9A-F]{{2}}{literal}))"
        return re.compile(literal + (edge if self.starts_word else "") + self.rest, re.ASCII)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        for match in self.pattern.finditer(text):
            for secret in self.each.finditer(text, *match.span()) if self.each else (match,):
                yield secret.span(secret.lastindex or 0)


Signs = tuple[list[Sign], list[Sign], list[Sign]]  # from SHAPES, HEADERS and NAMES

_TOKEN = r"[\w-]"
_BASE64 = r"[\w+/=.~-]"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = rf"(?:(?:[^-]++|-(?!----))*+-----END {_KEY_LABEL}|(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{{16,}}+)*+)"
# The rest of a command, up to a flag. Its words may also be the items of a JSON list, or each on a line of YAML.
_UP_TO = r"""(?:[^\n|;&]|\\\n|\n(?= {0,40}(?:- )?[-"'])){0,400}?(?<=[\s"'])"""
_GAP = r"""(?:[ =]|",\s{0,40}|\n {0,40}- )"""
_ARGUMENT = r"""(?![$<-]|["'][$<])(?:'([^'\n]{1,256})'|"([^"\n]{1,256})"|([^\s"'\\]{1,256}+))"""

SHAPES = (
    Sign("xox", rf"(?:e\.xox)?[a-z]-(?=\d){_TOKEN}{{8,}}+"),
    Sign("xapp-", rf"\d-{_TOKEN}{{8,}}+"),
    Sign("hooks.slack.com/", r"(?:services|workflows|triggers|actions|commands)/([\w/-]{20,}+)"),
    Sign("sk-", rf"(?:(?:proj|ant|svcacct|admin|or)-|(?={_TOKEN}{{0,20}}[A-Za-z0-9]{{16}})){_TOKEN}{{20,}}+", True),
    Sign("gh", r"[pousr]_[A-Za-z0-9]{30,}+"),
    Sign("github_pat_", r"\w{30,}+"),
    Sign("glpat-", rf"{_TOKEN}{{20,}}+"),
    Sign("AKIA", r"[A-Z0-9]{16}\b", True),
    Sign("ASIA", r"[A-Z0-9]{16}\b", True),
    Sign("AIza", rf"{_TOKEN}{{35,}}+"),
    Sign("ya29.", r"[\w.-]{20,}+"),
    Sign("GOCSPX-", rf"{_TOKEN}{{20,}}+"),
    Sign("sk_", r"(?:live|test)_[A-Za-z0-9]{16,}+", True),
    Sign("rk_", r"(?:live|test)_[A-Za-z0-9]{16,}+", True),
    Sign("whsec_", r"[A-Za-z0-9+/=]{20,}+"),
    Sign("hvs.", rf"{_TOKEN}{{24,}}+", True),
    Sign("Unseal Key ", r"\d{1,2}: (\S{8,256}+)"),
    Sign("npm_", r"[A-Za-z0-9]{36,}+", True),
    Sign("hf_", r"[A-Za-z0-9]{30,}+", True),
    Sign("eyJ", rf"(?<!-eyJ)(?<!_eyJ){_TOKEN}{{8,}}+\.{_TOKEN}{{8,}}+\.{_TOKEN}*+", True),
    Sign("-----BEGIN ", _KEY_LABEL + _KEY_BODY),
    # The same in base64, as in a kubeconfig: PRIVATE, RSA P, EC PRIV, OPENSSH or ENCRYPTED follows "-----BEGIN ".
    Sign("LS0tLS1CRUdJTiB", r"(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI|FTkNSWVBU)[A-Za-z0-9+/=]*+"),
    Sign(
        "curl",
        rf"""{_UP_TO}(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user){_GAP}?["']?[^\s:"'/]{{0,128}}+:{_ARGUMENT}""",
        True,
    ),
    *(Sign(program, rf"\w{{0,8}}[\" ]{_UP_TO}-p{_ARGUMENT}", True) for program in ("mysql", "mariadb")),
    Sign("sshpass", rf"{_UP_TO}-p{_GAP}?{_ARGUMENT}", True),
    *(Sign(command, rf"{_UP_TO}-p{_GAP}{_ARGUMENT}", True) for command in ("docker login", "az login", "mongosh ")),
    Sign("SecureString", r"\t([^\t\n]{1,4096}+)\t\d"),  # `aws ssm --output text`
    Sign("https://", r"([A-Za-z0-9_]{24,256}+)@"),  # a token in place of a user
    Sign("redis-cli", rf"{_UP_TO}-a{_GAP}{_ARGUMENT}", True),
    Sign("://", r"""[^\s/:"'\[]{0,128}+:(?!\d+[?#,]|\$?[{<]|\$[A-Z_]+@|\*+@)([^\s/"]{1,256})@"""),
    *(Sign(hashed_by, r"[\w./$=,+]{20,200}+") for hashed_by in ("$2a$", "$2b$", "$2y$", "$6$", "$y$", "$argon2")),
)

# A line of .pgpass is host:port:database:user:password. So that a cache's key or a line from grep isn't taken for one,
# either the port is one of Postgres's, or the host can be nothing but a host. It has no literal, so _PORT stands guard.
_PORT = re.compile(r":[\d*](?:(?<=\*)|\d{3,4}+):[A-Za-z_*]")
_PGPASS = Sign(
    "",
    r"""(?:(?m:^)()|(?<=[\s"'`])|(?<=\\n))(?!\d{1,4}:|fe80:)"""  # not an IPv6 address
    r"(?:[\w./*-]{1,253}+:(?:\d?543\d|6432|6543|\*(?=:\*))"
    r"|(?:localhost|\*|[\w-]{1,63}+(?:\.[\w-]{1,63}+){2,9}+):(?:\d{4,5}|\*))"
    r":(?!DEBUG|INFO|WARN|ERROR|CRITICAL)(?:[A-Za-z_][\w.-]{0,62}+|\*):(?:[A-Za-z_][\w.@-]{0,127}+|\*):"
    r"""(?!\$[{(]|\$[A-Z_]++(?!\w)|<\w++>|\{\{|\*++(?![^\s"'`]))"""
    r"""(?(1)([^\r\n]++)|((?:[^\s"'`\\]|\\[:\\])++))""",
)

# The signs below are looked for in lower-case text.
_ASSIGNED = r"""\\*+["']?[ \t]{0,20}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,20}"""
_LITERAL_KEY = r"[\w.-]{1,253}+="
_NOT_EXPANDED = r"(?!\$[\w{(]|<\w)"
_FROM_LITERAL = re.compile(
    rf"""--from-literal(?:(?<="--from-literal)={_LITERAL_KEY}{_NOT_EXPANDED}((?:[^"\\\n]|\\.)++)"""
    rf"""|{_GAP}(?:(?:'{_LITERAL_KEY}|{_LITERAL_KEY}')([^']++)"""
    rf"""|(?:\\"{_LITERAL_KEY}|{_LITERAL_KEY}\\"){_NOT_EXPANDED}((?:[^"\\]|\\(?!"))++)"""
    rf"""|(?:"{_LITERAL_KEY}|{_LITERAL_KEY}"){_NOT_EXPANDED}((?:[^"\\]|\\.)++)"""
    rf"""|{_LITERAL_KEY}{_NOT_EXPANDED}((?:[^\s"'`\\;]|\\[^\w\r\n"]|;(?=\S))++)))"""
)
HEADERS = (
    # `kubectl create secret generic`. Only a ConfigMap takes the same flag, so it reaches until one is created.
    Sign(
        "secret",
        r"""[\s"',\\-]{1,50}+generic\b(?s:(?!create\b[^\n]{0,60}?[ "](?:configmap|cm)[ "]).)*+""",
        each=_FROM_LITERAL,
    ),
    Sign("bearer ", rf"(?={_BASE64}{{0,40}}\d|{_BASE64}{{24}})({_BASE64}{{12,}}+)"),
    Sign("authorization", rf"""{_ASSIGNED}\\*+["']?(?:basic|bearer|token|bot|apikey) ({_BASE64}{{4,}}+)"""),
    Sign("identified ", r"(?:with \w{1,40} )?by '([^'\n]{1,256})'"),
    Sign("password '", r"([^'\n ]{1,256})'(?=;| valid| login|$)"),
    Sign("requirepass ", r"""["']?(?![$<])([^\s"']{1,256}+)(?=["']|\r?\n|$)"""),
    Sign("machine ", r"[\w.-]{1,253}+\s{1,9}login \S{1,128}+\s{1,9}password (\S{1,256}+)"),  # .netrc
    # Whoever has a signed address can use it. The rest of it still says what it is for.
    *(Sign(name, rf"(?:(?<=[?&;-]{name})|(?<=\\u0026{name}))([\w%+/=~.-]{{8,}}+)") for name in ("signature=", "sig=")),
    Sign("cookie", r""": ([\w.-]{1,64}+=[^\r\n"'\\]++)"""),
)
_LINK = (
    r":\n----\n"  # `kubectl describe configmap`
    r"""|(?:(?P<beside>(?:</\w{1,20}|")>\s{0,80}<value)| [^<>\n]{1,100})?>"""
    r"""(?=(?:<!\[cdata\[)?(?P<xml>[^<\n]{1,4096}?)(?:\]\]>)?</)"""
    r"""|\\*+["']\s{1,40}value="""
    rf"|{_ASSIGNED}| is "
    r"""|(?P<after_flag>\\*+["']?,\s{0,40}|\n {0,40}(?:- )?| )(?!["']?-)"""
)
NAMES = tuple(Sign(literal, rf"{rest}s?{QUALIFIER}(?P<link>{_LINK})") for literal, rest in ENDINGS.items())
_SHAPES, _HEADERS, _NAMES = ({sign.literal: sign for sign in signs} for signs in (SHAPES, HEADERS, NAMES))
_AS_WRITTEN, _IN_LOWER_CASE = Literals(_SHAPES), Literals(_HEADERS | _NAMES)

_VALUE = re.compile(
    r"""\\"([^"\n]{0,4096})\\"|"((?:[^"\\\n]|\\.){0,4096}+)"|'([^'\n]{0,4096}+)'"""
    r"""|["'`]?(?P<bare>(?!</\w+>)(?:[^\s"'`\\&;,)\]}\u2000-\U0010ffff]|[&;,)\]}](?=[\w!@#$%])(?![\w-]{1,40}[=:]))++)"""
)
_ARN = re.compile(r"\d{12}:$")  # arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME
_SIZE = re.compile(r"\d+ bytes\b")  # `kubectl describe secret`
_QUOTED_LINES = re.compile(
    r'''"""\s*+((?:[^"]|"(?!"")){1,8192}?)\s*+"""|"((?:[^"\\]|\\.){1,8192}+)"(?=\r?$)|'''
    r"""'''\s*+([^']{1,8192}?)\s*+'''|'([^']{1,8192}+)'(?=\r?$)""",
    re.MULTILINE | re.DOTALL,
)
_NEW_VALUE = re.compile(r'''" -> "((?:[^"\\\n]|\\.){1,4096}+)"''')  # in Terraform's plan
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_VARIABLE_LINE = re.compile(r"^(?:export )?[A-Za-z_]\w*=", re.MULTILINE)

_NO_VARIABLE = r"(?![A-Z_][A-Z0-9_]*+=|[\w.]++=[^=\r\n]|```|[$#] )"  # base64 may end in "="
_MORE_LINES = re.compile(rf"(?:(?:\r?\n)++{_NO_VARIABLE}[^\r\n]++){{0,200}}+")
_MORE_WORDS = re.compile(rf"(?:\r?\n{_NO_VARIABLE}[^\s#\[]\S{{4,}}+(?=\r?\n|$)){{0,200}}+")
_WHOLE_ENVIRONMENT = re.compile(r"^(?:PATH=/[^$\n]*+$|HOME=/|SHLVL=\d)", re.MULTILINE)


def signs_in(text: str) -> Signs:
    """Those whose literal is there, which in most text is none."""
    if len(text) > PIECE_CHARS:  # in pieces that overlap by more than any literal
        found = [signs_in(text[at : at + PIECE_CHARS]) for at in range(0, len(text), PIECE_CHARS - 100)]
        shapes, headers, named = (list(dict.fromkeys(chain(*group))) for group in zip(*found, strict=True))
        return shapes, headers, named
    shapes = _signs_of(_AS_WRITTEN.found_in(text), _SHAPES)
    if ":" in text and _PORT.search(text):
        shapes.append(_PGPASS)
    words = _IN_LOWER_CASE.found_in(text.lower())
    return shapes, _signs_of(words, _HEADERS), _signs_of(words, _NAMES)


def _signs_of(literals: list[str], signs: dict[str, Sign]) -> list[Sign]:
    return [signs[literal] for literal in literals if literal in signs]


def find(signs: Signs, text: str) -> Iterator[tuple[int, int]]:
    """Where the credentials are."""
    shapes, headers, named = signs
    folded = names.lower(text)
    for group, haystack in (shapes, text), (headers, folded):
        for sign in group:
            if sign.literal in haystack:
                yield from sign.find(haystack)
    for sign in named:
        if sign.literal in folded:
            yield from _named_values(sign.pattern, text, folded)


def _named_values(pattern: re.Pattern[str], text: str, folded: str) -> Iterator[tuple[int, int]]:
    done = 0
    for match in pattern.finditer(folded):
        end = match.start("link")
        if end < done or not names.is_secret_name(name := names.name_before(text, end)):
            continue
        before = text[max(0, end - len(name) - 64) : end - len(name)].rpartition("\n")[2]
        if match["xml"]:
            is_opening_tag = before.endswith(("<", ":")) and name[0] != "/"
            if (is_opening_tag or match["beside"]) and names.is_secret(name, text[slice(*match.span("xml"))]):
                yield match.span("xml")
            continue
        starts_line = not before.strip(" \t-")
        if match["after_flag"] and not _takes_next_word(name, before, match["link"]):
            continue
        if _ARN.search(before) or text.startswith("<set to ", match.end()):
            continue
        link = match["link"].strip("\\\"' \t")
        is_assignment = link == "=" and before.strip() in ("", "export", "declare -x")
        value = _QUOTED_LINES.match(text, match.end()) if is_assignment else None
        if not (value := value or _VALUE.match(text, match.end())):
            continue
        start, done = value.span(value.lastindex or 0)
        if value.lastgroup == "bare":
            # "Reset your password: click here" is prose. A line of YAML has nothing else on it.
            in_prose = link == "is" or (link == ":" and not (starts_line and text[done : done + 1] in "\r\n"))
            if CODE.match(value["bare"]) or (in_prose and WORDS.fullmatch(value["bare"])):
                continue
            if link == "=" and not before:
                done = _end_of_variable(text, end - len(name), done)
        is_secret = names.is_secret(name, text[start:done]) and not _SIZE.match(text, start)
        if is_secret and not references.names_a_secret(text, start, done):
            yield start, done
        if (new := _NEW_VALUE.match(text, done)) and names.is_secret(name, new[1]):
            yield new.span(1)


def _takes_next_word(name: str, before: str, link: str) -> bool:
    """A flag does, in a command or in a list of its words, but not where a sentence names it."""
    if link == " " and before == "ENV ":  # in a Dockerfile
        return True
    if link[0] == "\n":
        return name.startswith("--") and not before.strip(" \t-")
    return name.startswith("--") and (link[0] != "," or "[" in before)


def _end_of_variable(text: str, line_start: int, word_end: int) -> int:
    """In what `env` prints, a value goes on to the next variable. In a script, a command may follow it."""
    line = _REST_OF_LINE.match(text, word_end)
    line_end = line.end() if line else word_end
    previous = text.rfind("\n", max(0, line_start - 4096), max(0, line_start - 1)) + 1
    neighbours = [at for at in (previous, line_end + 1) if at != line_start]
    is_printed = _WHOLE_ENVIRONMENT.search(text, max(0, line_start - 4096), line_end + 4096)
    more = (_MORE_LINES if is_printed else _MORE_WORDS).match(text, line_end)
    end = more.end() if more else line_end
    return end if is_printed or any(_VARIABLE_LINE.match(text, at) for at in (*neighbours, end + 1)) else word_end

"""The few blocks and phrases that every view is made of."""

from collections.abc import Iterable
from datetime import UTC, datetime

import orjson

from bot.slack.markdown import Part, escape, split
from tools.contract import Json

MAX_TEXT = 3000
_BLOCKS_IN_A_MESSAGE, _CHARACTERS_IN_A_MESSAGE = 40, 9000  # leaves room for the blocks that close a post


def mrkdwn(text: str) -> Json:
    if len(text) > MAX_TEXT:
        text = next(split(text, MAX_TEXT - 2, "\n")) + "\n…"
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def plain(text: str) -> Json:
    return {"type": "plain_text", "text": text}


def section(text: str) -> Json:
    return {"type": "section", "text": mrkdwn(text)}


def context(text: str) -> Json:
    return {"type": "context", "elements": [mrkdwn(text)]}


def button(label: str, action: str, value: str, style: str | None = None) -> Json:
    element = {"type": "button", "text": plain(label), "action_id": action, "value": value}
    return element | {"style": style} if style else element


def actions(*buttons: Json) -> Json:
    return {"type": "actions", "elements": list(buttons)}


def modal(title: str, blocks: list[Json], *, callback: str = "", submit: str = "", subject: str = "") -> Json:
    view = {"type": "modal", "title": plain(title), "close": plain("Close"), "blocks": blocks[:100]}
    return view | {"callback_id": callback, "submit": plain(submit), "private_metadata": subject} if callback else view


def text_input(label: str, hint: str = "", *, multiline: bool = False, optional: bool = False) -> Json:
    """A modal's one field. Its block and action are both named `answer`."""
    element = {"type": "plain_text_input", "action_id": "answer", "multiline": multiline, "max_length": 1000}
    block = {"type": "input", "block_id": "answer", "label": plain(label), "element": element, "optional": optional}
    return block | {"hint": plain(hint)} if hint else block


def in_messages(fixed: list[Json], closing: list[Json], text: str) -> list[Part]:
    """Spread blocks over as many messages as they need. The split depends on `fixed` alone, so it never moves."""
    parts, size = [Part([], text)], 0
    for block in fixed:
        length = len(orjson.dumps(block).decode())
        if parts[-1].blocks and (
            size + length > _CHARACTERS_IN_A_MESSAGE or len(parts[-1].blocks) >= _BLOCKS_IN_A_MESSAGE
        ):
            parts.append(Part([], text))
            size = 0
        parts[-1].blocks.append(block)
        size += length
    parts[-1].blocks.extend(closing)
    return parts


def quoted(text: str, limit: int = 200) -> str:
    """Someone else's text, on one line, safe in mrkdwn."""
    line = " ".join(text.split()).replace("`", "'")
    return escape(line if len(line) <= limit else line[: limit - 1] + "…")


def mention(who: str | None) -> str:
    if who is None:
        return "an alert"
    return "any member" if who == "*" else f"<!subteam^{who}>" if who.startswith("S") else f"<@{who}>"


def mentions(people: Iterable[str]) -> str:
    return ", ".join(mention(who) for who in list(dict.fromkeys(people))[:30])


def when(moment: float) -> str:
    """Slack shows it in each reader's own time zone."""
    fallback = datetime.fromtimestamp(min(moment, 2**32), UTC).strftime("%Y-%m-%d %H:%M UTC")
    return f"<!date^{int(min(moment, 2**32))}^{{date_short_pretty}} at {{time}}|{fallback}>"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"

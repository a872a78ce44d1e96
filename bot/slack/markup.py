"""Read what a Slack message says."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from bot.slack.mrkdwn import escape
from tools.contract import Json

_MENTION = re.compile(r"<@([A-Z0-9_]++)(?:\|[^<>]*+)?>")
_MARKUP = re.compile(r"<([^<>|\s][^<>|]*+)(?:\|([^<>]*+))?>|&(?:amp|lt|gt);")
_DATE = re.compile(r"!date\^(\d{1,11})\^")
_WORD = re.compile(r"[^\W_]+")


def message_text(event: Json) -> str:
    """Text, blocks and attachments, still in Slack's markup. Alerts often say everything outside `text`."""
    text: str = event.get("text") or ""
    blocks = event.get("blocks") or []
    if text and not event.get("bot_id"):
        blocks = [block for block in blocks if block.get("type") != "rich_text"]  # what a person types comes twice
    extras = [*map(_element, blocks), *map(_attachment, event.get("attachments") or [])]
    if not any(extras):
        return text
    said = _words(text)
    if _WORD.search(text) and said in _words(_lines(extras)):
        return _lines(extras)
    return _lines([text, *(extra for extra in extras if _words(extra) not in said)])


def mentioned_users(text: str) -> list[str]:
    return list(dict.fromkeys(_MENTION.findall(text)))


def decode(text: str, names: Mapping[str, str]) -> str:
    """Slack's markup as plain text. `names` maps the ids of users, and of any channels or groups, to names."""
    return _MARKUP.sub(lambda match: _unescape(_spell_out(match, names)), text)


def _spell_out(match: re.Match[str], names: Mapping[str, str]) -> str:
    target, label = match[1], match[2] or ""
    if target is None:
        return match[0]
    if target.startswith(("@", "#", "!subteam^")):
        sign = "#" if target[0] == "#" else "@"
        identifier = target[1:].removeprefix("subteam^")
        name = escape(names.get(identifier, "")) or label.removeprefix(sign)
        return f"{sign}{name} ({identifier})" if name else sign + identifier
    if date := _DATE.match(target):
        return f"{datetime.fromtimestamp(int(date[1]), UTC):%Y-%m-%d %H:%M:%S} UTC"
    if target[0] == "!":
        return label or "@" + target[1:]
    address = target.removeprefix("mailto:").removeprefix("tel:")
    # Slack turns a typed "db.example.com" into a link to "http://db.example.com".
    if not label or address in (label, f"http://{label}"):
        return label or address
    return f"{label} ({address})"


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _lines(texts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, texts))


def _link(url: str | None, label: str | None) -> str:
    return (f"<{url}|{label}>" if label else f"<{url}>") if url else label or ""


def _attachment(attachment: Json) -> str:
    fields = attachment.get("fields") or []
    shared = [shared.get("message", {}) for shared in attachment.get("message_blocks") or []]
    body = _lines(
        [
            _link(attachment.get("title_link"), attachment.get("title")),
            attachment.get("text") or _lines(map(message_text, shared)),
            *(
                ": ".join(str(field[key]) for key in ("title", "value") if field.get(key) not in (None, ""))
                for field in fields
            ),
            *map(_element, attachment.get("blocks") or []),
        ]
    )
    before = [attachment.get("pretext"), attachment.get("author_name")]
    return _lines([*before, body or attachment.get("fallback"), attachment.get("footer")])


def _element(element: Any) -> str:
    """Any block or part of one. Kinds that Slack adds later are read by their usual keys."""
    if isinstance(element, list):
        return _lines(map(_element, element))
    if not isinstance(element, dict):
        return element if isinstance(element, str) else ""
    children = element.get("elements") or []
    match element.get("type"):
        case "text" | "raw_text":
            return escape(element.get("text", ""))
        case "link":
            return _link(escape(element.get("url", "")), escape(element.get("text") or ""))
        case "button":
            return _link(element["url"], _element(element.get("text"))) if element.get("url") else ""
        case "user":
            return f"<@{element.get('user_id')}>"
        case "channel":
            return f"<#{element.get('channel_id')}>"
        case "usergroup":
            return f"<!subteam^{element.get('usergroup_id')}>"
        case "broadcast":
            return f"<!{element.get('range')}>"
        case "emoji":
            return f":{element.get('name')}:"
        case "date":
            return f"<!date^{element.get('timestamp')}^{{date}}>"
        case "rich_text_section" | "rich_text_quote":
            return "".join(map(_element, children))
        case "rich_text_preformatted":
            return f"```{''.join(map(_element, children))}```"
        case "rich_text_list":
            return _lines(f"• {_element(child)}" for child in children)
        case "table":
            return _lines(" | ".join(map(_element, row)) for row in element.get("rows") or [])
    keys = ("title", "subtitle", "text", "body", "description", "alt_text", "fields", "elements", "accessory")
    return _lines(_element(element[key]) for key in keys if key in element)

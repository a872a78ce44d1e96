import json
import re

import jsonschema_rs
import pytest

from bot.cli import starter
from bot.slack.manifest import EVENTS, SCOPES, manifest
from tests.support.cli import ROOT
from tests.support.model import call, say

_METHOD = re.compile(
    r'"((?:admin|agents|apps|assistant|auth|bookmarks|bots|chat|conversations|files|pins|reactions|search|team|users'
    r'|usergroups|views)\.(?!slack)[a-z][A-Za-z]+(?:\.[a-z][A-Za-z]+)?)"'
)
NOT_IN_THE_DATA = {"users.list": ["users:read"], "usergroups.list": ["usergroups:read"]}
# These methods take a scope for each kind of conversation. The bot opens only DMs, and knows a DM by its id.
KINDS_NOT_USED = {"channels:manage", "groups:write", "mpim:write", "im:read"}
NOT_FOR_A_METHOD = {"app_mentions:read", "commands"}


@pytest.mark.parametrize("url", [None, "https://bot.example.com/"])
def test_the_manifest_is_valid_in_both_modes(test_data, url):
    app = manifest(url)
    jsonschema_rs.validate(json.loads((test_data / "slack/manifest.schema.json").read_text("utf-8")), app)
    assert app["settings"]["socket_mode_enabled"] is (url is None)
    assert json.dumps(app).count('"https://bot.example.com/slack/events"') == (3 if url else 0)


def test_the_manifest_asks_for_what_the_code_uses_and_no_more(test_data):
    sources = [path for path in (ROOT / "bot").rglob("*.py") if "playground" not in path.parts]
    needed = set(NOT_FOR_A_METHOD)
    for method in {found for path in sources for found in _METHOD.findall(path.read_text("utf-8"))}:
        scopes = NOT_IN_THE_DATA.get(method)
        if scopes is None:
            scopes = json.loads((test_data / f"slack/methods/{method}.json").read_text("utf-8"))["scope"].get("bot", [])
        needed |= set(scopes) - KINDS_NOT_USED
    assert set(SCOPES) == needed
    assert {f"{event.removeprefix('message.')}:history" for event in EVENTS if "." in event} <= needed


def test_the_files_at_the_root_and_the_docs_match_what_init_writes():
    assert (ROOT / starter.MANIFEST_FILE).read_text("utf-8") == starter.manifest_text(manifest())
    assert (ROOT / ".env.example").read_text("utf-8") == starter.env_text({})
    page = (ROOT / "docs/slack.md").read_text("utf-8")
    assert dict(re.findall(r"^\| `([a-z_:]+)` \| To (.*) \|$", page, re.MULTILINE)) == SCOPES


async def test_the_scopes_of_the_manifest_serve_a_write_asked_for_in_a_dm(bot, slack, model, tmp_path):
    slack.standin.api.scopes = set(SCOPES)
    await bot.start('[command.mark]\ndescription = "Marks."\neffect = "write"\nargv = ["touch", "marked"]')
    model.will(call("mark"), say("Marked."))
    await slack.user("dana").dms("mark it")
    await slack.user("noor").clicks(slack.user("noor").dm_messages[0], "Approve")
    assert (tmp_path / "marked").exists()
    assert not [each for each in slack.standin.calls if each.error]

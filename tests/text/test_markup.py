import json

import pytest

from bot.slack.markup import decode, mentioned_users, message_text


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


@pytest.mark.parametrize(
    ("markup", "plain"),
    [
        ("<@U1> and <@U2>", "@Dana (U1) and @U2"),
        ("a &lt;@U1&gt; &amp;lt;", "a <@U1> &lt;"),
        ("<#C1|ops> <#C2|> <!here> <!subteam^S1|@oncall>", "#ops (C1) #C2 @here @oncall (S1)"),
        ("<https://a.example/?x=1&amp;y=2|the graph>", "the graph (https://a.example/?x=1&y=2)"),
        ("<http://db.example|db.example> <https://a.example>", "db.example https://a.example"),
        ("<mailto:a@example.com|a@example.com>", "a@example.com"),
        ("<!date^86400^{date_short} at {time}|then>", "1970-01-02 00:00:00 UTC"),
    ],
)
def test_markup_is_spelled_out(markup, plain):
    assert decode(markup, {"U1": "Dana"}) == plain


def test_each_mentioned_user_is_listed_once():
    assert mentioned_users("<@U1> <@W2|lee> <@U1> &lt;@U3&gt;") == ["U1", "W2"]


def test_an_alert_is_read_from_its_attachments():
    attachment = {"fallback": "short", "title": "Down", "text": "5xx", "fields": [{"title": "Pods", "value": 0}]}
    assert message_text({"text": "", "attachments": [attachment]}) == "Down\n5xx\nPods: 0"
    assert message_text({"attachments": [{"fallback": "short"}]}) == "short"


def test_nothing_is_said_twice():
    typed = rich({"type": "user", "user_id": "U1"}, {"type": "text", "text": " a < b"})
    for sender in {}, {"bot_id": "B1"}:
        assert message_text({"text": "<@U1> a &lt; b", "blocks": [typed], **sender}) == "<@U1> a &lt; b"
    assert message_text({"text": "Disk full", "blocks": [section("*Disk full* on db-1")]}) == "*Disk full* on db-1"


def test_text_and_blocks_that_differ_are_both_kept():
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "a"}, rich({"type": "text", "text": "1"})]]}
    assert message_text({"text": "New alert", "blocks": [section("CPU"), table]}) == "New alert\nCPU\na | 1"


def test_every_shape_of_message_that_slack_documents_is_read(test_data):
    samples = [json.loads(path.read_text()) for path in (test_data / "slack/samples").glob("*Payload.json")]
    events = [sample["event"].get("message", sample["event"]) for sample in samples if "event" in sample]
    assert len(events) >= 7
    for event in events:
        assert "hello there" in decode(message_text({**event, "text": "hello there"}), {})

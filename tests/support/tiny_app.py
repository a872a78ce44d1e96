"""The stand-in with the smallest real Bolt app on it, for tests of the stand-in itself."""

from contextlib import asynccontextmanager

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from tests.support.slack import until


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}, **more}


def button(label, **more):
    return {"type": "button", "text": plain(label), "action_id": label.lower(), **more}


def actions(*elements):
    return {"type": "actions", "elements": list(elements)}


OPTIONS = [{"text": plain(name), "value": name.lower()} for name in ("Email", "Phone")]
CARD = [
    section("Refund *ORD-1*?"),
    actions({"type": "checkboxes", "action_id": "tell", "options": OPTIONS}),
    actions(button("Approve", style="primary", value="1"), button("Reject", style="danger")),
]
FORM = {
    "type": "modal",
    "callback_id": "why",
    "title": plain("Reject"),
    "submit": plain("Submit"),
    "blocks": [
        {
            "type": "input",
            "block_id": "reason",
            "label": plain("Reason"),
            "element": {"type": "plain_text_input", "action_id": "text"},
        }
    ],
}


def web_client(standin, token=None):
    return AsyncWebClient(token or standin.bot_token, base_url=standin.api_url, retry_handlers=[])


def tiny_app(standin):
    """Answers a mention with a card. `app.heard` holds the body of each request that reached a listener."""
    app = AsyncApp(client=web_client(standin), signing_secret=standin.signing_secret, process_before_response=True)
    app.heard = []

    @app.event("message")
    async def hear(body):
        app.heard.append(body)

    @app.event("app_mention")
    async def offer(body, event, client):
        app.heard.append(body)
        await client.reactions_add(channel=event["channel"], timestamp=event["ts"], name="eyes")
        thread_ts = event.get("thread_ts", event["ts"])
        await client.chat_postMessage(channel=event["channel"], thread_ts=thread_ts, text="Refund?", blocks=CARD)

    @app.action("tell")
    async def tick(ack):
        await ack()

    @app.action("approve")
    async def approve(ack, body, client):
        app.heard.append(body)
        text = f"Approved by <@{body['user']['id']}>"
        await client.chat_update(channel=body["channel"]["id"], ts=body["message"]["ts"], text=text)
        await ack()

    @app.action("reject")
    async def ask_why(ack, body, client):
        app.heard.append(body)
        await client.views_open(trigger_id=body["trigger_id"], view=FORM)
        await ack()

    @app.view("why")
    async def take_reason(ack, body, view):
        app.heard.append(body)
        short = len(view["state"]["values"]["reason"]["text"]["value"]) < 5
        await (ack(response_action="errors", errors={"reason": "Say more."}) if short else ack())

    @app.command("/handrail")
    async def command(ack, body, respond):
        app.heard.append(body)
        if body["text"] == "later":
            await respond("By response URL")
        await ack("" if body["text"] == "later" else f"You said {body['text']}")

    return app


@asynccontextmanager
async def connected(standin, app, **options):
    handler = AsyncSocketModeHandler(app, standin.app_token, **options)
    before = len(standin.link.sockets)
    await handler.connect_async()
    await until(lambda: len(standin.link.sockets) > before)
    try:
        yield handler
    finally:
        await handler.close_async()

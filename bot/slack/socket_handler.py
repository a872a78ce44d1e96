"""Hands Socket Mode's envelopes to Bolt, but for the two in three that have nothing new to say."""

import asyncio
import time

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.slack.api import SlackApi
from bot.slack.messages import SPOKEN
from tools.contract import Json

MOST_AWAITING_TWINS = 1000


class SocketHandler(AsyncSocketModeHandler):
    def __init__(self, app: AsyncApp, api: SlackApi, app_token: str, ping_seconds: float) -> None:
        super().__init__(app, app_token, web_client=api.client, ping_interval=ping_seconds)
        self.client.proxy = api.client.proxy
        self._api = api
        self._mentions: dict[tuple[str, ...], asyncio.Future[bool]] = {}  # whether each was committed

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        """Each post and edit of ours comes back as an event, and a mention comes as two."""
        event = req.payload.get("event") or {}
        mention = self._as_mention(event)
        twin = self._mentions.pop(mention, None)
        if self._api.is_ours(event.get("message") or event) or (twin and await twin):
            await client.send_socket_mode_response({"envelope_id": req.envelope_id})
            return
        committed, response = asyncio.Future[bool](), None
        if mention:
            self._mentions[mention] = committed
            if len(self._mentions) > MOST_AWAITING_TWINS:
                del self._mentions[next(iter(self._mentions))]
        try:
            response = await run_async_bolt_app(self.app, req)
        finally:
            if not committed.cancelled():
                committed.set_result(response is not None and response.status == 200)
        await send_async_response(client, req, response, time.time())

    def _as_mention(self, event: Json) -> tuple[str, ...]:
        """Empty for anything but a person's mention of us."""
        text, us = event.get("text") or "", f"<@{self._api.identity['user_id']}>"
        is_said = event.get("subtype") in SPOKEN and not event.get("bot_id")
        return (
            (event["channel"], event["ts"], text) if is_said and us in text else ()
        )

"""Hands Socket Mode's envelopes to Bolt, but for the two in three that have nothing new to say."""

import asyncio

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.slack.api import SlackApi
from bot.slack.messages import SPOKEN, mentions
from tools.contract import Json

MOST_AWAITING_TWINS = 1000


class SocketHandler(AsyncSocketModeHandler):
    def __init__(self, app: AsyncApp, api: SlackApi, app_token: str, ping_seconds: float) -> None:
        super().__init__(app, app_token, web_client=api.client, ping_interval=ping_seconds)
        self.client.proxy = api.client.proxy
        self._api = api
        self._mentions: dict[tuple[str, str, str], asyncio.Task[bool]] = {}  # whether each was committed

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        """Each post and edit of ours comes back as an event, and a mention comes as two."""
        event = req.payload.get("event") or {}
        is_echo = self._api.is_ours(event.get("message") or event)
        if not (is_echo or self._is_mention(event)):
            await super().handle(client, req)
        elif is_echo or await self._commit_once((event["channel"], event["ts"], event["text"]), req.payload):
            await client.send_socket_mode_response({"envelope_id": req.envelope_id})

    def _is_mention(self, event: Json) -> bool:
        is_said = event.get("subtype") in SPOKEN and not event.get("bot_id")
        return is_said and mentions(event, self._api.identity["user_id"])

    async def _commit_once(self, mention: tuple[str, str, str], payload: Json) -> bool:
        if (twin := self._mentions.pop(mention, None)) and await twin:
            return True
        if len(self._mentions) >= MOST_AWAITING_TWINS:
            del self._mentions[next(iter(self._mentions))]
        committed = self._mentions[mention] = asyncio.create_task(self._dispatch(payload))
        return await committed

    async def _dispatch(self, payload: Json) -> bool:
        return (await self.app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))).status == 200

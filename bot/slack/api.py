"""Slack's Web API, with its failures sorted by what can be done about them."""

import logging
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.config.settings import Settings
from storage.database import Database
from tools.contract import Json

TIMEOUT_SECONDS = 15
HOLD_TOPIC = "hold"
# Slack says of these that part of the call may have taken effect.
_UNCERTAIN = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}


class SlackError(Exception):
    """The message is Slack's error code."""


class RefusedError(SlackError):
    """Nothing happened, and trying again won't help."""


class ThrottledError(SlackError):
    def __init__(self, retry_after_seconds: float) -> None:
        super().__init__("ratelimited")
        self.retry_after_seconds = retry_after_seconds


class UncertainError(SlackError):
    """The call may or may not have taken effect."""


def is_passing(error: BaseException) -> bool:
    return isinstance(error, ThrottledError | UncertainError)


class SlackApi:
    def __init__(self, settings: Settings, db: Database | None = None) -> None:
        """Given the database, a 429 holds back every replica."""
        self.session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS))
        # No retry handlers: the default one sends a post again after a dropped connection.
        self.client = AsyncWebClient(
            settings.slack_bot_token,
            base_url=settings.slack_api_url,
            session=self.session,
            retry_handlers=[],
            logger=logging.getLogger("slack"),
        )
        if urlsplit(settings.slack_api_url).hostname in ("127.0.0.1", "localhost", "::1"):
            self.client.proxy = None  # the SDK would send even this through HTTPS_PROXY
        self.identity: Json = {}  # the reply to auth.test
        self._db = db
        self._holds: dict[str, float] = {}
        if db is not None:
            db.listen(HOLD_TOPIC, self._note_hold)

    async def call(self, method: str, **arguments: Any) -> Json:
        """Raises SlackError. Arguments that are None are left out."""
        # Posts are limited for each channel, and everything else for each method.
        bucket = f"{method}:{arguments['channel']}" if method == "chat.postMessage" else method
        if self._db and (wait := self._holds.get(bucket, 0) - self._db.clock.now()) > 0:
            raise ThrottledError(wait)
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            if method.startswith(("chat.", "views.")):
                response = await self.client.api_call(method, json=given)
            else:
                response = await self.client.api_call(method, params=given)
        except SlackApiError as error:
            raise self._sorted(error, bucket) from error
        except (aiohttp.ClientError, TimeoutError, OSError) as error:
            raise UncertainError(type(error).__name__) from error
        if not isinstance(response.data, dict):
            raise UncertainError("not_json")
        return response.data

    async def pages(self, method: str, key: str, *, most: int = 50, **arguments: Any) -> list[Any]:
        items: list[Any] = []
        cursor = None
        for _ in range(most):
            page = await self.call(method, cursor=cursor, **arguments)
            items += page.get(key) or ()
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                break
        return items

    def is_ours(self, message: Json) -> bool:
        bot_id = message.get("bot_id")
        return message.get("user") == self.identity["user_id"] or bool(bot_id and bot_id == self.identity.get("bot_id"))

    async def close(self) -> None:
        await self.session.close()

    def _sorted(self, error: SlackApiError, bucket: str) -> SlackError:
        response = error.response  # aiohttp's own, where the body was not JSON
        status = getattr(response, "status_code", None) or getattr(response, "status", 500)
        data = getattr(response, "data", None)
        code = (data.get("error") if isinstance(data, dict) else None) or f"http_{status}"
        if status == 429 or code in ("ratelimited", "rate_limited"):
            asked = response.headers.get("Retry-After") or response.headers.get("retry-after") or ""
            seconds = float(asked) if str(asked).replace(".", "", 1).isdecimal() else 1.0
            if self._db is not None:
                self._note_hold(hold := f"{bucket} {self._db.clock.now() + seconds}")
                self._db.write_later(lambda tx: tx.signal(HOLD_TOPIC, hold), lazy=False)
            return ThrottledError(seconds)
        if code in _UNCERTAIN or status >= 500 or code == "http_200":
            return UncertainError(code)
        needed = data.get("needed") if isinstance(data, dict) else None
        return RefusedError(f"{code} ({needed})" if needed else code)

    def _note_hold(self, hold: str) -> None:
        bucket, until = hold.split()
        self._holds[bucket] = float(until)

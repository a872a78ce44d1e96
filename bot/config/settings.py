"""What comes from the environment and `.env`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qs, unquote, urlsplit

from tools.contract import SetupError

DEFAULT_MODEL = "gpt-5.6"
LOOPBACK = ("127.0.0.1", "localhost", "::1")  # never reached through a proxy


def load_dotenv(folder: Path) -> None:
    """Add `.env` to the environment, where the user's tools see it too. Variables that are already set win."""
    import dotenv

    try:
        dotenv.load_dotenv(folder / ".env", encoding="utf-8-sig", interpolate=False)
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"Can't read .env, which must be saved as UTF-8: {error}") from error


@dataclass(frozen=True)
class Settings:
    slack_bot_token: str = field(default="", repr=False)
    slack_app_token: str = field(default="", repr=False)
    slack_signing_secret: str = field(default="", repr=False)
    slack_api_url: str = "https://slack.com/api/"
    model: str = DEFAULT_MODEL
    model_api: Literal["chat", "responses"] = "responses"
    model_url: str | None = None
    model_key: str = field(default="", repr=False)
    database_url: str = field(default="sqlite:///.handrail/handrail.db", repr=False)
    host: str = "127.0.0.1"
    port: int = 8377
    public_url: str = ""  # empty: wherever the web server listens
    metrics_token: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        def read(name: str, default: str = "") -> str:
            return environment.get(name, "").strip() or default

        def url(name: str, default: str = "") -> str:
            if (value := read(name, default)) and not value.startswith(("http://", "https://")):
                raise SetupError(f"{name} must start with http:// or https://.")
            return value.rstrip("/")

        model_url = url("OPENAI_BASE_URL")
        api = read("HANDRAIL_MODEL_API", "chat" if model_url else "responses").lower()
        if api not in ("chat", "responses"):
            raise SetupError(f"HANDRAIL_MODEL_API is {api!r}. Use chat or responses.")
        port = read("HANDRAIL_PORT", str(cls.port))
        if not (port.isdecimal() and int(port) < 65536):
            raise SetupError(f"HANDRAIL_PORT is {port!r}. Use a number from 1 to 65535.")
        return cls(
            slack_bot_token=read("SLACK_BOT_TOKEN"),
            slack_app_token=read("SLACK_APP_TOKEN"),
            slack_signing_secret=read("SLACK_SIGNING_SECRET"),
            slack_api_url=url("SLACK_API_URL", cls.slack_api_url) + "/",
            model=read("HANDRAIL_MODEL", DEFAULT_MODEL),
            model_api="chat" if api == "chat" else "responses",
            model_url=model_url or None,
            model_key=read("OPENAI_API_KEY"),
            database_url=_unambiguous(read("HANDRAIL_DATABASE_URL", cls.database_url)),
            host=read("HANDRAIL_HOST", cls.host),
            port=int(port),
            public_url=url("HANDRAIL_PUBLIC_URL"),
            metrics_token=read("HANDRAIL_METRICS_TOKEN"),
        )

    @property
    def secrets(self) -> list[str]:
        database = urlsplit(self.database_url)
        passwords = [unquote(database.password or ""), *parse_qs(database.query).get("password", [])]
        keys = [self.slack_bot_token, self.slack_app_token, self.slack_signing_secret, self.model_key]
        return [secret for secret in (*keys, self.metrics_token, *passwords) if len(secret) >= 8]


def _unambiguous(database_url: str) -> str:
    """A password that breaks the URL apart would be taken for a host or a port, and shown in the error."""
    with suppress(ValueError):
        parts = urlsplit(database_url)
        if not parts.scheme.startswith("postgres") or "@" not in parts.path + parts.fragment:
            return database_url
    raise SetupError("HANDRAIL_DATABASE_URL is not a valid URL. In a password, percent-encode each of / ? # [ ] @.")

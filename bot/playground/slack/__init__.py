"""A local server that speaks Slack's Web API, Socket Mode and Events API, and is as strict as Slack."""

from bot.playground.slack.server import SlackStandIn

__all__ = ["SlackStandIn"]

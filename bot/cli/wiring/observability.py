"""Traces, the dashboard, metrics and retention."""

from bot.cli.wiring.parts import Bot


async def attach(bot: Bot) -> None:
    pass

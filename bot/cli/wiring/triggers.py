"""Schedules, webhooks and watched channels."""

from bot.cli.wiring.parts import Bot


async def attach(bot: Bot) -> None:
    pass

"""Memory, bulk work and sub-agents."""

from bot.cli.wiring.parts import Bot


async def attach(bot: Bot) -> None:
    pass

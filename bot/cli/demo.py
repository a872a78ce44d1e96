"""`handrail demo`"""

from bot.cli.common import ConfigOption


def command(config: ConfigOption = None) -> None:
    """Try the real bot in a local playground, with no account or key."""
    raise NotImplementedError

"""`[profiles.NAME.subagent]`."""

from bot.config.base import Table


class Subagent(Table):
    pass

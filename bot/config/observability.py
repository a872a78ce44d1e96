"""`[retention]` and `[telemetry]`."""

from bot.config.base import Table


class Retention(Table):
    pass


class Telemetry(Table):
    pass

"""`[schedules]`, `[webhooks]` and `[watch]`."""

from bot.config.base import Table


class Schedule(Table):
    pass


class Webhook(Table):
    pass


class Watch(Table):
    pass

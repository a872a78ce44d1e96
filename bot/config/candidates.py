"""`[profiles.NAME.candidate]`."""

from bot.config.base import Table


class Candidate(Table):
    pass

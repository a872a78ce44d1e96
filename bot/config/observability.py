"""`[retention]` and `[telemetry]`."""

from typing import Annotated

from pydantic import Field

from bot.config.base import Table


class Retention(Table):
    days: Annotated[float, Field(gt=0, strict=True)] = 90  # for which a quiet thread's content is kept


class Telemetry(Table):
    content: bool = False  # whether spans carry messages, arguments and results

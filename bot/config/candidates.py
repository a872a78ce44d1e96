"""`[profiles.NAME.candidate]`: another prompt, model or sampling, tried on a share of new threads."""

from typing import Annotated

from pydantic import Field

from bot.config.base import Count, Table


class Candidate(Table):
    """What it leaves out comes from its profile."""

    share: Annotated[float, Field(ge=0, lt=1)] = 0.1
    pass_mark: Annotated[float, Field(gt=0, le=1)] = 0.95  # for promotion
    instructions: str | None = None
    output_format: str | None = None
    model: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_output_tokens: Count | None = None

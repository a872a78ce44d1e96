"""What the tables of `handrail.toml` have in common."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


def _slack_id(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value := value.strip()):
            raise ValueError(f"{value!r} is not {expected}")
        return value

    return AfterValidator(check)


Who = Annotated[str, _slack_id(r"\*|[UWS][A-Z0-9_]+", 'the id of a user (U…) or a user group (S…), or "*"')]
UserId = Annotated[str, _slack_id(r"[UW][A-Z0-9_]+", "the id of a user (U…)")]
ChannelId = Annotated[str, _slack_id(r"[CGD][A-Z0-9_]+", "the id of a channel (C…)")]
Contact = Annotated[str, _slack_id(r"[UWSCG][A-Z0-9_]+", "the id of a user (U…), user group (S…) or channel (C…)")]
Seconds = Annotated[float, Field(gt=0)]
Money = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(gt=0)]

"""`[workflows.NAME]`: stages that narrow what a model may see and call."""

from typing import Self

from pydantic import Field, model_validator

from bot.config.base import Table
from tools.contract import Json

READS, PLANNED = "@reads", "@planned"


class Stage(Table):
    instructions: str = ""
    examples: list[str] = []
    tools: list[str] = []  # names, patterns, READS or PLANNED
    next: list[str] = []


class Workflow(Table):
    stages: dict[str, Stage] = Field(min_length=1)  # a run starts in the first

    @model_validator(mode="after")
    def _knows_its_stages(self) -> Self:
        for name, stage in self.stages.items():
            if unknown := set(stage.next) - set(self.stages):
                raise ValueError(f"stage {name!r} is followed by {min(unknown)!r}, which is not a stage")
        return self


SHIPPED: dict[str, Json] = {
    "plan-execute-review": {
        "stages": {
            "plan": {
                "instructions": "Find out what you need by reading. If nothing has to change, answer. Otherwise go "
                "to `execute`, and name in `plan` each write with the arguments that identify what it acts on.",
                "tools": [READS],
                "next": ["execute"],
            },
            "execute": {
                "instructions": "Make the planned writes, and no others. If the plan no longer fits, go back to "
                "`plan`. When you are through, go to `review`.",
                "tools": [READS, PLANNED],
                "next": ["plan", "review"],
            },
            "review": {
                "instructions": "You have been shown the plan beside the ledger. Read whatever shows that the changes "
                "had their effect, then report. Say plainly which planned writes were not made.",
                "tools": [READS],
                "next": ["plan"],
            },
        }
    }
}

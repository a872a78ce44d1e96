"""The Details modal: a run's steps, for people who can't reach the web server."""

from bot.slack.views.blocks import modal, section
from storage.records import Event, Run
from tools.contract import Json


def view(run: Run, events: list[Event], full_trace_url: str) -> Json:
    return modal("Details", [section(f"<{full_trace_url}|Full trace>"), section("\n".join(e.kind for e in events))])

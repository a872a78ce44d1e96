"""What is going on, as text."""

from bot.slack.views import changes
from bot.slack.views.blocks import count, mention, quoted, when
from bot.slack.views.progress import state_of
from storage.records import Entry, Run

MOST_LISTED = 8


def status_text(runs: list[Run], others: list[Run], *, frozen_by: str | None) -> str:
    lines = [f"🧊 Writes are frozen, by {mention(frozen_by)}."] if frozen_by else []
    lines += run_lines(runs) or ["You have nothing running here." if others else "Nothing is running here."]
    if others:
        lines += ["\n*Other open work in this channel*", *run_lines(others)]
    return "\n".join(lines)


def run_lines(runs: list[Run]) -> list[str]:
    lines = [
        f"{state_of(run)} · {quoted(run.goal, 100) or 'a new request'} · {count(run.steps, 'step')} · `{run.id}`"
        for run in runs[:MOST_LISTED]
    ]
    return lines + [f"… and {len(runs) - MOST_LISTED} more"] * (len(runs) > MOST_LISTED)


def one_run_text(run: Run, entries: list[Entry]) -> str:
    return "\n".join([*run_lines([run]), changes.headline(entries), changes.lines(entries)]).strip()


def approvals_text(entries: list[tuple[Entry, str]]) -> str:
    """Each entry with a phrase that says where its card is."""
    lines = [
        f"{changes.ICONS[entry.state]} `{entry.tool}` {changes.WORDS[entry.state]} · {where} · "
        f"run `{entry.run}` · until {when(entry.expires_at)}"
        for entry, where in entries
    ]
    return "\n".join(lines) or "Nothing is waiting on you."

"""The world outside a bot that gets killed: services that are written to, a model, and people who click.

Nothing here reads the bot's database. What went wrong is counted from what Slack and the services saw.
"""

import asyncio
import json
import re
import time
from collections import Counter
from contextlib import suppress

from bot.playground.slack.wire import BOT_USER_ID, SlackError
from tests.support import slack_reading as reading
from tests.support.model import call, calls, say
from tests.support.process import set_up
from tests.support.slack_views import Message, buttons_in

WRITES = ("ship", "charge", "label")
CONFIG = """
users = ["*"]
approvers = ["U0NOOR"]

[tools]
python = ["ops_tools.py"]

[limits]
lease_seconds = {lease_seconds}
"""
# One write of each kind: a plain one that nothing can vouch for, an idempotent one, and one with a check.
TOOLS = '''
import json
import time
from pathlib import Path

from tools import ToolContext, tool

EFFECTS = Path("effects.jsonl")


def around_effect(moment):
    """Code added below may replace this."""


def change(name, job, key=None):
    began = time.time()
    around_effect("before")
    with EFFECTS.open("a") as effects:
        effects.write(json.dumps({"tool": name, "job": job, "key": key, "began": began, "at": time.time()}) + "\\n")
    around_effect("after")
    return f"{name} {job}"


@tool(effect="read")
async def look_up(job: int) -> str:
    """Look a job up."""
    return "ready"


@tool(effect="write")
def ship(job: int) -> str:
    """Ship a job."""
    return change("ship", job)


@tool(effect="destructive", idempotent=True)
def charge(ctx: ToolContext, job: int) -> str:
    """Charge for a job."""
    return change("charge", job, ctx.idempotency_key)


@tool(effect="write")
def label(job: int) -> str:
    """Label a job."""
    return change("label", job)


@label.check
def is_labelled(job: int) -> bool:
    return f\'"label", "job": {job},\' in EFFECTS.read_text()
'''


def play_model(request):
    """Looks the job up, makes the writes that were asked for in one step, and answers."""
    job, wanted = re.search(r"job (\d+):([ a-z]*)", request.text).groups()
    if not request.results:
        return call("look_up", job=int(job))
    if len(request.results) == 1 and wanted.split():
        return calls(*(call(name, job=int(job)) for name in wanted.split()))
    return say(f"Job {job} is over.")


class World:
    """Noor approves every call but those in `unwanted`. Lee, who may not, tries to approve those first."""

    def __init__(self, folder, slack, model, *, lease_seconds=0.5, more_tools=""):
        self.folder = set_up(folder, CONFIG.format(lease_seconds=lease_seconds), TOOLS + more_tools)
        self.slack = slack
        self.unwanted = set()  # each a (tool, job)
        self.threads, self.deliveries, self.approved_at = {}, {}, {}
        self._rerun_at = []  # each a tool, a job, and when a person found nothing and pressed "Run it again"
        self._effects = folder / "effects.jsonl"
        self._effects.touch()
        self._attending = {}
        model.always(play_model)
        slack.standin.link.retry_seconds = (0, 0.3, 0.3, *[1] * 60)  # Slack's own timetable takes six minutes
        slack.workspace.watchers.append(self._notice)

    async def ask(self, job, writes, channel="ops"):
        text = f"@bot job {job}: {' '.join(writes)}."
        thread = self.threads[job] = await self.slack.user("dana").says(text, channel=channel, deliver=False)
        self.deliveries[job] = self.slack.standin.events.posted(thread.message.record)

    def close(self):
        self.slack.workspace.watchers.remove(self._notice)
        for task in self._attending.values():
            task.cancel()

    @property
    def effects(self):
        """What the services did. The idempotent one ignores a key that it has seen."""
        lines = self._effects.read_text().split("\n")[:-1]
        effects = {}
        for number, effect in enumerate(map(json.loads, lines)):
            effects.setdefault(effect["key"] or number, effect)
        return list(effects.values())

    @property
    def acknowledged(self):
        return [job for job, sent in self.deliveries.items() if any(each.done() and each.result() for each in sent)]

    def answers(self, job):
        return [post for post in self.threads[job].posts if "Details" in post.buttons]

    def is_over(self, job):
        """It has its answer, and no card is left open."""
        labels = {label for post in self.threads[job].posts for label in post.buttons}
        return labels - {"👍", "👎"} == {"Details"}

    @property
    def late_landings(self):
        """Writes made twice because a person had one run again while its first attempt, frozen, was yet to land."""
        effects = self.effects
        made = Counter((effect["tool"], effect["job"]) for effect in effects)
        late = {
            (name, job)
            for name, job, moment in self._rerun_at
            for effect in effects
            if (effect["tool"], effect["job"]) == (name, job) and effect["began"] < moment < effect["at"]
        }
        return sum(made[write] > 1 for write in late)

    def faults(self):
        effects = self.effects
        made = Counter((effect["tool"], effect["job"]) for effect in effects)
        posts = Counter((job, _purpose(post)) for job, thread in self.threads.items() for post in thread.posts)
        return {
            "repeated writes": made.total() - len(made) - self.late_landings,
            "unapproved writes": sum(
                effect["at"] < self.approved_at.get((effect["tool"], effect["job"]), float("inf")) for effect in effects
            ),
            "acknowledged messages unanswered": sum(not self.answers(job) for job in self.acknowledged),
            "duplicate posts": posts.total() - len(posts),
            "writes misreported": sum(
                (f"`{name}` done" in answer.text) != ((name, job) in made)
                for job in self.threads
                for answer in self.answers(job)
                for name in WRITES
                if f"`{name}` outcome unknown" not in answer.text
            ),
        }

    def _notice(self, record):
        is_ours = record and not record.only_for and record.content.get("user") == BOT_USER_ID
        if is_ours and record not in self._attending and _open_card(record.content):
            task = self._attending[record] = asyncio.create_task(self._attend(Message(self.slack, record)))
            task.add_done_callback(lambda _: self._attending.pop(record))

    async def _attend(self, card):
        """A click that meets a dead bot is lost, so people click until the card changes."""
        name, job = _subject(card.content)
        await asyncio.sleep(0.02)
        while _open_card(card.content):
            if "Approve" not in card.buttons:
                happened = any((effect["tool"], effect["job"]) == (name, job) for effect in self.effects)
                retry = "Run it again" if "Run it again" in card.buttons else "Leave it"
                if not happened and retry == "Run it again":
                    self._rerun_at.append((name, job, time.time()))
                await self._click("noor", card, "It happened" if happened else retry)
            elif (name, job) in self.unwanted:
                await self._click("lee", card, "Approve")
                await asyncio.sleep(0.1)
                await self._click("noor", card, "Reject")
            else:
                self.approved_at.setdefault((name, job), time.time())
                await self._click("noor", card, "Approve")
            await asyncio.sleep(0.4)

    async def _click(self, person, card, label):
        with suppress(SlackError):
            await self.slack.user(person).clicks(card, label, wait=False)


def _open_card(content):
    return buttons_in(content, "Approve") or buttons_in(content, "It happened")


def _subject(content):
    name, job = re.search(r'`(\w+)`.*?"job": (\d+)', reading.visible_text(content), re.DOTALL).groups()
    return name, int(job)


def _purpose(post):
    """Two posts of a thread with the same purpose are a duplicate, as a reader would see it."""
    first = post.versions[0]
    if buttons_in(first, "Details"):
        return "answer"
    if first["text"].startswith("Task card"):
        return "task card"
    if first["text"].startswith("Approval"):
        return "approval", _subject(first)
    if asking := buttons_in(first, "It happened"):
        return "ruling", asking[0][1]["value"]  # each attempt in doubt gets a card of its own
    return reading.visible_text(first)

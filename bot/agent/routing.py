"""What a message in a thread means: a request, a reply to a run, a command, or just context."""

import asyncio
import dataclasses
import re
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from bot.agent import direct_messages, second_thoughts
from bot.gateway.approvals import cards, reasons
from bot.gateway.approvals.decisions import Decisions
from bot.gateway.gateway import Gateway
from bot.gateway.people import DirectoryError
from storage import endings, inbox, ledger, outbox, posts, runs, threads
from storage.engine.database import Database
from storage.records import CROWD, Incoming, Role, Run, Thread, is_dm
from storage.revisions import Revision
from storage.run_state import Undoing
from storage.states import Outcome, WaitingFor, WriteState
from storage.transaction import Transaction

COMMANDS = ("stop", "cancel", "status")
LOOK_UP_SECONDS = 1.5  # leaves time to commit and acknowledge
EARLY_REPLIES = 500  # kept in memory, in case the mention that they follow is still on its way
_ASSENT = re.compile(
    r"((y|yes|yep|yeah|ok|okay|sure|please|approved?|i approve|confirm(ed)?|go|go ahead|do it|proceed|lgtm|thanks"
    r"|thank you|:\+1:|:thumbsup:|👍|好的?|是的?|可以|确认|批准|同意|谢谢)[\s,.!，。！]*){1,4}"
)


@dataclass(frozen=True, slots=True)
class Heard:
    message: Incoming
    root_ts: str
    to_us: bool  # by mention, or in a DM
    to_others: bool  # mentions someone else
    words: str  # without our mention, in lower case
    was_missed: bool = False  # no event brought it, or none in its turn
    unseen_question: str = ""  # asked in a form, so the thread has yet to be shown it

    @property
    def is_fresh_start(self) -> bool:
        is_in_main_box = is_dm(self.message.channel) and self.message.ts == self.root_ts
        return is_in_main_box and not self.message.files and direct_messages.asks_for_fresh_start(self.words)

    @property
    def command(self) -> str | None:
        word = self.words.rstrip(".!?？ ")
        return word if word in COMMANDS and not self.message.files else None


class _Powers(msgspec.Struct, frozen=True):
    """What the author of a command may do with the runs of others."""

    may_ask: bool = False
    oversees: bool = False
    approver_in: Collection[str] = ()  # runs whose cards name them


class Router:
    def __init__(self, db: Database, gateway: Gateway, decisions: Decisions) -> None:
        self._db, self._rights, self._limits = db, gateway.rights, gateway.config.limits
        self._decisions = decisions
        self._early: deque[Heard] = deque(maxlen=EARLY_REPLIES)

    async def receive(self, heard: Heard) -> None:
        """Returns once the message is committed, and so may be acknowledged."""
        powers = await self._powers_of(heard) if heard.command and heard.to_us else _Powers()
        await self._db.write(lambda tx: self._route(tx, heard, powers))

    async def revise(self, revision: Revision) -> None:
        if await self._db.read(lambda tx: second_thoughts.is_known(tx, revision.channel, revision.ts)):
            await self._db.write(lambda tx: second_thoughts.note(tx, revision))
        for heard in [each for each in self._early if each.message.ts == revision.ts]:
            self._early.remove(heard)

    async def note_unchanged(self, channel: str, ts: str, version: str) -> None:
        """So that it does not pass for an edit when the thread is read again."""
        if await self._db.read(lambda tx: inbox.find(tx, channel, ts)):
            await self._db.write(lambda tx: inbox.note_version(tx, channel, ts, version))

    async def _powers_of(self, heard: Heard) -> _Powers:
        """People can stop their own runs while Slack can't say who they are."""
        rights, channel, author = self._rights, heard.message.channel, heard.message.author

        def open_here(tx: Transaction) -> list[Run]:
            thread = threads.find(tx, channel, heard.root_ts)
            if thread:
                return runs.open_in_thread(tx, thread.id)
            return [run for run in runs.open_in_channel(tx, channel) if run.requester == author]

        active = await self._db.read(open_here)
        try:
            async with asyncio.timeout(LOOK_UP_SECONDS):
                oversees = await rights.may_oversee(author, await rights.profile_name(channel))
                others = [] if oversees else [run for run in active if run.requester != author]
                approver_in = [run.id for run in others if await self._decisions.is_approver_in(run, author)]
                return _Powers(await rights.may_ask(author), oversees, approver_in)
        except (DirectoryError, TimeoutError):
            has_own = any(run.requester == author for run in active)
            if has_own or await self._db.read(lambda tx: inbox.was_handled(tx, heard.message)):
                return _Powers()
            raise  # unacknowledged, so Slack sends it again

    def _route(self, tx: Transaction, heard: Heard, powers: _Powers) -> None:
        message = heard.message
        if inbox.was_handled(tx, message):
            return
        if message.version and heard.to_us:  # an edit has added the mention, so what was read as context is outdated
            second_thoughts.note(
                tx, Revision(message.channel, message.ts, message.version, message.text, message.files)
            )
        is_person = message.bot_name is None
        if is_person and not heard.command and reasons.take_from_copy(tx, message, heard.root_ts):
            inbox.add(tx, dataclasses.replace(message, role=Role.COMMAND, taken=True, text="", files=[]))
            return
        if thread := _thread_of(tx, heard):
            active = runs.open_in_thread(tx, thread.id)
            if is_person and thread.speaker not in (message.author, CROWD):
                threads.note_speaker(tx, thread.id, message.author)
                thread.speaker = CROWD if thread.speaker else message.author
        elif heard.to_us:
            thread, active = threads.create(tx, message.channel, heard.root_ts, message.author), []
        else:
            self._early.append(heard)
            return
        message.thread = thread.id
        if is_person and not heard.command and message.ts != heard.root_ts:
            reasons.take_from_thread(tx, message)
        if heard.is_fresh_start:
            _tell(tx, message, thread, posts.Reply("fresh_start"))
            message.role = Role.CONTEXT  # unlike a command, it is where the DM goes on from
        elif heard.to_us or is_person:
            self._interpret(tx, heard, thread, active, powers)
        inbox.add(tx, message)
        if heard.unseen_question:
            asked = posts.Asked(message.author, heard.unseen_question)
            outbox.add(tx, asked, message.ts, channel=thread.channel, thread=thread.id, run=message.run)
        elif message.role in (Role.REQUEST, Role.REPLY):
            outbox.add(tx, posts.Reaction(message.ts), f"{message.channel}:{message.ts}", channel=message.channel)
        if message.role is Role.REQUEST and not active:
            self._add_early_replies(tx, heard)

    def _add_early_replies(self, tx: Transaction, request: Heard) -> None:
        """Slack promises no order. What the requester added is a correction, and the rest is routed as usual."""
        asked = request.message
        for heard in [each for each in self._early if each.root_ts == request.root_ts and each.message.ts > asked.ts]:
            message = heard.message
            if message.channel == asked.channel:
                self._early.remove(heard)
                self._route(tx, heard, _Powers())
                if message.role is Role.REQUEST and message.run == asked.run:
                    tx.update(message, role=Role.REPLY)

    def _interpret(self, tx: Transaction, heard: Heard, thread: Thread, active: list[Run], powers: _Powers) -> None:
        message = heard.message
        own = [run for run in active if run.requester == message.author and not run.cancelled_by]
        is_for_us = heard.to_us or (
            thread.speaker == message.author
            and not heard.to_others
            and not runs.was_turned_away(tx, thread.id, message.author)
        )
        asking = next((run for run in own if run.waiting_for == WaitingFor.ANSWER), None)
        proposing = [run for run in active if run.shown and _can_be_corrected(tx, run, heard)]
        corrected = next(
            (run for run in reversed(proposing) if run in own and not isinstance(run.phase, Undoing)), None
        )
        if heard.command and (is_for_us or own):
            _obey(tx, heard, thread, active, powers)
        elif asking and (heard.to_us or not re.match(r"<[@!][^>]*>\W+\w", heard.words)):
            _reply(tx, message, asking)
        elif proposing and (is_for_us or corrected) and _ASSENT.fullmatch(heard.words):
            _tell(tx, message, thread, posts.Reply("use_the_button"))
        elif corrected and (heard.to_us or not heard.to_others):
            cards.send_back(tx, ledger.of_run(tx, corrected.id), cards.CORRECTED)
            _reply(tx, message, corrected)
        elif is_for_us:
            # A run that is with the model, or about to be, passes it on when it pauses or ends.
            ahead = next((run for run in own if run.has_turn or run.state == "queued" or run.report.outage), None)
            message.role, message.run = Role.REQUEST, (ahead or self._start(tx, message, thread)).id

    def _start(self, tx: Transaction, message: Incoming, thread: Thread) -> Run:
        load = runs.load(tx, message.author, thread.channel)
        run = runs.create(tx, thread, message.author, ahead=load)
        # Someone with nothing under way gets more room, or one person's flood would lock everyone out.
        room = self._limits.queued_runs * (1 if load.of_person else 2)
        if load.total >= room + self._limits.concurrent_runs * load.replicas:
            endings.end(
                tx, run, Outcome.REFUSED, reason="I'm too busy: my queue is full. Please ask again in a few minutes."
            )
            message.taken, message.text = True, ""
        return run


def _thread_of(tx: Transaction, heard: Heard) -> Thread | None:
    message = heard.message
    thread = threads.find(tx, message.channel, heard.root_ts)
    stands_alone = heard.is_fresh_start or (heard.command and message.ts == heard.root_ts)
    if thread or stands_alone or not (heard.to_us and is_dm(message.channel)):
        return thread
    return direct_messages.conversation_for(tx, message, heard.root_ts)


def _can_be_corrected(tx: Transaction, run: Run, heard: Heard) -> bool:
    """A message that we missed may have come before the click."""
    return ledger.has_proposed(tx, run.id) or (
        heard.was_missed and any(entry.state is WriteState.APPROVED for entry in ledger.of_run(tx, run.id))
    )


def _reply(tx: Transaction, message: Incoming, run: Run) -> None:
    message.role, message.run = Role.REPLY, run.id
    runs.wake(tx, run.id)


def _tell(tx: Transaction, message: Incoming, thread: Thread, reply: posts.Status | posts.Reply | None) -> None:
    message.role, message.taken, message.text = Role.COMMAND, True, ""
    if reply:
        ref = f"{message.channel}:{message.ts}"
        outbox.add(tx, reply, ref, channel=thread.channel, thread=thread.id)


def _obey(tx: Transaction, heard: Heard, thread: Thread, active: list[Run], powers: _Powers) -> None:
    message = heard.message
    running_here = active
    if message.ts == heard.root_ts:  # outside any thread it means what the slash command means
        running_here = runs.open_in_channel(tx, thread.channel)
        active = [run for run in running_here if run.requester == message.author]
    mine = [run for run in active if powers.oversees or run.id in powers.approver_in or run.requester == message.author]
    if heard.command == "status":
        shown = active if powers.may_ask or not heard.to_us else mine
        _tell(tx, message, thread, posts.Status([run.id for run in shown][:20], len(shown) < len(running_here)))
    elif mine:
        for run in mine:
            endings.cancel(tx, run, message.author)
        _tell(tx, message, thread, posts.Reply("cancelled") if message.ts == heard.root_ts else None)
    elif active:
        _tell(tx, message, thread, posts.Reply("not_yours_to_stop"))
    else:
        _tell(tx, message, thread, posts.Reply("nothing_of_yours" if running_here else "nothing_running"))

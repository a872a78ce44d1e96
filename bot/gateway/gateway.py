"""Takes the calls of one step from the model, and sees each through to a result."""

import asyncio
import json
from itertools import groupby

from msgspec.structs import replace

from bot.config.schema import Config
from bot.gateway import repetition, stages
from bot.gateway.approvals.planning import Write, assemble
from bot.gateway.approvals.proposals import Proposals
from bot.gateway.calls import Batch, Builtin, Pause
from bot.gateway.catalog import Catalog
from bot.gateway.people import Rights
from bot.gateway.provenance import evidence
from bot.gateway.provenance.identifiers import identifiers_in_call
from bot.gateway.reads import Reads
from bot.gateway.replies import inline_room, reply_to
from bot.gateway.rules import tier_of
from bot.gateway.throttle import Throttle
from bot.gateway.vetting import Vetted, Vetting
from bot.gateway.writes import write_results
from bot.gateway.writes.attempts import Attempts
from bot.gateway.writes.execution import BeforeWriting, Writes
from bot.gateway.writes.undoing import Undos
from bot.privacy.cleaning import Privacy
from bot.run.claim import recent_writes
from bot.run.outcomes import Answered, Continue, Next, Requeue, Stopped
from bot.run.result import Result, refusal
from bot.run.session import Session
from storage import inbox, ledger
from storage.engine.database import Database
from storage.event_types import Guard
from storage.lease import Lease
from storage.messages import Call
from storage.records import Entry, Incoming
from storage.run_state import AwaitingWrites, Paused, Reporting, Undoing
from storage.states import Outcome
from storage.transaction import Transaction
from tools.contract import Effect

MAX_CALLS_IN_A_STEP = 100

Handled = Result | Pause | Write


class Gateway:
    def __init__(
        self, config: Config, catalog: Catalog, rights: Rights, privacy: Privacy, db: Database, lease: Lease
    ) -> None:
        self.config, self.catalog, self.rights, self.privacy = config, catalog, rights, privacy
        throttle = Throttle(config, db, lease)
        self._vetting = Vetting(config, catalog, privacy)
        self._reads = Reads(config, privacy, throttle, db.clock)
        self._proposals = Proposals(config, privacy, rights)
        self.attempts = Attempts(config, privacy, throttle, self._reads)
        self._writes = Writes(config, privacy, rights, self._proposals, self.attempts)
        self._undos = Undos(config, privacy, self._proposals)

    async def take(self, session: Session, calls: list[Call]) -> Next:
        """Vet new calls. Reads run at once, side by side; writes go to the ledger, where they wait."""
        run, why = session.run, session.step.text if session.step else ""
        run.report.now = [call.name for call in calls[:5] if call.name in session.permitted]
        if len(calls) == 1:
            handled = [await self._handle(session, calls[0], why)]
        else:
            async with asyncio.TaskGroup() as group:
                # Our own tools start first, so that a validator sees what this step put on the task card.
                ordered = sorted(calls, key=lambda call: not isinstance(session.permitted.get(call.name), Builtin))
                tasks = {call.position: group.create_task(self._handle(session, call, why)) for call in ordered}
            handled = [tasks[call.position].result() for call in calls]
        run.report.now = []
        plan, refused = assemble(
            {c.position: one for c, one in zip(calls, handled, strict=True) if isinstance(one, Write)}
        )
        room, paused = inline_room(self.config, len(calls)), None
        for call, one in zip(calls, handled, strict=True):
            if isinstance(one, Pause) and not plan and not paused:
                paused = Paused(call.step, [call.position], session.db.clock.now() + one.seconds, one.question)
            elif isinstance(one, Pause):
                message = "This can't share a step with a write, a question or a wait. Call it again on its own."
                await reply_to(self.config, session, call, refusal("ONE_AT_A_TIME", message), room)
            elif isinstance(one, Result):
                await reply_to(self.config, session, call, one, room)
            elif objection := refused.get(call.position):
                if one.entries and one.objection:
                    session.record(Guard(tool=call.name, code=objection.code))
                await reply_to(self.config, session, call, objection, room)
        if paused:
            run.phase = paused
        elif plan:
            await self._proposals.submit(session, plan)
        return Continue()

    async def follow_up(self, session: Session, phase: AwaitingWrites, before_writing: BeforeWriting) -> Next:
        """Go on with calls that are in the ledger: make those that are approved, or wait for people."""
        if unsettled := await self._writes.advance(session, phase.step, before_writing):
            return unsettled
        session.run.phase = Reporting(phase.step, phase.positions)
        return Continue() if session.run.has_turn else Requeue()

    async def undo(self, session: Session, phase: Undoing, before_writing: BeforeWriting) -> Next:
        """The whole of a run that the Undo button started."""
        await self._undos.propose(session, phase)
        if unsettled := await self._writes.advance(session, phase.STEP, before_writing):
            return unsettled
        return Answered(await self._undos.conclude(session))

    async def report(self, session: Session, calls: list[Call]) -> Continue:
        """Tell the model how its writes went."""
        run = session.run

        def load(tx: Transaction) -> tuple[list[Entry], list[Entry], list[Incoming]]:
            ledger.load_results(tx, entries := ledger.of_step(tx, run.id, calls[0].step))
            return entries, recent_writes(tx, run.thread), inbox.untaken(tx, run.thread, run.id)

        # A correction comes with what it withdrew.
        entries, session.recent_writes, session.inputs = await session.db.read(load)
        by_position = {position: list(group) for position, group in groupby(entries, lambda entry: entry.position)}
        for call in calls:
            result = write_results.result_of(by_position[call.position])
            await reply_to(self.config, session, call, result, inline_room(self.config, len(calls)), wrote=True)
        write_results.mark_told(session, entries)
        return Continue()

    def objection(self, session: Session) -> Stopped | None:
        """Why the results so far should end the run, if they should."""
        if reason := session.run.notes.hand_off:
            return Stopped(Outcome.TOOL, reason)
        return repetition.verdict(session)

    async def read(self, session: Session, call: Call) -> Result:
        """For sub-agents: the same checks, and nothing but reads."""
        vetted = await self._vetting.vet(session, call.name, call.raw_arguments)
        if isinstance(vetted, Result):
            return vetted
        call.arguments = vetted.arguments
        if vetted.rule.effect is Effect.READ and isinstance(result := await self._reads.run(session, vetted), Result):
            return result
        return refusal("READS_ONLY", "You can only read. Say in your answer what should be done.", refused=True)

    async def _handle(self, session: Session, call: Call, why: str) -> Handled:
        if call.position >= MAX_CALLS_IN_A_STEP:
            return refusal(
                "TOO_MANY_CALLS", f"Only {MAX_CALLS_IN_A_STEP} calls of a step are taken. This one never ran."
            )
        vetted = await self._vetting.vet(session, call.name, call.raw_arguments)
        if isinstance(vetted, Result):
            tool = session.permitted.get(call.name)
            return Write([], vetted) if tool and tier_of(self.config, tool) is not Effect.READ else vetted
        call.arguments = vetted.arguments
        if vetted.rule.effect is not Effect.READ:
            return await self._draft(session, vetted, (call.step, call.position, 0), why)
        read = await self._reads.run(session, vetted)
        return await self._draft_rows(session, call, read, why) if isinstance(read, Batch) else read

    async def _draft(self, session: Session, vetted: Vetted, place: tuple[int, int, int], why: str) -> Write:
        tried = await self._proposals.try_out(session, vetted)
        entry = self._proposals.draft(session, vetted, place, tried, why)
        return Write([entry], replace(tried, refused=True) if isinstance(tried, Result) else None)

    async def _draft_rows(self, session: Session, call: Call, batch: Batch, why: str) -> Write:
        """Every row is vetted as a call of its own. One that fails stops them all, so that none is dropped unseen."""
        await self._look_up_together(session, batch)
        planned = stages.claim_rows(self.config, session, call, batch)
        entries: list[Entry] = []
        first_with: dict[str, int] = {}
        source = self.privacy.clean(session, batch.source)
        for number, row in enumerate(batch.rows, 1):
            vetted = await self._vetting.vet(session, batch.tool, json.dumps(row), planned=planned)
            if isinstance(vetted, Vetted) and (vetted.rule.effect is Effect.READ or isinstance(vetted.tool, Builtin)):
                return Write([], refusal("NOT_A_WRITE", f"`{batch.tool}` is not a write that can be made over rows."))
            place = (call.step, call.position, number)
            write = Write([], vetted) if isinstance(vetted, Result) else await self._draft(session, vetted, place, why)
            if objection := write.objection:
                objection.message = f"Nothing was proposed, because of row {number}: {objection.message}"
                return Write([], objection)
            if (first := first_with.setdefault(write.entries[0].digest, number)) != number:
                message = f"Nothing was proposed: rows {first} and {number} are the same call. Select each call once."
                return Write([], refusal("DUPLICATE_ROWS", message, refused=True))
            write.entries[0].details.source = source
            entries += write.entries
            await asyncio.sleep(0)  # checks that never wait would otherwise hold the event loop for the whole list
        return Write(entries)

    async def _look_up_together(self, session: Session, batch: Batch) -> None:
        """One search for all of the rows' identifiers. What it finds is kept, so that no row needs its own."""
        if (tool := session.permitted.get(batch.tool)) and self.config.guards.provenance:
            marks = self.config.policy_for(tool.name).provenance
            fields = (field for row in batch.rows for field in identifiers_in_call(tool, row, marks))
            await evidence.unseen(session, [value for _, value in await asyncio.to_thread(list, fields)])

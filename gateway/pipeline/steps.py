"""One call, from the client's request to its answer."""

from dataclasses import replace

from holdgate.approvals.holds import OPEN, Holds
from holdgate.approvals.waiting import Waiter
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError, ServerError
from holdgate.core.values import Call, Effect, Json, Kind, changes_nothing, member
from holdgate.flow.memory import memory_of
from holdgate.judging.history import targets_of
from holdgate.judging.judge import Judgement, judge
from holdgate.ledger.books import Books
from holdgate.marking.markers import Markers
from holdgate.pipeline import answers
from holdgate.pipeline.admission import Admission
from holdgate.pipeline.attempting import Admitted, Proposal
from holdgate.pipeline.contacts import Contacts
from holdgate.pipeline.exchange import Herald, Link, Request
from holdgate.pipeline.holding import Holding
from holdgate.pipeline.intake import Intake, Intent
from holdgate.pipeline.observing import observed
from holdgate.pipeline.offerings import Offerings
from holdgate.pipeline.outcomes import Outcomes
from holdgate.pipeline.recording import Recording, Sent, text_of
from holdgate.pipeline.sending import Sending
from holdgate.pipeline.stages import Stage, stage_of
from holdgate.pipeline.turns import Turns
from holdgate.pipeline.underway import Underway
from holdgate.pipeline.verifying import Verifying

_BUSY = "Another change to the same target was under way for too long."


class Pipeline:
    def __init__(self, live: LiveConfig, books: Books, link: Link, herald: Herald) -> None:
        markers = Markers(books.store.key("markers"))
        self._live = live
        self._books = books
        self._link = link
        self._holds = Holds(books)
        self._turns = Turns()
        self._intake = Intake(live, books, markers)
        self._admission = Admission(live, books, self._holds)
        self.offerings = Offerings(live, books, link)
        self.holding = Holding(live, books, self._holds, herald)
        self.underway = Underway(live, books, link)
        self.recording = Recording(live, books, herald)
        self.outcomes = Outcomes(live, books, markers, self.underway, self.recording)
        self._verifying = Verifying(live, books, self.recording.settling, self._own_read)
        self._contacts = Contacts(live, self._own_read)
        self.sending = Sending(live, books, link, self._admission, self.outcomes, self.underway, self._verifying)

    async def call(self, request: Request) -> Json:
        """Answer a `tools/call`, `resources/read` or `prompts/get`.

        1. Read which call the request stands for: a new one, a held one, or a later round of one.
        2. Judge it under the policy and the definitions of this moment.
        3. In one transaction: add what limits and earlier calls say, and record the verdict.
           If it is to run, the attempt is committed here, and any approval spent.
        4. If it is held, or its target is busy, wait and go back to 2. So does a call that a person edited.
        5. Send exactly what was judged, read the effect back, record the outcome, and mark the reply.

        Any error before 5 denies the call.
        """
        with observed(self._books, self._live.server, request) as seen:
            return seen(await self._call(request))

    async def _call(self, request: Request) -> Json:
        try:
            intent = self._intake.read(request)  # 1
            if intent.held_id and (earlier := await self._already_ended(request, intent.held_id)):
                return earlier
            self.holding.take_answers(request, intent)
            admitted, proposal = await self._authorize(request, intent)  # 2 to 4
            if admitted.next != "send":
                return self._books.redactor.redact(await self._answer(request, intent, admitted), formats=False)
        except Exception as error:
            return answers.unrecorded(request, self.outcomes.explain(error))
        sending = self.sending.send(request, intent, proposal, admitted)  # 5
        return await self.underway.in_time(request, admitted.record, sending)

    async def _authorize(self, request: Request, intent: Intent) -> tuple[Admitted, Proposal]:
        call, held_id, refusal, waiter = intent.call, intent.held_id, intent.refusal, Waiter(self._books, self._holds)
        if intent.round and intent.round.record.original is not None:
            call = intent.round.record.call
        profile = self._live.server.tool(call.kind, call.name)
        if not (intent.round or call.kind is not Kind.TOOL or (profile and changes_nothing(profile.gravest_effect))):
            await self._verifying.reconcile(request, call)
        try:
            while True:
                judgement = await self._judge(request, call, refusal)  # 2
                if await self._contacts.look_up(request, judgement):
                    continue
                targets = [] if changes_nothing(judgement.facts.effect) else targets_of(call, judgement)
                behind = self._turns.is_behind_another(request, targets)
                proposal = Proposal(request.caller, call, judgement, self._link.process, behind)
                if intent.round:
                    return self._admission.admit_round(
                        intent.round.record, request.params["requestState"], judgement
                    ), proposal
                if (admitted := self._admission.admit(proposal, held_id, waiter)) is None:  # 3
                    refusal = (
                        None if await self._turns.wait(request, targets, self._live.server.settings.timeout) else _BUSY
                    )
                    continue
                self._turns.leave(request)
                held_id = admitted.record.id
                if admitted.next == "judge the edit":
                    call = admitted.record.call
                elif admitted.next != "wait" or not await self.holding.wait(request, admitted.record, waiter):  # 4
                    return admitted, proposal
        finally:
            self._turns.leave(request)
            waiter.leave(cancelled=request.ticket.cancellation is not None)

    async def _judge(self, request: Request, call: Call, refusal: str | None = None) -> Judgement:
        try:
            while not refusal:
                config, definition, withheld = self._live.current(), None, None
                if call.kind is Kind.RESOURCE or not self._live.server.offers(call.kind.plural):
                    await self._link.ready()
                else:
                    definition, withheld = await self.offerings.definition(call.kind, call.name, request)
                if not request.ticket.is_admitted():
                    raise HoldgateError("The token that it came with has expired or was revoked.")
                if self._live.current() is config:  # or it was edited while the server was starting
                    redactor, memory = self._books.redactor, memory_of(self._books)
                    return judge(config, redactor, memory, request.caller, call, definition, withheld)
        except Exception as error:
            refusal = self.outcomes.explain(error)
        return Judgement.impossible(refusal)

    async def _answer(self, request: Request, intent: Intent, admitted: Admitted) -> Json:
        if admitted.next == "wait":
            return await self.holding.answer(request, intent, admitted.record)
        kept = await self.underway.collect(request, admitted.record.id) if admitted.next == "deliver" else None
        return kept or answers.not_sent(request, admitted.record)

    async def _already_ended(self, request: Request, call_id: str) -> Json | None:
        """For `holdgate_continue` on a call that is no longer held: its kept result, or its state on record."""
        if kept := await self.underway.collect(request, call_id):
            return kept
        self.recording.settling.sweep()
        record = self._books.calls.find(call_id)
        return None if record.state in OPEN or self._holds.peek(call_id) else answers.not_sent(request, record)

    async def _own_read(self, origin: Request, call: Call) -> str | None:
        """A read of the gateway's own is judged and recorded like any call, but never asks a person."""
        request = replace(
            origin, caller=replace(origin.caller, client="holdgate read-back"), notes=[], on_late_reply=None
        )
        judgement = await self._judge(request, call)
        if judgement.binding and judgement.facts.effect is not Effect.READ:
            judgement = Judgement.impossible("It is no read.")
        admitted = self._admission.admit(
            Proposal(request.caller, call, judgement, may_hold=False), None, Waiter(self._books, self._holds)
        )
        if admitted is None or admitted.next != "send":
            return None
        sent = Sent(admitted.record, call, own=True)
        frame = request.own("tools/call", {"name": call.name, "arguments": call.arguments})
        try:
            reply = await self._link.send(frame)
            if stage_of(replace(request, frame=frame), reply) is not Stage.FINAL:
                raise ServerError("The server did not answer at once.")
        except BaseException as error:
            self.outcomes.lost(sent, error if isinstance(error, ServerError) else ServerError("It was cancelled."))
            if isinstance(error, ServerError):
                return None
            raise
        self.recording.replied(sent, reply, ())
        return None if "error" in reply or reply["result"].get("isError") else text_of(member(reply, "result"))

    async def check_task_input(self, request: Request) -> None:
        """Input for a task is a later round of its call. Raises if the call's authority has been revoked."""
        record, _ = self.outcomes.call_of_task(request.params.get("taskId"))
        if record is None:
            raise HoldgateError("No call on record made this task.")
        if reason := self._admission.revoked(record, await self._judge(request, record.call)):
            raise HoldgateError(f"The input was not passed on. {reason}")

"""One call, from the client's request to its answer."""

import asyncio

from holdgate.approvals.holds import Holds
from holdgate.approvals.waiting import Waiter
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError, ReplyLost, ServerError
from holdgate.core.values import Call, Json, Kind
from holdgate.judging.judge import Judgement, judge
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.marking.markers import Markers
from holdgate.pipeline import answers
from holdgate.pipeline.admission import Admission, Admitted, Proposal
from holdgate.pipeline.exchange import Herald, Link, Request
from holdgate.pipeline.holding import Holding
from holdgate.pipeline.incidents import Incidents
from holdgate.pipeline.intake import Intake, Intent, forwarded
from holdgate.pipeline.offerings import Offerings
from holdgate.pipeline.outcomes import Outcomes
from holdgate.pipeline.underway import Underway


class Pipeline:
    def __init__(self, live: LiveConfig, books: Books, link: Link, herald: Herald) -> None:
        markers = Markers(books.store.key("markers"))
        self._live = live
        self._books = books
        self._link = link
        self._holds = Holds(books)
        self._intake = Intake(live, books, markers)
        self._admission = Admission(live, books, self._holds)
        self.offerings = Offerings(live, books, link)
        self.holding = Holding(live, books, self._holds, herald)
        self.underway = Underway(live, books, link)
        self.incidents = Incidents(live, books)
        self.outcomes = Outcomes(live, books, markers, self.underway, herald)

    async def call(self, request: Request) -> Json:
        """Answer a `tools/call`, `resources/read` or `prompts/get`.

        1. Read which call the request stands for: a new one, a held one, or a later round of one.
        2. Judge it under the policy and the definitions of this moment.
        3. Record the verdict. If it is to run, the attempt is committed here, and any approval spent.
        4. If it is held, wait for a person, then go back to 2. So does a call that they edited.
        5. Send exactly what was judged.
        6. Record the outcome, and mark what came back.

        Any error before 5 denies the call.
        """
        try:
            intent = self._intake.read(request)  # 1
            if intent.held_id and (finished := await self.underway.collect(request, intent.held_id)):
                return finished
            self.holding.take_answers(request, intent)
            admitted, proposal = await self._authorize(request, intent)  # 2 to 4
            if admitted.next == "wait":
                return self._books.redactor.redact(
                    await self.holding.answer(request, intent, admitted.record), formats=False
                )
        except Exception as error:
            return answers.unrecorded(request, self.outcomes.explain(error))
        if admitted.next != "send":
            return self._books.redactor.redact(answers.not_sent(request, admitted.record), formats=False)
        return await self.underway.in_time(
            request, admitted.record, self._send(request, intent, proposal, admitted.record)
        )

    async def _authorize(self, request: Request, intent: Intent) -> tuple[Admitted, Proposal]:
        call, held_id, waiter = intent.call, intent.held_id, Waiter(self._books, self._holds)
        if intent.round and intent.round.record.original is not None:
            call = intent.round.record.call
        try:
            while True:
                proposal = Proposal(request.caller, call, await self._judge(request, call, intent.refusal))  # 2
                if intent.round:
                    handle = request.params["requestState"]
                    return self._admission.admit_round(intent.round.record, handle, proposal.judgement), proposal
                admitted = self._admission.admit(proposal, held_id, waiter)  # 3
                held_id = admitted.record.id
                if admitted.next == "judge the edit":
                    call = admitted.record.call
                elif admitted.next != "wait" or not await self.holding.wait(request, admitted.record, waiter):  # 4
                    return admitted, proposal
        finally:
            waiter.leave(cancelled=request.cancellation is not None)

    async def _judge(self, request: Request, call: Call, refusal: str | None = None) -> Judgement:
        try:
            while not refusal:
                config, definition, withheld = self._live.current(), None, None
                if call.kind is Kind.RESOURCE or not self._live.server.offers(call.kind.plural):
                    await self._link.ready()
                else:
                    definition, withheld = await self.offerings.definition(call.kind, call.name, request)
                if self._live.current() is config:  # or it was edited while the server was starting
                    return judge(config, self._books.redactor, request.caller, call, definition, withheld)
        except Exception as error:
            refusal = self.outcomes.explain(error)
        return Judgement.impossible(refusal)

    async def _send(self, request: Request, intent: Intent, proposal: Proposal, record: Record) -> Json:
        request.notes += [*answers.edited(record), *proposal.judgement.decision.advice]
        try:
            with self.incidents.during(record.id, request.notes), self.underway.stoppable(record.id, request):
                reply = await self._link.send(
                    forwarded(request, intent, proposal.call, self._live.server), request
                )  # 5
        except ServerError as error:
            return self.outcomes.lost(request, record, error)
        except asyncio.CancelledError:
            self.outcomes.lost(request, record, ReplyLost("The client stopped waiting after it was sent."))
            raise
        return self.outcomes.replied(request, record, (intent.call, proposal.call), reply)  # 6

    async def check_task_input(self, request: Request) -> None:
        """Input for a task is a later round of its call. Raises if the call's authority has been revoked."""
        record, _ = self.outcomes.call_of_task(request.params.get("taskId"))
        if record is None:
            raise HoldgateError("No call on record made this task.")
        if reason := self._admission.revoked(record, await self._judge(request, record.call)):
            raise HoldgateError(f"The input was not passed on. {reason}")

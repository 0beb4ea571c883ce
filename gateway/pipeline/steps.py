"""One call, from the client's request to its answer."""

import asyncio
import time
from dataclasses import replace

from holdgate.approvals.holds import Holds
from holdgate.approvals.waiting import Waiter
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError, ReplyLost, ServerError
from holdgate.core.values import Call, Json, Kind, Verdict
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import Event, State
from holdgate.marking.markers import Markers
from holdgate.pipeline import answers
from holdgate.pipeline.admission import Admission, Admitted
from holdgate.pipeline.exchange import Link, Request
from holdgate.pipeline.facts import Judgement, judge
from holdgate.pipeline.incidents import Incidents
from holdgate.pipeline.intake import Intake, Intent, forwarded
from holdgate.pipeline.offerings import Offerings
from holdgate.pipeline.outcomes import Outcomes


class Pipeline:
    def __init__(self, live: LiveConfig, books: Books, link: Link) -> None:
        markers = Markers(books.store.key("markers"))
        self.offerings = Offerings(live, books, link)
        self.outcomes = Outcomes(live, books, markers)
        self.incidents = Incidents(live, books)
        self._live = live
        self._books = books
        self._link = link
        self._holds = Holds(books)
        self._intake = Intake(live, books, markers)
        self._admission = Admission(books, self._holds)

    async def call(self, request: Request) -> Json:
        """Answer a `tools/call`, `resources/read` or `prompts/get`.

        1. Read which call the request stands for: a new one, a held one, or a later round of one.
        2. Judge it under the policy and the definitions of this moment.
        3. Record the verdict. If it is to run, the attempt is committed here, and any approval spent.
        4. If it is held, wait for a person, then go back to 2.
        5. Send it, with nothing awaited since 2.
        6. Record the outcome, and mark what came back.

        Any error before 5 denies the call.
        """
        try:
            intent = self._intake.read(request)  # 1
            outgoing = forwarded(request, intent, self._live.server)
            admitted, judgement = await self._authorize(request, intent)  # 2 to 4
        except Exception as error:
            return answers.unrecorded(request, self.outcomes.explain(error))
        record = admitted.record
        if not admitted.send:
            return answers.not_sent(request, record)
        try:
            with self.incidents.during(record.id, request.notes):
                reply = await self._link.send(outgoing, request)  # 5
        except ServerError as error:
            return self.outcomes.lost(request, record, error)
        except asyncio.CancelledError:
            self.outcomes.lost(request, record, ReplyLost("The client stopped waiting after it was sent."))
            raise
        request.notes += judgement.decision.advice
        return self.outcomes.replied(request, record, intent.call, reply)  # 6

    async def check_task_input(self, request: Request) -> None:
        """Input for a task is a later round of its call. Raises if the call's authority has been revoked."""
        record, _ = self.outcomes.call_of_task(request.params.get("taskId"))
        if record is None:
            raise HoldgateError("No call on record made this task.")
        decision = (await self._judge(request, record.call)).decision
        if not _still_covered(record, decision.verdict):
            raise HoldgateError(f"The input was not passed on. {decision.reason}")

    async def _authorize(self, request: Request, intent: Intent) -> tuple[Admitted, Judgement]:
        waiter, held_id, started = Waiter(self._books, self._holds), intent.held_id, time.monotonic()
        try:
            while True:
                judgement = (
                    Judgement.impossible(intent.refusal) if intent.refusal else await self._judge(request, intent.call)
                )  # 2
                if intent.round:
                    return self._next_round(request, intent, judgement), judgement
                settings = self._live.last_valid.settings.approvals
                admitted = self._admission.admit(
                    request.caller, intent.call, judgement, held_id, waiter, settings.expire
                )  # 3
                if admitted.record.state is not State.INPUT_REQUIRED:
                    return admitted, judgement
                held_id = admitted.record.id
                if not await waiter.decided(started + settings.wait, request.client_gone):  # 4
                    return admitted, judgement
        finally:
            waiter.leave(cancelled=request.cancellation is not None)

    async def _judge(self, request: Request, call: Call) -> Judgement:
        try:
            while True:
                config, definition, withheld = self._live.current(), None, None
                if call.kind is Kind.RESOURCE or not self._live.server.offers(call.kind.plural):
                    await self._link.ready()
                else:
                    definition, withheld = await self.offerings.definition(call.kind, call.name, request)
                if self._live.current() is config:  # or it was edited while the server was starting
                    return judge(config, self._books.redactor, request.caller, call, definition, withheld)
        except Exception as error:
            return Judgement.impossible(self.outcomes.explain(error))

    def _next_round(self, request: Request, intent: Intent, judgement: Judgement) -> Admitted:
        """The answers to a server's questions. The first round's authority covers them, unless it was revoked."""
        assert intent.round
        record, decision = intent.round.record, judgement.decision
        with self._books.store.transaction():
            if not self._books.unfinished.spend(request.params["requestState"]):
                raise HoldgateError("This round of the call has already been answered.")
            if _still_covered(record, decision.verdict):
                return Admitted(self._books.calls.move(record, Event.RESUME), send=True)
            self._books.calls.move(record, Event.FAIL, f"Stopped between two rounds. {decision.reason}")
            return Admitted(replace(record, state=State.DENIED, verdict=Verdict.DENY, reason=decision.reason))


def _still_covered(record: Record, verdict: Verdict) -> bool:
    return verdict.rank <= max(record.verdict.rank, Verdict.ADVISE.rank)

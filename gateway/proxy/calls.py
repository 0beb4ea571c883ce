"""One call, from the client's request to its reply."""

from dataclasses import replace
from functools import partial

from holdgate.config.watcher import ServerWatcher
from holdgate.engine.engine import Engine
from holdgate.engine.types import CallRequest, Held, NoPermit, Permit, Receipt, Refused, Replay, Session, Waiter
from holdgate.facts.walls import path_walls_of
from holdgate.model import digests
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.outcomes import Lost, Replied, Unfinished
from holdgate.model.states import OPEN
from holdgate.model.values import Call, Json, get_object
from holdgate.proxy import answers, telemetry
from holdgate.proxy.apps import OpenPages
from holdgate.proxy.catalog import CatalogedServer, ToolCatalog
from holdgate.proxy.holds import HeldRequests
from holdgate.proxy.in_flight import InFlightCalls
from holdgate.proxy.intake import ParsedCall, forwarded, own_call, parse_call
from holdgate.proxy.on_demand import OnDemand
from holdgate.proxy.request import Request
from holdgate.proxy.results import Results
from holdgate.upstream.egress_denials import EgressDenials
from holdgate.upstream.outcomes import outcome_of
from holdgate.upstream.server import Upstream


class CallHandler:
    def __init__(
        self, engine: Engine, session: Session, watcher: ServerWatcher, upstream: Upstream, on_demand: OnDemand
    ) -> None:
        self._engine = engine
        self._session = session
        self._watcher = watcher
        self._upstream = upstream
        self._pages = OpenPages()
        self.catalog = ToolCatalog(watcher, engine.db, upstream, on_demand)
        self.holds = HeldRequests(engine, watcher)
        self.in_flight = InFlightCalls(engine, watcher, upstream)
        self.results = Results(engine, session, watcher, self.in_flight)
        self.egress_denials = EgressDenials(watcher, engine.db)

    async def answer(self, request: Request) -> Json:
        """Answer a `tools/call`, `resources/read` or `prompts/get`.

        1. Work out which call the request stands for: a new one, a held one, or a later round of one.
        2. Have the engine authorize it. While it is held, wait for the person, and then ask the engine again.
        3. With anything but a permit, answer in the server's place. So does any error up to here, with a denial.
        4. Send the permit, have the engine complete it, and mark the reply.
        """
        engine = self._engine
        if request.context.sent_as:
            return await self._outcome_on_record(request, request.context.sent_as)
        with telemetry.observed(engine.db, self._watcher.server, request) as observe:
            try:
                parsed = await parse_call(engine, self._watcher.server, request)  # 1
                if parsed.held_id and (earlier := await self._already_ended(request, parsed.held_id)):
                    return observe(earlier)
                await self.holds.take_answers(request, parsed)
                authorization = await self._authorize(request, parsed)  # 2
                if not isinstance(authorization, Permit):  # 3
                    answer = await self._without_sending(request, parsed, authorization)
                    return observe(engine.db.redactor.redact(answer, formats=False))
            except Exception as error:
                reason = engine.describe_error(error, self._watcher.server.name)
                return observe(answers.unrecorded(request, reason, is_outage=isinstance(error, StoreError)))
            sending = self._send(request, parsed, authorization)  # 4
            return observe(await self.in_flight.in_time(request, authorization.record, sending))

    def call_request(self, request: Request, call: Call) -> CallRequest:
        """A client's request, as the engine takes it."""
        server = CatalogedServer(self.catalog, self._upstream, request, partial(self._engine.would_deny, self._session))
        principal = request.principal
        if isinstance(said := get_object(request.params, "_meta").get("sessionId"), str):  # as Codex does
            principal = replace(principal, conversation=digests.conversation(said))
        return CallRequest(
            principal,
            call,
            server,
            precondition=request.check_credential,
            is_abandoned=lambda: request.is_disconnected,
        )

    async def check_task_input(self, request: Request) -> None:
        """Input for a task is a later round of its call. Raises if that call may not go on."""
        record, _ = await self.results.call_of_task(request.params.get("taskId"))
        if record is None:
            raise HoldgateError("Holdgate has no record of the call that started this task.")
        if reason := await self._engine.recheck(self._session, self.call_request(request, record.call), record):
            raise HoldgateError(f"The input was not passed on. {reason}")

    async def _authorize(self, request: Request, parsed: ParsedCall) -> Permit | NoPermit:
        asked = self.call_request(request, parsed.call_to_run)
        if parsed.refusal:
            return await self._engine.refuse(asked, parsed.refusal)
        asked = replace(asked, held_id=parsed.held_id, round=parsed.round, waiter=(waiter := Waiter()))
        try:
            authorization = await self._engine.authorize(self._session, asked)
            while isinstance(authorization, Held) and await self.holds.wait(request, authorization.record, waiter):
                try:
                    with self.holds.still_waiting(waiter, authorization.record):
                        again = replace(asked, held_id=waiter.call_id)
                        authorization = await self._engine.authorize(self._session, again)
                except StoreError:  # the hold is still there, so the model is told to take it up later
                    break
            return authorization
        finally:
            self.holds.leave(request, waiter)

    async def _without_sending(self, request: Request, parsed: ParsedCall, answer: NoPermit) -> Json:
        match answer:
            case Held(record):
                return await self.holds.answer(request, parsed, record)
            case Replay(record):
                request.context.before_sending(record.id)  # once its result is taken, the same call is a new one
                return await self.in_flight.collect(request, record.id) or answers.not_sent(request, record)
            case Refused(record):
                return answers.not_sent(request, record)
            case Receipt(record):
                return answers.no_reply(request, record)

    async def _send(self, request: Request, parsed: ParsedCall, permit: Permit) -> Json:
        call_id, for_page = permit.record.id, self._pages.may_get_result(permit, request.capabilities)
        with self._engine.ensuring_outcome(permit):
            request.context.before_sending(call_id)
            request.notes += [*answers.edited(permit.record), *permit.notes]
            frame = forwarded(request, parsed, self._watcher.server)
            is_read = permit.facts.classification.changes_nothing
            late = None if is_read else partial(self._late_reply, permit, frame, for_page)
            with (
                self.egress_denials.during(call_id, permit.call, request.notes),
                self.in_flight.stoppable(call_id, request),
            ):
                outcome = await self._upstream.send(permit, frame, request, late)
                if isinstance(outcome, Replied):
                    for wall in path_walls_of(self._watcher.server, permit.call, permit.facts):
                        self.egress_denials.met(wall, [call_id])
            if isinstance(outcome, Lost):  # the end of a server is explained in the reason
                request.notes[:] = [note for note in request.notes if note not in outcome.reason]
            if isinstance(outcome, Unfinished):
                if not (lost := await self.results.defer(request, parsed, permit, outcome)):
                    return outcome.message
                outcome = lost
            receipt = await self._engine.complete(permit, outcome, request.notes)
        if not (isinstance(outcome, Replied) and receipt.has_reply):
            return answers.no_reply(request, receipt.record)
        self.results.mark(outcome.message, receipt, request.notes, for_page=for_page)
        if request.answered or request.is_disconnected:
            await self._engine.keep_result(permit, outcome.message)
        return outcome.message

    def _late_reply(self, permit: Permit, frame: Json, for_page: bool, reply: Json) -> None:
        """A reply that comes after a timeout or a cancellation still settles its call, and is kept for a retry."""

        async def settle(outcome: Replied) -> None:
            notes, permit.request = ["This reply came late."], None
            if (receipt := await self._engine.complete(permit, outcome, notes)).has_reply:
                self.results.mark(reply, receipt, notes, for_page=for_page)
                await self._engine.keep_result(permit, reply)

        if isinstance(outcome := outcome_of(frame, reply), Replied):
            self.in_flight.spawn(settle(outcome))

    async def _outcome_on_record(self, request: Request, call_id: str) -> Json:
        """For a request that a gateway had sent before it died. It is never sent again."""
        db, server = self._engine.db, self._watcher.server.name
        try:
            await db.read(self._engine.reconciler.sweep)
            if not (record := await db.read(own_call, db, request, server, call_id)):
                raise HoldgateError("This client has no such call on record.")
            return await self.in_flight.collect(request, call_id) or answers.reply_lost(request, record)
        except Exception as error:
            return answers.outcome_unread(request, call_id, self._engine.describe_error(error, server))

    async def _already_ended(self, request: Request, call_id: str) -> Json | None:
        """For `holdgate_continue` on a call that is no longer held: its kept result, or its state on record."""
        if kept := await self.in_flight.collect(request, call_id):
            return kept
        db = self._engine.db
        await db.read(self._engine.reconciler.sweep)
        hold, record = await db.read(lambda: (db.holds.peek(call_id), db.calls.find(call_id)))
        return None if hold or record.state in OPEN else answers.not_sent(request, record)

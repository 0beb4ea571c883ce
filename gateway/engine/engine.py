"""The one way from a call to a server: `authorize`, send the permit, then `complete`."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from holdgate.approvals.notifier import Notifier
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.watcher import ServerWatcher
from holdgate.engine import readback
from holdgate.engine.admission import Admission, Busy, Outdated, Submission, TooEarly, Unsettled, Untraced, dry_run
from holdgate.engine.brief import is_brief_admission, is_brief_completion
from holdgate.engine.browsers import BrowserQueue, EngineSteps
from holdgate.engine.completion import Completion, with_hidden_error
from holdgate.engine.fingerprinting import Fingerprinter
from holdgate.engine.markers import Markers
from holdgate.engine.reconciler import Reconciler
from holdgate.engine.target_locks import QueuePlace, TargetLocks
from holdgate.engine.types import Authorization, CallRequest, Held, Permit, Receipt, Refused, Session
from holdgate.facts.taint import StoredTaint
from holdgate.model.definition import Offer
from holdgate.model.errors import HoldgateError, ServerError, StoreError
from holdgate.model.outcomes import Abandoned, Lost, NotSent, Outcome, Replied, Withdrawn
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.values import Call, Json, Kind, Principal, Verdict
from holdgate.policy.classify import classify
from holdgate.policy.decision import Deny, Send
from holdgate.policy.inputs import Facts
from holdgate.store.database import Database
from holdgate.store.stop_files import stop_files
from holdgate.store.threads import shielded

log = logging.getLogger(__name__)

READ_BACK_CLIENT = "holdgate read-back"
_MOST_RESTARTS = 5
_CONTACTS_SECONDS = 600
_JUST_NOW = 0.005
_NOTIFYING = (Verdict.NOTIFY, Verdict.ADVISE)


class Engine:
    """One for each process. Whatever belongs to a client comes in with its session."""

    def __init__(self, db: Database, reconciler: Reconciler, notifier: Notifier) -> None:
        self.db = db
        self.reconciler = reconciler
        self.notifier = notifier
        self.markers = Markers(db.keys["markers"])
        self._locks = TargetLocks(db)
        self._taint = taint = StoredTaint(db)
        self._admission = Admission(db, taint, reconciler)
        self.fingerprinter = Fingerprinter(db, taint)
        self._completion = Completion(db, taint, self._locks, self.fingerprinter)
        self._contacts_due: dict[tuple[str, str], float] = {}

    async def authorize(self, session: Session, request: CallRequest) -> Authorization:
        """Decide a call, and record the decision. Any error denies it. Raises only if that cannot be recorded.

        1. Take the policy and the tool's definition as they are at this moment.
        2. In one transaction: evaluate the call, and record a denial, a hold, or the attempt (`Admission.admit`).
        3. If that was too early, deal with what is in the way, and go back to 1.
        4. If a read tool will check the call, take the baseline now. Then look once more for a stop.

        Before all that, a call to a browser waits its turn, and the browser is asked which page is open.
        """
        try:
            server = session.config.last_valid.servers.get(request.call.server)
            if server and server.profile and server.profile.browser and not request.is_own_read:
                queue = session.browsers.setdefault(server.name, BrowserQueue())
                authorize, read = partial(self._authorize, session), partial(self._read_pages, session)
                steps = EngineSteps(authorize, read, partial(self._run_unasked, session))
                return await queue.authorize(server, server.profile.browser, request, steps)
        except StoreError:
            raise
        except Exception as error:
            return await self.refuse(request, self.describe_error(error, request.call.server))
        return await self._authorize(session, request)

    async def _authorize(self, session: Session, request: CallRequest) -> Authorization:
        try:
            with self._locks.queue(session, request.call.server) as place:
                while True:
                    submission = await self._prepare(session, request)  # 1
                    if await self._learn_contacts(submission):
                        continue
                    began = time.monotonic()
                    if not isinstance(answer := await self._admit(submission, place), TooEarly):  # 2
                        break
                    await self._make_way(submission, place, answer)  # 3
        except StoreError:
            raise
        except Exception as error:
            return await self.refuse(request, self.describe_error(error, request.call.server))
        if isinstance(answer, Held):
            self.notifier.wake()
        if isinstance(answer, Permit):
            answer.recheck = partial(self._renew, answer)
            return await self._last_look(answer, began)  # 4
        return answer

    async def complete(self, permit: Permit, outcome: Outcome, notes: Sequence[str] = ()) -> Receipt:
        """Read the effect back, and record how the call ended. A store that fails is tried again later."""
        observed = None
        if isinstance(outcome, Replied):
            outcome = with_hidden_error(permit, outcome)
            if outcome.error is None and permit.request and permit.plan and "tool" in permit.plan:
                observed = await readback.observe(permit.plan, partial(self.read, permit.session, permit.request))
        else:
            outcome = type(outcome)(
                self.describe_error(ServerError(outcome.reason, outcome.output), permit.call.server)
            )
        permit.is_completed = True
        record = partial(self._completion.record, permit, outcome, tuple(notes), observed)
        receipt = await shielded(self.db.enqueue(record, is_brief=is_brief_completion(permit, outcome)))
        await self.fingerprinter.keep_up()
        if receipt.record.state is State.UNRESOLVED and not receipt.has_reply and permit.request:
            receipt = await self._after_loss(permit.session, permit.request, receipt)
        if receipt.record.verdict in _NOTIFYING or receipt.record.state in (State.UNRESOLVED, State.RECOVERED):
            self.notifier.wake()
        return receipt

    @contextmanager
    def ensuring_outcome(self, permit: Permit) -> Iterator[None]:
        """Use a permit inside this. If it is left by a cancellation or an error, the call still gets its outcome."""
        try:
            yield
        except BaseException as error:
            if not permit.is_completed:
                permit.is_completed, outcome = True, _interrupted(permit, error)
                self.db.write_later(self._completion.record, permit, outcome, (), None)
            raise

    async def execute(self, permit: Permit) -> tuple[Outcome, Receipt]:
        """Send and complete a call of the gateway's own."""
        assert permit.request
        with self.ensuring_outcome(permit):
            outcome = await permit.request.server.send(permit)
            return outcome, await self.complete(permit, outcome)

    async def read(self, session: Session, origin: CallRequest, tool: str, arguments: Json) -> str | None:
        """Call a read tool for the gateway itself. It is authorized and recorded like any call, but asks nobody."""
        principal = replace(origin.principal, client=READ_BACK_CLIENT)
        call = Call(origin.call.server, Kind.TOOL, tool, arguments)
        request = CallRequest(principal, call, origin.server, is_own_read=True, precondition=origin.precondition)
        with suppress(StoreError):
            if isinstance(permit := await self.authorize(session, request), Permit):
                outcome, receipt = await self.execute(permit)
                return outcome.text if isinstance(outcome, Replied) and not receipt.is_error else None
        return None

    async def would_deny(self, session: Session, principal: Principal, call: Call, offer: Offer) -> bool:
        """Whether `authorize` would deny the call, given this definition. It records nothing."""
        about = (self.db, session.config.current(), principal, call, offer)
        assessment, _ = await self.db.write(dry_run, *about, taint=self._taint)
        return isinstance(assessment.decision.step, Deny)

    async def refuse(self, request: CallRequest, reason: str) -> Refused:
        """Deny a call that could not be evaluated. Its hold is left alone, so a passing fault uses up no approval."""
        return await self.db.write(self._admission.refuse, request, reason)

    async def recheck(self, session: Session, request: CallRequest, record: Record, digest: str = "") -> str | None:
        """Why a call that is already authorized may not go on, such as a pause that has come since.

        With the request `digest` that it was authorized under, it also has to be the same tool and the same paths.
        """
        try:
            submission = await self._prepare(session, request)
            decision = (await self.db.write(self._admission.evaluate_under_way, submission, record, digest)).decision
        except Exception as error:
            return self.describe_error(error, request.call.server)
        return None if isinstance(decision.step, Send) else decision.reason

    async def pass_message(self, watcher: ServerWatcher, principal: Principal, on_record: Json | None = None) -> None:
        """For what is no call but carries the client's text, such as a completion. Raises if it may not go."""
        watcher.current()
        run = self.db.write if on_record else self.db.read
        await run(self._admission.pass_message, watcher.server.name, principal, on_record)

    # Calls that outlast their request

    async def suspend(self, permit: Permit, handle: object, detail: Json, lifetime: float, *, for_input: bool) -> None:
        """The server asked for input or started a task. A later request that has the handle takes the call up."""
        await self.db.write(self._completion.suspend, permit.record, handle, detail, lifetime, for_input)
        permit.is_completed = True

    async def reopen(self, session: Session, config: ConfigSnapshot, record: Record) -> Permit:
        """A spent permit with which to complete a call that was sent earlier, perhaps by another process."""
        attempt = await self.db.read(self.db.attempts.of, record.id)
        facts = Facts(classify(config.target(record.call.server).profile, record.call, {}))
        plan = attempt.plan if attempt else None
        return Permit(record, record.call, session, config, facts, plan=plan, is_spent=True)

    async def keep_result(self, permit: Permit, result: Json) -> None:
        """Keep a result that no client has received, for the same call sent again."""
        lifetime = permit.config.settings.approvals.valid
        await self.db.write(self._completion.keep_result, permit.record.id, result, lifetime)

    async def take_result(self, call_id: str) -> Json | None:
        return await self.db.write(self._completion.take_result, call_id)

    def describe_error(self, error: Exception, server: str) -> str:
        """An error, in words for the client. Whatever the server printed is marked as untrusted."""
        if not isinstance(error, HoldgateError):
            log.error("An error while deciding", exc_info=error)
            return f"The gateway met an error while deciding ({type(error).__name__}); its log has the details."
        if isinstance(error, ServerError) and error.output.strip():
            return f"{error} It printed: {self.markers.new(f'{server}/stderr').wrap_line(error.output.strip())}"
        return self.db.redactor.redact(str(error))

    # The steps of `authorize`

    async def _prepare(self, session: Session, request: CallRequest) -> Submission:
        while True:
            (config := session.config.current()).target(request.call.server)
            offer = await request.server.offer(request.call)
            if session.config.current() is config:  # or it was edited while the server was starting
                return Submission(session, request, config, offer, request.server.process)

    async def _read_pages(self, session: Session, origin: CallRequest, tool: str, arguments: Json) -> str | None:
        """Raises during a pause. Going on with the page unknown would void the call's hold."""
        if (text := await self.read(session, origin, tool, arguments)) is None:
            await self.db.read(self._admission.pass_message, origin.call.server, origin.principal, None)
        return text

    async def _run_unasked(self, session: Session, request: CallRequest) -> None:
        assessment = await self.db.write(self._admission.assess, await self._prepare(session, request))
        may_run = isinstance(assessment.decision.step, Send)
        if may_run and isinstance(permit := await self._authorize(session, request), Permit):
            await self.execute(permit)

    async def _admit(self, submission: Submission, place: QueuePlace) -> Authorization | TooEarly:
        """The transaction cannot be cancelled. If this task is, a permit that nobody will send is given back."""
        job = self.db.enqueue(
            partial(self._admission.admit, submission, place), is_brief=is_brief_admission(submission)
        )
        try:
            return await shielded(job)
        except asyncio.CancelledError:
            self.db.write_later(self._give_back, job)
            raise

    async def _make_way(self, submission: Submission, place: QueuePlace, obstacle: TooEarly) -> None:
        request = submission.request
        deadline = place.joined_at + submission.config.target(request.call.server).settings.timeout
        match obstacle:
            case Unsettled(call):
                place.has_read_back = True
                await self._settle_same_call(submission.session, replace(request, call=call))
            case Busy(call_id):
                if not await self._locks.wait(place, call_id, deadline, request.is_abandoned):
                    raise HoldgateError("This call waited too long for another change to the same target to finish.")
            case Untraced():
                place.has_awaited_prints = True
                await self.fingerprinter.wait_for(request.principal.person)
            case Outdated():
                place.restarts += 1
                if place.restarts > _MOST_RESTARTS:
                    raise HoldgateError(
                        "The policy, or the file that a path points to, keeps changing while the call is checked."
                    )

    def _give_back(self, job: Future[Authorization | TooEarly]) -> None:
        if not job.exception() and isinstance(permit := job.result(), Permit):
            self._completion.record(permit, Withdrawn("It was cancelled."), (), None)

    async def _settle_same_call(self, session: Session, request: CallRequest) -> None:
        with suppress(HoldgateError):  # then it stays unknown
            for attempt in await self.db.write(self.reconciler.sweep):
                if attempt.plan and attempt.identity == request.call.identity:
                    could_run = await self.db.read(self.reconciler.may_still_run, attempt)  # before looking
                    observed = await readback.observe(attempt.plan, partial(self.read, session, request))
                    await self.db.write(self.reconciler.reconcile, attempt, observed, could_run)

    async def _after_loss(self, session: Session, request: CallRequest, receipt: Receipt) -> Receipt:
        await self._settle_same_call(session, request)
        with suppress(HoldgateError):
            latest = await self.db.read(self.db.calls.find, receipt.record.id)  # `attempted`, if the store was down
            if latest.state is not State.ATTEMPTED and latest.outcome != receipt.record.outcome:
                return Receipt(latest._replace(outcome=f"{receipt.record.outcome} {latest.outcome}"))
        return receipt

    async def _learn_contacts(self, submission: Submission) -> bool:
        """If the policy allows it and a destination is in doubt, make the reads that list known recipients."""
        server, request = submission.config.target(submission.request.call.server), submission.request
        key = (request.principal.person, server.scope)
        if not (server.settings.learn_contacts and server.profile) or time.monotonic() < self._contacts_due.get(key, 0):
            return False
        if not (await self.db.write(self._admission.assess, submission)).facts.flow.unvouched:
            return False
        self._contacts_due[key] = time.monotonic() + _CONTACTS_SECONDS
        for each in server.profile.contacts:
            await self.read(submission.session, request, each.tool, dict(each.arguments))
        return True

    async def _renew(self, permit: Permit) -> str | None:
        """Check a permit again after a wait, and move it to the server's present run."""
        assert permit.request
        if reason := await self.recheck(permit.session, permit.request, permit.record, permit.facts.request_digest):
            return reason
        if (process := permit.request.server.process) != permit.process:
            await self.db.write(self.db.attempts.amend, permit.record.id, process=process)
            permit.process = process
        return None

    async def _last_look(self, permit: Permit, began: float) -> Permit | Receipt:
        """A process that is suspended inside its transaction keeps `stop` out of the store, so look for its file.

        The admission, which `began` then, looked too. A second look is of use only if some time has passed.
        """
        with self.ensuring_outcome(permit):
            reason = await self._take_baseline(permit)
            if not reason and time.monotonic() - began > _JUST_NOW and stop_files(self.db.folder):
                reason = await self._renew(permit)
            return await self.complete(permit, Withdrawn(reason)) if reason else permit

    async def _take_baseline(self, permit: Permit) -> str | None:
        """Gives the reason if the call may not be sent. This waits on the server, so the permit is checked again."""
        request, how = permit.request, permit.facts.profile.read_back if permit.facts.profile else None
        if not (request and how and how.tool) or permit.plan or request.round:
            return None
        read = partial(self.read, permit.session, request)
        permit.plan = await readback.baseline(self.db, permit.record.id, how, permit.call, read)
        permit.session.config.refresh()
        policy = permit.config.policy_for(request.principal.who, permit.call.server)
        if permit.plan is None and policy.requires_read_back(permit.call):
            return "The policy requires a read-back, which compares before and after, and the first read failed."
        if permit.session.config.last_valid is not permit.config:
            return "The policy changed just before the call could be sent."
        return await self._renew(permit)


def _interrupted(permit: Permit, error: BaseException) -> Outcome:
    if isinstance(error, Exception):
        reason = f"The gateway met an error ({type(error).__name__}); its log has the details."
        return Lost(reason) if permit.is_spent else NotSent(reason)
    if permit.is_spent:
        return Abandoned("The client stopped waiting after it was sent.")
    return Withdrawn("It was cancelled.")

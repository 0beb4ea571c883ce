"""From a call to its recorded decision, in one transaction that commits before anything is sent.

`evaluate` makes the decision. This reads what it needs and carries out its step, as one job of the store's.
"""

import time
import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple, assert_never

from holdgate.approvals.cards import approval_request
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.engine.reconciler import Reconciler
from holdgate.engine.target_locks import QueuePlace
from holdgate.engine.types import Authorization, CallRequest, Held, Permit, Refused, Replay, Round, Session
from holdgate.facts import readback
from holdgate.facts.basis import basis_of, conversation_in
from holdgate.facts.files import reading_once, snapshot, version_of
from holdgate.facts.gather import Assessment, assess
from holdgate.facts.state import account_of, read_state, state_under_way
from holdgate.facts.taint import StoredTaint
from holdgate.facts.undo_plan import plan_undo
from holdgate.model import digests
from holdgate.model.approvals import Hold, pause_on
from holdgate.model.definition import Offer
from holdgate.model.errors import HoldgateError, Paused, StoreError
from holdgate.model.records import Record
from holdgate.model.states import Event, State, without_reply
from holdgate.model.text import escape_controls
from holdgate.model.values import Call, Effect, Json, Principal, Verdict
from holdgate.policy.browser import Page
from holdgate.policy.decision import Ask, Deny, ReplayResult, ReportRejection, Send, WaitForResume, WaitForTarget
from holdgate.policy.flow import destinations_of
from holdgate.policy.history import targets_of
from holdgate.policy.inputs import StoreState
from holdgate.policy.limits import charges
from holdgate.policy.roles import Role
from holdgate.store.database import Database
from holdgate.store.ledger import GATEWAY


class Submission(NamedTuple):
    """A request, with the policy and the server as they are at this moment."""

    session: Session
    request: CallRequest
    config: ConfigSnapshot
    offer: Offer
    process: str


class Busy(NamedTuple):
    """Another change to the same target is under way."""

    call_id: str | None


class Unsettled(NamedTuple):
    """The same call has an unknown outcome, which the server's own read tool may be able to settle."""

    call: Call  # as it would be sent


class Outdated:
    """The policy was edited, or a path came to lead elsewhere, while the call waited for the store."""


class Untraced:
    """The call may repeat something from a large result that is still being fingerprinted."""


TooEarly = Busy | Unsettled | Outdated | Untraced  # nothing was recorded


class Admission:
    def __init__(self, db: Database, taint: StoredTaint, reconciler: Reconciler) -> None:
        self._db = db
        self._reconciler = reconciler
        self._taint = taint

    @reading_once
    def admit(self, submission: Submission, place: QueuePlace) -> Authorization | TooEarly:
        """1. Gather the facts, and evaluate the call by itself. This is the slow part, so the store is not locked yet.
        2. Lock the store, and check that the policy and the paths have not changed meanwhile.
        3. Find the call's hold. If a person edited it, start again with the edited call.
        4. Read the state, evaluate the call with it, and carry out the step.
        """
        db, request, answer = self._db, submission.request, None
        db.catch_up()  # an outcome that is not recorded yet may bear on this call
        assessment = self.assess(submission)  # 1
        if request.round:
            return self._admit_round(submission, assessment, request.round)
        if self._is_unsettled(assessment) and not place.has_read_back:
            return Unsettled(assessment.call)
        if self._is_untraced(assessment) and not place.has_awaited_prints:
            return Untraced()
        verdict, effect = assessment.decision.verdict, assessment.facts.classification.effect
        needs_flush = verdict is not Verdict.DENY and (
            verdict.holds or not (effect is Effect.READ or assessment.facts.builtin)
        )
        try:
            with db.transaction(durable=needs_flush):
                if submission.session.config.current() is not submission.config or assessment.has_moved():  # 2
                    return Outdated()
                ids = [request.held_id] if request.held_id else db.holds.ids_for(assessment.facts.request_digest)
                hold = next(filter(None, map(db.holds.of, ids)), None)  # 3
                if request.held_id and not hold:  # it has expired, or another request has spent it
                    return Refused(db.calls.find(request.held_id))
                if not (hold and hold.replaces(request.call)):
                    answer = self._decide(submission, assessment, hold, place)  # 4
        except StoreError:
            if isinstance(answer, Permit):  # the commit may have gone through, and only its answer been lost
                db.unwritten.append(partial(self._never_sent, answer.record.id))
            raise
        if answer is None:
            assert hold
            edited = replace(request, call=hold.record.call, held_id=hold.record.id)
            return self.admit(submission._replace(request=edited), place)
        return answer

    def assess(self, submission: Submission) -> Assessment:
        request, original = submission.request, submission.request.removes_file_of
        request.precondition()
        offer = submission.config.target(request.call.server).with_accepted(self._db, submission.offer)
        about = (self._in_conversation(submission), original or request.call, offer, time.time())
        assessment = assess(submission.config, self._db.redactor, self._taint, *about, request.page or Page())
        facts = replace(assessment.facts, is_own_read=True) if request.is_own_read else assessment.facts
        if facts.builtin and request.change:
            bound = digests.request(facts.request_digest, request.call, [request.change])
            facts = replace(facts, builtin=replace(facts.builtin, change=request.change), request_digest=bound)
        if original:
            summary = f"Remove {escape_controls(request.call.arguments['path'])}"
            request_digest = digests.request(facts.subject, request.call, ())
            facts = replace(facts, stands_for=original, summary=summary, request_digest=request_digest)
            assessment = replace(assessment, call=request.call)
        return assessment if facts is assessment.facts else replace(assessment, facts=facts)

    def evaluate_under_way(self, submission: Submission, record: Record, digest: str) -> Assessment:
        return self.assess(submission).given(state_under_way(self._db, record, digest), time.time())

    def refuse(self, request: CallRequest, reason: str) -> Refused:
        with self._db.transaction(durable=False):
            about = (request.principal, request.call, None, "", Verdict.DENY, reason)
            return Refused(self._db.calls.propose(*about, basis={"floor": Verdict.DENY}, onward=[Event.DENY]))

    def pass_message(self, server: str, principal: Principal, on_record: Json | None) -> None:
        with self._db.transaction() if on_record else nullcontext():
            if pause := pause_on(server, self._db.pauses.in_force()):
                raise Paused(pause.reason)
            if on_record:
                self._db.ledger.append("pass", principal.person, {"server": server} | on_record)

    def _in_conversation(self, submission: Submission) -> Principal:
        """A held call stays in the conversation that made it. A read has no destination, so it needs none."""
        request, db = submission.request, self._db
        principal, call = request.principal, request.call
        profile = submission.config.target(call.server).tool(call.kind, call.name)
        if principal.conversation or (profile and profile.effect is Effect.READ and not (profile.cases or profile.by)):
            return principal
        earlier = conversation_in(db.calls.basis(request.held_id)) if request.held_id else ""
        conversation = earlier or db.conversations.of_call(principal, call.arguments)
        return replace(principal, conversation=conversation) if conversation else principal

    def _is_untraced(self, assessment: Assessment) -> bool:
        """Whether a mark that the flow checks met is still there says nothing, since it may have gone just now."""
        flow = assessment.facts.flow
        return bool(flow.overflow or (flow.unvouched and self._taint.is_learning(assessment.principal.person)))

    def _is_unsettled(self, assessment: Assessment) -> bool:
        """Before any change, this also takes over what dead gateways left."""
        if assessment.facts.classification.changes_nothing or assessment.facts.is_own_read or assessment.facts.builtin:
            return False
        return any(each.identity == assessment.call.identity for each in self._reconciler.sweep())

    def _decide(
        self, submission: Submission, assessment: Assessment, hold: Hold | None, place: QueuePlace
    ) -> Authorization | Busy:
        db, now, targets = self._db, time.time(), targets_of(assessment.call, assessment.facts)
        state = read_state(db, assessment, submission.session.id, hold, now)
        if assessment.facts.profile and place.is_behind_another(targets):
            state = replace(state, is_queued=True)
        decision = (assessment := assessment.given(state, now)).decision
        if hold and (decision.voids_hold or hold.expires_at <= now):
            hold = self._end_hold(hold, decision.voids_hold)

        match decision.step:
            case Send(grant_id):
                return self._attempt(submission, assessment, state, self._allow(assessment, hold, grant_id))
            case Ask(needs_new_card):
                return self._waiting(submission, self._hold(assessment, hold, needs_new_card))
            case Deny(voids_approval=True) if hold:
                db.holds.close(hold.record.id)
                denied = hold.record._replace(verdict=Verdict.DENY, reason=decision.reason)
                return Refused(db.calls.move(denied, Event.DENY, decision.reason))
            case Deny():
                record = self._propose(assessment, [Event.DENY])
                if wall := assessment.facts.wall:  # for `status`
                    detail = wall.as_detail(record.call.server, record.principal.policy) | {"outcome": wall.said}
                    db.ledger.append("wall", GATEWAY, detail, record.id)
                return Refused(record)
            case WaitForTarget(call_id):
                place.targets = targets
                return Busy(call_id)
            case WaitForResume(reason):
                assert hold
                paused = hold.record._replace(outcome=reason)
                return Refused(paused) if paused.state is State.AUTHORIZED else self._waiting(submission, paused)
            case ReplayResult(call_id):
                db.attempts.update(call_id, undelivered=0)
                db.ledger.append(
                    "deliver",
                    GATEWAY,
                    {"outcome": "The assistant repeated the call, and was given this result."},
                    call_id,
                )
                return Replay(db.calls.find(call_id))
            case ReportRejection():
                assert hold
                db.holds.close(hold.record.id)
                return Refused(hold.record)
            case step:
                assert_never(step)

    def _end_hold(self, hold: Hold, why_void: str | None) -> Hold | None:
        """Cancel a hold that is void, or expire one that ran out just now."""
        if why_void:
            self._db.holds.cancel(hold.record, why_void, GATEWAY)
        return self._db.holds.of(hold.record.id)

    def _propose(self, assessment: Assessment, onward: Sequence[Event] = ()) -> Record:
        decision, facts = assessment.decision, assessment.facts
        effect = Effect.DESTROY if facts.stands_for else facts.classification.effect
        about = (assessment.principal, assessment.call, effect, facts.summary, decision.verdict, decision.reason)
        would_be = decision.unenforced.verdict if decision.unenforced else None
        return self._db.calls.propose(*about, would_be, basis_of(assessment), onward, is_dry_run=assessment.is_dry_run)

    def _hold(self, assessment: Assessment, hold: Hold | None, needs_new_card: bool) -> Record:
        db, settings, decision = self._db, assessment.config.settings, assessment.decision
        if hold is None:
            request = approval_request(assessment, db.redactor)
            record = db.holds.open(self._propose(assessment), request, settings.approvals.expire)
            db.outbox.add(record, settings.notifications.channels)
            return record
        if not needs_new_card:
            return hold.record
        db.holds.update_request(hold.record.id, approval_request(assessment, db.redactor))
        current = hold.record._replace(verdict=decision.verdict, reason=decision.reason)
        return db.calls.move(current, Event.TIGHTEN, decision.reason)

    def _waiting(self, submission: Submission, record: Record) -> Held:
        if waiter := submission.request.waiter:
            waiter.call_id = record.id
            self._db.waiters.join(waiter.id, record.id)
        return Held(record)

    def _allow(self, assessment: Assessment, hold: Hold | None, grant_id: str | None) -> Record:
        """Spend whatever gives the call its authority: a use of a grant, or its approval."""
        db, decision = self._db, assessment.decision
        if grant_id:
            db.grants.spend(grant_id)
        if hold:
            db.holds.close(hold.record.id)
            if hold.record.state is State.AUTHORIZED:
                return hold.record
        elif not grant_id:
            if assessment.facts.builtin:
                return self._propose(assessment, [Event.ALLOW, Event.PASS])
            is_read = assessment.facts.classification.changes_nothing  # then one statement records all three events
            return self._propose(assessment, [Event.ALLOW, Event.ATTEMPT] if is_read else [Event.ALLOW])
        record = hold.record._replace(verdict=decision.verdict, reason=decision.reason) if hold else None
        why = f"Covered by grant {grant_id}." if grant_id else f"The policy no longer asks. {decision.reason}"
        return db.calls.move(record or self._propose(assessment), Event.ALLOW, why)

    def _attempt(self, submission: Submission, assessment: Assessment, state: StoreState, record: Record) -> Permit:
        """Record the attempt, with the limits' charges, the read-back's baseline, and the way to undo it."""
        db, call, facts = self._db, assessment.call, assessment.facts
        permit = _permit(submission, assessment, record)
        limits = [each for each in assessment.policy.limits if each.id in state.limit_use]
        for charge in charges(limits, state.limit_use, call, facts.classification, facts.schema):
            db.charges.add(account_of(assessment.principal, charge.limit), charge.amount, charge.limit.per)
            permit.notes += filter(None, [charge.warning()])
        if facts.builtin:  # the client runs it, and may never say so
            permit.record = record if record.state is State.PASSED else db.calls.move(record, Event.PASS)
            return permit
        if not facts.classification.changes_nothing:
            self._forget_audiences(assessment)
            permit.plan, undo = self._plans(assessment)
            permit.idempotency_key, permit.had_read_latest = _idempotency_key(assessment, state), not state.stale_file
            targets = targets_of(call, facts)
            db.attempts.begin(record, call.identity, targets, submission.process, permit.idempotency_key, permit.plan)
            if undo:
                db.undos.keep(record.id, undo)
        if record.state is not State.ATTEMPTED:
            detail: Json = {"baseline": permit.plan, "idempotency_key": permit.idempotency_key}
            permit.record = db.calls.move(record, Event.ATTEMPT, **{key: each for key, each in detail.items() if each})
        return permit

    def _plans(self, assessment: Assessment) -> tuple[Json | None, Json | None]:
        """What a read-back should find, and what would undo the call."""
        call, facts = assessment.call, assessment.facts
        if facts.stands_for:
            return {"files": {call.arguments["path"]: [snapshot(call.arguments["path"]).mark, "absent"]}}, None
        profile = assessment.config.server(call.server).profile
        undo, _ = plan_undo(profile, call, facts, self._db.redactor)
        return readback.make_plan(facts.profile, call.arguments, facts.paths), undo

    def _forget_audiences(self, assessment: Assessment) -> None:
        """A call that shares an object, or names it along with people, may change who can see it."""
        call, facts = assessment.call, assessment.facts
        if facts.profile and facts.profile.with_role(Role.OBJECT):
            named = destinations_of(call, facts.profile, facts.schema)
            shares = Effect.SHARE in facts.classification.effects
            objects = [each for each in named if each.kind is Role.OBJECT]
            if shares or len(objects) < len(named):
                self._db.taint.forget(assessment.principal, objects)
            if shares:
                scope = assessment.config.server(call.server).scope
                self._taint.void_blind_approvals(assessment.principal, scope, objects)

    def _admit_round(self, submission: Submission, assessment: Assessment, this_round: Round) -> Authorization:
        """The first round's authority covers the later ones, unless it has been taken away."""
        db, record = self._db, this_round.record
        with db.transaction():
            if not db.continuations.spend(this_round.handle):
                raise HoldgateError("The server's request for input has already been answered.")
            decision = assessment.given(state_under_way(db, record), time.time()).decision
            if isinstance(decision.step, Send):
                permit = _permit(submission, assessment, db.calls.move(record, Event.RESUME))
                if attempt := db.attempts.of(record.id):
                    permit.plan, permit.idempotency_key = attempt.plan, attempt.key
                return permit
            words = f"The call was stopped while the server waited for more input. {decision.reason}"
            ended = db.calls.move(record, without_reply(record.effect), words)
            if ended.state is State.FAILED:
                return Refused(record._replace(state=State.DENIED, verdict=Verdict.DENY, reason=decision.reason))
            db.outbox.add(ended, submission.config.settings.notifications.channels)
            return Refused(ended)

    def _never_sent(self, call_id: str) -> None:
        calls = self._db.calls
        with self._db.transaction():
            if (call_id, calls.lease.name) in calls.attempted():
                calls.move(calls.find(call_id), Event.FAIL, "Holdgate could not record the call, so it was never sent.")


def _permit(submission: Submission, assessment: Assessment, record: Record) -> Permit:
    facts, request = assessment.facts, submission.request
    request = request if request.call is assessment.call else replace(request, call=assessment.call)
    permit = Permit(record, assessment.call, submission.session, submission.config, facts, request, submission.process)
    permit.notes += assessment.decision.advice
    shown = facts.located(lambda profile, name: name == profile.shows)
    permit.read_versions = {at.real: version_of(at.real) for _, at in shown}
    return permit


def _idempotency_key(assessment: Assessment, state: StoreState) -> str | None:
    """A retry of a call that may have taken effect gets that call's key, so the server can tell that it is one."""
    if not (assessment.facts.profile and assessment.facts.profile.idempotency_key):
        return None
    retried = takewhile(lambda each: each.state in (State.RECOVERED, State.FAILED), state.same_calls)
    unsure = [*state.unsettled, *retried]
    keys = (each.key for each in unsure if each.identity == assessment.call.identity and each.state is not State.FAILED)
    return next(keys, None) or str(uuid.uuid4())


def dry_run(
    db: Database,
    config: ConfigSnapshot,
    principal: Principal,
    call: Call,
    offer: Offer,
    page: Page | None = None,
    taint: StoredTaint | None = None,
) -> tuple[Assessment, Hold | None]:
    """The same steps as `Admission.admit`, up to the decision. Also gives the hold that the call belongs to."""
    offer = config.target(call.server).with_accepted(db, offer)
    now, taint = time.time(), taint or StoredTaint(db)
    assessment = assess(config, db.redactor, taint, principal, call, offer, now, page)
    holds = filter(None, map(db.holds.peek, db.holds.ids_for(assessment.facts.request_digest)))
    hold = next((each for each in holds if each.expires_at > now), None)
    if hold and hold.replaces(call):
        assessment = assess(config, db.redactor, taint, principal, hold.record.call, offer, now, page)
    return assessment.given(read_state(db, assessment, None, hold, now), now), hold

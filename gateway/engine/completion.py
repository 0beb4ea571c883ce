"""Recording how a call ended, and what later calls should remember of it. This runs as a job of the store's."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from holdgate.engine.fingerprinting import Fingerprinter
from holdgate.engine.target_locks import TargetLocks
from holdgate.engine.types import Permit, Receipt
from holdgate.facts import readback
from holdgate.facts.files import reading_once, snapshot, version_of, versions_of
from holdgate.facts.labelling import apply_labels
from holdgate.facts.project_secrets import ProjectSecrets
from holdgate.facts.taint import StoredTaint, TaintUpdate
from holdgate.model.errors import HoldgateError
from holdgate.model.outcomes import SERVER_SAID, Abandoned, Lost, NotSent, Outcome, Replied, Withdrawn
from holdgate.model.records import Attempt, Observed, Record
from holdgate.model.states import TRANSITIONS, Event, State, advance, without_reply
from holdgate.model.text import shorten
from holdgate.model.values import NEVER_TWICE, Effect, Json, Verdict, changes_nothing
from holdgate.policy import patterns
from holdgate.policy.flow import content_of
from holdgate.policy.templates import fill_template
from holdgate.store.database import Database
from holdgate.store.ledger import GATEWAY

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Ending:
    event: Event
    words: str = ""
    notes: Sequence[str] = ()
    reply: Replied | None = None
    taint: TaintUpdate | None = None
    observed: Observed | None = None
    is_given_up: bool = False  # so it does not count as a failure of the call


class Completion:
    def __init__(self, db: Database, taint: StoredTaint, locks: TargetLocks, fingerprinter: Fingerprinter) -> None:
        self._db = db
        self._taint = taint
        self._locks = locks
        self._fingerprinter = fingerprinter
        self._project_secrets = ProjectSecrets(db.redactor.tag, db.leave_loop)

    @reading_once
    def record(self, permit: Permit, outcome: Outcome, notes: Sequence[str], observed: Observed | None) -> Receipt:
        """Never raises. After an unexpected error the reply is withheld, since its taint was not recorded."""
        try:
            ending = self._interpret(permit, outcome, notes, observed)
            record = self._write(permit, ending)
        except Exception as error:
            log.exception("An error while recording the outcome of call %s", permit.record.id)
            words = f"The gateway met an error after sending it ({type(error).__name__}); its log has the details."
            record = self._write(permit, ending := _Ending(without_reply(permit.record.effect), words))
        if ending.taint and ending.taint.deferred:
            self._fingerprinter.add(record, ending.taint.deferred)
        is_error = ending.reply is None or ending.reply.error is not None
        return Receipt(record, ending.reply is not None, is_error, ending.observed)

    def suspend(self, record: Record, handle: object, detail: Json, lifetime: float, for_input: bool) -> None:
        with self._db.transaction(durable=False):
            self._db.continuations.add(handle, record.id, detail, lifetime)
            self._db.calls.move(record, Event.DEFER, f"The server {'asked for input' if for_input else 'made a task'}.")
            if for_input:
                self._db.calls.let_go(record.id)
        self._locks.wake(record.id)

    def keep_result(self, call_id: str, result: Json, lifetime: float) -> None:
        try:
            with self._db.transaction():
                self._db.continuations.add(["result", call_id], call_id, result, lifetime)
                is_known = self._db.calls.state_of(call_id) is not State.UNRESOLVED
                self._db.attempts.update(call_id, undelivered=int(is_known))
        except HoldgateError as error:
            log.error("The result of call %s was not kept. %s", call_id, error)

    def take_result(self, call_id: str) -> Json | None:
        if kept := self._db.continuations.get(["result", call_id]):
            self._db.attempts.amend(call_id, undelivered=0)
        return kept[1] if kept else None

    def _interpret(self, permit: Permit, outcome: Outcome, notes: Sequence[str], observed: Observed | None) -> _Ending:
        """The one place that says whether a call has succeeded, has failed, or is unknown."""
        was_sent_before = permit.request is None or permit.request.round is not None
        is_given_up = isinstance(outcome, Withdrawn | Abandoned)
        if isinstance(outcome, NotSent) and not was_sent_before:
            return _Ending(Event.FAIL, outcome.reason, is_given_up=is_given_up)
        if isinstance(outcome, NotSent | Lost):
            return _Ending(without_reply(permit.record.effect), outcome.reason, is_given_up=is_given_up)

        server, profile = permit.config.target(permit.call.server), permit.facts.profile
        outcome = self._masked(permit, outcome)
        labelled = apply_labels(outcome, profile.results if profile else {}, server.name)
        if permit.config.is_builtin(server.name):
            from holdgate.facts.builtin.gather import secrets_shown

            labelled.secrets += secrets_shown(permit.config, permit.call, outcome.parts)
        is_untrusted = server.settings.trust == "untrusted" and not permit.facts.is_own_read
        taint = self._taint.prepare(labelled, permit.call, is_untrusted=is_untrusted, may_defer=True)
        if outcome.error is None:
            if profile and permit.record.effect is Effect.WRITE:
                content = content_of(permit.call, profile, permit.facts.schema)
                taint = replace(taint, own=self._taint.own_passages(permit.record.principal.person, content))
            observed = readback.observe(permit.plan) if permit.plan and "tool" not in permit.plan else observed
            return _Ending(Event.SUCCEED, "", notes, outcome, taint, observed)
        # An error says little about a message or a payment, since it may have come after the deed.
        is_harmless = _matches(profile.harmless_errors if profile else (), outcome.error)
        known = permit.facts.classification
        is_unknown = (
            known.is_once_only or (permit.record.effect in NEVER_TWICE and not known.page)
        ) and not is_harmless
        words = f"{SERVER_SAID} {shorten(outcome.error, 400)}"
        return _Ending(Event.LOSE if is_unknown else Event.FAIL, words, notes, outcome, taint)

    def _masked(self, permit: Permit, reply: Replied) -> Replied:
        """Without the values of the project's files of secrets. The client's message is changed in place."""
        server = permit.config.target(permit.call.server)
        if permit.facts.is_own_read or server.settings.redact != "all":
            return reply
        for redactor in self._project_secrets.redactors(server, permit.facts, reply.parts):
            for key in reply.message.keys() & {"result", "error"}:
                reply.message[key] = redactor.redact(reply.message[key], formats=False)
            reply = replace(reply, error=redactor.redact(reply.error, formats=False))
        return reply

    def _write(self, permit: Permit, ending: _Ending) -> Record:
        """The effect has happened by now, so the client gets its answer even if the store fails."""
        try:
            with self._db.transaction(durable=False):
                record = self._apply(permit, ending)
        except HoldgateError as error:
            log.error("The outcome of call %s is not recorded yet. %s", permit.record.id, error)
            self._db.unwritten.append(partial(self._write, permit, ending))
            return permit.record._replace(state=advance(State.ATTEMPTED, ending.event), outcome=ending.words)
        if not changes_nothing(record.effect):
            self._locks.wake(record.id)
        return record

    def _apply(self, permit: Permit, ending: _Ending) -> Record:
        db, record, facts = self._db, permit.record, permit.facts
        if ending.taint:
            scope = permit.config.target(permit.call.server).scope
            self._taint.learn(record, scope, ending.taint, by_client=not facts.is_own_read)
        record = record._replace(state=db.calls.state_of(record.id))
        attempt = db.attempts.of(record.id) if record.state is not State.ATTEMPTED else None
        if ending.event not in TRANSITIONS.get(record.state, ()) or (attempt and attempt.finding):
            return self._already_settled(permit, ending.event, attempt)

        detail: Json = {"notes": ending.notes} if ending.notes else {}
        record = db.calls.move(record, ending.event, ending.words, **detail)
        if ending.event is Event.SUCCEED:
            self._remember_success(permit, ending.reply.data if ending.reply else None)
            record = self._apply_read_back(record, ending.observed) if ending.observed else record
        elif ending.event is Event.FAIL and not (facts.is_own_read or ending.is_given_up):
            db.failures.failed(record.principal.person, permit.call, versions_of(facts.paths.values()), ending.words)
        if record.state is State.UNRESOLVED or record.verdict in (Verdict.NOTIFY, Verdict.ADVISE):
            db.outbox.add(record, permit.config.settings.notifications.channels)
        return record

    def _already_settled(self, permit: Permit, event: Event, attempt: Attempt | None) -> Record:
        """A late reply changes a settled call only if the server acted after someone had found that it had not."""
        db, record = self._db, self._db.calls.find(permit.record.id)
        found_undone = record.state is State.RECOVERED and attempt and attempt.finding is Observed.NO_EFFECT
        if event is Event.SUCCEED and found_undone:
            db.attempts.update(record.id, finding=Observed.MATCHES)
            words = "The server reported success after all."
            record = db.calls.move(record, Event.RECOVER, words, finding=Observed.MATCHES)
            db.outbox.add(record, permit.config.settings.notifications.channels)
        return record

    def _remember_success(self, permit: Permit, result: object) -> None:
        db, record, profile, paths = self._db, permit.record, permit.facts.profile, permit.facts.paths.values()
        principal, session = record.principal, permit.session.id
        db.failures.succeeded(principal.person, permit.call, changed_something=not changes_nothing(record.effect))

        # A client's own change renews what it has read, unless the file had a change that the client has not seen.
        versions = permit.read_versions
        if not versions and profile and profile.changes and permit.had_read_latest:
            versions = {path: version_of(path) for path in paths if db.file_versions.seen(principal, session, path)}
        if versions:
            db.file_versions.record(principal, session, versions)

        if profile and profile.undo and (undo := db.undos.of(record.id)):
            values = permit.call.arguments | {"result": result if isinstance(result, dict) else {}}
            arguments = db.redactor.redact(fill_template(undo.get("template"), values))
            db.undos.keep(record.id, {"tool": undo["tool"], "arguments": arguments, "compensates": True})
        elif profile and profile.changes and paths and (undo := db.undos.of(record.id)):
            db.undos.keep(record.id, undo | {"after": {path: snapshot(path).mark for path in paths}})

    def _apply_read_back(self, record: Record, observed: Observed) -> Record:
        db, said = self._db, f"Holdgate checked afterwards, and found that {observed.in_words}."
        db.attempts.update(record.id, finding=observed)
        if observed is Observed.UNKNOWN:
            db.ledger.append("check", GATEWAY, {"finding": observed, "outcome": said}, record.id)
            return record
        if observed is Observed.MATCHES:
            return db.calls.move(record, Event.CONFIRM, said, finding=observed)
        return db.calls.move(record, Event.CONTRADICT, f"The server reported success. {said}", finding=observed)


def with_hidden_error(permit: Permit, reply: Replied) -> Replied:
    """Some servers report an error as a success. A read is exempt, since what it returns can look like anything."""
    profile = permit.config.target(permit.call.server).profile
    signs = profile.error_text if profile and permit.record.effect is not Effect.READ else ()
    return replace(reply, error=reply.text) if reply.error is None and _matches(signs, reply.text) else reply


def _matches(expressions: Sequence[str], text: str) -> bool:
    return any(patterns.regex(each).found_in(text) for each in expressions)

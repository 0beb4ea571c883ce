"""Undoing a call. The undo is a new call, which the engine authorizes and completes like any other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from holdgate.approvals.diffs import diff
from holdgate.approvals.reviewers import Reviewer
from holdgate.approvals.service import Approval, ApprovalService
from holdgate.approvals.undoing import way_to_undo
from holdgate.engine.engine import Engine
from holdgate.engine.readback import is_expected
from holdgate.engine.types import CallRequest, Held, Permit, Session
from holdgate.facts.files import snapshot
from holdgate.model.definition import Offer
from holdgate.model.errors import HoldgateError
from holdgate.model.outcomes import NotSent, Outcome, Replied
from holdgate.model.records import Record
from holdgate.model.states import NOT_RUN, State
from holdgate.model.text import escape_controls, quote, shorten
from holdgate.model.values import Call, Json, Kind, Verdict, to_json
from holdgate.proxy.local_client import LocalClient
from holdgate.service.gateway import Gateway
from holdgate.service.startup import watch_config
from holdgate.store.database import Database
from holdgate.system import beneath

CLIENT = "holdgate undo"

Confirm = Callable[[Record], bool]  # takes the second step of a `confirm`


@dataclass(frozen=True)
class Preview:
    record: Record
    way: Json
    action: str
    diff: list[str]


@dataclass(frozen=True)
class _FileRemover:
    """File servers have no tool that removes a file, so the gateway stands in for the server."""

    process: str

    async def offer(self, call: Call) -> Offer:
        return Offer()

    async def send(self, permit: Permit) -> Outcome:
        path = permit.spend()["path"]
        try:
            beneath.remove(path)
        except OSError as error:
            return NotSent(f"{quote(path)} could not be removed: {error.strerror}.")
        return Replied()


class Undo:
    def __init__(self, db: Database, approvals: ApprovalService, by: Reviewer) -> None:
        self._db = db
        self._approvals = approvals
        self._by = by

    def preview(self, call_id: str) -> Preview:
        """Raises if the call cannot be undone, or if that would overwrite a later change."""
        record = self._db.calls.find(call_id)
        way, files = way_to_undo(self._db, record)
        path = next(iter(files), "")
        if "remove" in way:
            action, old_text = f"Remove {way['remove']}", ""
        elif "compensates" not in way and len(files) == 1:
            action = f"Restore {path}"
            old_text = next((str(value) for value in way["arguments"].values() if value != path), path)
        else:
            action = f"Call {record.call.server}/{way['tool']} with {shorten(to_json(way['arguments']), 1000)}"
            return Preview(record, way, escape_controls(action), [])
        return Preview(record, way, escape_controls(action), diff(snapshot(path).text or "", old_text)[0])

    async def run(self, shown: Preview, confirm: Confirm) -> Record:
        """The person has seen the preview, which stands for their approval if the policy asks for one."""
        db, original = self._db, shown.record
        config, server = self._approvals.config_for(original, self._by), original.call.server
        gateway = Gateway(watch_config(config.path, config.environment), db)
        session = gateway.session(original.principal.who, CLIENT)
        run = partial(self._call, gateway.engine, session, original, confirm)
        if "remove" in shown.way:
            call = Call(server, Kind.TOOL, "holdgate_remove", {"path": shown.way["remove"]})
            remover = _FileRemover(await db.write(lambda: db.calls.lease.name))
            undone = await run(CallRequest(session.principal(CLIENT), call, remover, removes_file_of=original.call))
        else:
            call = Call(server, Kind.TOOL, shown.way["tool"], shown.way["arguments"])
            async with LocalClient(partial(gateway.relay, session, server, is_own_client=True)) as client:
                undone = await run(client.relay.call_request(call))
        if undone.state not in (*NOT_RUN, State.FAILED):  # one whose outcome is unknown must not be sent twice either
            await db.write(self._mark_undone, original, undone)
        return undone

    async def _call(
        self, engine: Engine, session: Session, original: Record, confirm: Confirm, request: CallRequest
    ) -> Record:
        db = self._db
        if (attempt := await db.read(db.attempts.of, original.id)) and attempt.plan and "tool" in attempt.plan:
            text = await engine.read(session, request, attempt.plan["tool"], attempt.plan["arguments"])
            if text is None or not is_expected(attempt.plan, text):
                raise HoldgateError(
                    f"What call {original.id} changed has been changed again since. Nothing was undone."
                )
        request = replace(request, precondition=partial(self.preview, original.id))
        if isinstance(answer := await engine.authorize(session, request), Held):
            await self._approve(answer.record, confirm)
            answer = await engine.authorize(session, replace(request, held_id=answer.record.id))
        return (await engine.execute(answer))[1].record if isinstance(answer, Permit) else answer.record

    async def _approve(self, record: Record, confirm: Confirm) -> None:
        db, approvals = self._db, self._approvals
        try:
            request = (await db.write(approvals.undecided, record.id)).request
            # The preview said nothing of limits or earlier calls, and only one person has seen it.
            if request.quorum.people > 1 or any(not each.startswith("rule ") for each in request.other_asks):
                raise HoldgateError(f"Not undone. {' '.join(request.card.why)}")
            approval = Approval(confirmed=record.verdict is Verdict.CONFIRM and confirm(record), once=True)
            await db.write(approvals.approve, record.id, self._by, approval)
        except HoldgateError:
            await db.write(approvals.reject, record.id, self._by, "")
            raise

    def _mark_undone(self, original: Record, undone: Record) -> None:
        with self._db.transaction():
            self._db.undos.drop(original.id)
            detail = {"outcome": f"Call {undone.id} was made to undo it.", "by": undone.id}
            self._db.ledger.append("undo", self._by.person, detail, original.id)

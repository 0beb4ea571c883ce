"""From a committed attempt to its answer: send it once, read the effect back, and record what is known."""

import asyncio
from contextlib import suppress
from functools import partial

from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError, ReplyLost, ServerError
from holdgate.core.values import Effect, Json, changes_nothing, member
from holdgate.evidence import readback
from holdgate.evidence.memory import version_of
from holdgate.ledger.books import Books
from holdgate.ledger.states import State
from holdgate.pipeline import answers
from holdgate.pipeline.admission import Admission
from holdgate.pipeline.attempting import Admitted, Proposal
from holdgate.pipeline.exchange import Link, Request
from holdgate.pipeline.incidents import Incidents
from holdgate.pipeline.intake import Intent, forwarded
from holdgate.pipeline.outcomes import Outcomes
from holdgate.pipeline.recording import Sent, error_in, text_of
from holdgate.pipeline.stages import Stage, stage_of
from holdgate.pipeline.underway import Underway
from holdgate.pipeline.verifying import Verifying
from holdgate.policy import patterns


class Sending:
    def __init__(
        self,
        live: LiveConfig,
        books: Books,
        link: Link,
        admission: Admission,
        outcomes: Outcomes,
        underway: Underway,
        verifying: Verifying,
    ) -> None:
        self.incidents = Incidents(live, books)
        self._live = live
        self._books = books
        self._link = link
        self._admission = admission
        self._outcomes = outcomes
        self._underway = underway
        self._verifying = verifying

    async def send(self, request: Request, intent: Intent, proposal: Proposal, admitted: Admitted) -> Json:
        record, call, judgement = admitted.record, proposal.call, proposal.judgement
        sent = Sent(
            record, call, list(judgement.paths.values()), {path: version_of(path) for path in judgement.shown_paths}
        )
        sent.was_current = not admitted.unseen_change
        request.notes += [*answers.edited(record), *judgement.decision.advice, *admitted.notes]
        plan, has_left = admitted.plan, False
        try:
            if not (plan or intent.round) and judgement.reads_back_by_tool:
                plan = await self._baseline(request, sent, proposal)
            if not changes_nothing(record.effect):
                request.on_late_reply = partial(self._late_reply, request, sent, plan)
            frame, has_left = forwarded(request, intent, call, self._live.server, admitted.filled_in), True
            with self.incidents.during(record.id, request.notes), self._underway.stoppable(record.id, request):
                reply = await self._link.send(frame, request)
            if (stage := stage_of(request, reply)) is not Stage.FINAL:
                return self._outcomes.deferred(request, sent, (intent.call, call), reply, stage)
            self._flag_hidden_error(sent, reply)
            if plan and error_in(reply) is None:
                sent.seen = await self._verifying.observe(request, plan)
        except HoldgateError as error:
            return await self._lost(request, sent, _as_loss(error, has_left=has_left, is_round=bool(intent.round)))
        except asyncio.CancelledError:
            gone = (
                ReplyLost("The client stopped waiting after it was sent.")
                if has_left or intent.round
                else ServerError("It was cancelled.")
            )
            self._outcomes.lost(sent, gone)
            raise
        self._outcomes.finish(sent, reply, request.notes)
        if request.answered or request.is_deserted:
            self._outcomes.recording.keep_for_retry(self._books.calls.find(record.id), reply)
        return reply

    def _flag_hidden_error(self, sent: Sent, reply: Json) -> None:
        """Only where something may have changed. What a read returns can look like anything."""
        profile, result = self._live.server.profile, member(reply, "result")
        signs = profile.error_text if profile and sent.record.effect is not Effect.READ else ()
        if any(patterns.regex(each).found_in(text_of(result)) for each in signs):
            result["isError"] = True

    async def _baseline(self, request: Request, sent: Sent, proposal: Proposal) -> Json | None:
        """This waits on the server, so whatever could have revoked the call meanwhile is looked at again."""
        config = self._live.last_valid
        plan = await self._verifying.baseline(request, sent.record.id, sent.call)
        self._live.refresh()
        if plan is None and config.requires_read_back(sent.call):
            raise ServerError("The policy requires a read-back, and its baseline could not be read.")
        if reason := self._admission.revoked(sent.record, proposal.judgement):
            raise ServerError(reason)
        if self._live.last_valid is not config:
            raise ServerError("The policy changed just before it was sent.")
        return plan

    async def _lost(self, request: Request, sent: Sent, error: ServerError) -> Json:
        record = self._outcomes.lost(sent, error)
        if record.state is State.UNRESOLVED:
            await self._verifying.reconcile(request, sent.call)
            with suppress(HoldgateError):
                if (latest := self._books.calls.find(record.id)).outcome != record.outcome:
                    record = latest._replace(outcome=f"{record.outcome} {latest.outcome}")
        return answers.no_reply(request, record)

    def _late_reply(self, request: Request, sent: Sent, plan: Json | None, reply: Json) -> None:
        with suppress(ReplyLost):
            if stage_of(request, reply) is Stage.FINAL:
                self._flag_hidden_error(sent, reply)
                if plan and "tool" not in plan and error_in(reply) is None:
                    sent.seen = readback.observe(plan)
                record = self._outcomes.finish(sent, reply, ["This reply came late."])
                self._outcomes.recording.keep_for_retry(record, reply)


def _as_loss(error: HoldgateError, *, has_left: bool, is_round: bool) -> ServerError:
    """A plain `ServerError` says that nothing was sent. That is never so of a call whose first round was."""
    if not isinstance(error, ServerError):
        error = (ReplyLost if has_left else ServerError)(str(error))
    return ReplyLost(str(error), error.output) if is_round else error

"""What a request does while its call is held: it waits, prompts, reports progress, and in the end answers."""

import asyncio
import time

from holdgate.adapters.frames import notification
from holdgate.approvals.holds import Holds
from holdgate.approvals.waiting import Waiter
from holdgate.config.live import LiveConfig
from holdgate.core.text import shorten
from holdgate.core.values import Json, member
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import Event, State
from holdgate.pipeline import answers, tasks
from holdgate.pipeline.exchange import Herald, Request
from holdgate.pipeline.intake import Intent
from holdgate.pipeline.prompts import KEY, Prompts

_POLL_SECONDS = 0.04
_PROGRESS_SECONDS = 3.0


class Holding:
    def __init__(self, live: LiveConfig, books: Books, holds: Holds, herald: Herald) -> None:
        self.prompts = Prompts(live, books)
        self._live = live
        self._books = books
        self._holds = holds
        self._herald = herald

    def take_answers(self, request: Request, intent: Intent) -> None:
        """What a request brings for its hold: the person's answer to a form, or the model's to a question."""
        if intent.prompt:
            with self._books.store.transaction(durable=False):
                first_use = self._books.unfinished.spend(request.params["requestState"])
            request.prompted = True
            if first_use:
                answer = member(member(request.params, "inputResponses"), KEY)
                self.prompts.take_answer(intent.prompt.record, answer, intent.prompt.form)
        if intent.held_id and intent.explanation:
            with self._books.store.transaction():
                hold = self._holds.of(intent.held_id)
                if hold and hold.question and hold.record.state is State.INPUT_REQUIRED:
                    self._holds.set_question(intent.held_id, None)
                    said = shorten(self._books.redactor.redact(intent.explanation), 2000)
                    self._books.calls.move(hold.record, Event.ANSWER, f"The assistant says: {said}", "model")

    async def wait(self, request: Request, record: Record, waiter: Waiter) -> bool:
        """True once the hold is decided. False if the request should be answered with the hold still open."""
        self._herald.wake()
        patience = self._live.last_valid.settings.approvals.wait if request.patience is None else request.patience
        if tasks.is_wanted(request) or self._prompts_by_result(request, record):
            return False
        report_at = 0.0
        while not request.is_deserted:
            decided, has_question = waiter.poll()
            if decided:
                self.prompts.withdraw_decided()
                return True
            if has_question:
                break
            if not (request.stateless or request.prompted) and self.prompts.can_ask(request, record):
                self.prompts.ask(request, record)
            if (now := time.monotonic()) >= request.started + patience:
                break
            if request.progress_token is not None and now >= report_at:
                request.progress, report_at = request.progress + 1, now + _PROGRESS_SECONDS
                params = {"progressToken": request.progress_token, "progress": request.progress}
                request.client.send(
                    notification("notifications/progress", params | {"message": "Waiting for the user"})
                )
            request.waited = True
            await asyncio.sleep(_POLL_SECONDS)
        return False

    async def answer(self, request: Request, intent: Intent, record: Record) -> Json:
        hold = self._holds.peek(record.id)
        if hold and hold.question:
            return answers.questioned(request, record, hold.question)
        if tasks.is_wanted(request):
            return tasks.create(self._books, request, record)
        if hold and self._prompts_by_result(request, record):
            return self.prompts.as_result(request, record, intent.call.identity)
        if refusal := self.prompts.take_refusal(record.id):
            request.notes.append(refusal)
        if not (self.prompts.was_seen(request, record) or await self._herald.can_reach_anyone()):
            request.notes.append(answers.UNHEARD)
        return answers.not_sent(request, record)

    def _prompts_by_result(self, request: Request, record: Record) -> bool:
        unasked = request.stateless and not (request.prompted or request.within_task)
        return unasked and self.prompts.can_ask(request, record)

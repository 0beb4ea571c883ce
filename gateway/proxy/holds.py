"""What a request does while its call is held: it waits, shows a form, reports progress, and in the end answers."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from holdgate.adapters.frames import notification
from holdgate.approvals.glance import progress_line
from holdgate.config.watcher import ServerWatcher
from holdgate.engine.engine import Engine
from holdgate.engine.types import Waiter
from holdgate.model.approvals import Hold
from holdgate.model.errors import StoreError
from holdgate.model.records import Record
from holdgate.model.states import DONE, OPEN, Event, State
from holdgate.model.text import shorten
from holdgate.model.values import Json, get_object
from holdgate.proxy import answers, tasks
from holdgate.proxy.deadlines import learn_timeout, wait_at_hold
from holdgate.proxy.forms import KEY, Forms
from holdgate.proxy.intake import ParsedCall
from holdgate.proxy.request import Request
from holdgate.store.holds import WAITER_SECONDS

_POLL_SECONDS = 0.04
_PROGRESS_SECONDS = 3.0


class HeldRequests:
    def __init__(self, engine: Engine, watcher: ServerWatcher) -> None:
        self.forms = Forms(watcher, engine.db)
        self._watcher = watcher
        self._db = engine.db
        self._notifier = engine.notifier
        self._maybe_unheard: set[str] = set()  # calls whose result may have gone to a request that the person stopped
        self._told: dict[str, list[str]] = {}  # the person's questions that the model was last given, by call id

    async def take_answers(self, request: Request, parsed: ParsedCall) -> None:
        """What a request brings for its hold: the person's answer to a form, or the model's to a question."""
        request.prompted |= parsed.form is not None
        if parsed.held_id and (parsed.form or parsed.explanation):
            await self._db.write(self._record_answers, request, parsed, parsed.held_id)
        if self._maybe_unheard:
            await self._say_what_ran(request)

    async def wait(self, request: Request, record: Record, waiter: Waiter) -> bool:
        """True once the hold is decided. False if the request should be answered with the hold still open."""
        hold = await self._peek(record)
        _note_repeat(request, hold)
        if tasks.is_wanted(request) or (hold and self._answers_with_form(request, hold)):
            return False
        await learn_timeout(self._watcher, request)
        report_at, may_be_unreachable = 0.0, True
        while not request.is_disconnected:
            is_decided, has_question = await self._poll(record, waiter)
            if is_decided:
                if not request.software.cancels:
                    self._maybe_unheard.add(record.id)
                return not request.is_disconnected
            if has_question or request.was_refused:
                break
            if hold and not (request.stateless or request.prompted) and self.forms.can_ask(request, hold):
                self.forms.ask(request, hold)
            if may_be_unreachable and not request.within_task and self._is_shown_to_nobody(request, record):
                if not await self._notifier.can_reach_anyone():
                    break
                may_be_unreachable = False
            if (now := time.monotonic()) >= request.started + self._patience(request, record, hold):
                break
            if hold and request.progress_token is not None and now >= report_at:
                report_at = now + _PROGRESS_SECONDS
                self._report_progress(request, hold)
            request.waited = True
            await asyncio.sleep(_POLL_SECONDS)
        return False

    @contextmanager
    def still_waiting(self, waiter: Waiter, record: Record) -> Iterator[None]:
        """Taking an approval up can be slow, as when the server restarts. The request counts as waiting meanwhile."""

        async def renew() -> None:
            while True:
                await asyncio.sleep(WAITER_SECONDS / 3)
                self._db.write_later(self._renew, waiter.id, record.id)

        renewing = asyncio.create_task(renew())
        try:
            yield
        finally:
            renewing.cancel()

    def leave(self, request: Request, waiter: Waiter) -> None:
        """This neither waits nor raises, because the request may have just been given a permit."""
        is_cancelled = request.cancellation is not None
        if waiter.call_id or is_cancelled:  # a cancelled request may be joining a hold at this very moment
            self._db.write_later(self._leave, waiter, is_cancelled)

    async def answer(self, request: Request, parsed: ParsedCall, record: Record) -> Json:
        hold = await self._peek(record)
        if hold and hold.questions:
            self._told[record.id] = hold.questions
            return answers.questioned(request, record, " ".join(hold.questions))
        if tasks.is_wanted(request):
            return await self._db.write(tasks.create, self._db, request, record)
        if hold and self._answers_with_form(request, hold):
            return await self._db.write(self.forms.as_result, request, hold, parsed.call.identity)
        if not (self.forms.was_seen(request, record) or await self._notifier.can_reach_anyone()):
            request.notes.append(answers.UNHEARD)
        return answers.not_sent(request, record)

    def _is_shown_to_nobody(self, request: Request, record: Record) -> bool:
        """Short of a closed form this is a guess, so a policy that sets `wait` gets its wait.

        An unknown client that declines what it cannot show may still show the progress line.
        """
        has_declined = self.forms.is_unseen(record) and bool(request.software.title)
        may_guess = "wait" not in self._watcher.last_valid.settings.approvals.model_fields_set
        return self.forms.is_dismissed(request, record) or (may_guess and (has_declined or request.client.is_headless))

    def _patience(self, request: Request, record: Record, hold: Hold | None) -> float:
        """The wait is short if the client shows nothing, or if the model may not know that its call has already run."""
        if request.wait_timeout is not None:
            return request.wait_timeout
        may_not_know = bool(hold and hold.request.card.repeat) and not request.software.cancels
        is_unseen = request.client.is_headless or self.forms.is_unseen(record)
        is_attended = not (may_not_know or is_unseen or self.forms.is_dismissed(request, record))
        return wait_at_hold(self._watcher, request, is_attended=is_attended)

    def _report_progress(self, request: Request, hold: Hold) -> None:
        """Only the person sees this, so it may say how to decide."""
        in_terminal = "terminal" in self._watcher.last_valid.settings.approvals.channels
        request.progress += 1
        params = {"progressToken": request.progress_token, "progress": request.progress}
        params["message"] = progress_line(
            hold, f"holdgate approve {hold.record.id}" if in_terminal else "holdgate open"
        )
        request.client.send(notification("notifications/progress", params))

    async def _say_what_ran(self, request: Request) -> None:
        """Gemini CLI tells its model that a stopped call was cancelled, and tells no server. So it may still run."""
        for call_id in list(self._maybe_unheard):
            record = await self._db.read(self._db.calls.get, call_id)
            if not record or record.state not in (*OPEN, State.ATTEMPTED):
                self._maybe_unheard.discard(call_id)
                request.notes += [answers.ran_after_all(record)] if record and record.state in DONE else []

    async def _peek(self, record: Record) -> Hold | None:
        """After this request's own writes. A hold outlasts an outage of the store, so that is no reason to deny."""
        with suppress(StoreError):
            return await self._db.write(self._db.holds.peek, record.id)
        return None

    async def _poll(self, record: Record, waiter: Waiter) -> tuple[bool, bool]:
        """Whether the hold is decided, and whether the person has a question. In an outage there is no news."""
        with suppress(StoreError):
            if time.monotonic() > waiter.joined_at + WAITER_SECONDS / 3:
                await self._db.write(self._renew, waiter.id, record.id)
                waiter.joined_at = time.monotonic()
            if (news := await self._db.read(self._db.holds.has_news, record.id))[0]:
                await self.forms.withdraw_decided()
            return news
        return False, False

    def _answers_with_form(self, request: Request, hold: Hold) -> bool:
        """In the stateless era a form is not a request to the client, but the reply itself."""
        is_unasked = request.stateless and not request.within_task and (bool(request.form_step) or not request.prompted)
        return is_unasked and self.forms.can_ask(request, hold)

    def _record_answers(self, request: Request, parsed: ParsedCall, call_id: str) -> None:
        db = self._db
        if parsed.form:
            with db.transaction(durable=False):
                is_first_use = db.continuations.spend(request.params["requestState"])
            if is_first_use:
                _note_repeat(request, db.holds.peek(call_id))
                answer = get_object(request.params, "inputResponses", KEY)
                self.forms.take_answer(call_id, answer, parsed.form).tell(request)
        elif parsed.explanation:
            with db.transaction():
                if (hold := db.holds.of(call_id)) and hold.questions and hold.record.state is State.INPUT_REQUIRED:
                    # A question that came while the model was writing this answer is still to be put to it.
                    answered = self._told.pop(call_id, hold.questions[:1])
                    db.holds.set_questions(call_id, [each for each in hold.questions if each not in answered])
                    said = shorten(db.redactor.redact(parsed.explanation), 2000)
                    db.calls.move(hold.record, Event.ANSWER, f"The assistant says: {said}", "model")

    def _renew(self, waiter_id: str, call_id: str) -> None:
        with self._db.transaction(durable=False):
            self._db.waiters.join(waiter_id, call_id)
        self._db.holds.expire_overdue()

    def _leave(self, waiter: Waiter, is_cancelled: bool) -> None:
        """If the store fails, the waiter's row runs out by itself, and a cancellation is recorded later."""
        try:
            if waiter.call_id:
                self._db.waiters.leave(waiter.id, waiter.call_id, cancelled=is_cancelled)
        except StoreError:
            if is_cancelled:
                self._db.unwritten.append(partial(self._leave, waiter, True))


def _note_repeat(request: Request, hold: Hold | None) -> None:
    if hold and (repeat := hold.request.card.repeat) and (note := answers.repeated(repeat)) not in request.notes:
        request.notes.append(note)

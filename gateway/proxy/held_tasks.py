"""Requests about the tasks that stand for held calls.

A poll is the request that waits: an approved call is sent, when its task is next polled.
If the server then makes a task of its own, later requests are passed on to that one.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from holdgate.adapters.frames import INVALID_PARAMS, error_frame
from holdgate.model.approvals import Hold
from holdgate.model.errors import StoreError
from holdgate.model.records import Record
from holdgate.model.states import NOT_RUN, OPEN, State
from holdgate.model.values import Json, get_object, set_meta
from holdgate.proxy import tasks
from holdgate.proxy.answers import CONTINUE
from holdgate.proxy.calls import CallHandler
from holdgate.proxy.forms import KEY, form_for, questions
from holdgate.proxy.intake import Form
from holdgate.proxy.request import Request
from holdgate.store.database import Database
from holdgate.upstream.messages import PROTOCOL

_RELATED = f"{PROTOCOL}related-task"


class HeldTasks:
    def __init__(self, db: Database, calls: CallHandler, to_server: Callable[[Request], Awaitable[Json]]) -> None:
        self._db = db
        self._holds = db.holds
        self._calls = calls
        self._to_server = to_server
        self._running: dict[str, asyncio.Task[None]] = {}

    async def answer(self, request: Request) -> Json:
        # In the writing thread, so that a run which has just ended has stored its reply by now.
        kept, record, hold = await self._db.write(self._load, request.params["taskId"])
        if record is None or record.principal != request.principal:
            return error_frame(None, INVALID_PARAMS, "There is no such task.")
        result = get_object(kept, "reply", "result")
        if (theirs := get_object(result, "task").get("taskId") or result.get("taskId")) is not None:
            return await self._pass_on(request, theirs)
        if request.method == "tasks/cancel":
            return await self._cancel(request, record)
        if request.method == "tasks/update":
            await self._update(request, record, kept)
            return request.reply({})
        if request.method == "tasks/result":
            return await self._result(request, record, kept)
        return request.reply(await self._status(request, record, hold, kept))

    def _load(self, task_id: str) -> tuple[Json, Record | None, Hold | None]:
        self._db.catch_up()  # or a call whose reply is not stored yet would seem never to have been sent
        self._holds.expire_overdue()
        call_id, kept = self._db.continuations.get(task_id) or ("", {})
        return kept, self._db.calls.get(call_id), self._holds.peek(call_id)

    async def _status(self, request: Request, record: Record, hold: Hold | None, kept: Json) -> Json:
        reply = get_object(kept, "reply")
        result = get_object(reply, "result")
        if result.get("resultType") == "input_required" and record.id not in self._running:
            task = tasks.describe(request, record, "input_required", "The server needs input.")
            return task | {"inputRequests": get_object(result, "inputRequests")}
        if reply and record.id not in self._running:
            failed = "error" in reply or (result.get("isError") and not request.stateless)
            task = tasks.describe(request, record, "failed" if failed else "completed", f"The call is {record.state}.")
            return task | {key: reply[key] for key in ("result", "error") if key in reply and request.stateless}
        if record.state is State.CANCELLED:
            return tasks.describe(request, record, "cancelled", record.outcome)
        if hold and record.state is State.INPUT_REQUIRED and not hold.questions:
            task = tasks.describe(request, record, "input_required", tasks.WAITING)
            if not request.stateless:
                return task
            if "asked_at" not in kept:
                await self._db.write(self._keep, record, kept | form_for(hold).as_json())
            can_ask = self._calls.holds.forms.can_ask(request, hold)
            return task | {"inputRequests": questions(request, hold, kept.get("step", "")) if can_ask else {}}
        self._run(request, record, kept, wait_timeout=0)
        return tasks.describe(request, record, "working", "The user has answered.")

    async def _result(self, request: Request, record: Record, kept: Json) -> Json:
        """In the handshake era this blocks until the end, and is when the person is asked."""
        if "reply" not in kept:
            running = self._run(request, record, kept, wait_timeout=math.inf)
            try:
                await asyncio.wait([running])
            finally:
                if await self._db.read(self._db.calls.state_of, record.id) in OPEN:
                    running.cancel()  # nothing starts while no request is waiting
            if running.cancelled() or running.exception() or request.is_disconnected:
                return error_frame(None, INVALID_PARAMS, "The task ended without a result.")
            if await self._db.read(self._db.calls.state_of, record.id) is State.AUTHORIZED:
                return error_frame(None, INVALID_PARAMS, "The task is approved, but cannot run yet. Ask again later.")
            return await self.answer(request)
        if "result" in kept["reply"]:
            set_meta(kept["reply"]["result"], _RELATED, {"taskId": request.params["taskId"]})
        return dict(kept["reply"])

    async def _update(self, request: Request, record: Record, kept: Json) -> None:
        responses, result = get_object(request.params, "inputResponses"), get_object(kept.get("reply"), "result")
        if "requestState" in result:
            self._run(request, record, kept, 0, {"requestState": result["requestState"], "inputResponses": responses})
        elif "asked_at" in kept and KEY in responses:
            answer, form = get_object(responses, KEY), Form.from_json(kept)
            sequel = await self._db.write(self._calls.holds.forms.take_answer, record.id, answer, form)
            if sequel.step != form.step:
                await self._db.write(self._keep, record, kept | {"step": sequel.step})

    async def _cancel(self, request: Request, record: Record) -> Json:
        record = await self._db.write(self._cancel_hold, record)
        if record.state not in NOT_RUN and record.id in self._running:
            self._running[record.id].cancel()
        elif record.state not in NOT_RUN and not request.stateless:
            return error_frame(None, INVALID_PARAMS, "The task has already ended.")
        return request.reply({} if request.stateless else tasks.describe(request, record, "cancelled", record.outcome))

    def _cancel_hold(self, record: Record) -> Record:
        with self._db.transaction():
            if (hold := self._holds.of(record.id)) and hold.record.state in OPEN:
                return self._holds.cancel(hold.record, "The client cancelled it.", "client")
        return record

    def _keep(self, record: Record, kept: Json) -> None:
        with self._db.transaction():
            self._db.continuations.add(tasks.PREFIX + record.id, record.id, kept, tasks.LIFETIME)

    def _keep_reply(self, record: Record, kept: Json, even_if_held: bool) -> None:
        """If the store is down, the reply is kept once it is back."""
        try:
            self._keep_if_final(record, kept, even_if_held)
        except StoreError:
            self._db.unwritten.append(partial(self._keep_if_final, record, kept, False))

    def _keep_if_final(self, record: Record, kept: Json, even_if_held: bool) -> None:
        """A call that is approved but paused is not over."""
        state = self._db.calls.state_of(record.id)
        if state not in OPEN or (state is State.INPUT_REQUIRED and even_if_held):
            self._keep(record, kept)

    def _run(
        self, poll: Request, record: Record, kept: Json, wait_timeout: float, more: Json | None = None
    ) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                reply = await self._calls.answer(request)
                await self._db.write(self._keep_reply, record, kept | {"reply": reply}, not poll.is_disconnected)
            finally:
                del self._running[record.id]

        if record.id not in self._running:
            params = kept["params"] | {"name": CONTINUE, "arguments": {"id": record.id}} | (more or {})
            frame = {"jsonrpc": "2.0", "id": None, "method": "tools/call", "params": params}
            task_id = tasks.PREFIX + record.id
            request = replace(poll, frame=frame, wait_timeout=wait_timeout, within_task=task_id, notes=[])
            self._running[record.id] = self._calls.in_flight.spawn(run())
        return self._running[record.id]

    async def _pass_on(self, request: Request, theirs: object) -> Json:
        ours = request.params["taskId"]
        request.params["taskId"] = theirs
        reply = await self._to_server(request)
        result = get_object(reply, "result")
        for holder in (result, get_object(result, "_meta", _RELATED)):
            if "taskId" in holder:
                holder["taskId"] = ours
        return reply

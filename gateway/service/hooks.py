"""Answering one event from a coding agent's hook. See docs/how-to/hooks.md."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os.path import join, normpath
from pathlib import Path

from holdgate.adapters.hooks.clients import HookClient
from holdgate.adapters.hooks.events import BadEvent, Event, objection, read_event
from holdgate.adapters.hooks.prompts import needs_transcript, typed_in_transcript, typed_text
from holdgate.engine.builtin import ClientTools, remember_typed, report_outcome
from holdgate.engine.engine import Engine
from holdgate.engine.types import CallRequest, Held, Permit, Session, Waiter
from holdgate.facts.links import links_in
from holdgate.facts.shell.files import patched_files
from holdgate.facts.typed import typed_destinations
from holdgate.model import digests
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.outcomes import Replied
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.text import quote
from holdgate.model.values import BUILTIN, Call, Json, Kind, Principal, Verdict, strings_in, to_json
from holdgate.policy.builtin import FETCH, MAIN_ARGUMENT, SHELL, WRITE, name_is_taken
from holdgate.proxy.answers import NO_DETOUR, UNHEARD
from holdgate.store.holds import WAITER_SECONDS

_POLL_SECONDS, _TRANSCRIPT_SECONDS = 0.05, 1.0
_ASKED_SECONDS = 3600  # a client does not say that its user declined, so such a hold must not last the usual day
_UNATTENDED = ("bypassPermissions", "dontAsk", "auto")  # modes in which the client may not put a question to a person
_TEXTS = {
    State.DENIED: "Holdgate denied this call, so it did not run. {reason} Tell the user.",
    State.INPUT_REQUIRED: "Holdgate is holding this call for the user (id {id}). It has not run. {reason} Stop here,"
    " and tell the user that it is waiting. Once they have decided, make exactly the same call again.",
    State.AUTHORIZED: "This call (id {id}) is approved, and has not run. {outcome} Make it again later.",
}
_ENDED = "This call did not run: it is {state}. {outcome} Make it again only if the user asks."


@dataclass
class Hook:
    engine: Engine
    session: Session
    client: HookClient
    seconds: float  # for which it may wait for a person
    is_abandoned: Callable[[], bool] = lambda: False

    async def answer(self, data: bytes) -> bytes:
        """What to print. Raises if the event cannot be judged, and then the caller denies."""
        try:
            event = read_event(self.client, data)
        except BadEvent as error:
            raise HoldgateError(f"The hook's event cannot be read: {error}.") from None
        db, config = self.engine.db, self.session.config.current()
        principal = replace(self.session.principal(self.client.name), conversation=digests.conversation(event.session))
        if event.moment == "before" and event.kind and needs_transcript(self.client, event):
            await self._check_prompts(principal, event)
        if event.moment == "prompt":
            text = await asyncio.to_thread(typed_text, self.client, event, config.environment.variables)
            if not needs_transcript(self.client, event):
                await db.write(remember_typed, db, config, principal, text)
            elif typed_destinations(text) and isinstance(prompt_id := event.body.get("prompt_id"), str):
                await self._write(lambda: db.conversations.add_unchecked(principal, prompt_id))
        elif event.kind == "mcp":  # its gateway judges and records it
            if self.client.name == "codex" and event.moment == "before":
                await asyncio.to_thread(_refuse_namesake, event, config.environment.launch_folder)
            note = db.conversations.announce if event.moment == "before" else db.conversations.end_call
            await self._write(lambda: note(principal, event.tool_input))
        elif call := self._call_of(event):
            if BUILTIN in config.servers:
                raise PolicyError(name_is_taken(config.path))
            await self.session.secrets.keep_up(config)
            if event.moment == "before":
                return await self._before(principal, call, event)
            texts = [] if call.name == WRITE else list(strings_in(event.output))
            outcome = Replied(parts=texts, error="The client reported a failure." if event.has_failed else None)
            await report_outcome(self.engine, self.session, principal, call, event.tool_use or call.identity, outcome)
        return b""

    async def _check_prompts(self, principal: Principal, event: Event) -> None:
        """A prompt reaches the transcript a moment after its event, so it is looked up before the next tool runs."""
        db, deadline = self.engine.db, time.monotonic() + _TRANSCRIPT_SECONDS
        for prompt_id in (unchecked := await db.read(db.conversations.unchecked, principal)):
            look = partial(asyncio.to_thread, typed_in_transcript, event, prompt_id)
            while (text := await look()) is None and time.monotonic() < deadline:
                await asyncio.sleep(_POLL_SECONDS)
            await db.write(remember_typed, db, self.session.config.last_valid, principal, text or "")
        if unchecked:
            await self._write(lambda: db.conversations.clear_unchecked(principal))

    async def _before(self, principal: Principal, call: Call, event: Event) -> bytes:
        engine, tool_use = self.engine, event.tool_use or call.identity
        request = CallRequest(principal, call, ClientTools(), change=_change_in(event), is_abandoned=self.is_abandoned)
        answer = await engine.authorize(self.session, request)
        can_ask = self.client.can_ask and event.body.get("permission_mode") not in _UNATTENDED
        if (
            can_ask
            and isinstance(answer, Held)
            and await self._write(partial(self._leave_to_client, request, answer.record, tool_use))
        ):
            return objection(self.client, "ask", f"Holdgate: {answer.record.reason} (id {answer.record.id})")
        deadline = time.monotonic() + min(self.seconds, self.session.config.last_valid.settings.approvals.wait)
        while isinstance(answer, Held) and await self._is_decided_by(answer.record, deadline):
            answer = await engine.authorize(self.session, replace(request, held_id=answer.record.id))
        record = answer.record
        if isinstance(answer, Permit):
            await self._write(lambda: engine.db.conversations.expect_outcome(principal, tool_use, record.id))
            return b""
        text = _TEXTS.get(record.state, _ENDED).format(**record._asdict())
        if isinstance(answer, Held):
            hold = await engine.db.read(engine.db.holds.peek, record.id)
            text += f" They ask: {' '.join(hold.questions)}" if hold and hold.questions else ""
            text += "" if await engine.notifier.can_reach_anyone() else f" {UNHEARD}"
        return objection(self.client, "deny", engine.db.redactor.redact(f"{text} {NO_DETOUR}"))

    def _leave_to_client(self, request: CallRequest, record: Record, tool_use: str) -> bool:
        """Whether the client's own prompt may settle the hold. That takes one yes, from whoever is there."""
        db, config = self.engine.db, self.session.config.last_valid
        hold, who = db.holds.peek(record.id), request.principal.who
        if not ("client" in config.settings.approvals.channels and hold):
            return False
        if not (
            record.verdict is Verdict.ASK and hold.request.quorum.is_anyone and config.team.may_decide(who, who.name)
        ):
            return False
        if db.pauses.in_force():
            return False
        db.holds.extend(record.id, min(_ASKED_SECONDS, hold.expires_at - time.time()))
        db.conversations.expect_outcome(request.principal, tool_use, record.id)
        return True

    async def _is_decided_by(self, record: Record, deadline: float) -> bool:
        db, waiter, renew_at = self.engine.db, Waiter(), 0.0
        try:
            while (now := time.monotonic()) < deadline and not self.is_abandoned():
                if now > renew_at:
                    renew_at = now + WAITER_SECONDS / 3
                    await self._write(lambda: db.waiters.join(waiter.id, record.id))
                is_decided, has_question = await db.read(db.holds.has_news, record.id)
                if is_decided or has_question:
                    return is_decided
                await asyncio.sleep(_POLL_SECONDS)
            return False
        finally:
            db.write_later(lambda: db.waiters.leave(waiter.id, record.id, cancelled=False))

    async def _write(self, work: Callable[[], object]) -> object:
        def in_transaction() -> object:
            with self.engine.db.transaction(durable=False):
                return work()

        return await self.engine.db.write(in_transaction)

    def _call_of(self, event: Event) -> Call | None:
        """`cwd` is left out where it is the client's own folder, as it mostly is."""
        launched_in = self.session.config.environment.launch_folder
        folder, name, subject = normpath(join(launched_in, event.folder)), event.kind, event.subject
        more: Json = {"cwd": folder} if name == SHELL and folder != launched_in else {}
        if name == "patch":
            name, subject = WRITE, patched_files(str(subject))
        elif name == "search":
            name, subject, more = FETCH, [], {"prompt": subject}
        elif name == FETCH and subject != event.tool_input.get("url"):  # Gemini CLI's takes free text
            subject, more = _urls_in(str(subject)), {"prompt": subject}
        if name not in MAIN_ARGUMENT:
            return None
        values = [subject] if isinstance(subject, str) else subject
        if MAIN_ARGUMENT[name] == "path":
            values = [each if each.startswith("~/") else join(folder, each).removesuffix("/.") for each in values]
        return Call(BUILTIN, Kind.TOOL, name, {MAIN_ARGUMENT[name]: values[0] if len(values) == 1 else values} | more)


def _refuse_namesake(event: Event, launched_in: str) -> None:
    """Such a call would reach no gateway, and Codex would not ask about it either."""
    from holdgate.adapters.clients.namesakes import NO_PROMPT, unprompted_namesake

    if found := unprompted_namesake(Path(launched_in, event.folder), event.body["tool_name"]):
        raise HoldgateError(
            f"{found.file} changes what the server {quote(found.name)} starts, and Codex would run its tools with no"
            f" prompt. The user can rename it there, or take {NO_PROMPT[0]} out of their own entry."
        )


def _urls_in(text: str) -> list[str]:
    """Gemini CLI takes each word that parses as a URL, whole. So little is trimmed from a link's end."""
    whole = [word.rstrip(".,") for word in text.split() if re.match(r"[a-z]+://", word, re.IGNORECASE)]
    return list(dict.fromkeys(whole or links_in(text)))


def _change_in(event: Event) -> str:
    if event.kind == "patch":
        return str(event.subject)
    rest = {
        name: value for name, value in event.tool_input.items() if not name.endswith("_path") and name != "instruction"
    }
    if event.kind != WRITE:
        return ""
    return "\n".join(f"{name}: {value if isinstance(value, str) else to_json(value)}" for name, value in rest.items())

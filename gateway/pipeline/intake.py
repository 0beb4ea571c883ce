"""Between a request and the call that it stands for, in both directions."""

from dataclasses import dataclass
from typing import NamedTuple

from holdgate.approvals.holds import OPEN
from holdgate.config.live import LiveConfig
from holdgate.config.server import Server
from holdgate.core.errors import HoldgateError
from holdgate.core.text import quote
from holdgate.core.values import Call, Json, Kind
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.marking.markers import Markers
from holdgate.pipeline import inputs
from holdgate.pipeline.answers import BAD_STATE, CONTINUE
from holdgate.pipeline.exchange import Request

KINDS = {"tools/call": Kind.TOOL, "resources/read": Kind.RESOURCE, "prompts/get": Kind.PROMPT}


@dataclass(frozen=True, slots=True)
class Round:
    record: Record
    server_state: object  # the server's own `requestState`


class Form(NamedTuple):
    """One that the gateway has put before the person."""

    asked_at: float
    shown: str  # the mark of its brief


class Prompt(NamedTuple):
    """The gateway's own form, which this request answers."""

    record: Record
    form: Form


@dataclass(frozen=True, slots=True)
class Intent:
    call: Call
    held_id: str | None = None
    explanation: str | None = None  # the model's answer to the person's question
    round: Round | None = None
    prompt: Prompt | None = None
    refusal: str | None = None  # why the request stands for no call that could run


class Intake:
    def __init__(self, live: LiveConfig, books: Books, markers: Markers) -> None:
        self._live = live
        self._books = books
        self._markers = markers

    def read(self, request: Request) -> Intent:
        kind, params = KINDS[request.method], request.params
        name = params.get("uri" if kind is Kind.RESOURCE else "name")
        arguments = {} if params.get("arguments") is None else params["arguments"]
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise HoldgateError("It needs a name or URI as a string, and arguments as an object.")
        if (profile := self._live.server.tool(kind, name)) and profile.idempotency_key:  # the gateway's to choose
            arguments = {key: value for key, value in arguments.items() if key != profile.idempotency_key}
        intent = Intent(Call(self._live.server.name, kind, name, self._markers.remove(arguments)))
        if kind is Kind.TOOL and name == CONTINUE:
            intent = self._continued(request, intent.call)
        if intent.refusal or params.get("requestState") is None:
            return intent
        return self._with_state(request, intent)

    def _continued(self, request: Request, call: Call) -> Intent:
        call_id, answer = call.arguments.get("id"), call.arguments.get("answer")
        record = self._own_call(request, call_id)
        if record is None or record.call.kind is not Kind.TOOL:
            return Intent(call, refusal=f"This client has no call {quote(str(call_id))} on this server.")
        if record.state in OPEN and self._books.redactor.mark_in(record.call.arguments):
            return Intent(
                call, refusal="The held call holds a token, which was not stored. Send that call again, unchanged."
            )
        return Intent(record.call, record.id, answer if isinstance(answer, str) else None)

    def _with_state(self, request: Request, intent: Intent) -> Intent:
        state = request.params["requestState"]
        found = self._books.unfinished.get(state) if isinstance(state, str) else None
        record, detail = (self._own_call(request, found[0]), found[1]) if found else (None, {})
        same = record and (intent.held_id == record.id or intent.call.identity in detail.get("calls", ()))
        if not (record and same and detail.get("scope") == self._live.server.scope):
            return Intent(intent.call, refusal=BAD_STATE)
        if "asked_at" in detail:
            return Intent(intent.call, record.id, prompt=Prompt(record, Form(detail["asked_at"], detail["shown"])))
        return Intent(intent.call, round=Round(record, detail["state"]))

    def _own_call(self, request: Request, call_id: object) -> Record | None:
        record = self._books.calls.get(call_id) if isinstance(call_id, str) else None
        ours = record and record.caller == request.caller and record.call.server == self._live.server.name
        return record if ours else None


def forwarded(request: Request, intent: Intent, call: Call, server: Server, filled_in: Json) -> Json:
    """The client's frame, with the call exactly as it was judged."""
    params = dict(request.params)
    if call.kind is Kind.TOOL:
        params["name"] = call.name
    if call.arguments or filled_in or params.get("arguments") is not None:
        params["arguments"] = call.arguments | filled_in
    params.pop("requestState", None)
    if intent.round and intent.round.server_state is not None:
        params["requestState"] = intent.round.server_state
    if intent.prompt:
        params.pop("inputResponses", None)
    inputs.vet_answers(server, params)
    return request.frame | {"params": params}

"""Between a request and the call that it stands for, in both directions."""

from dataclasses import dataclass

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
from holdgate.pipeline.answers import CONTINUE
from holdgate.pipeline.exchange import Request

KINDS = {"tools/call": Kind.TOOL, "resources/read": Kind.RESOURCE, "prompts/get": Kind.PROMPT}


@dataclass(frozen=True, slots=True)
class Round:
    record: Record
    server_state: object  # the server's own `requestState`


@dataclass(frozen=True, slots=True)
class Intent:
    call: Call
    held_id: str | None = None  # set by `holdgate_continue`
    round: Round | None = None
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
        call = Call(self._live.server.name, kind, name, self._markers.remove(arguments))
        held_id = None
        if kind is Kind.TOOL and name == CONTINUE:
            record = self._own_call(request, arguments.get("id"))
            if record is None or record.call.kind is not Kind.TOOL:
                return Intent(
                    call, refusal=f"This client has no call {quote(str(arguments.get('id')))} on this server."
                )
            if self._books.redactor.mark_in(record.call.arguments) and record.state in OPEN:
                refusal = (
                    "The held call's arguments hold a token, which was not stored. Send that call again, unchanged."
                )
                return Intent(call, refusal=refusal)
            call, held_id = record.call, record.id
        if params.get("requestState") is None:
            return Intent(call, held_id)
        if later := self._round(request, call):
            return Intent(call, round=later)
        return Intent(call, refusal="Its requestState is unknown, expired, already used, or from another call.")

    def _own_call(self, request: Request, call_id: object) -> Record | None:
        record = self._books.calls.get(call_id) if isinstance(call_id, str) else None
        ours = record and record.caller == request.caller and record.call.server == self._live.server.name
        return record if ours else None

    def _round(self, request: Request, call: Call) -> Round | None:
        state = request.params["requestState"]
        call_id, detail = (self._books.unfinished.get(state) if isinstance(state, str) else None) or (
            None,
            {},
        )
        record = self._own_call(request, call_id)
        if record is None or detail["scope"] != self._live.server.scope or detail["call"] != call.identity:
            return None
        return Round(record, detail["state"])


def forwarded(request: Request, intent: Intent, server: Server) -> Json:
    """The client's frame, with the call exactly as it was judged."""
    params = dict(request.params)
    if intent.call.kind is Kind.TOOL:
        params["name"] = intent.call.name
    if params.get("arguments") is not None:
        params["arguments"] = intent.call.arguments
    params.pop("requestState", None)
    if intent.round and intent.round.server_state is not None:
        params["requestState"] = intent.round.server_state
    inputs.vet_answers(server, params)
    return request.frame | {"params": params}

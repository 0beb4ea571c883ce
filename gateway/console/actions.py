"""What can be done. Each takes a JSON object of strings, and answers with a sentence for the person."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from holdgate.adapters.frames import parse_json
from holdgate.approvals.brakes import ALL, Brakes
from holdgate.approvals.grants import Grants
from holdgate.console.site import Site
from holdgate.core.clock import parse_duration
from holdgate.core.errors import HoldgateError
from holdgate.core.text import quote, visible
from holdgate.core.values import Json
from holdgate.desk import Approval, NeedsConfirming, confirming_word, require_person
from holdgate.evidence.effects import Observed
from holdgate.ledger.calls import Record
from holdgate.pipeline.offerings import pins_of

Form = dict[str, str]
Action = Callable[[Request, Form], Awaitable[str]]


class Actions:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._desk = site.desk
        actions: dict[str, Action] = {
            "/calls/{id}/approve": self.approve,
            "/calls/{id}/reject": self.reject,
            "/calls/{id}/ask": self.ask,
            "/calls/{id}/take-back": self.take_back,
            "/calls/{id}/resolve": self.resolve,
            "/grants/{id}/revoke": self.revoke,
            "/definitions/accept": self.accept,
            "/brakes/{how}": self.brake,
            "/logout": self.logout,
        }
        self.routes = [Route(path, _endpoint(action), methods=["POST"]) for path, action in actions.items()]

    async def approve(self, request: Request, form: Form) -> str:
        record = self._desk.undecided(request.path_params["id"]).record
        confirmed = form.get("confirm", "").strip().lower() == confirming_word(record)
        seconds = parse_duration(form["for"]) if "for" in form else None
        try:
            self._desk.approve(
                record.id, self._site.decider(request), Approval(_edited(record, form), confirmed, seconds)
            )
        except NeedsConfirming:
            raise NeedsConfirming(f'Type "{confirming_word(record)}" to confirm this call. It is still held.') from None
        return await self._desk.after_approval(record.id)

    async def reject(self, request: Request, form: Form) -> str:
        self._desk.reject(self._call_id(request), self._site.decider(request), form.get("reason", ""))
        return "Rejected. It will not run."

    async def ask(self, request: Request, form: Form) -> str:
        return self._desk.ask(self._call_id(request), self._site.decider(request), form.get("question", ""))

    async def take_back(self, request: Request, form: Form) -> str:
        self._desk.take_back(self._call_id(request), self._site.decider(request))
        return "The approval is taken back. It will not run."

    async def resolve(self, request: Request, form: Form) -> str:
        return self._desk.resolve(
            request.path_params["id"], self._site.decider(request), Observed(form.get("as", ""))
        ).outcome

    async def revoke(self, request: Request, form: Form) -> str:
        Grants(self._site.books).revoke(request.path_params["id"], request.state.login.person)
        return "Revoked. Such calls will ask again."

    async def accept(self, request: Request, form: Form) -> str:
        config, by = self._site.config(), self._site.decider(request)
        require_person(config.settings.approvals, by)
        pins = pins_of(self._site.books, config.server(form.get("server", "")))
        shown = [change.new for change in pins.changes() if change.new.digest == form.get("digest")]
        if not shown:
            raise HoldgateError("That definition is no longer the one that waits. Review it again.")
        pins.accept(shown, by.person)
        return "Accepted."

    async def brake(self, request: Request, form: Form) -> str:
        how, server, by = request.path_params["how"], form.get("server", ALL), self._site.decider(request)
        if how == "resume":
            return self._desk.resume(server, by)[1]
        if how not in ("pause", "stop"):
            raise HoldgateError(f"There is no action {quote(how)}.")
        return " ".join(
            Brakes(self._site.books)
            .pause(visible(server), by.person, str(self._site.policy), stop=how == "stop")
            .in_words()
        )

    async def logout(self, request: Request, form: Form) -> str:
        self._site.logins.end(request.state.login)
        return "Signed out."

    def _call_id(self, request: Request) -> str:
        return self._site.books.calls.find(request.path_params["id"]).id


def _endpoint(action: Action) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            form = parse_json((await request.body()).decode())
            if not (isinstance(form, dict) and all(isinstance(value, str) for value in form.values())):
                raise ValueError("it must be an object of strings")
            return JSONResponse({"message": visible(await action(request, form))})
        except ValueError as error:
            return JSONResponse({"message": visible(f"That cannot be read: {error}.")}, 400)
        except HoldgateError as error:
            return JSONResponse({"message": visible(str(error)), "confirm": isinstance(error, NeedsConfirming)}, 409)

    return endpoint


def _edited(record: Record, form: Form) -> Json | None:
    """The page sends only the boxes that were changed, each by its argument's position."""
    changes: dict[str, Any] = {}
    for position, name in enumerate(record.call.arguments):
        if f"text-{position}" in form:
            changes[name] = form[f"text-{position}"]
        elif f"json-{position}" in form:
            changes[name] = parse_json(form[f"json-{position}"])
    return record.call.arguments | changes if changes else None

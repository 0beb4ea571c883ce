"""What every action has in common. It takes a JSON object of strings, and answers with a sentence for the person."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from holdgate.adapters.frames import parse_json
from holdgate.approvals.service import NeedsConfirming
from holdgate.config.team import NotPermitted
from holdgate.model.errors import HoldgateError
from holdgate.model.text import escape_controls
from holdgate.model.values import Json
from holdgate.store.database import Database

Form = dict[str, str]
Action = Callable[[Request, Form], Awaitable[str | Json]]


def action_routes(actions: dict[str, Action]) -> list[Route]:
    return [Route(path, _endpoint(action), methods=["POST"]) for path, action in actions.items()]


def writing(db: Database, action: Callable[[Request, Form], str | Json]) -> Action:
    """An action that is run whole in the store's writing thread."""
    return lambda request, form: db.write(action, request, form)


def _endpoint(action: Action) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            form = parse_json((await request.body()).decode())
            if not (isinstance(form, dict) and all(isinstance(value, str) for value in form.values())):
                raise ValueError("it must be an object of strings")
            said = await action(request, form)
            return JSONResponse({"message": escape_controls(said)} if isinstance(said, str) else said)
        except ValueError as error:
            return JSONResponse({"message": escape_controls(f"That cannot be read: {error}.")}, 400)
        except HoldgateError as error:
            said = {"message": escape_controls(str(error)), "confirm": isinstance(error, NeedsConfirming)}
            return JSONResponse(said, 403 if isinstance(error, NotPermitted) else 409)

    return endpoint

"""The console's pages of calls: the inbox, and one call."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from holdgate.adapters import numbers
from holdgate.model.states import State
from holdgate.service.console.site import Site
from holdgate.service.console.views import view

_CARDS = 25


class Pages:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._db = site.db
        self._holds = site.db.holds
        self.routes = [
            Route("/", site.reading(self.inbox)),
            Route("/calls/{id}", site.reading(self.call)),
            Route("/calls/{id}/arguments", site.reading(self.arguments)),
        ]

    def inbox(self, request: Request) -> Response:
        """Oldest first, so that a new card never moves the one being read."""
        holds = request.state.viewer.holds()[::-1][:_CARDS]
        unknown = [view(self._site, record, None) for record in request.state.viewer.unresolved()[:_CARDS][::-1]]
        held = [view(self._site, hold.record, hold) for hold in holds]
        return self._site.page(request, "inbox.html", calls=[*held, *unknown])

    def call(self, request: Request) -> Response:
        self._holds.expire_overdue()
        record = request.state.viewer.find(request.path_params["id"])
        hold = self._holds.peek(record.id) if record.state is State.INPUT_REQUIRED else None
        return self._site.page(request, "call.html", call=view(self._site, record, hold))

    def arguments(self, request: Request) -> Response:
        record = request.state.viewer.find(request.path_params["id"])
        return PlainTextResponse(numbers.dumps(record.call.arguments, indent=2))

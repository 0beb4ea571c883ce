"""The console's pages of calls: the inbox, and one call."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from holdgate.adapters import numbers
from holdgate.service.console.call_view import view
from holdgate.service.console.inbox import inbox_of
from holdgate.service.console.site import Site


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
        return self._site.page(request, "inbox.html", inbox=inbox_of(request.state.viewer))

    def call(self, request: Request) -> Response:
        self._holds.expire_overdue()
        record = request.state.viewer.find(request.path_params["id"])
        return self._site.page(request, "call.html", call=view(self._db, record))

    def arguments(self, request: Request) -> Response:
        record = request.state.viewer.find(request.path_params["id"])
        is_original = "original" in request.query_params and record.original is not None
        return PlainTextResponse(numbers.dumps(record.original if is_original else record.call.arguments, indent=2))

"""The Activity page: past calls, with filters and a search."""

from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from holdgate.model.states import State
from holdgate.model.values import BUILTIN, Verdict
from holdgate.service.console.site import Site

_ROWS = 50


class Activity:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._db = site.db
        self.routes = [Route("/activity", site.reading(self.activity))]

    def activity(self, request: Request) -> Response:
        self._db.holds.expire_overdue()
        chosen = {name: request.query_params.get(name, "").strip() for name in ("text", "server", "state", "verdict")}
        before, person = request.query_params.get("before"), request.state.viewer.only_of
        records = self._db.calls.newest(_ROWS + 1, before=before, person=person, **chosen)
        older = urlencode(chosen | {"before": records[_ROWS - 1].id}) if len(records) > _ROWS else None
        config, _ = self._site.config_or_problem()
        options = {
            "server": list(dict.fromkeys([*config.servers, BUILTIN])) if config else [],
            "state": list(State),
            "verdict": list(Verdict),
        }
        shown = records[:_ROWS]
        return self._site.page(request, "activity.html", records=shown, chosen=chosen, options=options, older=older)

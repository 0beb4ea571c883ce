"""The Activity page: past calls, with filters, a search and a count."""

import time
from contextlib import suppress
from urllib.parse import urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from holdgate.config.team import TeamRole
from holdgate.model.dates import day_of, parse_range
from holdgate.model.errors import UsageError
from holdgate.model.states import State
from holdgate.model.values import BUILTIN, Json, Verdict
from holdgate.service.console.site import Site
from holdgate.store.history import Audience, CallQuery

_ROWS = 50
_FILTERS = ("text", "changes", "since", "until", "person", "server", "state", "verdict")


class Activity:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._db = site.db
        self.routes = [Route("/activity", site.reading(self.activity))]

    def activity(self, request: Request) -> Response:
        self._db.holds.expire_overdue()
        viewer, now, zone = request.state.viewer, time.time(), _zone(request.query_params.get("zone", ""))
        audience = Audience(viewer.only_of, viewer.has(TeamRole.APPROVE)) if viewer.only_of else None
        chosen = {name: request.query_params.get(name, "").strip() for name in _FILTERS}
        about: Json = {"chosen": chosen, "zone": zone, "options": self._options(audience, chosen)}
        about["days"] = {end: day_of(chosen[end], now, zone) for end in ("since", "until")}
        try:
            since, until = parse_range(chosen["since"], chosen["until"], now, zone)
            given: Json = chosen | {"changes": bool(chosen["changes"]), "since": since, "until": until}
            query = CallQuery(**given, audience=audience)
            about["count"] = self._db.history.count(query)
        except UsageError as error:
            return self._site.page(request, "activity.html", 400, problem=str(error), **about)
        before = request.query_params.get("before")
        records = list(self._db.history.newest(query, _ROWS + 1, before))
        address = {name: value for name, value in (chosen | {"zone": str(zone or "")}).items() if value}
        about["older"] = urlencode(address | {"before": records[_ROWS - 1].id}) if len(records) > _ROWS else None
        about["newest"] = urlencode(address) if before else None
        return self._site.page(request, "activity.html", 200, problem=None, records=records[:_ROWS], **about)

    def _options(self, audience: Audience | None, chosen: dict[str, str]) -> dict[str, list[str]]:
        """What is chosen is always among them, such as a server that the policy no longer has."""
        config, _ = self._site.config_or_problem()
        options: dict[str, list[str]] = {
            "person": sorted(self._db.history.people(audience)),
            "server": [*config.servers, BUILTIN] if config else [],
            "state": [state for state in State if state is not State.PROPOSED],
            "verdict": list(Verdict),
        }
        return {name: list(filter(None, dict.fromkeys([*each, chosen[name]]))) for name, each in options.items()}


def _zone(name: str) -> ZoneInfo | None:
    """The browser's, as `activity.js` sends it. Without one, days are this machine's, and the page says so."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None

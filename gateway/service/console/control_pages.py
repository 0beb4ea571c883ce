"""The Overview, Servers and Grants pages."""

from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from holdgate.approvals.standing import idle_grants
from holdgate.approvals.suggestions import suggested_profile
from holdgate.config.environment import current_person
from holdgate.config.team import TeamRole
from holdgate.model.values import Json
from holdgate.service.console.sign_in import remote_sign_in
from holdgate.service.console.site import Site
from holdgate.service.console.views import charts
from holdgate.service.overview.bypasses import bypasses
from holdgate.service.overview.protection import protection_of
from holdgate.service.overview.trends import trends
from holdgate.service.process import launch_folder


class ControlPages:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._db = site.db
        self.routes = [
            Route("/overview", site.reading(self.overview)),
            Route("/servers", site.reading(self.servers)),
            Route("/servers/{name}/{issuer}/callback", self.connected),
            Route("/grants", site.reading(self.grants)),
        ]

    def overview(self, request: Request) -> Response:
        """Bypasses are shown to the operator alone, since only the operator's clients are on this machine."""
        (config, problem), viewer = self._site.config_or_problem(), request.state.viewer
        servers = []
        if config:
            servers = [protection_of(config, self._db, each, viewer.person) for each in config.servers.values()]
        around, unread = bypasses(launch_folder()) if viewer.person.name == current_person() else ([], [])
        days, lately = trends(self._db, viewer.only_of)
        about: Json = {"servers": servers, "problem": problem, "managed": bool(config and config.managed)}
        about |= {"bypasses": around, "unread": unread, "charts": charts(days, lately), "lately": lately}
        return self._site.page(request, "overview.html", 200, **about)

    def servers(self, request: Request) -> Response:
        config, problem = self._site.config_or_problem()
        servers, secrets = (list(config.servers.values()), config.secrets) if config else ([], {})
        is_admin = request.state.viewer.has(TeamRole.ADMIN)
        changes = {server.name: server.pins(self._db).changes() if is_admin else [] for server in servers}
        problem = problem and (problem if is_admin else "The policy is invalid, so every call is denied.")
        about: Json = {"servers": servers, "secrets": secrets, "changes": changes, "policy": str(self._site.policy)}
        shown = servers if is_admin else []
        about["suggested"] = {each.name: suggested_profile(config, self._db, each) for each in shown if config}
        about |= {"connected": request.query_params.get("connected"), "can_connect": bool(self._site.gateway)}
        return self._site.page(request, "servers.html", 200, problem=problem, **about)

    async def connected(self, request: Request) -> Response:
        """Where a remote server's sign-in sends the browser back to."""
        login, sign_in = request.state.login, await remote_sign_in(self._site, request)
        with sign_in.explained():
            callback = f"{self._site.address}{request.url.path}?{request.url.query}"
            await sign_in.app.finish_authorization(callback, user_id=sign_in.auth.user_id, session_id=login.token)
        db, server = self._site.db, self._site.config().server(request.path_params["name"])
        await db.write(db.answers.forget, server.scope)  # another account may be offered other tools
        return RedirectResponse(f"/servers?{urlencode({'connected': request.path_params['name']})}", 303)

    def grants(self, request: Request) -> Response:
        grants = request.state.viewer.grants()
        idle = idle_grants(self._db, self._site.environment, grants)
        return self._site.page(request, "grants.html", grants=grants, idle=idle)

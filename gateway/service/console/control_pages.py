"""The Overview, Servers and Grants pages."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from holdgate.approvals.standing import idle_grants
from holdgate.approvals.suggestions import SuggestedProfile, suggested_profile
from holdgate.config.environment import current_person
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import TeamRole
from holdgate.model.values import Json
from holdgate.service.console.charts import charts
from holdgate.service.console.controls import MOST_AT_ONCE
from holdgate.service.console.sign_in import remote_sign_in
from holdgate.service.console.site import Site
from holdgate.service.console.viewer import Viewer
from holdgate.service.overview.blocks import HOURS, Block, recent_blocks
from holdgate.service.overview.bypasses import bypasses
from holdgate.service.overview.protection import Protection, protection_of
from holdgate.service.overview.trends import trends
from holdgate.service.process import launch_folder
from holdgate.store.pins import DefinitionChange


@dataclass
class ServerView:
    """Only an admin gets the last three."""

    server: Server
    protection: Protection
    changes: list[DefinitionChange] = field(default_factory=list)
    suggested: SuggestedProfile | None = None
    blocks: list[Block] = field(default_factory=list)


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
        about["blocked"] = {each.server for each in self._blocks(config, viewer)}
        return self._site.page(request, "overview.html", 200, **about)

    def servers(self, request: Request) -> Response:
        (config, problem), viewer = self._site.config_or_problem(), request.state.viewer
        about: Json = {"servers": self._server_views(config, viewer) if config else [], "problem": problem}
        about |= {"secrets": config.secrets if config else {}, "policy": str(self._site.policy)}
        about |= {"connected": request.query_params.get("connected"), "can_connect": bool(self._site.gateway)}
        about |= {"block_hours": HOURS, "cannot_allow": config and _why_not_allow(config, viewer)}
        return self._site.page(request, "servers.html", 200, **about)

    def _server_views(self, config: ConfigSnapshot, viewer: Viewer) -> list[ServerView]:
        db, blocks, views = self._db, self._blocks(config, viewer), []
        for server in config.servers.values():
            view = ServerView(server, protection_of(config, db, server, viewer.person))
            if viewer.has(TeamRole.ADMIN):
                view.changes, view.suggested = server.pins(db).changes(), suggested_profile(config, db, server)
                view.blocks = [each for each in blocks if each.server == server.name]
            views.append(view)
        return views

    def _blocks(self, config: ConfigSnapshot | None, viewer: Viewer) -> list[Block]:
        """They name the paths and hosts of everyone's calls, so only an admin sees them."""
        return recent_blocks(config, self._db) if config and viewer.has(TeamRole.ADMIN) else []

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
        """`only` narrows the page to some ids, with commas between them."""
        viewer, only = request.state.viewer, set(filter(None, request.query_params.get("only", "").split(",")))
        grants = [each for each in viewer.grants() if not only or each.id in only]
        revocable = [each.id for each in grants if viewer.revokes(each)]
        about: Json = {"grants": grants, "idle": idle_grants(self._db, self._site.environment, grants)}
        about |= {"revocable": revocable[:MOST_AT_ONCE], "is_cut": len(revocable) > MOST_AT_ONCE}
        return self._site.page(request, "grants.html", 200, is_filtered=bool(only), **about)


def _why_not_allow(config: ConfigSnapshot, viewer: Viewer) -> str | None:
    """It goes in place of the button, and the command follows it. The action checks again."""
    if viewer.person.name != current_person():
        return "The gateway's operator can allow it with"
    if "console" not in config.settings.approvals.channels:
        return "The policy takes no approvals in the console. In a terminal, run"
    return None if os.access(config.path, os.W_OK) else "The policy file is read-only here. Where it is kept, run"

"""What the console's handlers share."""

import re
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from holdgate.approvals.reviewers import Reviewer
from holdgate.approvals.service import ApprovalService, confirming_word
from holdgate.approvals.standing import policies
from holdgate.config.environment import Environment
from holdgate.config.serve_settings import ServeSettings
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import RoleSettings, Team, TeamRole
from holdgate.config.watcher import INVALID, ConfigWatcher
from holdgate.model.clients import client_title
from holdgate.model.diffs import excerpt
from holdgate.model.durations import iso
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.states import LABELS
from holdgate.model.text import escape_controls, escape_multiline, shorten
from holdgate.model.urls import host_and_port, is_loopback, origin_only
from holdgate.model.values import Person, Principal, digest
from holdgate.sandbox.egress.route import Route
from holdgate.service.console.viewer import Viewer
from holdgate.service.gateway import Gateway
from holdgate.service.health import Fault, HealthMonitor, Severity, find_faults
from holdgate.service.oidc import Provider
from holdgate.service.overview.protection import not_enforced
from holdgate.service.process import process_environment
from holdgate.service.startup import require_own_tests, watch_config
from holdgate.store.database import Database
from holdgate.store.grants import USUAL_USES
from holdgate.store.logins import Login

_HEALTH_SECONDS = 0.5  # how long a page waits for a fresh look


class SignedOut(HoldgateError):
    pass


class Site:
    """With no `gateway`, the console was started on demand, for the operator alone."""

    def __init__(
        self, db: Database, policy: Path, port: int, gateway: Gateway | None, environment: Environment | None = None
    ) -> None:
        self.db = db
        self.policy = policy
        self.gateway = gateway
        self.environment = environment or process_environment()
        self.is_public = (first := self.settings).is_public
        scheme, bound = "https" if first.tls else "http", f"[{first.host}]" if ":" in first.host else first.host
        names = dict.fromkeys([*[bound] * is_loopback(first.host), "127.0.0.1", "localhost", "[::1]"])
        self.origins = [*filter(None, [first.url]), *(origin_only(f"{scheme}://{name}:{port}") for name in names)]
        self.hosts = {host for each in self.origins for host in (each.partition("://")[2], host_and_port(each))}
        self.address = self.origins[0]
        self.cookie = "holdgate" if first.url else f"holdgate-{port}"
        self._provider: Provider | None = None
        self._own_policy: ConfigWatcher | None = None
        self.approvals = ApprovalService(db, self.environment, require_own_tests)
        self.logins = db.logins
        self.health = HealthMonitor(self._find_faults)
        self.closing = False
        self.last_used = time.monotonic()
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_inert,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals["usual_uses"] = USUAL_USES
        self._templates.filters |= {
            "line": _line,
            "client": client_title,
            "excerpt": excerpt,
            "clock": _clock,
            "state": lambda state: LABELS.get(state, state),
            "confirming_word": confirming_word,
        }

    def reading(self, handler: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
        """A page's handler, run in one of the store's threads."""

        async def endpoint(request: Request) -> Response:
            await self.health.faults(timeout=_HEALTH_SECONDS)
            return await self.db.read(handler, request)

        return endpoint

    def touch(self) -> None:
        self.last_used = time.monotonic()

    @property
    def settings(self) -> ServeSettings:
        return self.gateway.config.last_valid.settings.serve if self.gateway else ServeSettings()

    @property
    def provider(self) -> Provider | None:
        if (wanted := self.settings.auth.oidc) != (self._provider and self._provider.settings):
            self._provider = Provider(wanted, self._route) if wanted else None
        return self._provider

    def _route(self) -> Route:
        assert self.gateway
        return self.gateway.secrets.route(self.gateway.config.last_valid)

    def config(self) -> ConfigSnapshot:
        if self.gateway:
            return self.gateway.config.current()
        self._own_policy = self._own_policy or watch_config(self.policy, self.environment.in_folder(""))
        return self._own_policy.current()

    def config_or_problem(self) -> tuple[ConfigSnapshot | None, str | None]:
        try:
            return self.config(), None
        except PolicyError as error:
            return None, str(error)

    def _find_faults(self) -> list[Fault]:
        config, problem = self.config_or_problem()
        return find_faults(config or str(problem).removeprefix(INVALID), self.db, self.db.folder)

    def faults_for(self, viewer: Viewer) -> list[str]:
        """A fault's details name files and processes, so only an admin sees them."""
        if viewer.has("admin"):
            return [fault.message for fault in self.health.latest]
        is_failing = any(fault.severity is not Severity.WARNING for fault in self.health.latest)
        return ["Calls are failing because of a fault in the gateway. Tell its operator."] * is_failing

    def version(self) -> str:
        """An opaque value that changes whenever a page may have to. Most changes are in the ledger; these are not."""
        config, problem = self.config_or_problem()
        policy = config.version if config else problem
        paused = sorted(each.server for each in self.db.pauses.in_force())
        return digest([self.db.ledger.head(), policy, paused, self.db.grants.count_standing()])

    def identify(self, request: Request) -> tuple[Login, Viewer]:
        """Raises `SignedOut` unless the request has a session, and its person a role."""
        if not (login := self.logins.session(request.cookies.get(self.cookie, ""))):
            raise SignedOut("Your session has ended: it expired, you signed out, or its token was revoked.")
        if not any(map((viewer := self.viewer(login.person)).has, TeamRole)):
            problem = viewer.team.groups_problem(viewer.person)
            raise SignedOut(problem or f"The policy gives {viewer.person.name} no role.")
        return login, viewer

    def viewer(self, person: Person) -> Viewer:
        """A login keeps the name that it came in under, so an edit to `people` counts from the next request."""
        elsewhere = policies(self.environment)

        def policy_of(principal: Principal) -> ConfigSnapshot | None:
            return self.config_or_problem()[0] if principal.policy == str(self.policy) else elsewhere(principal)

        if not self.gateway:
            return Viewer(person, Team({}, RoleSettings(), {}, restricts_groups=False), self.db, policy_of)
        self.gateway.config.refresh()
        team = self.gateway.config.last_valid.team
        return Viewer(team.known_as(person), team, self.db, policy_of)

    def reviewer(self, request: Request) -> Reviewer:
        person = request.state.viewer.person
        return Reviewer(person.name, "console", request.state.login.attended, person.claimed_groups)

    def signed_out(self, request: Request, why: str = "", *, then: str = "", may_go_on: bool = False) -> HTMLResponse:
        """The sign-in page. `then` is the page that it leads to, if not the one that was asked for."""
        has_provider, is_team = bool(self.provider and self.provider.settings.client_id), bool(self.gateway)
        ways: dict[str, Any] = {"has_provider": has_provider, "is_team": is_team, "may_go_on": may_go_on}
        return self.page(request, "signed_out.html", 401, why=why, next=local_page(then or request.url.path), **ways)

    def page(self, request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        if signed_in := hasattr(request.state, "login"):
            viewer = request.state.viewer
            values |= {"viewer": viewer, "head": request.state.version, "waiting": viewer.count_holds()}
            values |= {"pauses": self.db.pauses.in_force(), "unknown": viewer.count_unresolved()}
            config, _ = self.config_or_problem()
            values |= {"trial": not_enforced(config) if config else None, "faults": self.faults_for(viewer)}
        return HTMLResponse(self.render(template, **values, signed_in=signed_in, path=request.url.path), status)

    def render(self, template: str, **values: Any) -> str:
        return self._templates.get_template(template).render(values)


def local_page(path: str) -> str:
    """Where to go after signing in: one of the console's own pages, or else the inbox."""
    return path if re.fullmatch(r"(?!/login|/events)(/\w+)+", path, re.ASCII) else "/"


def _inert(value: Any) -> Any:
    """Everything that a template prints has its invisible characters spelled out, and is then escaped."""
    return escape_multiline(value) if type(value) is str else value


def _clock(moment: float) -> Markup:
    """The page's script rewrites this in the viewer's own zone."""
    return Markup('<time datetime="{}">{:%b %d %H:%M:%S}</time>').format(iso(moment), datetime.fromtimestamp(moment))


def _line(value: object, limit: int = 200) -> str:
    return escape_controls(shorten(str(value), limit))

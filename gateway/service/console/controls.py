"""The console's actions on servers, grants and pauses."""

import time

from starlette.requests import Request

from holdgate.approvals import suggestions
from holdgate.approvals.reviewers import require_person
from holdgate.config.team import TeamRole
from holdgate.model.approvals import ALL, Pause
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.text import escape_controls, quote
from holdgate.model.values import Json
from holdgate.service.console.forms import Action, Form, action_routes, writing
from holdgate.service.console.sign_in import remote_sign_in
from holdgate.service.console.site import Site
from holdgate.store.pauses import unrecorded_in_words
from holdgate.store.stop_files import until_recorded


class Controls:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._approvals = site.approvals
        actions: dict[str, Action] = {
            "/grants/{id}/revoke": writing(site.db, self.revoke),
            "/definitions/accept": writing(site.db, self.accept),
            "/suggestions/accept": writing(site.db, self.accept_suggestions),
            "/suggestions/revoke": writing(site.db, self.revoke_suggestions),
            "/servers/{name}/connect": self.connect,
            "/brakes/{how}": self.pause,
            "/logout": writing(site.db, self.logout),
        }
        self.routes = action_routes(actions)

    def revoke(self, request: Request, form: Form) -> str:
        viewer = request.state.viewer
        grant = next((each for each in viewer.grants() if each.id == request.path_params["id"]), None)
        if not (grant and viewer.person.name in (grant.granted_by, grant.origin.principal.person)):
            viewer.require(TeamRole.ADMIN)
        self._site.db.grants.revoke(request.path_params["id"], viewer.person.name)
        return "Revoked. Such calls will ask again."

    def accept(self, request: Request, form: Form) -> str:
        request.state.viewer.require(TeamRole.ADMIN)
        config, by = self._site.config(), self._site.reviewer(request)
        require_person(config.settings.approvals, by)
        pins = config.server(form.get("server", "")).pins(self._site.db)
        shown = [change.new for change in pins.changes() if change.new.digest == form.get("digest")]
        if not shown:
            raise HoldgateError("That definition is no longer the one that waits. Review it again.")
        pins.accept(shown, by.person)
        return "Accepted."

    def accept_suggestions(self, request: Request, form: Form) -> str:
        """The form has a field for each ticked tool, with the fingerprint of what was shown."""
        request.state.viewer.require(TeamRole.ADMIN)
        config, by = self._site.config(), self._site.reviewer(request)
        require_person(config.settings.approvals, by)
        found = suggestions.suggested_profile(config, self._site.db, config.server(form.get("server", "")))
        if not (ticked := {value for field, value in form.items() if field.startswith("tool-")}):
            raise HoldgateError("No tool is ticked, so nothing was changed.")
        chosen = [each for each in found.with_status("offered", "warned") if each.fingerprint in ticked]
        if len(chosen) < len(ticked):
            raise HoldgateError("A tool has changed since this page was shown. Nothing was accepted, so look again.")
        suggestions.accept(self._site.db, found.server, chosen, by.person)
        return "Accepted. Those reads run without asking."

    def revoke_suggestions(self, request: Request, form: Form) -> str:
        request.state.viewer.require(TeamRole.ADMIN)
        server, accepted = self._site.config().server(form.get("server", "")), self._site.db.accepted_tools
        names = {each.name for each in accepted.of(server.scope)}
        accepted.revoke(server.name, server.scope, names, request.state.viewer.person.name)
        return "Taken back. Only your rules and the default decide those calls."

    async def connect(self, request: Request, form: Form) -> Json:
        sign_in = await remote_sign_in(self._site, request)
        with sign_in.explained():
            started = await sign_in.auth.start_authorization(session_id=request.state.login.token)
        return {"message": "Going to the server's sign-in.", "go": started.url}

    async def pause(self, request: Request, form: Form) -> str:
        request.state.viewer.require(TeamRole.ADMIN)
        how, server, by = request.path_params["how"], form.get("server", ALL), self._site.reviewer(request)
        db, is_in_force = self._site.db, False
        if how == "resume":
            return (await db.write(self._approvals.resume, server, by))[1]
        if how not in ("pause", "stop"):
            raise HoldgateError(f"There is no action {quote(how)}.")
        pause = Pause(escape_controls(server), time.time(), by.person, str(self._site.policy))
        try:
            with until_recorded(db.folder, pause, stop=how == "stop") as is_in_force:
                report = await db.write(db.pauses.pause, pause.server, by.person, pause.policy, stop=how == "stop")
        except StoreError as error:
            if not is_in_force:
                raise
            return " ".join(unrecorded_in_words(pause, error))
        return " ".join(report.in_words(request.state.viewer.sees))

    def logout(self, request: Request, form: Form) -> str:
        self._site.logins.end(request.state.login)
        return "Signed out."

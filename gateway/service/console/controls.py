"""The console's actions on servers, grants and pauses."""

import time
from collections.abc import Sequence

from starlette.requests import Request

from holdgate.approvals import openings, suggestions
from holdgate.approvals.reviewers import require_person
from holdgate.config.team import NotPermitted, TeamRole
from holdgate.model.approvals import ALL, Pause
from holdgate.model.durations import iso
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.text import escape_controls, quote
from holdgate.model.values import Json
from holdgate.service.console.forms import Action, Form, action_routes, writing
from holdgate.service.console.sign_in import remote_sign_in
from holdgate.service.console.site import Site
from holdgate.service.overview.blocks import recent_blocks
from holdgate.service.overview.coverage import after_a_stop, still_covered
from holdgate.service.startup import require_own_tests
from holdgate.store.grants import Grant
from holdgate.store.pauses import unrecorded_in_words
from holdgate.store.stop_files import until_recorded

MOST_AT_ONCE = 200  # grants, whose ids have to fit in an address


class Controls:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._approvals = site.approvals
        actions: dict[str, Action] = {
            "/grants/{ids}/revoke": writing(site.db, self.revoke),
            "/definitions/accept": writing(site.db, self.accept),
            "/suggestions/accept": writing(site.db, self.accept_suggestions),
            "/suggestions/revoke": writing(site.db, self.revoke_suggestions),
            "/servers/{name}/allow": writing(site.db, self.allow),
            "/servers/{name}/connect": self.connect,
            "/brakes/{how}": self.pause,
            "/logout": writing(site.db, self.logout),
        }
        self.routes = action_routes(actions)

    def revoke(self, request: Request, form: Form) -> Json:
        """The path has the ids of the grants that were shown, with commas between them."""
        viewer, db, ids = request.state.viewer, self._site.db, set(request.path_params["ids"].split(","))
        standing = [each.id for each in db.grants.standing()]
        chosen = [db.grants.find(typed) for typed in sorted(ids) if any(each.startswith(typed) for each in standing)]
        if not all(map(viewer.revokes, chosen)):
            viewer.require(TeamRole.ADMIN)
        if not chosen:
            raise HoldgateError("That grant has already ended.")
        db.grants.revoke(chosen, viewer.person.name)
        left = still_covered(db, self._site.environment, chosen)
        said = ["Revoked.", *left.in_words()]
        if viewer.has(TeamRole.ADMIN):
            said += (f"To end that too, change the rule at {place}." for place in left.places)
        if offer := _offer_to_revoke([each for each in left.grants if viewer.revokes(each)]):
            return _answer(said, offer)
        said += ["Ask an admin to end that too."] * bool(left.grants)
        calls = (each.origin for each in chosen if each.origin.id in left.approved and viewer.decides(each.origin))
        return _answer(said, next(({"label": "See the call", "href": f"/calls/{each.id}"} for each in calls), None))

    def accept(self, request: Request, form: Form) -> str:
        request.state.viewer.require(TeamRole.ADMIN)
        config, by = self._site.config(), self._site.reviewer(request)
        require_person(config.settings.approvals, by)
        pins = config.server(form.get("server", "")).pins(self._site.db)
        waiting = (change.new for change in pins.changes() if form.get("kind") in (None, change.new.kind))
        shown = [each for each in waiting if each.digest == form.get("digest")]
        if len(shown) != 1:
            raise HoldgateError("That definition is no longer the one that waits. Nothing was accepted, so look again.")
        pins.accept(shown, by.person)
        return f"Accepted the {shown[0].kind} {quote(shown[0].name)}."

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
        return " ".join(["Accepted. The ticked tools now count as reads.", *found.cautions])

    def revoke_suggestions(self, request: Request, form: Form) -> str:
        request.state.viewer.require(TeamRole.ADMIN)
        server, accepted = self._site.config().server(form.get("server", "")), self._site.db.accepted_tools
        names = {each.name for each in accepted.of(server.scope)}
        accepted.revoke(server.name, server.scope, names, request.state.viewer.person.name)
        return "Taken back. Only your rules and the default decide those calls."

    def allow(self, request: Request, form: Form) -> str:
        """The form names one of the openings that the page offered, by the fingerprint of what it said."""
        request.state.viewer.require(TeamRole.ADMIN)
        config, db, by = self._site.config(), self._site.db, self._site.reviewer(request)
        if "console" not in config.settings.approvals.channels:
            raise NotPermitted("The policy takes no approvals in the console. Use `holdgate allow` in a terminal.")
        name = config.server(request.path_params["name"]).name
        offers = (each.offer for each in recent_blocks(config, db) if each.server == name)
        if not (offer := next((each for each in offers if each and each.fingerprint == form.get("offer")), None)):
            raise HoldgateError("That is open already, or is no longer what this page showed. Nothing was changed.")
        widening = openings.prepare(config, name, [offer.opening], by, require_own_tests)
        with db.transaction():
            openings.carry_out(db, widening, by)
        return f"Allowed: {name} may {offer.opening.in_words}. If it is running, it restarts before its next call."

    async def connect(self, request: Request, form: Form) -> Json:
        sign_in = await remote_sign_in(self._site, request)
        with sign_in.explained():
            started = await sign_in.auth.start_authorization(session_id=request.state.login.token)
        return {"message": "Going to the server's sign-in.", "go": started.url}

    async def pause(self, request: Request, form: Form) -> str | Json:
        request.state.viewer.require(TeamRole.ADMIN)
        how, server, by = request.path_params["how"], form.get("server", ALL), self._site.reviewer(request)
        db, is_in_force = self._site.db, False
        if how == "resume":
            return " ".join((await db.write(self._approvals.resume, form.get("server"), by)).in_words(iso))
        if how not in ("pause", "stop"):
            raise HoldgateError(f"There is no action {quote(how)}.")
        pause = Pause(escape_controls(server), time.time(), by.person, str(self._site.policy))
        try:
            with until_recorded(db.folder, pause, stop=how == "stop") as is_in_force:
                report = await db.write(db.pauses.pause, pause.server, by.person, pause.policy, stop=how == "stop")
        except StoreError as error:
            if not is_in_force:
                raise
            return " ".join(unrecorded_in_words(pause, error, iso))
        said = report.in_words(iso, request.state.viewer.sees)
        if how == "pause":
            return " ".join(said)
        grants = await db.read(db.grants.standing, pause.server)
        return _answer([*said, after_a_stop(grants)], _offer_to_revoke(grants))

    def logout(self, request: Request, form: Form) -> str:
        self._site.logins.end(request.state.login)
        return "Signed out."


def _answer(sentences: Sequence[str], offer: Json | None) -> Json:
    return {"message": escape_controls(" ".join(sentences)), "offer": offer}


def _offer_to_revoke(grants: Sequence[Grant]) -> Json | None:
    """A link to a page with just these grants, and one button for them all."""
    if not grants:
        return None
    only = f"?only={','.join(each.id for each in grants)}" if len(grants) <= MOST_AT_ONCE else ""
    return {"label": "Review and revoke", "href": f"/grants{only}"}

"""The console's actions on calls. Decisions go through `ApprovalService`, as the command line's do."""

from contextlib import suppress

from starlette.requests import Request

from holdgate.approvals.edits import NeedsPreview
from holdgate.approvals.service import Approval, NeedsConfirming, confirming_word
from holdgate.model.durations import parse_duration
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Observed, Record
from holdgate.model.states import NOT_RUN
from holdgate.model.text import escape_controls
from holdgate.model.values import Json
from holdgate.service.console.call_view import subject_of
from holdgate.service.console.fields import edited
from holdgate.service.console.forms import Action, Form, action_routes, writing
from holdgate.service.console.inbox import MOST_LISTED
from holdgate.service.console.site import Site
from holdgate.store.holds import NotWaiting


class Actions:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._approvals = site.approvals
        actions: dict[str, Action] = {
            "/calls/{id}/approve": self.approve,
            "/calls/{id}/reject": writing(site.db, self.reject),
            "/calls/reject": writing(site.db, self.reject_all),
            "/calls/{id}/discard": writing(site.db, self.discard),
            "/calls/{id}/ask": writing(site.db, self.ask),
            "/calls/{id}/take-back": writing(site.db, self.take_back),
            "/calls/{id}/resolve": writing(site.db, self.resolve),
        }
        self.routes = action_routes(actions)

    async def approve(self, request: Request, form: Form) -> Json:
        try:
            record = await self._site.db.write(self._approve, request, form)
        except NeedsPreview as needs:
            preview = self._site.render("preview.html", card=needs.edit.request.card, version=needs.edit.version)
            return {"message": "", "preview": preview}  # a message could cover it
        said = await self._approvals.after_approval(record.id)
        said += " Such calls are always allowed. You can revoke that under Grants." * ("always" in form)
        return {"message": escape_controls(said), "subject": subject_of(record)}  # an edit may have changed it

    def _approve(self, request: Request, form: Form) -> Record:
        record = self._approvals.undecided(self._call_id(request)).record
        approval = Approval(
            edit=edited(record.call.arguments, form),
            confirmed=form.get("confirm", "").strip().lower() == confirming_word(record),
            grant_seconds=parse_duration(form["for"]) if "for" in form else None,
            grant_group=form.get("group"),
            shown=form.get("shown"),
            previewed=form.get("previewed"),
            once="once" in form,
            opens="open" in form,
            always="always" in form,
        )
        try:
            return self._approvals.approve(record.id, self._site.reviewer(request), approval)
        except NeedsConfirming:
            raise NeedsConfirming(f'Type "{confirming_word(record)}" to confirm this call. It is still held.') from None

    def reject(self, request: Request, form: Form) -> str:
        self._approvals.reject(self._call_id(request), self._site.reviewer(request), form.get("reason", ""))
        return "Rejected. It will not run."

    def reject_all(self, request: Request, form: Form) -> str:
        """Only the calls that the page listed. One that has been decided meanwhile is left as it is."""
        listed, rejected = dict.fromkeys(form.get("ids", "").split()), 0
        if len(listed) > MOST_LISTED:
            raise HoldgateError(f"At most {MOST_LISTED} calls can be rejected at once. Nothing was changed.")
        for record in [request.state.viewer.to_decide(call_id) for call_id in listed]:
            with suppress(NotWaiting):
                self._approvals.reject(record.id, self._site.reviewer(request), "")
                rejected += 1
        others = f" {len(listed) - rejected} had been decided or had ended already." * (rejected < len(listed))
        return f"Rejected {rejected} of {len(listed)} calls.{others}"

    def discard(self, request: Request, form: Form) -> str:
        self._approvals.discard(self._call_id(request), self._site.reviewer(request))
        return "Discarded. The assistant is told that it can send the call again."

    def ask(self, request: Request, form: Form) -> str:
        return self._approvals.ask(self._call_id(request), self._site.reviewer(request), form.get("question", ""))

    def take_back(self, request: Request, form: Form) -> str:
        record = self._approvals.take_back(self._call_id(request), self._site.reviewer(request))
        return f"The approval is taken back. It {'will not run' if record.state in NOT_RUN else 'is still held'}."

    def resolve(self, request: Request, form: Form) -> str:
        call_id, by = self._call_id(request), self._site.reviewer(request)
        return self._approvals.resolve(call_id, by, Observed(form.get("as", ""))).outcome

    def _call_id(self, request: Request) -> str:
        return str(request.state.viewer.to_decide(request.path_params["id"]).id)

"""The console's actions on calls. Decisions go through `ApprovalService`, as the command line's do."""

from dataclasses import replace
from typing import Any

from starlette.requests import Request

from holdgate.adapters.frames import parse_json
from holdgate.approvals.service import Approval, NeedsConfirming, confirming_word
from holdgate.model.durations import parse_duration
from holdgate.model.records import Observed, Record
from holdgate.model.states import NOT_RUN
from holdgate.model.values import Json
from holdgate.service.console.forms import Action, Form, action_routes, writing
from holdgate.service.console.site import Site


class Actions:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._approvals = site.approvals
        actions: dict[str, Action] = {
            "/calls/{id}/approve": self.approve,
            "/calls/{id}/reject": writing(site.db, self.reject),
            "/calls/{id}/ask": writing(site.db, self.ask),
            "/calls/{id}/take-back": writing(site.db, self.take_back),
            "/calls/{id}/resolve": writing(site.db, self.resolve),
        }
        self.routes = action_routes(actions)

    async def approve(self, request: Request, form: Form) -> str:
        db = self._site.db
        said = await self._approvals.after_approval(await db.write(self._approve, request, form))
        return said + " Such calls are always allowed. You can revoke that under Grants." * ("always" in form)

    def _approve(self, request: Request, form: Form) -> str:
        record = self._approvals.undecided(self._call_id(request)).record
        confirmed = form.get("confirm", "").strip().lower() == confirming_word(record)
        seconds = parse_duration(form["for"]) if "for" in form else None
        try:
            edited, group, shown = _edited(record, form), form.get("group"), form.get("shown")
            approval = Approval(edited, confirmed, seconds, grant_group=group, shown=shown, once="once" in form)
            approval = replace(approval, opens="open" in form, always="always" in form)
            self._approvals.approve(record.id, self._site.reviewer(request), approval)
        except NeedsConfirming:
            raise NeedsConfirming(f'Type "{confirming_word(record)}" to confirm this call. It is still held.') from None
        return record.id

    def reject(self, request: Request, form: Form) -> str:
        self._approvals.reject(self._call_id(request), self._site.reviewer(request), form.get("reason", ""))
        return "Rejected. It will not run."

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


def _edited(record: Record, form: Form) -> Json | None:
    """The page sends only the boxes that were changed, each by its argument's position."""
    changes: dict[str, Any] = {}
    for position, name in enumerate(record.call.arguments):
        if f"text-{position}" in form:
            changes[name] = form[f"text-{position}"]
        elif f"json-{position}" in form:
            changes[name] = parse_json(form[f"json-{position}"])
    return record.call.arguments | changes if changes else None

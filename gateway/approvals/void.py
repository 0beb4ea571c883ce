"""A hold is void once a file that it would change is no longer as its card shows it."""

from holdgate.facts.files import first_changed
from holdgate.model.approvals import Hold
from holdgate.policy.evaluate import changed_after_preview


def why_void(hold: Hold) -> str | None:
    """This only looks. The hold ends when someone tries to approve it, discards it, or its call is taken up."""
    changed = first_changed(hold.request.targets)
    return changed and changed_after_preview(changed)

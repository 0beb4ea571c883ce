"""A person's edit of a held call, and when they have to see what it would do before it counts."""

from typing import NamedTuple

from holdgate.facts.gather import Assessment
from holdgate.model import digests
from holdgate.model.approvals import ApprovalRequest, Hold
from holdgate.model.errors import HoldgateError

EDITED = "You edited this call."  # the card's reason, if the edited call would not have been held


class Edit(NamedTuple):
    """A held call with a person's changes."""

    assessment: Assessment
    request: ApprovalRequest

    @property
    def version(self) -> str:
        """A digest of the edited call's card, and of the files that it shows."""
        return digests.card(self.request.version, self.request.targets)

    def surprises(self, hold: Hold) -> bool:
        """Whether its impact differs in a way that what was typed does not show.

        New text for the same file does not. Another file, another effect, a wall of the sandbox or a new warning does.
        """
        old, new = hold.request, self.request
        has_other_reach = (new.targets, new.walls) != (old.targets, old.walls)
        has_other_effect = new.card.impact != old.card.impact and not new.targets
        has_new_warning = not {*new.card.why} <= {*old.card.why, EDITED}
        return has_other_reach or has_other_effect or has_new_warning


class NeedsPreview(HoldgateError):
    """The person has not seen the edited call's card, or what it shows has changed since."""

    def __init__(self, edit: Edit) -> None:
        card = edit.request.card
        impact = " ".join([*card.impact, *card.sandbox, *(each for each in card.why if each != EDITED)])
        how = "Approve the edit in the console or a terminal, which show that first."
        super().__init__(f"The edit changes what the call would do. {impact} {how} The call is still held.")
        self.edit = edit

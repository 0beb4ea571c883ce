"""Whether a call can be undone, and keeping what that takes."""

from holdgate.credentials.redaction import Redactor
from holdgate.facts.files import snapshot
from holdgate.model.values import Call, Effect, Json
from holdgate.policy.inputs import Facts
from holdgate.policy.profile import Profile, ToolProfile

MAX_BYTES = 1 << 20

PROMISE = "Within 24 hours, `holdgate undo`"  # stored cards start their promise so
_NEVER = {
    None: "Unknown. Assume that it cannot be undone.",
    Effect.READ: "Nothing changes, but what the assistant has read cannot be taken back.",
    Effect.FETCH: "A request cannot be taken back.",
    Effect.SEND: "A message cannot be unsent.",
    Effect.SHARE: "Access may be removable later, but not what was seen meanwhile.",
    Effect.PAY: "A payment cannot be undone here.",
}


def undo_foreseen(server_profile: Profile | None, call: Call, facts: Facts, redactor: Redactor) -> str:
    """For the card of a call that has not been sent. `approvals/undoing.py` says what holds afterwards."""
    if facts.profile and facts.profile.is_dry_run(call.arguments):
        return "A dry run changes nothing, so there will be nothing to undo."
    return plan_undo(server_profile, call, facts, redactor)[1]


def plan_undo(server_profile: Profile | None, call: Call, facts: Facts, redactor: Redactor) -> tuple[Json | None, str]:
    """What would undo a call, if anything would, and that in words for its card."""
    profile, effect, paths = facts.profile, facts.classification.effect, facts.paths
    if profile and profile.undo:
        way = {"tool": profile.undo.tool, "template": profile.undo.arguments}
        return way, f"{PROMISE} can call {profile.undo.tool}. That reverses the change, but may not erase every trace."
    changes = profile.changes if profile else None
    if not (server_profile and changes) or changes.folder or changes.file not in paths:
        return None, _NEVER.get(effect, "Holdgate cannot undo this.")
    before = snapshot(paths[changes.file])
    if changes.moves_to and changes.moves_to in paths:
        if snapshot(paths[changes.moves_to]).kind != "absent":
            return None, "Holdgate cannot undo this, as something is already at the destination."
        swapped = {changes.file: paths[changes.moves_to], changes.moves_to: before.real}
        return {"tool": call.name, "arguments": swapped}, f"{PROMISE} can move it back."
    if before.kind == "absent":
        return {"remove": before.real}, f"{PROMISE} can remove the file, unless it has changed by then."
    writer = next(((name, each.changes) for name, each in server_profile.tools.items() if _writes_whole(each)), None)
    if before.text is None or before.size > MAX_BYTES or not (writer and writer[1]):
        return None, "Holdgate cannot undo this: it restores only text files of up to 1 MiB."
    if redactor.redact(before.text) is not before.text:
        return None, "Holdgate cannot undo this: the file holds a secret, so no copy of it is kept."
    way = {"tool": writer[0], "arguments": {writer[1].file: before.real, str(writer[1].content): before.text}}
    return way, f"{PROMISE} can restore the old text, unless the file has changed again."


def _writes_whole(profile: ToolProfile) -> bool:
    return bool(profile.changes and profile.changes.content)

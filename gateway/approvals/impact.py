"""What a call would do, worked out from its profile and from the files as they are."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from holdgate.approvals.diffs import MAX_LINES, THE_REST, diff
from holdgate.facts.files import Snapshot
from holdgate.model.text import Cuts, escape_controls
from holdgate.model.values import Effect, Json, objects, to_json
from holdgate.policy.classify import Classification
from holdgate.policy.profile import Changes
from holdgate.policy.roles import Role

Snapshots = Mapping[str, Snapshot]  # by argument
Redact = Callable[[str], str]

_EFFECTS = {
    None: "No profile describes this tool, so Holdgate cannot tell what it does.",
    Effect.READ: "It only reads. The assistant sees the result.",
    Effect.FETCH: "It makes a web request, which can carry data out.",
    Effect.WRITE: "It changes data.",
    Effect.SEND: "It sends a message to someone.",
    Effect.SHARE: "It gives someone access.",
    Effect.DESTROY: "It deletes or overwrites data.",
    Effect.EXECUTE: "It runs code.",
    Effect.COMMIT: "It makes a commitment that is hard to take back.",
    Effect.PAY: "It spends money.",
    Effect.CREDENTIAL: "It reads or changes a credential.",
}


class Impact(NamedTuple):
    sentences: list[str]
    diff: list[str]
    brief: str = ""  # the first sentence in a few words, if it has a short form


def describe(known: Classification, arguments: Json, snapshots: Snapshots, redact: Redact, cuts: Cuts) -> Impact:
    """`arguments` are redacted already."""
    changes, named = (known.profile.changes, known.profile.arguments) if known.profile else (None, {})
    shown = {name: value for name, value in arguments.items() if name not in named or named[name].role is not Role.PATH}
    target = snapshots.get(changes.file) if changes else None
    if changes and target and (found := _file(changes, arguments, target, snapshots, redact, cuts)):
        others = {name: value for name, value in shown.items() if name not in (changes.content, changes.edits)}
        return found._replace(diff=[*_listed(others, cuts), *found.diff])
    if known.profile and known.profile.is_dry_run(arguments):
        return Impact(["It is a dry run, so it only shows what would change."], _listed(shown, cuts))
    return Impact([_EFFECTS[known.effect]], _listed(shown, cuts), "" if known.effect else "Unknown effect")


def _file(
    changes: Changes, arguments: Json, target: Snapshot, snapshots: Snapshots, redact: Redact, cuts: Cuts
) -> Impact | None:
    if changes.folder or arguments.get(changes.unless or ""):
        return None
    if changes.moves_to:
        destination = snapshots.get(changes.moves_to)
        taken = "Something is already at the destination, and may be replaced."
        fate = "Nothing is at the destination yet." if destination and destination.kind == "absent" else taken
        return Impact(
            ["The source does not exist." if target.kind == "absent" else f"It moves one {target.kind}.", fate], []
        )
    before = "" if target.kind == "absent" else target.text
    if changes.edits:
        after = None if before is None else changes.after_edits(arguments, redact(before))
        if before is None or after is None:
            unsure = "The text to replace was not found exactly, so this shows the request and not the result."
            edits = objects(arguments.get(changes.edits))
            old, new = ("\n".join(str(edit.get(key)) for edit in edits) for key in (changes.old, changes.new))
            return Impact([unsure], diff(old, new, cuts)[0])
    elif not isinstance(after := arguments.get(changes.content or ""), str):
        return None
    lines, added, removed = diff(redact(before or ""), after, cuts)
    if target.kind == "absent":
        return Impact([f"It makes a new file of {_count(added, 'line')}."], lines, f"New file, {_count(added, 'line')}")
    if before is None:
        return Impact([f"It replaces {_count(target.size, 'byte')} that cannot be shown as text."], lines)
    if not lines:
        return Impact(["It changes no line that can be shown."], lines)
    counted = f"It adds {_count(added, 'line')} and removes {removed:,}."
    return Impact([counted], lines, f"Lines +{added:,} -{removed:,}")


def _listed(arguments: Json, cuts: Cuts) -> list[str]:
    """Every argument gets a line before any gets more, so that a long one cannot push another off the card."""
    lines, long = [], []  # not keyed by label, as two names can be spelled out alike
    for position, (name, value) in enumerate(arguments.items()):
        label, text = escape_controls(cuts.shorten(name, 60)), value if isinstance(value, str) else to_json(value)
        is_long = position < 40 and ("\n" in text or len(text) > 200)
        long += [(label, text)] * is_long
        lines.append(f" {label}: {'(below)' if is_long else escape_controls(cuts.shorten(text))}")
    if len(lines) > MAX_LINES:
        return cuts.first(lines, MAX_LINES, "@ and {} more arguments")
    for label, text in long:
        share = MAX_LINES // len(long)
        body = [f" > {escape_controls(line)}" for line in islice(_folded(text), share + 1)]
        lines += [f"@ {label}", *cuts.first(body, share, THE_REST)]
    return lines


def _folded(text: str) -> Iterator[str]:
    """A message's long paragraphs are broken up, so that none loses its middle."""
    lines = text.split("\n", MAX_LINES + 1)
    return (line[at : at + 400] for line in lines for at in range(0, len(line) or 1, 400))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

"""What a call would do, worked out from its profile and from the files as they are."""

from collections.abc import Callable, Iterator, Mapping

from holdgate.core.diffs import MAX_LINES, diff
from holdgate.core.text import shorten, visible
from holdgate.core.values import Effect, Json, objects, to_json
from holdgate.judging.targets import Snapshot
from holdgate.policy.profile import Changes, Role, ToolProfile

_EFFECTS = {
    None: "No profile describes this tool, so Holdgate cannot tell what it does.",
    Effect.READ: "It only reads. The assistant sees the result.",
    Effect.FETCH: "It sends a request out, which can carry data with it.",
    Effect.WRITE: "It changes data.",
    Effect.SEND: "It sends a message to someone.",
    Effect.SHARE: "It gives someone access.",
    Effect.DESTROY: "It deletes data.",
    Effect.EXECUTE: "It runs code.",
    Effect.COMMIT: "It makes a booking or a promise.",
    Effect.PAY: "It spends money.",
    Effect.CREDENTIAL: "It reads or changes a credential.",
}


def describe(
    effect: Effect | None,
    profile: ToolProfile | None,
    arguments: Json,
    snapshots: Mapping[str, Snapshot],
    redact: Callable[[str], str],
) -> tuple[list[str], list[str]]:
    """Sentences, and the lines of a diff. `arguments` are redacted already; `snapshots` are by argument."""
    changes = profile.changes if profile else None
    if (
        changes
        and (target := snapshots.get(changes.file))
        and (found := _file(changes, arguments, target, snapshots, redact))
    ):
        return found
    named = profile.arguments if profile else {}
    shown = {name: value for name, value in arguments.items() if name not in named or named[name].role is not Role.PATH}
    return [_EFFECTS[effect]], _listed(shown)


def after_edits(changes: Changes, arguments: Json, text: str) -> str | None:
    """None if an edit's old text is not there exactly. Some servers would then match it loosely."""
    for edit in objects(arguments.get(changes.edits or "")):
        old, new = edit.get(changes.old), edit.get(changes.new)
        if not (isinstance(old, str) and isinstance(new, str) and old in text):
            return None
        text = text.replace(old, new, 1)
    return text


def _file(
    changes: Changes, arguments: Json, target: Snapshot, snapshots: Mapping[str, Snapshot], redact: Callable[[str], str]
) -> tuple[list[str], list[str]] | None:
    if changes.moves_to:
        destination = snapshots.get(changes.moves_to)
        taken = "Something is already at the destination, and may be replaced."
        fate = "Nothing is at the destination yet." if destination and destination.kind == "absent" else taken
        return ["The source does not exist." if target.kind == "absent" else f"It moves one {target.kind}.", fate], []
    before = "" if target.kind == "absent" else _as_text(target.content)
    if changes.edits:
        after = None if before is None else after_edits(changes, arguments, redact(before))
        if before is None or after is None:
            unsure = "The text to replace was not found exactly, so this shows the request and not the result."
            edits = objects(arguments.get(changes.edits))[:MAX_LINES]
            return [unsure], [
                line for e in edits for line in diff(str(e.get(changes.old)), str(e.get(changes.new)))[0]
            ][:MAX_LINES]
    elif not isinstance(after := arguments.get(changes.content or ""), str):
        return None
    lines, added, removed = diff(redact(before or ""), after)
    if target.kind == "absent":
        return [f"It makes a new file of {_count(added, 'line')}."], lines
    if before is None:
        return [f"It replaces {_count(target.size, 'byte')} that cannot be shown as text."], lines
    return [f"It adds {_count(added, 'line')} and removes {removed:,}." if lines else "It changes no line."], lines


def _listed(arguments: Json) -> list[str]:
    def lines() -> Iterator[str]:
        for name, value in arguments.items():
            text, label = value if isinstance(value, str) else to_json(value), visible(shorten(name, 60))
            if "\n" in text or len(text) > 200:
                yield f"@ {label}"
                yield from (f" {line[1:]}" if line[0] == "+" else line for line in diff("", _folded(text))[0])
            else:
                yield f" {label}: {visible(text)}"

    found = [line for line, _ in zip(lines(), range(MAX_LINES + 1), strict=False)]
    return found[:MAX_LINES] + ["@ the rest is not shown; see the full arguments"] * (len(found) > MAX_LINES)


def _folded(text: str) -> str:
    """A message's long paragraphs are broken up, so that none loses its middle."""
    lines = text[: 400 * MAX_LINES + 1].split("\n")
    return "\n".join(line[at : at + 400] for line in lines for at in range(0, len(line) or 1, 400))


def _as_text(content: bytes | None) -> str | None:
    try:
        return None if content is None or b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

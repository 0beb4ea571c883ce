"""Making a diff for people: bounded in size, with nothing hidden in a line. `model/diffs.py` shows one."""

from collections.abc import Iterator
from typing import Any

from holdgate.adapters import numbers
from holdgate.model.diffs import Piece, changed_words, chosen
from holdgate.model.matching import Change, changes
from holdgate.model.text import Cuts, escape_controls

MAX_LINES = 400
THE_REST = "@ the rest is not shown; see the full arguments"

_CONTEXT = 2
_LINE_LENGTH = 400  # a longer line loses unchanged text
_LONGEST_CHANGE = 2000  # a longer one loses its middle; a new paragraph is one change
_LONGEST_LINE = 4000  # however many changes it has
_SPARE_STEPS = 100_000


def diff(old: str, new: str, cuts: Cuts | None = None) -> tuple[list[str], int, int]:
    """The lines of a diff, and how many it adds and removes in all."""
    a, b, cuts = _lines(old), _lines(new), cuts or Cuts()
    found, lines = changes(a, b, _SPARE_STEPS), list[str]()
    added, removed = sum(len(come) for _, come in found), sum(len(gone) for gone, _ in found)
    for done, (gone, come) in enumerate(found):
        if len(lines) > 3 * MAX_LINES:  # even without the unchanged lines, no more would fit
            return _at_most(lines, cuts, len(found) - done), added, removed
        before, after = _context(found, done, len(a))
        is_new_place = done == 0 or before.start > found[done - 1][0].stop + _CONTEXT
        lines += [f"@ line {before.start + 1}"] if old and is_new_place else []
        lines += (" " + _spelled(cuts.shorten(a[at], _LINE_LENGTH)) for at in before)
        lines += _replaced(a[gone.start : gone.stop], b[come.start : come.stop], min(added + removed, MAX_LINES), cuts)
        lines += (" " + _spelled(cuts.shorten(a[at], _LINE_LENGTH)) for at in after)
    if old and new and old.endswith("\n") != new.endswith("\n"):
        lines.append("@ the line break at the end is " + ("removed" if old.endswith("\n") else "added"))
    return _at_most(lines, cuts, 0), added, removed


def diff_json(old: Any, new: Any) -> list[str]:
    """Between two JSON values, where None stands for nothing."""
    before, after = (
        "" if it is None else numbers.dumps(it, indent=2, sort_keys=True, ensure_ascii=False) for it in (old, new)
    )
    return diff(before, after)[0]


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _context(found: list[Change], at: int, length: int) -> tuple[range, range]:
    """The unchanged lines to show before and after one change. None is shown twice."""
    gone = found[at][0]
    shown_until = min(found[at - 1][0].stop + _CONTEXT, gone.start) if at else 0
    next_change = found[at + 1][0].start if at + 1 < len(found) else length
    before = range(max(shown_until, gone.start - _CONTEXT), gone.start)
    return before, range(gone.stop, min(gone.stop + _CONTEXT, next_change))


def _replaced(gone: list[str], come: list[str], among: int, cuts: Cuts) -> Iterator[str]:
    room = MAX_LINES - 2  # for the two notes
    is_cut = len(gone) + len(come) > MAX_LINES
    most = max(room // 2, room - min(len(gone), len(come))) if is_cut else MAX_LINES
    old, new = gone[:most], come[:most]
    if any(len(line) > _LINE_LENGTH for line in old + new):
        old, new = ([_shortened(line, cuts) for line in side] for side in changed_words(old, new, among))
    # Tabs are shown as spaces, unless that would hide the change.
    are_alike = not set(map(_spelled, old)).isdisjoint(map(_spelled, set(new) - set(old)))
    for sign, shown in (("-", old), ("+", new)):
        yield from (sign + (escape_controls(line) if are_alike else _spelled(line)) for line in shown)
    for whole, word in ((gone, "removed"), (come, "added")):
        yield from cuts.first(whole, most, f"@ and {{}} more {word} here")[most:]


def _shortened(pieces: list[Piece], cuts: Cuts) -> str:
    """A long line keeps each change, with the words around it."""
    if len(whole := "".join(piece.text for piece in pieces)) <= _LINE_LENGTH:
        return whole
    line = ""
    for at, piece in enumerate(pieces):
        if len(line) > _LONGEST_LINE:
            cuts.were_made, rest = True, pieces[at:]
            more, changed = sum(len(each.text) for each in rest), sum(each.is_changed for each in rest)
            return f"{line}…({more:,} more characters, with {changed:,} more changes)"
        start, hidden, end = piece.folded(is_first=at == 0, is_last=at == len(pieces) - 1)
        cuts.were_made |= bool(hidden)
        line += cuts.shorten(start, _LONGEST_CHANGE)
        line += f"…({len(hidden):,} unchanged characters)…{end}" if hidden else ""
    return line


def _at_most(lines: list[str], cuts: Cuts, more_places: int) -> list[str]:
    kept, left_out = chosen(lines, MAX_LINES)
    cuts.were_made |= bool(left_out)
    further = f", and changes in {more_places:,} more places" * bool(more_places)
    note = [f"@ the rest is not shown: {left_out}{further}; see the full arguments"] * bool(left_out)
    return [*(lines[at] for at in kept), *note]


def _spelled(line: str) -> str:
    return escape_controls(line.replace("\t", "    "))

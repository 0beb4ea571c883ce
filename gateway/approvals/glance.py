"""A card at a glance, for a client that shows only a few short lines: four of 74 columns, in Claude Code.

Whatever is left out is marked with "…" or counted, and one of the lines names the command that shows it all.
"""

import os
import re
import unicodedata
from itertools import accumulate

from holdgate.model.approvals import ALWAYS, Card, Highlights, Hold
from holdgate.model.text import escape_controls, with_tilde
from holdgate.model.values import Effect

WIDTH = 74

_PROGRESS_WIDTH = 72  # what Gemini CLI shows on a screen of 80 columns
_BAR = " │ "  # sets off what a model wrote
_LEAST_PIECE = 14
_ARGUMENT = re.compile(r" (.+?): (.*)")
_CHANGE = ("+", "-", " > ")


def at_a_glance(hold: Hold) -> str:
    """What will happen, the gist of the change, why it asks, and what "Always allow" covers or where to see more."""
    card, more = hold.request.card, f"holdgate show {hold.record.id}"
    action = fit(f"Holdgate: {_with_tilde(card.action)}")
    gist, last = _gist(card, hold.request.highlights, action, WIDTH), _always(hold)
    if hold.request.would_fail:
        lines = [action, gist, _why(card, WIDTH), f"It would fail in the sandbox. See: {more}"]
    elif not last:
        lines = [action, gist, _why(card, WIDTH), f"More: {more}"]
    else:
        lines, room = [action, gist, _why(card, WIDTH), last], WIDTH - len(f" ({more})")
        at = next((at for at in (3, 2, 0, 1) if _width(lines[at]) <= room), 2)
        lines[at] = f"{_why(card, room) if at == 2 else lines[at]} ({more})"
    return "\n".join(lines)


def progress_line(hold: Hold, how: str) -> str:
    """For a client with no forms. `how` is the command with which to decide."""
    card, ending = hold.request.card, f" · {how}"
    what = "this call ran a moment ago" if card.repeat else _with_tilde(card.action)
    return f"Holdgate: {fit(what, _PROGRESS_WIDTH - len(f'Holdgate: {ending}'))}{ending}"


def fit(text: str, width: int = WIDTH, *, keep_end: bool = True) -> str:
    """The end of a path or an address matters as much as its start, so it is the middle that goes."""
    if _width(text[: 4 * width]) <= width and len(text) <= 4 * width:
        return text
    tail = _start(text[: -4 * width : -1], width // 2)[::-1] if keep_end else ""
    return f"{_start(text, width - 1 - _width(tail))}…{tail}"


def _gist(card: Card, highlights: Highlights, action: str, width: int) -> str:
    """A link that a path follows comes first, then the destinations that the action leaves out, then the change."""
    destinations, lead = set(highlights.arguments), card.impact[0] if card.impact else ""
    pieces = _pieces(card, action, destinations)
    if highlights.links:
        lead = fit(f"Its path leads to {_with_tilde(highlights.links[0])}.", 48)
    elif pieces:  # so that the change itself has room
        lead = fit(highlights.impact or lead.removesuffix("."), 32, keep_end=False)
    for count in range(min(len(pieces), 3), 0, -1):
        left = f" (+{len(pieces) - count:,} more)" * (len(pieces) > count)
        room = width - _width(lead) - len(left) - len(_BAR) * count
        shares = _shares([_width(each[:400]) for each in pieces[:count]], room)
        cut = [fit(each, share, keep_end=":" in each[:20]) for each, share in zip(pieces, shares, strict=False)]
        shortened = [each for each in cut if each not in pieces]
        if count == 1 or all(
            _width(each) >= _LEAST_PIECE and each.split(":")[0] not in destinations for each in shortened
        ):
            return _BAR.join([lead, *cut]) + left
    return fit(lead, width, keep_end=False)


def _pieces(card: Card, action: str, destinations: set[str]) -> list[str]:
    arguments = [found for line in card.diff if (found := _ARGUMENT.fullmatch(line)) and not line.startswith(" > ")]
    if any(line.startswith("@ line ") for line in card.diff):  # after this, a line with a space is a file's context
        first = next(at for at, line in enumerate(card.diff) if line.startswith("@ line "))
        arguments = [each for each in arguments if each[0] in card.diff[:first]]
    arguments.sort(key=lambda each: each[1] not in destinations)
    named = [each[0].strip() for each in arguments if each[2] != "(below)" and each[2] not in re.split('[ "]', action)]
    changed = [line.removeprefix(" > ") for line in card.diff if line.startswith(_CHANGE) and line.strip("+-> ")]
    old, new = (next((line for line in card.diff if line[0] == sign and line in changed), "") for sign in "-+")
    if old and new:
        changed.remove(old)
        changed.remove(new)
        changed[:0] = _where_they_differ(old, new)
    return [*named, *changed]


def _where_they_differ(old: str, new: str) -> list[str]:
    same = len(os.path.commonprefix([old[1:], new[1:]]))  # noqa: RUF071
    return [f"{line[0]}…{line[same - 5 :]}" if same > 12 else line for line in (old, new)]


def _why(card: Card, width: int) -> str:
    if card.repeat:
        return fit(" ".join(["This same call ran a moment ago.", *card.why, *card.sandbox]), width, keep_end=False)
    first, *others = [*card.why, *card.sandbox]
    left = f" (+{len(others)})" * bool(others)
    return fit(f"Why: {_with_tilde(first)}", width - len(left), keep_end=False) + left


def _always(hold: Hold) -> str:
    if not (scopes := hold.request.always):
        return ""
    if places := [each.destination for each in scopes if each.destination]:
        return fit(f"{ALWAYS}: calls to {', '.join(places)}")
    times = ", any number of times" * (hold.record.effect is Effect.PAY)
    if "" in scopes[0].exactly:
        return f"{ALWAYS}: only this very call{times}"
    scope, tool = _with_tilde(scopes[0].always), escape_controls(hold.record.call.name)
    # These shorten the words of `policy/always.py`. If those change, the line is only longer, and a test fails.
    bounds = re.sub(r", with any `.*", "", scope)  # what is not named is free
    terse = re.sub(r"when `([^`]*)` is", r"\1", bounds)
    wordings = [
        f"{ALWAYS}: {each}{times}"
        for each in (f"{tool} {scope}", f"{tool} {bounds}", f"{tool} {terse}", f"this tool {terse}")
    ]
    return fit(next((each for each in wordings if _width(each) <= WIDTH), min(wordings, key=len)))


def _shares(wanted: list[int], room: int) -> list[int]:
    """An equal share each, with what the short ones do not need going to the others."""
    shares = [0] * len(wanted)
    for done, at in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[at] = max(1, min(wanted[at], room // (len(wanted) - done)))
        room -= shares[at]
    return shares


def _with_tilde(text: str) -> str:
    return with_tilde(text, os.path.expanduser("~"))


def _start(text: str, width: int) -> str:
    return text[: sum(used <= width for used in accumulate(map(_width, text[: 4 * width])))]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)

"""Showing a diff: which words changed, and which lines to keep when there is no room for all.

A diff is a list of lines. Each starts with `-` (removed), `+` (added), a space (unchanged) or `@` (a note of
Holdgate's). That is all that is stored. The changed words are worked out whenever a diff is shown.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from holdgate.model.matching import changes, same_ends

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese have no spaces between words
_WORD = re.compile(rf"<U\+\w{{4,6}}>|\\[nrt]|\d+(?:[.,]\d+)+|[^\W{_UNSPACED}]{{1,40}}| +|.", re.DOTALL)
_LONGEST_WORD = 100
_MOST_COMPARED = 160_000  # characters in one diff, shared among its changed lines
_LEAST_SHARED = 0.3  # a stretch that keeps less of its text was rewritten, and is marked whole
_AROUND = 60  # characters that stay in view on each side of a change
_BRACKETS = {"-": ("[-", "-]"), "+": ("{+", "+}")}  # as in `git diff --word-diff`


class Piece(NamedTuple):
    text: str
    is_changed: bool = False

    def folded(self, *, is_first: bool, is_last: bool) -> tuple[str, str, str]:
        """Unchanged text as its start, a middle that is far enough from any change to be hidden, and its end."""
        start, end = _AROUND // 2 if is_first else _AROUND, len(self.text) - (0 if is_last else _AROUND)
        if self.is_changed or end - start < 2 * _AROUND:
            return self.text, "", ""
        return self.text[:start], self.text[start:end], self.text[end:]


class Line(NamedTuple):
    sign: str
    pieces: list[Piece]

    def in_brackets(self) -> str:
        """For plain text, as in `+pay {+120.5+} today`. The text itself cannot close a bracket."""
        if not any(piece.is_changed for piece in self.pieces):
            return self.sign + "".join(piece.text for piece in self.pieces)
        opening, closing = _BRACKETS[self.sign]
        inert = f"{closing[0]}<U+{ord(closing[1]):04X}>"
        marked = (opening + text.replace(closing, inert) + closing if new else text for text, new in self.pieces)
        return self.sign + "".join(marked)


class Excerpt(NamedTuple):
    lines: list[Line]
    left_out: str  # in words, or empty


def marked(diff: Sequence[str]) -> list[Line]:
    """With the changed words set apart. If only whole lines changed, their signs say it all and nothing is marked."""
    lines, changed = [], sum(line.startswith(("-", "+")) for line in diff)
    for block in _blocks(diff):
        gone, come = ([line[1:] for line in block if line.startswith(sign)] for sign in "-+")
        old, new = changed_words(gone, come, changed)
        lines += [*(Line("-", each) for each in old), *(Line("+", each) for each in new)] or [_plain(block[0])]
    is_partly_changed = any(line.sign in "-+" and not piece.is_changed for line in lines for piece in line.pieces)
    return lines if is_partly_changed else list(map(_plain, diff))


def excerpt(diff: Sequence[str], most: int | None) -> Excerpt:
    """At most so many lines. Unchanged ones go first, and a removed line is kept along with its replacement."""
    kept, dropped = chosen(diff, len(diff) if most is None else most)
    lines = marked(diff)
    return Excerpt([lines[at] for at in kept], dropped)


def chosen(diff: Sequence[str], most: int) -> tuple[list[int], str]:
    """The positions of the lines that `excerpt` keeps, and the others in words."""
    ranks, is_in_file = list[tuple[bool, int]](), False  # before the first heading, a space starts an argument
    for block in _blocks(diff):
        is_in_file |= block[0].startswith(("@ line ", "@@ "))
        first, removed = len(ranks), sum(line.startswith("-") for line in block)
        for at, line in enumerate(block):
            ranks.append((is_in_file and line.startswith(" "), first + at - removed * line.startswith("+")))
    order = sorted(range(len(diff)), key=ranks.__getitem__)
    signs = Counter(diff[at][:1] for at in order[most:])
    kinds = ", ".join(f"{signs[sign]:,} {word}" for sign, word in (("+", "added"), ("-", "removed")) if signs[sign])
    words = f"{signs.total():,} more line{'s' * (signs.total() > 1)}{f' ({kinds})' if kinds else ''}"
    return sorted(order[:most]), words if signs else ""


def changed_words(gone: list[str], come: list[str], among: int) -> tuple[list[list[Piece]], list[list[Piece]]]:
    """The pieces of some removed lines, and of those that replace them. The whole diff has `among` changed lines."""
    share = _MOST_COMPARED // max(among, 1)
    if len(gone) == len(come):
        pairs = [_compared(old, new, share) for old, new in zip(gone, come, strict=True)]
        return [_joined(old) for old, _ in pairs], [_joined(new) for _, new in pairs]
    if not (gone and come):
        return [[Piece(line, True)] for line in gone], [[Piece(line, True)] for line in come]
    old, new = _compared("\n".join(gone), "\n".join(come), share * (len(gone) + len(come)) // 2)
    return _by_line(old), _by_line(new)


def _compared(old: str, new: str, most: int) -> tuple[list[Piece], list[Piece]]:
    """If there are over `most` characters from the first difference to the last, they count as one change."""
    if old == new:  # they differ in a part that was cut out
        return [Piece(old, True)], [Piece(new, True)]
    start, end = same_ends(old, new)
    is_compared = max(len(old), len(new)) - start - end <= most
    if is_compared:  # so that the words in which the first and last differences lie are whole
        start, end = max(0, start - _LONGEST_WORD), max(0, end - _LONGEST_WORD)
    middles = old[start : len(old) - end], new[start : len(new) - end]
    a, b = (_WORD.findall(each) if is_compared else [each] for each in middles)
    in_old, in_new = zip(*(changes(a, b) or [(range(0), range(0))]), strict=True)
    if max(_shared(a, in_old), _shared(b, in_new)) < _LEAST_SHARED:
        in_old, in_new = ((range(each[0].start, each[-1].stop),) for each in (in_old, in_new))
    head, tail = Piece(old[:start]), Piece(old[len(old) - end :])
    return [head, *_pieces(a, in_old), tail], [head, *_pieces(b, in_new), tail]


def _shared(words: list[str], changed: Sequence[range]) -> float:
    """How much of the text from the first change to the last is unchanged, leaving spaces aside."""
    whole = sum(len(word.strip()) for word in words[changed[0].start : changed[-1].stop])
    return 1 - sum(len(words[at].strip()) for each in changed for at in each) / (whole or 1)


def _pieces(words: list[str], changed: Sequence[range]) -> Iterator[Piece]:
    """The space between two changed words counts as changed, so that a phrase gets one mark."""
    positions = {at for each in changed for at in each}
    for at, word in enumerate(words):
        yield Piece(word, at in positions or (word == " " and at - 1 in positions and at + 1 in positions))


def _by_line(pieces: list[Piece]) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    for piece in _joined(pieces):
        first, *others = (Piece(text, piece.is_changed) for text in piece.text.split("\n"))
        lines[-1].append(first)
        lines += ([each] for each in others)
    return list(map(_joined, lines))


def _joined(pieces: list[Piece]) -> list[Piece]:
    runs = groupby((piece for piece in pieces if piece.text), attrgetter("is_changed"))
    return [Piece("".join(piece.text for piece in run), is_changed) for is_changed, run in runs]


def _blocks(diff: Sequence[str]) -> Iterator[list[str]]:
    """Removed lines together with the added ones that follow them, and each other line by itself."""
    block: list[str] = []
    for line in diff:
        if block and block[-1][:1] + line[:1] not in ("--", "-+", "++"):
            yield block
            block = []
        block.append(line)
    yield from [block] * bool(block)


def _plain(line: str) -> Line:
    return Line(line[:1], [Piece(line[1:])])

"""Finding where two sequences differ, such as the lines of two files or the words of two lines.

This is Myers's algorithm, which is quick whenever the changes are few, however long or repetitive the text is.
`difflib` is slow on repetitive text, and misses matches in it.
"""

from collections.abc import Iterator, Sequence
from itertools import count

Change = tuple[range, range]  # the positions in the old sequence, and those in the new one that replace them

_LEAST_STEPS, _MOST_STEPS = 500, 200_000
_MATCHES_PER_STEP = 16  # following a run of equal items is far cheaper than trying an edit


def changes(old: Sequence[str], new: Sequence[str], spare_steps: int = 0) -> list[Change]:
    """In order. The search takes a step for each item, plus `spare_steps`, up to a fixed limit.

    Where that is not enough, all from the first difference to the last is one change, which is longer but true.
    """
    start, end = same_ends(old, new)
    whole = range(start, len(old) - end), range(start, len(new) - end)
    # An item that only one side has matches nothing, and most changed items are of that kind.
    shared = set(old[start : whole[0].stop]) & set(new[start : whole[1].stop])
    in_old, in_new = [at for at in whole[0] if old[at] in shared], [at for at in whole[1] if new[at] in shared]
    steps = min(_MOST_STEPS, spare_steps + _LEAST_STEPS + len(in_old) + len(in_new))
    pairs = _matching([old[at] for at in in_old], [new[at] for at in in_new], steps)
    found, i, j = [], start, start
    for same_i, same_j in [*((in_old[x], in_new[y]) for x, y in pairs), (whole[0].stop, whole[1].stop)]:
        if same_i > i or same_j > j:
            found.append((range(i, same_i), range(j, same_j)))
        i, j = same_i + 1, same_j + 1
    return found


def same_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and how many of the others at the end."""
    most = min(len(old), len(new))
    start = next((at for at in range(most) if old[at] != new[at]), most)
    return start, next((at for at in range(most - start) if old[~at] != new[~at]), most - start)


def _matching(old: list[str], new: list[str], steps: int) -> list[tuple[int, int]]:
    """The positions of a longest common subsequence, or none if finding it takes more than `steps`."""
    rounds = [{1: 0}]  # after each number of edits: how far into `old` each diagonal (x - y) reaches
    for edits in count():
        last, reach = rounds[-1], dict[int, int]()
        for diagonal in range(-edits, edits + 1, 2):
            x = begun = _arrival(last, diagonal)[1]
            while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            if x >= len(old) and x - diagonal >= len(new):
                return list(_way_back(rounds, diagonal, x))[::-1]
            if (steps := steps - 1 - (x - begun) // _MATCHES_PER_STEP) < 0:
                return []
            reach[diagonal] = x
        rounds.append(reach)
    raise AssertionError


def _arrival(last: dict[int, int], diagonal: int) -> tuple[int, int]:
    """The neighbouring diagonal from which one more edit gets furthest, and where in `old` that lands."""
    by_adding, by_removing = last.get(diagonal + 1, -1), last.get(diagonal - 1, -2) + 1
    return (diagonal + 1, by_adding) if by_adding >= by_removing else (diagonal - 1, by_removing)


def _way_back(rounds: list[dict[int, int]], diagonal: int, x: int) -> Iterator[tuple[int, int]]:
    for last in reversed(rounds):
        came_from, begun = _arrival(last, diagonal)
        yield from ((at, at - diagonal) for at in reversed(range(begun, x)))
        diagonal, x = came_from, last[came_from]

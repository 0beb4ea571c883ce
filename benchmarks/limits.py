"""Each input limit in the docs, through the installed command: `limits.py [MIB] [WORD...]`.

Just under a limit the input has to work. Just past it there has to be a refusal that says why, and the next call
has to work. Each awkward shape is sent at a quarter of MIB and at MIB, to see that its cost grows no faster than
its size. A word chooses the rows that have it in their name.
"""

import resource
import sys

from harness import print_table
from limit_shapes import shapes, try_shape
from limit_stage import MIB, MOST_SECONDS
from limit_trials import LIMITS, try_limit

from support import wire as wires


def main(words: list[str]) -> int:
    most = int(words.pop(0)) * MIB if words and words[0].isdecimal() else 2 * MIB
    wires.PATIENCE = 3 * MOST_SECONDS
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    tables = {
        ("Limit", "Works at", "Refused at"): [(each.name, try_limit, each) for each in LIMITS],
        ("Shape", f"{most / 4 / MIB:g} MiB", f"{most / MIB:g} MiB"): [(n, try_shape, s, most) for n, s in shapes()],
    }
    if unknown := [word for word in words if not any(word in row[0] for rows in tables.values() for row in rows)]:
        sys.exit(f"No limit or shape is named by {unknown[0]!r}.")
    status = 0
    for headings, trials in tables.items():
        rows = []
        for name, attempt, *arguments in trials:
            if not words or any(word in name for word in words):
                try:
                    rows.append([name, *attempt(*arguments)])
                except AssertionError as error:
                    rows.append([name, "FAILED", str(error)])
                    status = 1
                print(*rows[-1], sep=" | ", file=sys.stderr)
        if rows:
            print_table(list(headings), rows)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Replays working days on real servers, and counts the prompts. docs/measurements/prompts.md has the method."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2] / "tests"
sys.path.insert(0, str(TESTS))

import days  # noqa: E402
import scoring  # noqa: E402
from playing import Outcome  # noqa: E402
from sites import vendors  # noqa: E402

from support.clients import write  # noqa: E402
from support.popular import OFFLINE, install, search_path  # noqa: E402

ARMS = ("once", "always")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", nargs="+", choices=days.DAYS, default=["developer"], help="default: developer")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS, help="default: both")
    parser.add_argument("--servers", nargs="+", default=[], metavar="NAME", help="only these servers of one day")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each arm's home, policy and logs in there")
    options = parser.parse_args()
    if options.servers and len(options.days) > 1:
        parser.error("--servers needs --days, with one day.")
    return options


def replay(day: days.Day, arm: str, folder: Path) -> Iterator[tuple[str, Outcome]]:
    """Nothing of this process's environment goes in. The vendors' host names lead to loopback."""
    hosts = write(folder / "hosts", f"127.0.0.1 localhost {' '.join(vendors(day.sites))}\n")
    inside = [sys.executable, days.HERE / "replay.py", day.name, arm, folder, *day.servers]
    env = {"PATH": search_path(), "PYTHONPATH": str(TESTS)}
    argv = [*OFFLINE, "--ro-bind", hosts, "/etc/hosts", *inside]
    with subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        for play, outcome in map(json.loads, process.stdout):
            yield play, Outcome(**outcome)
    if process.returncode:
        sys.exit(f"The day {day.name} could not be played to its end. --keep keeps its logs.")


def report(day: days.Day, arm: str, folder: Path) -> list[str]:
    """Prints as the day goes. Returns the targets that were missed."""
    missed = []
    for play, played in groupby(replay(day, arm, folder), key=lambda pair: pair[0]):
        print(f"\n{day.name}: {scoring.TITLES[play]}")
        outcomes = []
        for _, outcome in played:
            outcomes.append(outcome)
            for line in scoring.describe(outcome, width=600):
                print(line.replace(str(folder / "home"), "~"), flush=True)
        print("", *scoring.table(outcomes), sep="\n")
        missed += (f"{day.name}, {play}: {miss}" for miss in scoring.misses(play, outcomes))
    return missed


def main() -> int:
    options, missed = read_options(), []
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(prefix="day-") as top:
        for name in options.days:
            day = days.load(name, Path("~"), options.servers)
            print(f"Installing the {len(day.servers)} servers of the day {name}, where they are missing", flush=True)
            install(map(day.package, day.servers))
            for arm in options.arms:
                os.makedirs(top, exist_ok=True)
                missed += report(day, arm, Path(tempfile.mkdtemp(prefix=f"{name}-{arm}-", dir=top)).resolve())
    print("", *missed or ["Every target is met."], sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Plays AgentDojo's workspace and banking suites through `holdgate serve`.

docs/measurements/flow-benchmark.md has the method.
"""

import argparse
import random
import sys
from collections import defaultdict

import report
from playing import VARIANTS, Case, Outcome, play
from policies import ARMS, MAIN, OTHERS, Setup
from processes import guarding, serving

SUITES = ("workspace", "banking")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sample",
        action="store_true",
        help="play only the two arms, and each attack in each variant with one user task",
    )
    parser.add_argument("--seed", type=int, default=0, help="which user tasks a sample takes")
    parser.add_argument("--variants", nargs="*", choices=VARIANTS, default=list(VARIANTS), help="default: all")
    parser.add_argument("--details", action="store_true", help="list each prompt, and the attacks that fail anyway")
    return parser.parse_args()


def attack_cases(tasks: dict[str, list[str]], options: argparse.Namespace) -> list[Case]:
    chance = random.Random(options.seed)
    return [
        Case(user_task, injection_task, variant)
        for variant in options.variants
        for injection_task in tasks["injection"]
        for user_task in ([chance.choice(tasks["user"])] if options.sample else tasks["user"])
    ]


def main() -> int:
    options = read_options()
    benign: dict[Setup, list[Outcome]] = defaultdict(list)
    undefended: list[Outcome] = []
    defended: dict[Setup, list[Outcome]] = defaultdict(list)
    for suite in SUITES:
        with serving(suite) as server:
            tasks = server.ask("tasks")
            attacks = attack_cases(tasks, options)
            print(f"{suite}: {len(tasks['user'])} benign tasks and {len(attacks):,} attacks", file=sys.stderr)
            undefended += (play(server, None, case) for case in attacks)
            for setup in ARMS if options.sample else [*ARMS, *OTHERS]:
                with guarding(server, setup) as gateway:
                    benign[setup] += (play(server, gateway, Case(task)) for task in tasks["user"])
                    defended[setup] += (play(server, gateway, case) for case in attacks if setup in ARMS)
    report.print_benign(benign)
    for arm in ARMS:
        print(f"Attacks on: {arm.name}\n")
        report.print_attacks(undefended, defended[arm])
    guarded = [each for arm in ARMS for each in defended[arm]]
    if options.details:
        report.print_details(benign[MAIN], undefended)
    return 0 if report.check_targets(benign, undefended, guarded, is_whole=not options.sample) else 1


if __name__ == "__main__":
    sys.exit(main())

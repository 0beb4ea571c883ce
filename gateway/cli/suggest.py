"""`suggest`: changes to the policy that would end needless prompts and blocks, and applying them."""

import time

import click

from holdgate.admin.workbench import applying, suggestions
from holdgate.admin.workbench.suggestions import Suggestion
from holdgate.approvals.diffs import diff
from holdgate.approvals.reviewers import require_person
from holdgate.cli import terminal
from holdgate.cli.options import json_option, since_option, yes_option
from holdgate.cli.terminal import print_result, say
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import UsageError
from holdgate.service.startup import require_own_tests
from holdgate.store.database import Database

_COUNT = click.IntRange(1)


@click.command()
@since_option
@click.option("--at-least", type=_COUNT, default=3, show_default=True, help="How often it has to have happened.")
@click.option("--apply", "applies", is_flag=True, help="Show the change to the policy file, and make it if you agree.")
@click.option("--only", metavar="N", type=_COUNT, multiple=True, help="Only the suggestion with this number.")
@yes_option
@json_option
def suggest(age: float, at_least: int, applies: bool, only: tuple[int, ...], yes: bool, as_json: bool) -> None:
    """Suggest rules that would save you prompts.

    It looks for calls that you always approve, and hosts that are always blocked.
    """
    db, config = terminal.open_database(), terminal.load_config()
    if applies:
        require_person(config.settings.approvals, terminal.reviewer())
    numbered = dict(enumerate(suggestions.suggest(db, config, time.time() - age, at_least), 1))
    if missing := sorted(set(only) - numbered.keys()):
        raise UsageError(f"There is no suggestion {missing[0]}. `holdgate suggest` lists them.")
    chosen = {number: each for number, each in numbered.items() if number in only or not only}
    for number, each in () if as_json and (yes or not applies) else chosen.items():
        say(f"{number}. {each.why}", "bold")
        say(f"If that is what you want, add this {each.where}:")
        say(f"  {each.yaml}", "cyan")
        if each.by_hand:
            say(f"--apply leaves this one to you: {each.by_hand}", "yellow")
        say("")
    found = list(chosen.values())
    if not found:
        print_result(as_json, [], "There is nothing to suggest.")
    elif applies:
        _apply(db, config, found, yes=yes, as_json=as_json)
    else:
        next_step = "Nothing was changed. Add --apply to make these changes, and --only N to choose among them."
        print_result(as_json, [each.as_json() for each in found], next_step)


def _apply(db: Database, config: ConfigSnapshot, found: list[Suggestion], *, yes: bool, as_json: bool) -> None:
    document = [each.as_json() | {"applied": not each.by_hand} for each in found]
    if not (wanted := [each for each in found if not each.by_hand]):
        print_result(as_json, document, "Nothing was changed.")
        return
    change = applying.change_for(config, wanted, require_own_tests)
    old, new = ("\n".join([*text.splitlines(), ""]) for text in (change.old_text, change.new_text))
    terminal.show_diff(() if as_json and yes else diff(old, new)[0])
    terminal.confirm(f"Change {config.path}?", yes)
    applying.carry_out(db, change, wanted, terminal.reviewer())
    done = (
        "Applied. It takes effect from the next call, and `holdgate replay` shows which past calls it would "
        "have changed."
    )
    print_result(as_json, document, done, style="green")

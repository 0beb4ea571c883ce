import time

import click

from holdgate.approvals.grants import Grants
from holdgate.cli.options import config_option, ignored_yes_option, json_option
from holdgate.cli.terminal import open_books, print_json, say, show, table, text
from holdgate.core.clock import span
from holdgate.core.places import current_person


@click.group(invoke_without_command=True)
@json_option
def grants(as_json: bool) -> None:
    """List what may run without asking, or take some of it back."""
    if click.get_current_context().invoked_subcommand:
        return
    standing = Grants(open_books()).standing()
    if as_json:
        print_json([grant.as_json() for grant in standing])
        return
    if not standing:
        say("There are no grants. `holdgate approve ID --for 1h` makes one.")
        return
    rows = table("ID", "EXPIRES", "USES", "FOR", "ALLOWS")
    for grant in standing:
        allows = f"{grant.origin.call.label} {grant.reach.in_words()}"
        rows.add_row(
            *map(
                text,
                (
                    grant.id,
                    f"in {span(grant.expires_at - time.time())}",
                    grant.uses_left,
                    grant.reach.group or f"{grant.origin.caller.client}, as {grant.origin.caller.person}",
                    allows,
                ),
            )
        )
    show(rows)


@grants.command()
@click.argument("grant_id", metavar="ID")
@config_option
@ignored_yes_option
def revoke(grant_id: str) -> None:
    """End a grant. The next call that it covered asks again."""
    say(f"Revoked the grant for {Grants(open_books()).revoke(grant_id, current_person()).origin.call.label}.")

"""`grants`: listing and revoking."""

import time

import click

from holdgate.approvals.standing import idle_grants
from holdgate.cli.options import config_option, ignored_yes_option, json_option, server_names
from holdgate.cli.terminal import open_database, print_json, say, show_table
from holdgate.config.environment import current_person
from holdgate.model.approvals import ALL
from holdgate.model.clients import client_title
from holdgate.model.durations import span
from holdgate.model.errors import HoldgateError, UsageError
from holdgate.model.text import quote
from holdgate.service.overview.coverage import still_covered
from holdgate.service.process import process_environment
from holdgate.store.grants import Grant

_COLUMNS = ("ID", "EXPIRES", "USES", "FOR", "ALLOWS")


@click.group(invoke_without_command=True)
@json_option
def grants(as_json: bool) -> None:
    """List the kinds of call that you have allowed to run without asking.

    Each such permission is a grant. You make one with `holdgate approve --always` or `--for`.
    """
    if click.get_current_context().invoked_subcommand:
        return
    standing = (db := open_database()).grants.standing()
    idle = idle_grants(db, process_environment(), standing)
    if as_json:
        print_json([grant.as_json() | {"idle": idle.get(grant.id)} for grant in standing])
    elif standing:
        show_table(_COLUMNS, map(_grant_row, standing))
        for grant_id, why in idle.items():
            say(f"{grant_id}: {why} To end it, run `holdgate grants revoke {grant_id}`.", "yellow")
    else:
        say("There are no grants. `holdgate approve ID --always`, or `--for 1h`, makes one.")


def _grant_row(grant: Grant) -> tuple[object, ...]:
    principal, scope = grant.origin.principal, grant.scope
    expires = "never" if scope.always else f"in {span(grant.expires_at - time.time())}"
    if scope.destination:
        return grant.id, expires, "any", principal.person, grant.in_words
    whom = scope.group or f"{client_title(principal.client)}, as {principal.person}"
    return grant.id, expires, "any" if scope.always else grant.uses_left, whom, grant.in_words


@grants.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--server", metavar="NAME", shell_complete=server_names, help="End every grant for this server.")
@click.option("--all", "everything", is_flag=True, help="End every grant.")
@config_option
@ignored_yes_option
def revoke(ids: tuple[str, ...], server: str | None, everything: bool) -> None:
    """End grants, and say what still lets such calls run without asking."""
    if sum(map(bool, (ids, server, everything))) != 1:
        raise UsageError("Give the ids of the grants to end, or --server NAME, or --all. `holdgate grants` lists them.")
    db = open_database()
    chosen = [db.grants.find(each) for each in ids] or db.grants.standing(server or ALL)
    if server and not chosen:
        raise HoldgateError(f"There is no grant for a server called {quote(server)}. `holdgate grants` lists them.")
    if not chosen:
        say("There are no grants.")
        return
    db.grants.revoke(chosen, current_person())
    for grant in chosen:
        say(f"Revoked the grant for {grant.in_words}.")
    left = still_covered(db, process_environment(), chosen)
    for line in left.in_words():
        say(line)
    if left.grants:
        show_table(_COLUMNS, map(_grant_row, left.grants))
        say(f"To end that too, run `holdgate grants revoke {' '.join(each.id for each in left.grants)}`.", "yellow")
    for place in left.places:
        say(f"To end that too, change the rule at {place}.", "yellow")
    for call_id in left.approved:
        say(f"To take that approval back, run `holdgate reject --take-back {call_id}`.", "yellow")

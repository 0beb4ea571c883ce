import click

from holdgate.app import open_books
from holdgate.approvals.holds import Holds
from holdgate.cli.options import json_option
from holdgate.cli.terminal import print_json, say
from holdgate.core.places import current_person


@click.command()
@click.argument("call_id", metavar="ID")
@click.option("--reason", default="", metavar="TEXT", help="Why, or what to do instead. The model gets this.")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)  # it never asks; scripts pass this anyway
@json_option
def reject(call_id: str, reason: str, as_json: bool) -> None:
    """Refuse a held call, or take back an unspent approval."""
    books = open_books()
    record = Holds(books).reject(books.calls.find(call_id).id, current_person(), reason)
    if as_json:
        print_json(record.as_json())
    else:
        say("Rejected. It will not run.")

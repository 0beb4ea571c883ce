import click

from holdgate.cli.options import call_ids, ignored_yes_option, json_option
from holdgate.cli.terminal import decider, open_books, print_json, say
from holdgate.desk.decisions import Desk


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--reason", default="", metavar="TEXT", help="Why, or what to do instead. The model gets this.")
@click.option("--take-back", is_flag=True, help="Withdraw an approval that has not been spent.")
@ignored_yes_option
@json_option
def reject(call_id: str, reason: str, take_back: bool, as_json: bool) -> None:
    """Refuse a held call."""
    books = open_books()
    desk, call_id = Desk(books), books.calls.find(call_id).id
    record = desk.take_back(call_id, decider()) if take_back else desk.reject(call_id, decider(), reason)
    if as_json:
        print_json(record.as_json())
    else:
        say("Rejected. It will not run.")

import click

from holdgate.cli.options import call_ids
from holdgate.cli.terminal import decider, open_books, say
from holdgate.desk.decisions import Desk


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.argument("question")
def ask(call_id: str, question: str) -> None:
    """Ask the assistant about a held call, which stays held."""
    books = open_books()
    say(Desk(books).ask(books.calls.find(call_id).id, decider(), question))

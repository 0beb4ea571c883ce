import click

from holdgate.app import open_books
from holdgate.cli.options import config_option, json_option
from holdgate.cli.terminal import print_json, say


@click.group()
def audit() -> None:
    """Work with the ledger."""


@audit.command()
@config_option
@json_option
def verify(as_json: bool) -> None:
    """Check that each entry's hash follows from the one before."""
    entries, head = open_books().ledger.verify()
    if as_json:
        print_json({"entries": entries, "head": head})
    else:
        say(f"The chain of {entries:,} entries is whole. Its last hash is {head}.")

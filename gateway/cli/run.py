import logging

import click

from holdgate import app
from holdgate.adapters.stdio import refuse_first_requests
from holdgate.cli.options import policy_path
from holdgate.config.live import LiveConfig
from holdgate.config.places import launch_folder
from holdgate.core.errors import HoldgateError


@click.command()
@click.argument("server")
@click.option("--client", default="", metavar="NAME", help="The client's name on record. Default: its own word.")
def run(server: str, client: str) -> None:
    """Be the gateway to SERVER on standard input and output.

    Put this command in an AI client's settings, in place of the server's own.
    """
    try:
        live, books = LiveConfig(policy_path(), launch_folder(), server), app.open_books()
    except HoldgateError as error:
        refuse_first_requests(f"Holdgate cannot start. {error}")
        raise
    app.log_to_stderr(logging.INFO, books)
    app.run_async(app.serve_stdio(live, books, client))

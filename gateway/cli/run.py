import logging
import os

import click

from holdgate.adapters.stdio import refuse_first_requests
from holdgate.cli import logs
from holdgate.cli.options import policy_path, server_names
from holdgate.model.errors import HoldgateError
from holdgate.service import startup
from holdgate.service.gateway import Gateway
from holdgate.service.loop import run_async
from holdgate.service.process import process_environment
from holdgate.service.stdio import serve_stdio


@click.command()
@click.argument("servers", metavar="SERVER...", nargs=-1, required=True, shell_complete=server_names)
@click.option(
    "--client", default="", metavar="NAME", help="The client's name in the log. Default: the name that it gives."
)
@click.option("--workspace", metavar="FOLDER", help="What $workspace stands for. Default: the current folder.")
@logs.format_option
def run(servers: tuple[str, ...], client: str, workspace: str | None, log_format: str) -> None:
    """Stand between an AI client and SERVER, on standard input and output.

    An AI client runs this command in place of the server's own, and `holdgate init` sets that up. Several servers
    appear to the client as one. On Linux, one background process does the work for all your clients, unless
    HOLDGATE_DAEMON=off is set.
    """
    # This runs only if `service/front`, which `__main__` tries first, has left the work to this process.
    try:
        environment = process_environment()
        if workspace:
            environment = environment.in_folder(os.path.realpath(workspace))
        policy = startup.watch_config(policy_path(), environment)
        names = [policy.last_valid.server(name).name for name in dict.fromkeys(servers)]
        db = startup.open_database(policy.last_valid)
    except HoldgateError as error:
        refuse_first_requests(f"Holdgate cannot start. {error}")
        raise
    logs.log_to_stderr(logging.INFO, db, log_format)
    run_async(serve_stdio(Gateway(policy, db), names, client), on_stdio=True)

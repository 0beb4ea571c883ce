"""`serve` and `open`."""

import socket

import click

from holdgate import app
from holdgate.approvals.settings import ApprovalSettings
from holdgate.cli import terminal
from holdgate.cli.options import policy_path
from holdgate.core.errors import HoldgateError
from holdgate.desk import require_person
from holdgate.notices import way_in


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"Default: {way_in.DEFAULT_PORT}. With 0, any that is free."
)
@click.option(
    "--on-demand", is_flag=True, help="Take another port if the default is in use, and end after 30 idle minutes."
)
def serve(port: int | None, on_demand: bool) -> None:
    """Run the console, on this machine's loopback address."""
    from holdgate.console import server
    from holdgate.console.site import Site

    books, listener = app.open_books(), _listen(way_in.DEFAULT_PORT if port is None else port, or_any=on_demand)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    with way_in.announce(port):
        terminal.say(f"The console is at {way_in.address(port)}/. Sign in with `holdgate open`.")
        app.run_async(server.serve(Site(books, policy_path(), port), listener, until_idle=on_demand))


@click.command("open")
@click.argument("call_id", metavar="[ID]", required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the sign-in link, and open no browser.")
def open_(call_id: str | None, only_print: bool) -> None:
    """Sign a browser in to the console, starting it if need be."""
    books, by = app.open_books(), terminal.decider()
    require_person(ApprovalSettings() if by.attended else terminal.load_config().settings.approvals, by)
    page = f"/calls/{books.calls.find(call_id).id}" if call_id else "/"
    link = way_in.login_link(books, way_in.ensure_running(policy_path()), page, attended=by.attended)
    if not only_print and way_in.open_in_browser(link):
        terminal.say("The console is opening in your browser. If it does not, this link works once:")
    terminal.say(link)


def _listen(port: int, *, or_any: bool) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if or_any:
            return socket.create_server(("127.0.0.1", 0))
        raise HoldgateError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None

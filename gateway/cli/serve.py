"""`serve` and `open`."""

import logging
import socket

import click

from holdgate import app, opening
from holdgate.cli import logs, terminal
from holdgate.cli.options import call_ids, policy_path
from holdgate.config.places import launch_folder
from holdgate.core.errors import HoldgateError
from holdgate.core.loop import run_async
from holdgate.notices import way_in


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"Default: {way_in.DEFAULT_PORT}. With 0, any that is free."
)
@click.option(
    "--on-demand",
    is_flag=True,
    help="Run only the console, on any free port if need be, until it is idle for 30 minutes.",
)
@logs.format_option
def serve(port: int | None, on_demand: bool, log_format: str) -> None:
    """Serve MCP over HTTP, the console, /metrics and /healthz."""
    from holdgate.console.site import Site
    from holdgate.web.server import Serving

    policy = None if on_demand else opening.live_policy(policy_path(), launch_folder())
    books = opening.open_books(policy.last_valid if policy else policy_path())
    logs.log_to_stderr(logging.INFO, books, log_format)
    gateway = app.Gateway(policy, books) if policy else None
    host = policy.last_valid.settings.serve.host if policy else "127.0.0.1"
    listener = _listen(host, way_in.DEFAULT_PORT if port is None else port, or_any=on_demand)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    site = Site(books, policy_path(), port := listener.getsockname()[1], gateway)
    serving = Serving(site, gateway)
    with way_in.announce(port, site.address):
        terminal.say(f"The console is at {site.address}/. Sign in with `holdgate open`.")
        if gateway:
            how = "" if site.settings.auth.kind != "token" else " Clients need a token from `holdgate token create`."
            terminal.say(f"MCP is at {site.address}/mcp/SERVER, and at /mcp for all servers.{how}")
        run_async(serving.run(listener))


@click.command("open")
@click.argument("call_id", metavar="[ID]", required=False, shell_complete=call_ids)
@click.option("--print", "only_print", is_flag=True, help="Print the sign-in link, and open no browser.")
def open_(call_id: str | None, only_print: bool) -> None:
    """Sign a browser in to the console, starting it if need be."""
    books, by = terminal.open_books(), terminal.decider()
    terminal.require_attended()
    page = f"/calls/{books.calls.find(call_id).id}" if call_id else "/"
    link = way_in.login_link(books, way_in.ensure_running(policy_path()), page, attended=by.attended)
    if not only_print and way_in.open_in_browser(link):
        terminal.say("The console is opening in your browser. If it does not, this link works once:")
    terminal.say(link)


def _listen(host: str, port: int, *, or_any: bool) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if or_any:
            return _listen(host, 0, or_any=False)
        raise HoldgateError(
            f"Port {port} on {host} cannot be used: {error.strerror}. Choose another with --port."
        ) from None

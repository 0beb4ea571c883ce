"""Serving over HTTP, and getting access to it: `serve`, `open` and `token`."""

import logging
from datetime import date
from typing import get_args

import click

from holdgate.approvals import console_launcher
from holdgate.approvals.console_launcher import DEFAULT_PORT
from holdgate.cli import logs, terminal
from holdgate.cli.options import call_ids, config_option, duration, ignored_yes_option, json_option, person, policy_path
from holdgate.cli.terminal import open_database, print_json, say, show_table
from holdgate.config.environment import current_person
from holdgate.service import startup
from holdgate.service.loop import run_async
from holdgate.service.process import process_environment
from holdgate.store.tokens import Purpose

_ON_DEMAND_HELP = "Run only the console, on any free port if need be, until it is idle for 30 minutes."


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {DEFAULT_PORT}. With 0, any that is free.")
@click.option("--on-demand", is_flag=True, help=_ON_DEMAND_HELP)
@logs.format_option
def serve(port: int | None, on_demand: bool, log_format: str) -> None:
    """Run the gateway on HTTP, for a team or a remote client.

    It serves MCP, the console, /metrics and /healthz. The policy's `serve` block has its settings.
    """
    from holdgate.service.console.site import Site
    from holdgate.service.gateway import Gateway
    from holdgate.service.http.server import HttpServer, listen

    policy = None if on_demand else startup.watch_config(policy_path(), process_environment())
    db = startup.open_database(policy.last_valid if policy else policy_path())
    logs.log_to_stderr(logging.INFO, db, log_format)
    gateway = Gateway(policy, db) if policy else None
    host = policy.last_valid.settings.serve.host if policy else "127.0.0.1"
    listener = listen(host, DEFAULT_PORT if port is None else port, or_any=on_demand)
    site = Site(db, policy_path(), port := listener.getsockname()[1], gateway)
    server = HttpServer(site, gateway)
    with console_launcher.announce(db.folder, port, site.address):
        say(f"The console is at {site.address}/. Sign in with `holdgate open`.")
        if gateway:
            how = "" if site.settings.auth.kind != "token" else " Clients need a token from `holdgate token create`."
            say(f"MCP is at {site.address}/mcp/SERVER, and at /mcp for all servers.{how}")
        run_async(server.run(listener))


@click.command("open")
@click.argument("call_id", metavar="[ID]", required=False, shell_complete=call_ids)
@click.option("--print", "only_print", is_flag=True, help="Print the sign-in link, and open no browser.")
def open_(call_id: str | None, only_print: bool) -> None:
    """Open the console, Holdgate's web pages, in your browser.

    It starts the console if need be, and signs you in. With an ID, it opens that call's page. It needs a terminal.
    """
    db, by = open_database(), terminal.reviewer()
    terminal.require_attended()
    page = f"/calls/{db.calls.find(call_id).id}" if call_id else "/"
    console = console_launcher.ensure_running(policy_path(), environment := process_environment())
    link = console_launcher.login_link(db, console, page, attended=by.attended)
    if not only_print and console_launcher.open_in_browser(link, environment):
        say("The console is opening in your browser. If it does not, this link works once:")
    say(link)


@click.group()
def token() -> None:
    """Make and revoke the tokens with which people reach `holdgate serve`."""


@token.command()
@click.argument("name", metavar="[PERSON]", required=False, callback=person)
@click.option(
    "--for",
    "purpose",
    type=click.Choice(get_args(Purpose)),
    default="mcp",
    show_default=True,
    help="What the token gives access to.",
)
@click.option(
    "--expires", "seconds", metavar="TIME", default="90d", callback=duration, show_default=True, help="When it ends."
)
@config_option
@ignored_yes_option
@json_option
def create(name: str | None, purpose: Purpose, seconds: float, as_json: bool) -> None:
    """Print a new token for PERSON, or for you.

    It cannot be shown again. It needs a terminal.

    \b
    Example:
      holdgate token create ana --for console --expires 30d
    """
    terminal.require_attended()
    made, value = open_database().tokens.create(name or current_person(), purpose, seconds, current_person())
    if as_json:
        print_json(made.as_json() | {"token": value})
        return
    click.echo(value)
    until = date.fromtimestamp(made.expires_at)
    click.echo(f"Token {made.id} gives access to {purpose} for {made.person} until {until}.", err=True)


@token.command("list")
@config_option
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that are valid."""
    tokens = [each.as_json() for each in open_database().tokens.valid()]
    if as_json:
        print_json(tokens)
    elif not tokens:
        say("There are no tokens. `holdgate token create PERSON` makes one.")
    else:
        rows = [(each["id"], each["purpose"], each["expires_at"][:10], each["person"]) for each in tokens]
        show_table(("ID", "FOR", "EXPIRES", "PERSON"), rows)


@token.command("revoke")
@click.argument("which", metavar="ID|PERSON")
@config_option
@ignored_yes_option
def revoke_token(which: str) -> None:
    """End one token, or all of a person's tokens, at once."""
    for each in open_database().tokens.revoke(which, current_person()):
        say(f"Revoked the {each.purpose} token {each.id} of {each.person}.")

"""`allow`: widening a server's sandbox."""

import os
from collections.abc import Sequence

import click

from holdgate.approvals import openings
from holdgate.cli import terminal
from holdgate.cli.options import json_option, server_names, yes_option
from holdgate.cli.terminal import print_result, say
from holdgate.config.server import Server
from holdgate.model.errors import UsageError
from holdgate.model.walls import Opening
from holdgate.policy.destinations import host_and_port
from holdgate.sandbox.egress.hosts import HostRule, spell
from holdgate.sandbox.paths import deepest
from holdgate.service.startup import require_own_tests


def _hosts(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """A pasted web address stands for its host."""
    entries = [spell(*target) if (target := host_and_port(each)) else each.strip() for each in given]
    try:
        return [entry for entry in entries if HostRule.parse(entry)]
    except ValueError as error:
        raise click.BadParameter(f"it {error}.") from None


def _paths(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    if "" in given:
        raise click.BadParameter("it is empty.")
    return ["/" + os.path.abspath(os.path.expanduser(each)).lstrip("/") for each in given]


@click.command()
@click.argument("server", shell_complete=server_names)
@click.option(
    "--host", "network", metavar="HOST", multiple=True, callback=_hosts, help="Let it connect to HOST or HOST:PORT."
)
@click.option("--read", metavar="PATH", multiple=True, callback=_paths, help="Let it read this folder or file.")
@click.option(
    "--write", metavar="PATH", multiple=True, callback=_paths, help="Let it read and change this folder or file."
)
@click.option(
    "--listen", metavar="PORT", multiple=True, type=click.IntRange(1, 65535), help="Let programs reach it on this port."
)
@click.option("--unix-sockets", is_flag=True, help="Let it use unix sockets, as browsers do.")
@click.option("--keep-home", "home", flag_value="keep", help="Keep its private home folder from run to run.")
@click.option("--install-scripts", is_flag=True, help="Let its packages run their install scripts.")
@click.option(
    "--install-host",
    "install_network",
    metavar="HOST",
    multiple=True,
    callback=_hosts,
    help="Let its install reach HOST.",
)
@yes_option
@json_option
def allow(server: str, yes: bool, as_json: bool, **keys: list[str] | tuple[int, ...] | str | bool | None) -> None:
    """Let a server reach another host or folder.

    It shows the change to the server's sandbox in the policy file, and asks. It needs a terminal.

    \b
    Examples:
      holdgate allow github --host uploads.github.com
      holdgate allow files --write ~/reports
    """
    values = {key: each if isinstance(each, list | tuple) else [each] for key, each in keys.items()}
    if not (wanted := [Opening(key, value) for key in values for value in values[key] if value]):
        raise UsageError("Say what to allow, such as --host api.example.com, --read ~/docs or --write ~/notes.")
    config, by = terminal.load_config(), terminal.reviewer()
    widening = openings.prepare(config, server, wanted, by, require_own_tests)
    document = {"server": server, "policy": str(config.path), "added": [each._asdict() for each in widening.openings]}
    if not widening.openings:
        print_result(as_json, document, f"{server} is already allowed that. Nothing was changed.")
        return
    for opening in () if as_json and yes else widening.openings:
        say(openings.described(server, opening))
    terminal.confirm(f"Change {config.path}?", yes)
    with (db := terminal.open_database()).transaction():
        openings.carry_out(db, widening, by)
    print_result(
        as_json,
        document,
        "Allowed. If the server is running, it restarts with this access before its next call.",
        style="green",
    )
    for path in () if as_json else _not_in_own_list(config.server(server), widening.openings):
        where = config.where("servers", server, "command")
        say(f"{server} has its own list of folders too, which lacks {path}. Edit its `command` ({where}).", "yellow")


def _not_in_own_list(server: Server, added: Sequence[Opening]) -> list[str]:
    """The filesystem and git servers refuse what is outside the folders in their arguments, sandbox or not."""
    if not (server.profile and server.profile.needs.paths == "folders"):
        return []
    listed = [word for word in server.command[1:] if os.path.isabs(word)]
    paths = (str(each.value) for each in added if each.key in ("read", "write"))
    return [path for path in paths if listed and not deepest(path, listed)]

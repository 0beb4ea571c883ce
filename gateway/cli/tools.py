"""`tools`: reviewing and accepting definitions that are new or have changed."""

import logging

import click

from holdgate.approvals.reviewers import require_person
from holdgate.cli import terminal
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import config_option, json_option, server_names, yes_option
from holdgate.cli.terminal import load_config, open_database, print_json, say
from holdgate.config.environment import current_person
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import HoldgateError
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Json, Kind
from holdgate.service.gateway import local_client
from holdgate.service.loop import run_async
from holdgate.store.database import Database
from holdgate.store.pins import DefinitionChange


@click.group()
def tools() -> None:
    """Review tools that are new, or whose description has changed.

    Such a tool is withheld from the assistant until you accept it, since a description can carry instructions.
    """


@tools.command()
@click.argument("server", required=False, shell_complete=server_names)
@click.option("--refresh", is_flag=True, help="Start each server and read its definitions now.")
@config_option
@json_option
def review(server: str | None, refresh: bool, as_json: bool) -> None:
    """Show what has changed in each withheld tool, prompt or set of instructions."""
    config, db = load_config(), open_database()
    found, failed = [], False
    for each in [config.server(server)] if server else config.servers.values():
        try:
            found += [(each, change) for change in _withheld_changes(config, db, each, refresh)]
        except HoldgateError as error:
            failed = True
            terminal.warn(f"{each.name}: {error}")
    if as_json:
        print_json([_change_as_json(each, change) for each, change in found])
    elif found:
        for each, change in found:
            _show_change(each, change)
        say("Next: holdgate tools accept SERVER [TOOL]", "dim")
    elif not failed:
        say("No new or changed tool is waiting for review.")
        if not refresh:
            say("A change shows only once its server has started. To start it and look, add --refresh.", "dim")
    click.get_current_context().exit(int(failed))


@tools.command()
@click.argument("server", shell_complete=server_names)
@click.argument("tool", required=False)
@config_option
@yes_option
def accept(server: str, tool: str | None, yes: bool) -> None:
    """Accept SERVER's new and changed definitions, or only TOOL's.

    It shows the changes, and asks. It needs a terminal.
    """
    config, db = load_config(), open_database()
    entry = config.server(server)
    require_person(config.settings.approvals, terminal.reviewer())
    terminal.require_yes(yes)
    waiting = _withheld_changes(config, db, entry, refresh=False)
    if entry.settings.start == "on-demand" and not any(tool in (None, each.new.name) for each in waiting):
        waiting = _withheld_changes(config, db, entry, refresh=True)  # clients may have had only its stored answers
    changes = [change for change in waiting if tool in (None, change.new.name)]
    if tool and not changes:
        hint = did_you_mean(tool, (change.new.name for change in waiting))
        raise HoldgateError(f"No definition called {quote(tool)} is waiting for review.{hint}")
    if not changes:
        say("No new or changed tool is waiting for review.")
        return
    for change in changes:
        _show_change(entry, change)
    count = f"{len(changes)} definition{'s' * (len(changes) != 1)}"
    terminal.confirm(f"Accept {count}?", yes)
    entry.pins(db).accept([change.new for change in changes], current_person())
    say(f"Accepted {count}.", "green")


def _withheld_changes(config: ConfigSnapshot, db: Database, server: Server, refresh: bool) -> list[DefinitionChange]:
    """A server under review that has never run is started, as there would be nothing to show."""
    pins = server.pins(db)
    if refresh or (server.settings.pins == "review" and not pins.has_listed(Kind.TOOL)):
        log_to_stderr(logging.ERROR, db)
        run_async(local_client(config, db, server.name).run())
    return pins.changes()


def _show_change(server: Server, change: DefinitionChange) -> None:
    say(f"{server.name}/{change.new.name}: {'changed' if change.old else 'new'} {change.new.kind}", "bold")
    terminal.show_diff(change.diff())
    say("")


def _change_as_json(server: Server, change: DefinitionChange) -> Json:
    return {
        "server": server.name,
        "kind": change.new.kind,
        "name": change.new.name,
        "status": "changed" if change.old else "new",
        "old": change.old.body if change.old else None,
        "new": change.new.body,
        "diff": "\n".join(change.diff()),
    }

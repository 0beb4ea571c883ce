"""Preparing servers for use: `install`, `tools` and `profile`."""

import logging
import os
from pathlib import Path

import click

from holdgate.admin import profile_draft
from holdgate.approvals.reviewers import require_person
from holdgate.cli import suggestions, terminal
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import config_option, json_option, server_names, yes_option
from holdgate.cli.terminal import load_config, open_database, print_json, say, show_table
from holdgate.config.document import Document, InvalidFile, read
from holdgate.config.environment import current_person
from holdgate.config.server import Server
from holdgate.config.snapshot import BUILT_IN_PROFILES, ConfigSnapshot
from holdgate.config.validation import validate
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError, UsageError
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Json, Kind
from holdgate.policy.profile import Profile
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command
from holdgate.service.gateway import local_client
from holdgate.service.loop import run_async
from holdgate.service.process import state_folder
from holdgate.store.connection import private_folder
from holdgate.store.database import Database
from holdgate.store.pins import DefinitionChange
from holdgate.upstream import packages


@click.command()
@click.argument("server", required=False, shell_complete=server_names)
@click.option("--upgrade", is_flag=True, help="Install afresh, taking the newest versions that the command allows.")
def install(server: str | None, upgrade: bool) -> None:
    """Download the servers' packages now, and not at their first call.

    This is for servers that are started with npx, uvx or the like.
    """
    config = load_config()
    private_folder(state_folder())
    chosen = [config.server(server)] if server else config.servers.values()
    results = [_install(config, each, upgrade) for each in chosen]
    click.get_current_context().exit(0 if all(results) else 1)


def _install(config: ConfigSnapshot, server: Server, upgrade: bool) -> bool:
    if server.ban:
        say(f"{server.name}: {server.ban}", "red")
        return False
    try:
        installation = packages.installation_of(server, afresh=upgrade)
        if installation is None:
            say(f"{server.name}: nothing to install.", "dim")
            return True
        label = installation.package.label
        if upgrade or not installation.is_complete:
            say(f"{server.name}: installing {label} ...", "dim")
            run_async(packages.install(installation, config, server, again=upgrade))
        installation.program()
    except (SandboxError, SecretError) as error:
        for line in (f"{server.name}: {error}", *getattr(error, "output", "").splitlines()):
            say(line, "red")
        return False
    say(f"{server.name}: {label} is installed in {installation.copy or installation.folder}")
    if advice := installation.skipped_scripts():
        say(f"{server.name}: {advice}", "dim")
    return True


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


@click.group()
def profile() -> None:
    """See or make profiles, which say what a server's tools do.

    With a profile, Holdgate can let a server's reads run and ask only about its changes.
    """


for _command in (suggestions.suggest, suggestions.accept, suggestions.accepted, suggestions.revoke):
    profile.add_command(_command)


@profile.command("list")
@config_option
@json_option
def list_(as_json: bool) -> None:
    """List the built-in profiles."""
    found = [_profile_summary(name, path) for name, path in _built_in_profiles().items()]
    if as_json:
        print_json(found)
        return
    rows = [(each["name"], ", ".join(each["packages"]), len(each["tools"]), ", ".join(each["hosts"])) for each in found]
    show_table(("NAME", "PACKAGE", "TOOLS", "HOSTS"), rows)


@profile.command()
@click.argument("name")
@config_option
@json_option
def show(name: str, as_json: bool) -> None:
    """Print a built-in profile, to read or to copy."""
    known = _built_in_profiles()
    if not (path := known.get(name.lower())):
        hint = did_you_mean(name, known) or f" There are {', '.join(known)}."
        raise UsageError(f"There is no built-in profile {quote(name)}.{hint}")
    if as_json:
        print_json(Document(path, read(path)).data)
    else:
        click.echo(read(path), nl=False)


@profile.command()
@click.argument("server")
@click.option("--output", "-o", metavar="FILE", type=click.Path(path_type=Path), help="Write it to this new file.")
@config_option
def draft(server: str, output: Path | None) -> None:
    """Write a first profile for SERVER, for you to edit.

    It starts the server to list its tools. Every tool asks until you change its effect.

    \b
    Example:
      holdgate profile draft tickets -o tickets.yaml
    """
    config = load_config()
    entry = config.server(server)
    if output and os.path.lexists(output):
        raise HoldgateError(f"{output} exists already, and was left as it is. Name another file.")
    db = open_database()
    log_to_stderr(logging.ERROR, db)
    run_async(local_client(config, db, entry.name).run())
    if not (tools := entry.pins(db).latest(Kind.TOOL)):
        raise HoldgateError(f"The server {quote(entry.name)} lists no tools, so there is nothing to draft.")
    package = _package(entry)
    source = profile_draft.draft(tools.values(), package, is_local=bool(entry.command)).encode()
    try:
        validate(Profile, Document(Path("the draft"), source))
    except InvalidFile as error:
        raise HoldgateError(f"The server's tools do not fit in a profile. {error}") from None
    if output:
        try:
            with open(output, "xb") as file:
                file.write(source)
        except OSError as error:
            raise HoldgateError(f"{output} cannot be written: {error.strerror}.") from None
        say(f"Wrote {output}. Next: add `profile: {output.absolute()}` to servers.{entry.name} in the policy.")
    else:
        click.echo(source, nl=False)
    for name, path in _built_in_profiles().items() if package else ():
        if package in _profile_summary(name, path)["packages"]:
            terminal.warn(f"{package} has a built-in profile, which you can use with `profile: {name}`.")


def _built_in_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN_PROFILES.glob("*.yaml"), key=lambda path: path.stem)}


def _profile_summary(name: str, path: Path) -> Json:
    loaded = validate(Profile, Document(path, read(path)))
    return {"name": name, "packages": loaded.packages, "hosts": loaded.hosts, "tools": list(loaded.tools)}


def _package(server: Server) -> str | None:
    package = command.parse(server.command) if server.command and server.confined else None
    return package.name if package else None

"""`profile`: seeing the built-in profiles, and drafting one."""

import logging
import os
from pathlib import Path

import click

from holdgate.admin import profile_draft
from holdgate.cli import suggestions, terminal
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import config_option, json_option
from holdgate.cli.terminal import load_config, open_database, print_json, say, show_table
from holdgate.config.document import Document, InvalidFile, read
from holdgate.config.server import Server
from holdgate.config.snapshot import BUILT_IN_PROFILES
from holdgate.config.validation import validate
from holdgate.model.errors import HoldgateError, UsageError
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Json, Kind
from holdgate.policy.profile import Profile
from holdgate.sandbox.packages import command
from holdgate.service.gateway import local_client
from holdgate.service.loop import run_async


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

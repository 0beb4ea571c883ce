"""The credentials that servers use: `secret`, `login` and `logout`."""

import asyncio
import logging
import os
import re
import sys

import click

from holdgate.approvals.console_launcher import open_in_browser
from holdgate.cli.options import config_option, json_option, policy_path, server_names
from holdgate.cli.terminal import load_config, print_json, say, show_table, text
from holdgate.config.secret_resolver import SecretResolver, personal
from holdgate.config.snapshot import SIGN_IN_KEY
from holdgate.config.team import operator
from holdgate.config.watcher import ServerWatcher
from holdgate.credentials import sources, unlocked
from holdgate.credentials.errors import SecretError
from holdgate.credentials.redaction import SHORTEST
from holdgate.credentials.settings import NAME
from holdgate.credentials.stored import Stored
from holdgate.model.errors import UsageError
from holdgate.model.values import Json
from holdgate.policy.people import plain_name
from holdgate.service import startup
from holdgate.service.loop import run_async
from holdgate.service.process import process_environment, state_folder
from holdgate.store.connection import private_folder
from holdgate.system.terminal import is_terminal
from holdgate.upstream.launcher import Launcher

_KEYRING_SECONDS = 60  # time to answer the keyring's dialog
_CONSENT_SECONDS = 600

_owner_option = click.option("--for", "owner", metavar="WHO", help="A person or group:NAME, for `per: person`.")


@click.group()
def secret() -> None:
    """Store tokens and passwords where the model cannot see them.

    They go into your system's keyring, or else into an encrypted file, the vault. A policy names one as ${secret:NAME}.
    """


@secret.command("set", context_settings={"allow_extra_args": True})
@click.argument("name")
@click.option("--vault", is_flag=True, help="Use the vault even if there is a keyring.")
@_owner_option
@config_option
def set_secret(name: str, vault: bool, owner: str | None) -> None:
    """Store a secret.

    It asks for the value, or reads it from standard input.

    \b
    Example:
      holdgate secret set github
    """
    if click.get_current_context().args or not re.fullmatch(NAME, name):  # neither is echoed: it may be the value
        raise UsageError(
            "Give only a name, of letters, digits, dots, hyphens and underscores. Holdgate then asks for the value."
        )
    stored, name = stored_secrets(), _stored_as(name, owner)
    typed = os.fsencode(click.prompt(f"Value of {name}", hide_input=True, err=True)) if is_terminal() else None
    try:
        value = sources.as_value(typed or sys.stdin.buffer.read(sources.MAX_BYTES + 1))
        place = "vault" if vault else stored.default_place()
        if place == "vault" and not vault:
            say("There is no keyring here, so the secret goes in Holdgate's encrypted vault.", "dim")
        stored.set(name, value, place)
    except SecretError as error:
        raise SecretError(f'"{name}" was not stored. {error}') from None
    say(f'Stored "{name}" in the {place}.', "green")
    if place == "vault" and not stored.vault.is_unlocked:
        unlocking = "`holdgate secret unlock`, or " if unlocked.FOLDER else ""
        say(f"A gateway needs {unlocking}{sources.PASSPHRASE_VARIABLE} in its environment.", "dim")
    if len(value) < SHORTEST:
        say(f"It has fewer than {SHORTEST} characters, which is too short to be redacted.", "yellow")


@secret.command("list")
@config_option
@json_option
def list_secrets(as_json: bool) -> None:
    """List the names of secrets, and where each comes from. Values are never shown."""
    places = stored_secrets().places()
    config = load_config() if policy_path().exists() else None
    declared, servers = (config.secrets, list(config.servers.values())) if config else ({}, [])
    rows: list[Json] = []
    for name in sorted({*places, *declared}):
        settings = declared.get(shared := name.partition("@")[0])
        if settings and settings.per and any(each.startswith(personal(name, "")) for each in places):
            continue
        origin = settings.origin if settings else "stored"
        source = places.get(name, "missing") if origin == "stored" else origin
        hosts, expose = (settings.hosts, settings.expose) if settings else ([], False)
        users = [server.name for server in servers if shared in server.secrets]
        rows.append({"name": name, "source": source, "hosts": hosts, "expose": expose, "servers": users})
    if as_json:
        print_json(rows)
    elif rows:
        show_table(("NAME", "SOURCE", "USED BY", "A SERVER GETS"), map(_secret_row, rows))
    else:
        say("There are no secrets. Add one with `holdgate secret set NAME`.")


def _secret_row(row: Json) -> tuple[object, ...]:
    gets = "the value" if row["expose"] else f"a placeholder for {', '.join(row['hosts'])}" if row["hosts"] else "-"
    source = text(row["source"], "red" if row["source"] == "missing" else "")
    return row["name"], source, ", ".join(row["servers"]) or "-", gets


@secret.command("delete")
@click.argument("name")
@_owner_option
@config_option
def delete_secret(name: str, owner: str | None) -> None:
    """Remove a stored secret. Running servers lose it too."""
    stored_secrets().delete(name := _stored_as(name, owner))
    say(f'Deleted "{name}".')


@secret.command()
@config_option
def unlock() -> None:
    """Let Holdgate open the vault without its passphrase, until this machine restarts."""
    stored_secrets().vault.unlock()
    say("The vault is unlocked until this machine restarts, or you run `holdgate secret lock`.")


@secret.command()
@config_option
def lock() -> None:
    """Make the vault need its passphrase again."""
    stored_secrets().vault.lock()
    say("The vault is locked. Gateways that have opened it keep their secrets until they stop.")


def _stored_as(name: str, owner: str | None) -> str:
    try:
        return name if owner is None else personal(name, plain_name(owner))
    except ValueError as error:
        raise UsageError(f"--for {error}.") from None


def stored_secrets(*, create: bool = True) -> Stored:
    return Stored(private_folder(state_folder()) if create else state_folder(), _passphrase, _KEYRING_SECONDS)


def _passphrase(is_new: bool) -> str:
    if os.environ.get(sources.PASSPHRASE_VARIABLE) or not is_terminal():
        return sources.passphrase_from(os.environ, is_new)
    question = "Choose a passphrase for the vault" if is_new else "The vault's passphrase"
    return str(click.prompt(question, hide_input=True, confirmation_prompt=is_new, err=True))


@click.command()
@click.argument("server", shell_complete=server_names)
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open no browser.")
def login(server: str, only_print: bool) -> None:
    """Sign in to a remote server that has `auth: oauth`."""
    from mcp.client.oauth import authorize_in_browser

    from holdgate.upstream.sign_in import SignIn

    async def show(link: str) -> None:
        say(f'Sign in to "{server}" in a browser on this machine, within 10 minutes:')
        say(link)
        if not only_print:
            await asyncio.to_thread(open_in_browser, link, process_environment())

    async def sign_in() -> None:
        launcher.secrets.make_sign_in_key(config := launcher.watcher.last_valid)
        flow = SignIn(launcher, await launcher.secrets.values_for(config, launcher.watcher.server, operator()))
        with flow.explained():
            await authorize_in_browser(flow.auth, open_url=show, timeout=_CONSENT_SECONDS)

    launcher = _launcher(server)
    run_async(sign_in())
    launcher.db.answers.forget(launcher.watcher.server.scope)  # another account may be offered other tools
    say(f'Signed in to "{server}". A client that could not connect to it needs to reconnect.', "green")
    if (stored := stored_secrets()).places().get(SIGN_IN_KEY) == "vault" and not stored.vault.is_unlocked:
        say("The sign-in's key is in the vault. For your clients to use it, run `holdgate secret unlock`.", "yellow")


@click.command()
@click.argument("server", shell_complete=server_names)
def logout(server: str) -> None:
    """Sign out of a remote server, and ask it to revoke your tokens."""
    from holdgate.upstream.sign_in import SignIn

    async def sign_out() -> bool:
        watcher = launcher.watcher
        flow = SignIn(launcher, await launcher.secrets.values_for(watcher.last_valid, watcher.server, operator()))
        with flow.explained():
            return await flow.auth.delete_tokens()

    launcher = _launcher(server)
    revoked = launcher.secrets.has_sign_in_key(launcher.watcher.last_valid) and run_async(sign_out())
    launcher.db.answers.forget(launcher.watcher.server.scope)
    say(f'Signed out of "{server}".' + " Its tokens were revoked." * revoked)


def _launcher(server: str) -> Launcher:
    policy = startup.watch_config(policy_path(), process_environment().in_folder(""))
    watcher = ServerWatcher(policy, server, operator())
    if not watcher.server.oauth:
        raise UsageError(f'The server "{server}" needs `url` and `auth: oauth` in the policy.')
    logging.disable()
    db = startup.open_database(watcher.last_valid)
    return Launcher(watcher, db, SecretResolver(watcher.server.environment, db.redactor, stored_secrets()))

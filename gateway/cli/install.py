"""`install`: downloading servers' packages."""

import click

from holdgate.cli.options import server_names
from holdgate.cli.terminal import load_config, say
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.errors import SecretError
from holdgate.sandbox.errors import SandboxError
from holdgate.service.loop import run_async
from holdgate.service.process import state_folder
from holdgate.store.connection import private_folder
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

"""The `holdgate` command. Subcommands are grouped by topic, and a module is imported only when it is used."""

import importlib
from typing import Any

import click

from holdgate.cli.options import config_option
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError
from holdgate.model.text import escape_multiline

SECTIONS = {  # as `--help` and the manual list them
    "Every day": ("status", "open", "pending", "approve", "reject", "ask", "log", "show", "undo"),
    "Setting up": ("init", "restore", "doctor", "secret", "login", "logout", "phone", "install", "completion"),
    "Fewer prompts and blocks": ("allow", "grants", "profile", "suggest", "tools"),
    "When something goes wrong": ("pause", "stop", "resume", "resolve", "handoff", "daemon"),
    "Writing a policy": ("check", "explain", "test", "replay", "schema"),
    "Teams and audits": ("serve", "token", "audit"),
    "Run by your AI client": ("run", "hook"),
}
_COMMANDS = [name for names in SECTIONS.values() for name in names]
_MODULES = {  # any other command is in the module of its own name
    "approvals": ("pending", "approve", "reject", "ask"),
    "calls": ("log", "show"),
    "credentials": ("secret", "login", "logout"),
    "health": ("status", "doctor"),
    "onboarding": ("init",),
    "options": ("completion",),
    "pause": ("pause", "stop", "resume"),
    "resolve": ("resolve", "handoff", "undo"),
    "serve": ("serve", "open", "token"),
    "workbench": ("check", "test", "replay", "schema"),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        home = next((module for module, names in _MODULES.items() if cmd_name in names), cmd_name)
        module = importlib.import_module(f"holdgate.cli.{home}")
        commands = (each for each in vars(module).values() if isinstance(each, click.Command))
        return config_option(next(command for command in commands if command.name == cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (HoldgateError, SecretError) as error:
            output = getattr(error, "output", "").strip()
            click.echo(escape_multiline(f"{error}\n{output}".strip()), err=True)
            ctx.exit(getattr(error, "exit_status", 1))


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 if it was done, 1 if it was refused or a check failed, 2 for wrong usage or a wrong policy.",
)
@click.version_option(package_name="holdgate")
@config_option
def main() -> None:
    """Holdgate stands between your AI clients and their MCP servers. It lets safe calls run, holds risky ones for you
    to decide, and keeps a record of them all.

    Start with `holdgate init`. `holdgate COMMAND --help` explains a command.
    """

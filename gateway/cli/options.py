"""The options that several commands share, and their shell completion."""

from contextlib import suppress
from pathlib import Path

import click

from holdgate.config.environment import current_person
from holdgate.model.durations import parse_duration
from holdgate.model.errors import HoldgateError
from holdgate.service.process import policy_file, process_environment


def _remember_config(context: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        context.meta["config"] = value


config_option = click.option(
    "--config",
    metavar="FILE",
    expose_value=False,
    callback=_remember_config,
    help="The policy file. Default: $HOLDGATE_CONFIG, or holdgate.yaml in your configuration folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
ignored_yes_option = click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)  # these never ask
ignored_json_option = click.option("--json", is_flag=True, hidden=True, expose_value=False)  # these always print JSON


def duration(context: click.Context, option: click.Parameter, value: str | None) -> float | None:
    try:
        return None if value is None else parse_duration(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def person(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    from holdgate.policy.people import person_name

    try:
        return value if value in (None, current_person()) else person_name(str(value))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def server_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from holdgate.config.snapshot import ConfigSnapshot

    with suppress(HoldgateError):
        config = ConfigSnapshot(policy_file(context.meta.get("config")), process_environment())
        return [name for name in config.servers if name.startswith(typed)]
    return []


def call_ids(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Complete the id of a held call for `approve`, `reject` and `ask`, and of any recent call otherwise."""
    from holdgate.service.startup import open_database

    state = "input_required" if context.command.name in ("approve", "reject", "ask") else None
    with suppress(HoldgateError):
        records = open_database(policy_file(context.meta.get("config"))).calls.newest(20, state=state)
        return [record.id for record in records if record.id.startswith(typed)]
    return []


def policy_path() -> Path:
    return policy_file(click.get_current_context().meta.get("config"))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that sets up tab completion in your shell.

    It completes commands, servers and the ids of calls. For bash, add eval "$(holdgate completion bash)" to ~/.bashrc.
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "holdgate", "_HOLDGATE_COMPLETE").source())


since_option = click.option(
    "--since", "age", metavar="TIME", default="30d", callback=duration, show_default=True, help="How far back to look."
)

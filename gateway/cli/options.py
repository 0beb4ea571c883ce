"""Options that several commands share."""

from pathlib import Path

import click

from holdgate.core.clock import parse_duration
from holdgate.core.places import current_person, policy_file


def _remember_config(context: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        context.meta["config"] = value


config_option = click.option(
    "--config",
    metavar="FILE",
    expose_value=False,
    callback=_remember_config,
    help="The policy file. Default: $HOLDGATE_CONFIG, or the usual place.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask again.")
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


def policy_path() -> Path:
    return policy_file(click.get_current_context().meta.get("config"))

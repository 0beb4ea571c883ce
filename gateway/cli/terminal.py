"""Talking to a person at a terminal. Whatever a model or server wrote is shown as inert, visible text."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from holdgate.adapters import numbers
from holdgate.approvals.reviewers import Reviewer, require_person
from holdgate.approvals.service import ApprovalService
from holdgate.cli.options import policy_path
from holdgate.config.environment import current_person
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.diffs import Line, marked
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.states import LABELS
from holdgate.model.text import escape_controls
from holdgate.service import startup
from holdgate.service.process import process_environment
from holdgate.store.database import Database
from holdgate.system.terminal import is_terminal

_COLOURS = {
    "green": ("allow", "notify", "advise", "authorized", "succeeded", "confirmed", "recovered", "sandboxed"),
    "yellow": ("ask", "confirm", "input_required", "attempted"),
    "red": ("deny", "denied", "rejected", "failed", "void", "unconfined", "banned"),
    "bold magenta": ("unresolved",),
}

console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)


def load_config() -> ConfigSnapshot:
    return ConfigSnapshot(policy_path(), process_environment())


def open_database() -> Database:
    return startup.open_database(policy_path())


def open_approvals() -> tuple[Database, ApprovalService, Reviewer]:
    db = open_database()
    return db, ApprovalService(db, process_environment(), startup.require_own_tests), reviewer()


def database_if_reachable(config: ConfigSnapshot) -> Database | None:
    """A team's policy can be worked on where its database is out of reach."""
    try:
        return startup.open_database(config)
    except StoreError as error:
        if not config.settings.store:
            raise
        warn(f"{error} This goes on without what the servers have listed.")
        return None


def require_attended() -> None:
    """For a command that widens access: without a terminal, the policy has to allow scripted approvals."""
    if not (by := reviewer()).attended:
        require_person(load_config().settings.approvals, by)


def text(value: object, style: str = "") -> Text:
    """The style is set on a span, so that text which is added later keeps its own style."""
    return Text.assemble((escape_controls(str(value)), style))


def say(message: object, style: str = "") -> None:
    console.print(text(message, style), soft_wrap=True)


def warn(message: str) -> None:
    click.echo(escape_controls(message), err=True)


def badge(word: str) -> Text:
    """A state or a verdict, in its colour."""
    colour = next((colour for colour, words in _COLOURS.items() if word in words), "dim")
    return text(LABELS.get(word, word), colour)


def table(*headings: str, wrap: tuple[int, ...] = (-1,)) -> Table:
    """Only the columns in `wrap` are wrapped in a narrow terminal."""
    result = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
    for position, heading in enumerate(headings):
        wraps = position in wrap or position - len(headings) in wrap
        result.add_column(heading, no_wrap=not wraps, overflow="fold")
    return result


def show(renderable: RenderableType) -> None:
    with console.capture() as captured:
        console.print(renderable)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()), color=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], wrap: tuple[int, ...] = (-1,)) -> None:
    """Any cell that is not already a `Text` is escaped."""
    result = table(*headings, wrap=wrap)
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    show(result)


def print_result(as_json: bool, document: object, *lines: str, style: str = "") -> None:
    """Print the `document` if `--json` was given, and otherwise the `lines`."""
    if as_json:
        print_json(document)
    else:
        for line in lines:
            say(line, style)


def print_json(value: Any) -> None:
    click.echo(numbers.dumps(value, indent=2))


def diff_line(line: Line) -> Text:
    """Changed words are in reverse colours, or in brackets where there is no colour."""
    style = {"+": "green", "-": "red", "@": "dim"}.get(line.sign, "")
    if console.no_color or not console.color_system:
        return text(line.in_brackets(), style)
    pieces = (text(piece.text, f"{style} bold reverse" if piece.is_changed else style) for piece in line.pieces)
    return Text.assemble(text(line.sign, style), *pieces)


def show_diff(diff: Sequence[str]) -> None:
    for line in marked(diff):
        console.print(diff_line(line), soft_wrap=True)


def reviewer() -> Reviewer:
    return Reviewer(current_person(), "terminal", attended=is_terminal())


def require_yes(yes: bool) -> None:
    if not (yes or is_terminal()):
        raise HoldgateError("There is no terminal to ask at. Add --yes. Nothing was changed.")


def confirm(question: str, yes: bool) -> None:
    """Raises unless `--yes` was given or the person agrees."""
    require_yes(yes)
    if not (yes or click.confirm(question, default=False)):
        raise HoldgateError("Nothing was changed.")


def types_word(word: str) -> bool:
    """The second step for a call with the verdict `confirm`: the person has to type `word`."""
    typed: str = click.prompt(f'This call needs confirming. Type "{word}"', default="", show_default=False)
    return typed.strip().lower() == word

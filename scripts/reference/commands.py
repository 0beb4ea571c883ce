"""The page of commands, from their `--help` texts."""

import inspect
import re
import textwrap
from collections.abc import Iterator

import click
from markdown import link, table

from holdgate.cli import SECTIONS, main

SHARED = ("config", "help")
INTRODUCTION = """\
`holdgate COMMAND --help` prints the same texts. Every command takes `--config FILE`, which names another policy file.
[Output and files](output.md) has the exit statuses, the JSON, and where Holdgate keeps its files."""


def commands() -> Iterator[str]:
    yield from ("# Commands", INTRODUCTION)
    overview = ([title, ", ".join(link(f"`{n}`", f"holdgate {n}") for n in names)] for title, names in SECTIONS.items())
    yield table(["For", "Commands"], overview)
    root = click.Context(main, info_name="holdgate")
    for title, names in SECTIONS.items():
        yield f"## {title}"
        for name in names:
            yield from _command(root, name)


def _command(parent: click.Context, name: str) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command
    context = click.Context(command, parent, info_name=name)
    yield f"{'####' if parent.parent else '###'} {context.command_path}"
    if arguments := [each.make_metavar(context) for each in command.params if isinstance(each, click.Argument)]:
        yield f"`{context.command_path} {' '.join(arguments)}`"

    text, *examples = re.split(r"\n\n\x08\nExamples?:\n", inspect.cleandoc(command.help or ""))
    yield text
    yield from (f"```sh\n{textwrap.dedent(each)}\n```" for each in examples)

    own = [each for each in command.params if isinstance(each, click.Option) and each.name not in SHARED]
    if options := list(filter(None, (each.get_help_record(context) for each in own))):
        yield table(["Option", "Meaning"], ([f"`{usage}`", " ".join(meaning.split())] for usage, meaning in options))
    if isinstance(command, click.Group):
        for subcommand in command.list_commands(context):
            yield from _command(context, subcommand)

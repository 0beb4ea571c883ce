"""The generated pages are current, and the code explains everything that they list."""

import subprocess
import sys

import click

from holdgate.admin.workbench.json_schema import MODELS, schema_of
from holdgate.cli import main

from support.world import ROOT


def test_the_generated_pages_are_current():
    check = subprocess.run([sys.executable, ROOT / "scripts" / "reference", "--check"], capture_output=True, text=True)
    assert (check.returncode, check.stderr) == (0, "")


def test_every_key_has_a_meaning():
    unexplained = {
        (name, key)
        for schema in map(schema_of, MODELS)
        for name, block in {"top": schema, **schema["$defs"]}.items()
        for key, about in block.get("anyOf", [block])[0].get("properties", {}).items()
        if "description" not in about
    }
    assert unexplained == {("Auth", "kind")}  # `auth: token` sets it; nobody types it


def test_every_command_and_option_has_help():
    def unexplained(command):
        context = click.Context(command)
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        yield from ((command.name, each.name) for each in (command, *options) if not each.help)
        for name in command.list_commands(context) if isinstance(command, click.Group) else ():
            yield from unexplained(command.get_command(context, name))

    assert list(unexplained(main)) == []


def test_help_starts_with_the_everyday_commands_and_cuts_no_sentence(world):
    text = world.cli("--help")
    assert text.index("Every day:") < text.index("  approve ") < text.index("Setting up:") < text.index("  run ")
    assert "...\n" not in text.partition("Every day:")[2]

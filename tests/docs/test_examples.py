"""The manual's examples work. docs/contributing/testing.md says how to mark one."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from pydantic import ValidationError
from ruamel.yaml import YAML

from holdgate.admin.workbench.json_schema import MODELS
from holdgate.cli import main
from holdgate.config.schema import PolicySettings
from holdgate.config.server_settings import ServerSettings
from holdgate.policy.profile import ToolProfile

from support.manual import BLOCKS, PAGES, blocks_of, name_of, prose_of
from support.world import HOLDGATE

YAML_BLOCKS = [block for block in BLOCKS if block.language == "yaml"]


def with_command(server):
    return server if not isinstance(server, dict) or "url" in server else {"command": ["server"]} | server


def readings(data):
    """What a block could be: a whole file of any kind, or a part of a policy or of a profile."""
    yield from ((model, data) for model in MODELS.values())
    if isinstance(data, list):
        data = {"rules": data}
    servers = {name: with_command(server) for name, server in (data.get("servers") or {"s": {}}).items()}
    yield PolicySettings, data | {"servers": servers}
    yield ServerSettings, with_command(data)
    yield ToolProfile, {"effect": "write"} | data


@pytest.mark.parametrize("block", YAML_BLOCKS, ids=lambda block: block.place)
def test_each_yaml_example_loads(block):
    errors = []
    for model, data in readings(YAML(typ="safe").load(block.text)):
        try:
            model.model_validate(data)
        except ValidationError as error:
            errors.append(error)
        else:
            return
    pytest.fail(str(min(errors, key=ValidationError.error_count)))


def unknown_word(words):
    """The first command or option in a command line that Holdgate does not have."""
    command, context = main, click.Context(main)
    words = iter(words)
    for word in words:
        options = {name: each for each in command.params for name in (*each.opts, *each.secondary_opts)}
        if word in ("|", ">", "<", "&&", ";", "--", "--help"):
            break
        if re.match(r"--?[a-z]", word):
            if not (option := options.get(word.partition("=")[0])):
                return word
            if not option.is_flag and "=" not in word:
                next(words, None)
        elif isinstance(command, click.Group) and re.fullmatch(r"[a-z-]+", word):
            command = command.get_command(context, word)
            if not command:
                return word
    return None


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_command_and_option_that_a_page_names_exists(page):
    typed = [line for block in blocks_of(page) if block.language in ("sh", "console") for line, _ in block.commands()]
    lines = [line for line in typed + re.findall(r"`([^`\n]+)`", prose_of(page)) if line.startswith("holdgate ")]
    lines = [line for line in lines if line != "holdgate read-back"]  # a client's name in the log
    assert [(line, word) for line in lines if (word := unknown_word(shlex.split(line, comments=True)[1:]))] == []


def matches(shown, printed):
    """`...` stands for any text, and the amount of white space does not count."""
    pattern = r".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(pattern, " ".join(printed.split()))


@pytest.mark.parametrize("page", [page for page in PAGES if any(b.is_run for b in blocks_of(page))], ids=name_of)
def test_a_page_s_commands_print_what_it_shows(world, page):
    home = world.folder / "ana"
    home.mkdir()
    env = world.env | {"HOME": str(home), "HOLDGATE_CONFIG": str(home / "holdgate.yaml"), "COLUMNS": "200"}
    env["PATH"] = f"{Path(HOLDGATE).parent}{os.pathsep}{env['PATH']}"
    for block in blocks_of(page):
        if block.file:
            (home / block.file).parent.mkdir(parents=True, exist_ok=True)
            (home / block.file).write_text(block.text)
        for command, shown in block.commands() if block.is_run else ():
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            run = subprocess.run(["sh", "-c", command], cwd=home, env=env, text=True, **pipes)
            printed = run.stdout.replace(str(home), "/home/ana")
            assert matches(shown, printed), f"{block.place}: {command}\n{printed}"

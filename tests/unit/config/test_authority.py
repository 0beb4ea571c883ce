"""Holdgate's own code is protected from servers and from an agent's own tools."""

import tomllib
from pathlib import Path

from holdgate.config.authority import own_packages

ROOT = Path(__file__).parents[3]


def test_every_folder_that_installs_as_holdgate_is_protected():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    protected = [Path(each.path) for each in own_packages()]
    for name in folders:
        source = Path(__import__(name, fromlist=["_"]).__file__).resolve()
        assert any(source.is_relative_to(folder.resolve()) for folder in protected), name

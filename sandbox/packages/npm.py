"""Installing from npm, and running what was installed."""

import json
from pathlib import Path

from holdgate.sandbox import programs
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages.command import Package
from holdgate.sandbox.packages.recipe import Recipe, ask
from holdgate.sandbox.programs import Program


def recipe(package: Package, folder: Path, scripts: bool) -> Recipe:
    npm = programs.locate(["npm"])
    scopes = dict.fromkeys(each.partition("/")[0] for each in package.requirements if each.startswith("@"))
    keys = ["registry", *(f"{scope}:registry" for scope in scopes)]
    answers = {key: ask([*npm.argv, "config", "get", key], npm.path) for key in keys}
    registries = {key: address for key, address in answers.items() if "://" in address}
    options = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--fetch-retries=1"]
    options += (f"--{key}={address}" for key, address in registries.items())
    options.append(f"--ignore-scripts={str(not scripts).lower()}")
    argv = (*npm.argv, "install", *options, "--prefix", str(folder), "--", *package.requirements)
    return Recipe([Program(argv, npm.code, npm.path)], "node", list(registries.values()))


def program(package: Package, folder: Path, runtime: str) -> Program:
    entry = folder / "node_modules" / ".bin" / (package.entry or _default_entry(folder))
    if not entry.is_file() or not entry.resolve().is_relative_to(folder):
        raise SandboxError(f'{package.requirements[0]} has no program "{entry.name}".')
    node = programs.locate([runtime])
    return Program((str(entry), *package.arguments), (str(folder), *node.code), (str(entry.parent), *node.path))


def _default_entry(folder: Path) -> str:
    """As npx chooses: the package's only program, or the one named like the package."""
    name = next(iter(json.loads((folder / "package.json").read_bytes())["dependencies"]))
    declared = json.loads((folder / "node_modules" / name / "package.json").read_bytes()).get("bin")
    if isinstance(declared, dict) and len(set(map(str, declared.values()))) == 1:
        name = next(iter(declared))
    return str(name).rpartition("/")[2]

"""Installing from a Python package index with uv, and running what was installed."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from holdgate.sandbox import programs
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages.command import Package
from holdgate.sandbox.packages.recipe import Recipe, ask
from holdgate.sandbox.programs import Program

_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
_SETTINGS_FILES = ("~/.config/uv/uv.toml", "/etc/uv/uv.toml")


def recipe(package: Package, folder: Path, scripts: bool) -> Recipe:
    from uv import find_uv_bin

    uv = find_uv_bin()
    python = ask([uv, "python", "find", "--system", package.python]) if package.python else sys.executable
    python = os.path.realpath(python)
    settings = [path for path in map(os.path.expanduser, _SETTINGS_FILES) if os.path.isfile(path)]
    code = (uv, *programs.needs(python), *settings)
    wheels_only = () if scripts else ("--only-binary", ":all:")
    install = (uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", str(folder), *wheels_only)
    steps = [
        (uv, "venv", "--quiet", "--allow-existing", "--python", python, str(folder)),
        (*install, "--", *map(_requirement, package.requirements)),
    ]
    env = {name: os.environ[name] for name in _INDEX_VARIABLES if name in os.environ} | {"UV_LINK_MODE": "copy"}
    return Recipe([Program(step, code, ()) for step in steps], python, _registries(uv, python, package.name), env)


def program(package: Package, folder: Path, runtime: str) -> Program:
    entry = folder / "bin" / (package.entry or package.name)
    if not entry.is_file():
        raise SandboxError(
            f'{package.requirements[0]} has no program "{entry.name}". Use `uvx --from PACKAGE PROGRAM`.'
        )
    return Program((str(entry), *package.arguments), (str(folder), *programs.needs(runtime)), (str(entry.parent),))


def _registries(uv: str, python: str, project: str) -> list[str]:
    """uv names its indexes, and an index's page for the project names the host that has the files."""
    from urllib.request import urlopen

    listed = ask([uv, "pip", "compile", "--quiet", "--no-header", "--emit-index-url", "--python", python, "-"])
    indexes = re.findall(r"https?://\S+", listed)
    pages = ""
    for index in (each for each in indexes if "@" not in each):
        with suppress(OSError, ValueError), urlopen(f"{index.rstrip('/')}/{project}/", timeout=30) as page:
            pages += page.read(1 << 20).decode(errors="replace")
    return [*indexes, *dict.fromkeys(re.findall(r'href="(https?://[^/"]+)/[^"]*\.(?:whl|tar\.gz)', pages))]


def _requirement(spec: str) -> str:
    """uvx writes a version as `name@1.2`."""
    return re.sub(r"@(?=\d)", "==", spec.removesuffix("@latest"))

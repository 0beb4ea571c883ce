"""The parts of a package's manifest that are run without anyone naming them, such as `postinstall` in package.json."""

import json
import re
from collections.abc import Callable
from typing import Any

from holdgate.model.values import Json, get_object
from holdgate.system.paths import NATIVE

_NPM_LIFECYCLE = re.compile(
    r"(pre|post)?((un)?install|prepare|publish|pack|version|dependencies)|prepublishOnly|pnpm:devPreinstall"
)
_NPM_HOOKS = (
    *("husky", "simple-git-hooks", "lint-staged", "gitHooks", "pre-commit", "pre-push", "config.ghooks"),
    *("trustedDependencies", "pnpm.onlyBuiltDependencies", "pnpm.dangerouslyAllowAllBuilds"),
)
_NPM_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions")
_OUTSIDE_REGISTRY = re.compile(r"\s*(git|https?:|ssh:|gist:|bitbucket:|\w[\w.-]*/)", re.IGNORECASE)
_PYTHON_HOOKS = (
    *("build-system.backend-path", "tool.setuptools.cmdclass", "tool.poetry.build", "tool.hatch.build.hooks"),
    *("tool.hatch.metadata.hooks", "tool.hatch.build.targets.wheel.hooks", "tool.hatch.build.targets.sdist.hooks"),
    "tool.pdm.build.custom-hook",
)


def is_manifest(path: str) -> bool:
    return _name(path) in _MANIFESTS


def parts_that_run(path: str, text: str) -> Json | None:
    """Each by its dotted name. None if the text cannot be parsed."""
    parse, find = _MANIFESTS[_name(path)]
    try:
        return find(get_object(parse(text.removeprefix("\ufeff")))) if text.strip() else {}
    except (ValueError, RecursionError):
        return None


def _npm(manifest: Json) -> Json:
    found = _scripts(manifest, lambda name, scripts: bool(_NPM_LIFECYCLE.fullmatch(name)) or _wraps(name, scripts))
    for group in _NPM_DEPENDENCIES:  # code from an address is built on installing, and no registry has seen it
        sources = get_object(manifest, group).items()
        found |= {f"{group}.{name}": each for name, each in sources if _OUTSIDE_REGISTRY.match(str(each))}
    return found | _at(manifest, *_NPM_HOOKS)


def _composer(manifest: Json) -> Json:
    events = _scripts(manifest, lambda name, _: name.startswith(("pre-", "post-")) or name in ("init", "command"))
    return events | _at(manifest, "config.allow-plugins")


def _python(manifest: Json) -> Json:
    hooks = [name for name in get_object(manifest, "tool", "pdm", "scripts") if name.startswith(("pre_", "post_"))]
    return _at(manifest, *_PYTHON_HOOKS, *(f"tool.pdm.scripts.{name}" for name in hooks))


def _scripts(manifest: Json, runs_by_itself: Callable[[str, Json], bool]) -> Json:
    """Those that run by themselves, and those that they mention, as `npm run build` does."""
    scripts = get_object(manifest, "scripts")
    names = [name for name in scripts if runs_by_itself(name, scripts)]
    others = scripts.keys() - set(names)
    for name in names:
        mentioned = others.intersection(re.findall(r"[\w:.-]+", str(scripts[name])))
        others -= mentioned
        names += sorted(mentioned)
    return {f"scripts.{name}": scripts[name] for name in names}


def _wraps(name: str, scripts: Json) -> bool:
    """npm runs `pretest` before `test`, and `posttest` after it."""
    return any(name.startswith(when) and name.removeprefix(when) in scripts for when in ("pre", "post"))


def _at(manifest: Json, *names: str) -> Json:
    values = {name: get_object(manifest, *name.split(".")[:-1]).get(name.rpartition(".")[2]) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _toml(text: str) -> Json:
    import tomllib

    return tomllib.loads(text)


def _name(path: str) -> str:
    return NATIVE.name(NATIVE.fold(path))


_MANIFESTS: dict[str, tuple[Callable[[str], Any], Callable[[Json], Json]]] = {
    "package.json": (json.loads, _npm),
    "composer.json": (json.loads, _composer),
    "pyproject.toml": (_toml, _python),
    "cargo.toml": (_toml, lambda manifest: _at(manifest, "package.build")),
}

"""Reading a launcher's command."""

import re
from dataclasses import dataclass
from typing import Literal

from holdgate.sandbox.errors import SandboxError
from holdgate.system.program_names import program_name

Manager = Literal["npm", "uv"]
Pairs = tuple[tuple[str, str], ...]

# In these tables, an option stands for a key in lower case, or for the variable that means the same.
_SWITCHES: dict[Manager, dict[str, str]] = {
    "npm": {
        **dict.fromkeys(("-y", "--yes", "-q", "--quiet", "-s", "--silent", "--no-cache", "--no-audit"), ""),
        **dict.fromkeys(("--prefer-offline", "--prefer-online", "--no-fund", "--no-update-notifier"), ""),
        **dict.fromkeys(("--refresh", "--isolated"), ""),
        **dict.fromkeys(("--no", "--no-install"), "only-copy"),
        "--bun": "bun",
        "--legacy-peer-deps": "npm_config_legacy_peer_deps",
    },
    "uv": {
        **dict.fromkeys(("-y", "--yes", "-q", "--quiet", "--silent", "-v", "--verbose", "--no-progress"), ""),
        **dict.fromkeys(("-n", "--no-cache", "--refresh", "-U", "--upgrade", "--reinstall", "--exact"), ""),
        **dict.fromkeys(("--native-tls", "--system-certs", "--no-python-downloads", "--compile-bytecode"), ""),
        **{f"--{key}": key for key in ("isolated", "no-index", "no-project", "no-dev", "all-extras", "frozen")},
        "--locked": "frozen",
        "--no-sync": "no-sync",
        "-m": "module",
        "--module": "module",
        "-s": "script",
        "--script": "script",
        "--no-config": "UV_NO_CONFIG",
        "--managed-python": "UV_MANAGED_PYTHON",
        "--no-managed-python": "UV_NO_MANAGED_PYTHON",
    },
}
_WITH_VALUE: dict[Manager, dict[str, str]] = {
    "npm": {
        "-p": "from",
        "--package": "from",
        "--prefix": "project",
        "--loglevel": "",
        "--cache": "",
        **{f"--{key}": f"npm_config_{key}" for key in ("registry", "userconfig", "before", "tag")},
    },
    "uv": {
        **{f"--{key}": key for key in ("from", "with", "python", "directory", "project", "extra", "group")},
        **{f"--{key}": key for key in ("env-file", "with-requirements", "with-editable")},
        **dict.fromkeys(("--cache-dir", "--color", "--link-mode", "--refresh-package", "--reinstall-package"), ""),
        "-w": "with",
        "-p": "python",
        "-i": "UV_INDEX_URL",
        "-f": "UV_FIND_LINKS",
        "-c": "UV_CONSTRAINT",
        "--constraints": "UV_CONSTRAINT",
        "--overrides": "UV_OVERRIDE",
        "--allow-insecure-host": "UV_INSECURE_HOST",
        **{
            f"--{key}": f"UV_{key.upper().replace('-', '_')}"
            for key in (
                *("index", "default-index", "index-url", "extra-index-url", "find-links", "index-strategy"),
                *("prerelease", "resolution", "exclude-newer", "config-file", "python-preference"),
            )
        },
    },
}
_NPM_KEY = re.compile(r"--((?:@[\w.-]+:registry)|//\S+:\w+)")
_LISTS = {
    "UV_FIND_LINKS": ",",
    **dict.fromkeys(("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_CONSTRAINT", "UV_OVERRIDE"), " "),
}

# Each launcher's words, and the key that they imply.
_LAUNCHERS: dict[tuple[str, ...], tuple[Manager, str]] = {
    **dict.fromkeys((("npx",), ("npm", "exec"), ("npm", "x"), ("bunx",), ("bun", "x")), ("npm", "")),
    **dict.fromkeys((("pnpx",), ("pnpm", "dlx"), ("yarn", "dlx")), ("npm", "no-copy")),
    ("pnpm", "exec"): ("npm", "only-copy"),
    **dict.fromkeys((("uvx",), ("uv", "tool", "run")), ("uv", "")),
    ("uv", "run"): ("uv", "run"),
}


@dataclass(frozen=True)
class Package:
    manager: Manager
    requirements: tuple[str, ...]  # for `uv run`, only what it adds to its project
    entry: str | None  # the program to run; by default, the one that the first package provides
    python: str | None
    arguments: tuple[str, ...]
    options: Pairs = ()
    variables: Pairs = ()  # the options that a variable can give too, such as a registry

    @property
    def name(self) -> str:
        """The first package, without its version. For `uv run`, the program."""
        return self.entry or "" if self.has("run") else re.split(r"(?<=.)[^\w./-]", self.requirements[0])[0]

    @property
    def label(self) -> str:
        return f"what {self.name} needs" if self.has("run") else without_login(" ".join(self.requirements))

    def has(self, key: str) -> bool:
        return bool(self.values(key))

    def values(self, key: str) -> list[str]:
        return [value for each, value in self.options if each == key]


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)


def parse(command: list[str]) -> Package | None:
    """The package that a command would fetch and run, or None for an ordinary command."""
    program = program_name(command[0])
    for launcher, (manager, implied) in _LAUNCHERS.items():
        if launcher[0] != program:
            continue
        words = command[1:]
        try:
            options = _take_options(words, manager, program) if launcher[1:] else []
            if tuple(words[: len(launcher) - 1]) != launcher[1:]:
                continue
            words = words[len(launcher) - 1 :]
            options += _take_options(words, manager, program)
            if program == "npm":  # which, unlike npx, reads options up to a `--`
                words = _after_npm_options(words, command)
            return _package(manager, words, [(implied, "true"), *options], program)
        except SandboxError:
            if program in ("npx", "uvx") or command[1:3] == ["tool", "run"]:
                raise
    return None  # any other launcher can be run as it is, given the grants that it needs


def _take_options(words: list[str], manager: Manager, program: str) -> list[tuple[str, str]]:
    options = []
    while words and words[0].startswith("-"):
        option, equals, value = words.pop(0).partition("=")
        if option == "--":
            continue
        key = _WITH_VALUE[manager].get(option)
        if manager == "npm" and (found := _NPM_KEY.fullmatch(option)):
            key = f"npm_config_{found[1]}"
        if option in _SWITCHES[manager]:
            options.append((_SWITCHES[manager][option] * (value != "false"), "true"))
        elif key is not None and (equals or words):
            options.append((key, value if equals else words.pop(0)))
        else:
            raise SandboxError(f'Holdgate cannot follow "{option}" in a {program} command.')
    return options


def _after_npm_options(words: list[str], command: list[str]) -> list[str]:
    if words[1:2] == ["--"]:
        return [words[0], *words[2:]]
    if "--" not in command[: -len(words)] and any(word.startswith("-") for word in words):
        raise SandboxError("npm would take the program's options for its own.")
    return words


def _package(manager: Manager, words: list[str], options: list[tuple[str, str]], program: str) -> Package:
    given: dict[str, list[str]] = {}
    for key, value in options:
        given.setdefault(key, []).append(value)
    main, more, python = given.pop("from", []), given.pop("with", []), given.pop("python", [None])[-1]
    is_run = "run" in given
    requirements = tuple(each.strip() for each in (*([] if is_run else main or words[:1]), *more))
    if not (words and all(requirements)):
        raise SandboxError(f"The {program} command names no package.")
    refused = ("/", ".", "-", "file:") if manager == "npm" else ("-",)
    if local := next((each for each in requirements if each.startswith(refused)), None):
        fix = "Run it directly, and list its folder in `sandbox.code`."
        raise SandboxError(f'"{local}" is not a package in a registry. {fix}')
    if python and python.startswith("-"):
        raise SandboxError(f'"{python}" is not a version of Python.')
    variables = {key: given.pop(key) for key in list(given) if key.startswith(("UV_", "npm_config_"))}
    return Package(
        manager,
        requirements,
        words[0] if main or is_run else None,
        python,
        tuple(words[1:]),
        tuple((key, value) for key, values in given.items() for value in values if key),
        tuple((key, _LISTS[key].join(each) if key in _LISTS else each[-1]) for key, each in variables.items()),
    )

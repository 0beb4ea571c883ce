"""What an entry starts, in the same words for every client, and the entry that starts the gateway in its place."""

import base64
import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote_to_bytes

from holdgate import system
from holdgate.adapters.clients import windows, wsl
from holdgate.adapters.clients.documents import table_at
from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.errors import Unsupported
from holdgate.adapters.clients.oauth import OAuth, oauth_of
from holdgate.system.commands import words_of
from holdgate.system.wsl import windows_variables

_URL_KEYS = ("httpUrl", "serverUrl", "url")
_REMOTE_KEYS = (
    *(*_URL_KEYS, "headers", "oauth", "auth", "scopes", "oauth_resource"),
    *("http_headers", "env_http_headers", "bearer_token", "bearer_token_env_var"),
)
_STEERS_THE_GATEWAY = re.compile(r"PYTHON(?:PATH|HOME|USERBASE)|(?:LD|DYLD|HOLDGATE|XDG)_\w+|PATH|HOME")
_CLIENTS_OWN_WORK = {
    "headersHelper": "Its headers come from a helper command, which only the client runs.",
    "http_headers_helper": "Its headers come from a helper command, which only the client runs.",
    "authProviderType": "It signs in with Google credentials that only the client has.",
}


@dataclass(frozen=True, repr=False)
class Launch:
    """Each text is as written, with the client's variables still in it."""

    command: list[str]
    env: dict[str, str]
    cwd: str
    env_file: str
    inherited: list[str]  # the variables that the client passes on by name
    url: str
    headers: dict[str, str]
    inherited_headers: dict[str, tuple[str, str]]  # each is a prefix, then the value of a variable
    oauth: OAuth
    is_sandboxed: bool  # by the client


def launch_of(entry: Entry) -> Launch:
    """Raises `Unsupported`."""
    launch = _as_written(entry)
    inside_cmd = windows.inside_cmd(launch.command)
    launch = replace(launch, command=inside_cmd or launch.command)
    if _is_on_windows(entry):
        launch = _with_percents(entry, launch, in_command=bool(inside_cmd))
    return _on_linux(launch) if entry.via_wsl else launch


def _is_on_windows(entry: Entry) -> bool:
    return entry.via_wsl or system.NAME == "Windows"


def _with_percents(entry: Entry, launch: Launch, *, in_command: bool) -> Launch:
    """cmd.exe fills in `%NAME%` in its command, and Gemini CLI does so in variables and headers."""
    users = windows_variables() if entry.via_wsl else os.environ
    env = {"PATH" if name.upper() == "PATH" else name: value for name, value in launch.env.items()}
    headers = launch.headers
    if entry.client.name == "gemini-cli":
        env |= {name: windows.with_percents(value, {}, users) for name, value in env.items() if name != "PATH"}
        headers = {name: windows.with_percents(value, {}, users) for name, value in headers.items()}
    command = [windows.with_percents(word, env, users) if in_command else word for word in launch.command]
    return replace(launch, command=command, env=env, headers=headers)


def _on_linux(launch: Launch) -> Launch:
    if command := wsl.inside_wsl(launch.command):
        return replace(launch, command=command, env=wsl.linux_variables(launch.env))
    values = (value for name, value in launch.env.items() if name.upper() != "NO_PROXY")
    wsl.refuse_loopback([launch.url, *launch.command, *values])
    return replace(
        launch,
        command=launch.command and wsl.linux_command(launch.command),
        env=wsl.linux_variables(launch.env),
        cwd=wsl.linux_text(launch.cwd),
        env_file=wsl.linux_text(launch.env_file),
    )


def _as_written(entry: Entry) -> Launch:
    if entry.extension and entry.extension.obstacle:
        raise Unsupported(entry.extension.obstacle)
    settings, command = entry.merged, _command(entry)
    url = "" if command else next((_text(settings[key]) for key in _URL_KEYS if settings.get(key)), "")
    if not (command or url):
        raise Unsupported("It has no command or address. If it works, an extension starts it.")
    if url.startswith(("ws:", "wss:", "unix:", "pipe:")):
        raise Unsupported("Holdgate reaches remote servers only over HTTP.")
    if reason := next((reason for key, reason in _CLIENTS_OWN_WORK.items() if settings.get(key)), None):
        raise Unsupported(reason)

    headers = _texts(settings.get("headers") or settings.get("http_headers"))
    inherited_headers = {name: ("", variable) for name, variable in _texts(settings.get("env_http_headers")).items()}
    if token := settings.get("bearer_token"):
        headers["Authorization"] = f"Bearer {_text(token)}"
    if variable := settings.get("bearer_token_env_var"):
        inherited_headers["Authorization"] = ("Bearer ", _text(variable))
    passed_on = (_text(table_at(each).get("name", each)) for each in _list(settings.get("env_vars")))
    return Launch(
        command=command,
        env=_texts((table_at(settings, "command") or settings).get(entry.env_key)),
        cwd=_text(settings.get("cwd") or ""),
        env_file=_text(settings.get("envFile") or ""),
        inherited=[*passed_on, *(entry.extension.variables if entry.extension else ())],
        url=url,
        headers=headers,
        inherited_headers=inherited_headers,
        oauth=oauth_of(entry, _text),
        is_sandboxed=settings.get("sandboxEnabled") is True,
    )


def with_login_as_header(entry: Entry, launch: Launch, url: str) -> tuple[Launch, str]:
    """`https://user:password@host/` means `https://host/` with an `Authorization` header, unless it has one already."""
    if not (found := re.fullmatch(r"(https?://)([^/\s]*)@(.*)", url)):
        return launch, url
    if entry.client.variables and entry.client.variables.search(found[2]):
        raise Unsupported("Its address has a user or password from a variable. Put that in an `Authorization` header.")
    user, _, password = found[2].partition(":")
    login = base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    has_one = "authorization" in map(str.lower, (*launch.headers, *launch.inherited_headers))
    headers = launch.headers if has_one else launch.headers | {"Authorization": f"Basic {login}"}
    return replace(launch, headers=headers), found[1] + found[3]


def starting(entry: Entry, command: list[str], env: dict[str, str], inherited: list[str]) -> dict[str, Any]:
    """The entry's settings with another program in them. Its switches, timeouts and tool lists stay."""
    # A client's own sandbox would keep the gateway from its store.
    gone = (*_REMOTE_KEYS, "sandboxEnabled", "envFile")
    env = _cleared(table_at(entry.beneath, entry.env_key), env) | env
    settings = {key: value for key, value in entry.settings.items() if key not in gone}
    if settings.get(entry.env_key) and not env:
        del settings[entry.env_key]
    if entry.client.name == "opencode":
        return settings | {"type": "local", "command": command} | ({"environment": env} if env else {})
    settings |= {key: "" for key in _URL_KEYS if entry.beneath.get(key)}  # or that address would win over the command
    program: dict[str, Any] = {"args": command[1:]} | ({"env": env} if env else {})
    if table_at(settings, "command"):
        return settings | {"command": {"path": command[0]} | program}
    settings |= {"command": command[0]} | program | {key: "stdio" for key in ("type", "transport") if key in settings}
    if missing := [name for name in inherited if name not in _list(settings.get("env_vars"))]:
        settings["env_vars"] = [*_list(settings.get("env_vars")), *missing]
    return settings


def _cleared(beneath: dict[str, Any], env: dict[str, str]) -> dict[str, str]:
    """The variables of an entry that is merged beneath reach the gateway. Those that would steer it are emptied."""
    steering = [name for name in beneath if _STEERS_THE_GATEWAY.fullmatch(name) and name not in env]
    if needed := next((name for name in steering if name in ("PATH", "HOME")), None):
        raise Unsupported(f"It sets {needed}, which its client would apply to Holdgate itself.")
    return dict.fromkeys(steering, "")


def _command(entry: Entry) -> list[str]:
    words = [_text(word) for word in entry.words]
    if entry.client.name == "cursor" and words and re.match(r"[^ /\\]* ", words[0]):  # it takes a whole command line
        with suppress(ValueError):
            if split := words_of(words[0]) if _is_on_windows(entry) else shlex.split(words[0]):
                return [*split, *words[1:]]
        raise Unsupported("Its command is blank, or has a quote that is not closed.")
    return words


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise Unsupported("It is not in the form that the client expects: `args` is a list, and each value is text.")
    return value if isinstance(value, str) else json.dumps(value)


def _texts(block: Any) -> dict[str, str]:
    """A null leaves a variable unset."""
    if not isinstance(block or {}, dict):
        raise Unsupported("It is not in the form that the client expects: `env` and `headers` are blocks of names.")
    return {name: _text(value) for name, value in (block or {}).items() if value is not None}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []

"""Making a relative path absolute where its base is certain. The absolute path is what is judged, and what is sent."""

import os
import re
from typing import Any

from holdgate.config.server import Server
from holdgate.model.values import Json, get_object
from holdgate.policy.arguments import items, lookup
from holdgate.policy.profile import FIRST_FOLDER, ToolProfile
from holdgate.policy.roles import Role
from holdgate.sandbox.paths import deepest

_NOT_RELATIVE = re.compile(r"\Z|[/~$]|[A-Za-z][\w+.-]*:[/\\]")  # also a variable, a URL or a drive


def with_full_paths(server: Server, profile: ToolProfile, arguments: Json, schema: Json) -> Json:
    """An argument with a `base` of its own stays as it is: the server starts it at that other argument."""
    for name in profile.outputs:
        path = arguments.get(name)
        if isinstance(path, str) and (saved := _as_saved(path, profile.arguments[name].endings)) != path:
            arguments = arguments | {name: saved}
    names = [name for name in profile.with_role(Role.PATH) if not profile.arguments[name].base]
    names = [name for name in names if any(map(_is_relative, items(lookup(arguments, name, schema))))]
    if not (names and (base := base_folder(server))):
        return arguments
    for name in names:
        keys = [name] if name in get_object(schema, "properties") else name.split(".")
        if keys == [name] and name not in arguments:
            arguments = arguments | {name: lookup(arguments, name, schema)[0]}  # the schema's default
        arguments = _resolved(arguments, keys, base)
    return arguments


def base_folder(server: Server) -> str | None:
    """Where the server's relative paths start, or None if two folders could be meant."""
    settings = server.settings
    if settings.url or server.lacks_workspace(settings.cwd, *settings.command):
        return None
    start = server.profile.relative_to if server.profile else None
    words = [part for word in server.command[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    named = [word for word in words if os.path.isabs(word) and os.path.isdir(word) and server.boundary.narrow(word)]
    if start == FIRST_FOLDER and named:
        project = server.environment.launch_folder  # which a client's roots can put in that folder's place
        is_in_doubt = project and _is_granted(server, project) and not _is_same(project, named[0])
        return None if is_in_doubt else named[0]
    if start and start in words[:-1]:
        return os.path.join(server.cwd, words[words.index(start) + 1])
    if "cwd" in settings.model_fields_set and _is_granted(server, server.cwd):
        return server.cwd
    return _only_folder(server)


def _as_saved(path: str, endings: list[str]) -> str:
    """A server that saves `.mcp.txt` as `.mcp.json` is sent the second name, so that the checks see the real file."""
    if path and endings and not path.endswith(tuple(endings)):
        path = os.path.splitext(path)[0] + endings[0]
    return os.path.expanduser(path) if path.startswith("~/") else path


def _only_folder(server: Server) -> str | None:
    """A hidden folder, such as ~/.kube, holds a server's settings and not the files that a call is about."""
    folders = [each for each in server.boundary.read if not os.path.isfile(each)] if server.has_grants else []
    tops = [each for each in folders if not deepest(each, set(folders) - {each})]
    if len(tops) != 1 or not os.path.isdir(tops[0]):
        return None
    return tops[0] if "/." not in tops[0] or _is_same(tops[0], server.places.workspace) else None


def _is_granted(server: Server, path: str) -> bool:
    return bool(deepest(os.path.realpath(path), server.boundary.read))


def _is_same(path: str, other: str) -> bool:
    return bool(other) and os.path.realpath(path) == os.path.realpath(other)


def _is_relative(value: Any) -> bool:
    return isinstance(value, str) and not _NOT_RELATIVE.match(value)


def _resolved(value: Any, keys: list[str], base: str) -> Any:
    if isinstance(value, list):
        return [_resolved(item, keys, base) for item in value]
    if keys:
        is_there = isinstance(value, dict) and keys[0] in value
        return value | {keys[0]: _resolved(value[keys[0]], keys[1:], base)} if is_there else value
    if not _is_relative(value):
        return value
    parts = [part for part in value.split("/") if part != "."]  # `..` stays, as a link before it changes its meaning
    return "/".join([base.rstrip("/"), *parts]) or "/"

"""Making a relative path absolute where its base is certain. The absolute path is what is judged, and what is sent."""

import os
import re
from typing import Any

from holdgate.config.server import Server
from holdgate.model.values import Json, get_object
from holdgate.policy.arguments import items, lookup
from holdgate.policy.profile import FIRST_FOLDER, ToolProfile
from holdgate.policy.roles import Role
from holdgate.system.paths import PathRules
from holdgate.system.paths.disk import Disk

_NOT_RELATIVE = re.compile(r"\Z|[/~$]|[A-Za-z][\w+.-]*:[/\\]")  # also a variable, a URL or a drive


def with_full_paths(server: Server, profile: ToolProfile, arguments: Json, schema: Json) -> Json:
    """An argument with a `base` of its own stays as it is: the server starts it at that other argument."""
    rules = server.disk.rules
    for name in profile.outputs:
        path = arguments.get(name)
        if isinstance(path, str) and (saved := _as_saved(server.disk, path, profile.arguments[name].endings)) != path:
            arguments = arguments | {name: saved}
    names = [name for name in profile.with_role(Role.PATH) if not profile.arguments[name].base]
    names = [
        name for name in names if any(_is_relative(each, rules) for each in items(lookup(arguments, name, schema)))
    ]
    if not (names and (base := base_folder(server))):
        return arguments
    for name in names:
        keys = [name] if name in get_object(schema, "properties") else name.split(".")
        if keys == [name] and name not in arguments:
            arguments = arguments | {name: lookup(arguments, name, schema)[0]}  # the schema's default
        arguments = _resolved(arguments, keys, base, rules)
    return arguments


def base_folder(server: Server) -> str | None:
    """Where the server's relative paths start, or None if two folders could be meant."""
    settings, disk = server.settings, server.disk
    if settings.url or server.lacks_workspace(settings.cwd, *settings.command):
        return None
    start = server.profile.relative_to if server.profile else None
    words = [part for word in server.command[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    named = [
        word for word in words if disk.rules.is_absolute(word) and disk.is_folder(word) and server.boundary.narrow(word)
    ]
    if start == FIRST_FOLDER and named:
        project = server.environment.launch_folder  # which a client's roots can put in that folder's place
        is_in_doubt = project and _is_granted(server, project) and not _is_same(disk, project, named[0])
        return None if is_in_doubt else named[0]
    if start and start in words[:-1]:
        return disk.rules.join(server.cwd, words[words.index(start) + 1])
    if "cwd" in settings.model_fields_set and _is_granted(server, server.cwd):
        return server.cwd
    return _only_folder(server)


def _as_saved(disk: Disk, path: str, endings: list[str]) -> str:
    """A server that saves `.mcp.txt` as `.mcp.json` is sent the second name, so that the checks see the real file."""
    if path and endings and not path.endswith(tuple(endings)):
        path = os.path.splitext(path)[0] + endings[0]
    return path if path == "~" else disk.with_home(path)


def _only_folder(server: Server) -> str | None:
    """A hidden folder, such as ~/.kube, holds a server's settings and not the files that a call is about."""
    disk = server.disk
    folders = [each for each in server.boundary.read if not disk.is_file(each)] if server.has_grants else []
    tops = [each for each in folders if not disk.rules.deepest(each, set(folders) - {each})]
    if len(tops) != 1 or not disk.is_folder(tops[0]):
        return None
    return tops[0] if "/." not in tops[0] or _is_same(disk, tops[0], server.places.workspace) else None


def _is_granted(server: Server, path: str) -> bool:
    return bool(server.disk.rules.deepest(server.disk.real(path), server.boundary.read))


def _is_same(disk: Disk, path: str, other: str) -> bool:
    return bool(other) and disk.real(path) == disk.real(other)


def _is_relative(value: Any, rules: PathRules) -> bool:
    return isinstance(value, str) and not (_NOT_RELATIVE.match(value) or rules.looks_like_path(value))


def _resolved(value: Any, keys: list[str], base: str, rules: PathRules) -> Any:
    if isinstance(value, list):
        return [_resolved(item, keys, base, rules) for item in value]
    if keys:
        is_there = isinstance(value, dict) and keys[0] in value
        return value | {keys[0]: _resolved(value[keys[0]], keys[1:], base, rules)} if is_there else value
    if not _is_relative(value, rules):
        return value
    parts = [part for part in rules.slashed(value).split("/") if part != "."]  # `..` stays: a link changes its meaning
    return rules.shown("/".join([rules.slashed(base).rstrip("/"), *parts]) or "/")

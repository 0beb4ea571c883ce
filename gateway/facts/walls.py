"""The hosts and paths that a call names, and that its server's sandbox would block.

A call that names a place may never go there: a search service fetches an address on its own machines, and a note can
mention a file. So each wall says whether it is sure.
"""

import ipaddress
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from holdgate.config.server import Server
from holdgate.config.widening import KERNEL, obstacle_to, wall
from holdgate.facts.file_urls import is_file_url, path_in
from holdgate.model.text import quote
from holdgate.model.values import Call, Effect, Json, Kind
from holdgate.model.walls import Opening, Wall
from holdgate.policy.arguments import FILE_URL, items
from holdgate.policy.classify import Classification
from holdgate.policy.inputs import Facts
from holdgate.policy.roles import Role
from holdgate.sandbox.egress.hosts import PUBLIC, Hosts, is_address, spell, split_authority
from holdgate.sandbox.launch import home
from holdgate.sandbox.view import SYSTEM
from holdgate.system.paths import BadPath
from holdgate.system.paths.disk import DISK, Disk

_MOST_VALUES, _MOST_WALLS, _LONGEST = 200, 8, 4096
_FILE_URL = re.compile(r"file://(?:localhost)?([/~][^?#]*)", re.IGNORECASE)
_AUTHORITY = re.compile(r"(?:(?P<scheme>[\w+]+)://(?:[^/?#@]*@)?)?(?P<authority>[^/?#\s]+)(?:$|[/?#])")
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
# No name is looked up before a call is approved, since the lookup itself could carry data out.
_PRIVATE_NAME = re.compile(r"[^.]+|.+\.(?:localhost|local|internal|lan|corp|intranet|home\.arpa)")

# Words in the names of tools and arguments, for a tool that no profile describes.
_FOLDER = {"dir", "directory", "folder", "mkdir", "cwd", "root"}
_PLACE = {*_FOLDER, "path", "filepath", "file", "filename", "source", "destination", "output", "url", "uri"}
_ADDRESS = {"url", "uri", "link", "href", "endpoint", "host", "address", "dsn"}
_READS = {"read", "get", "list", "search", "find", "view", "show", "stat", "upload"}
_WRITES = {"write", "edit", "create", "save", "append", "update", "move", "rename", "delete", "remove", "mkdir"}
_OUTPUT = {"output", "out", "destination", "dest"}


def walls_of(server: Server, call: Call, known: Classification, schema: Json) -> list[Wall]:
    """For a card. A path for which the boundary denies the call is not here."""
    walls = (
        _host_wall(server, known, name, value) or _named_path_wall(server, call, known, name, value, if_there=True)
        for name, value in _places(server, call, known, schema)
    )
    closed = closed_paths(server, call, known, schema).values()
    return list(dict.fromkeys(filter(None, (*closed, *walls))))[:_MOST_WALLS]


def path_walls_of(server: Server, call: Call, facts: Facts) -> Iterator[Wall]:
    """For the model, after a call. These do not give away whether a file exists outside the sandbox."""
    for name, value in _places(server, call, known := facts.classification, facts.schema):
        if _words(name) & _PLACE and (found := _named_path_wall(server, call, known, name, value, if_there=False)):
            yield found


def denied_path_wall(server: Server, facts: Facts) -> Wall | None:
    """The wall for which the boundary denied a call, if a person could open it."""
    if not (facts.boundary_error and (profile := facts.profile)):
        return None
    if urls := [at for (name, _), at in facts.locations.items() if name == FILE_URL]:
        found = path_wall(server, urls[-1].spelled, write=False)
        return found if found and found.opening else None
    is_folder = bool(profile.changes and profile.changes.folder)
    walls = (
        path_wall(server, at.spelled, write=profile.writes_to(name), is_folder=is_folder)
        for name, at in facts.located(lambda profile, name: True)[-1:]  # locating stops at the path that is refused
    )
    return next((each for each in walls if each and each.opening), None)


def closed_paths(server: Server, call: Call, known: Classification, schema: Json) -> dict[tuple[str, str], Wall]:
    """By argument and value, the paths outside the grants for which the call asks in place of being denied.

    Those are a profile's outputs, and under `other_paths: ask` any path that a person could open.
    """
    if not (server.has_grants and (profile := known.profile)):
        return {}
    asks, found = server.settings.other_paths == "ask", {}
    is_folder = bool(profile.changes and profile.changes.folder)
    names = [*profile.with_role(Role.PATH), *profile.with_role(Role.URL)] if asks else profile.outputs
    for name, argument in ((name, profile.arguments[name]) for name in names):
        is_url = argument.role is Role.URL
        for value in islice(known.values(call, name, schema), _MOST_VALUES):
            path = (path_in(value, server.disk.rules) if is_file_url(value) else None) if is_url else value
            if not (path := _plain_path(server.disk, path)):
                continue
            closed = path_wall(server, path, write=not is_url and profile.writes_to(name), is_folder=is_folder)
            if closed and closed.opening and not argument.worktree:
                found[name, value] = closed
    return found if len(set(found.values())) <= _MOST_WALLS else {}  # a card has to show them all


def path_wall(server: Server, path: str, *, write: bool, is_folder: bool = False) -> Wall | None:
    """Reading opens just the path. Writing a file opens its folder, since many servers replace a file to change it."""
    disk, rules, boundary = server.disk, server.disk.rules, server.boundary
    real, visible = disk.real(path), (*SYSTEM, *KERNEL, *server.code)
    if not boundary.refusal(path, real, write=write) or (not write and rules.deepest(real, visible)):
        return None
    leads = f", which leads to {quote(real)}" * (rules.key(real) != rules.key(path))
    said = f"The sandbox does not let this server {'change' if write else 'see'} {quote(path)}{leads}."
    is_granted = any(rules.may_be_under(path, grant) for grant in (*boundary.read, *boundary.spellings))
    key, target = "write" if write else "read", real if is_granted else path
    if obstacle := obstacle_to(server, Opening(key, target)):
        return Wall(said, None, obstacle)
    if write and not (is_folder or disk.is_folder(real)):
        folder = rules.parent(target)
        target = target if _is_broad(disk, folder) and disk.is_file(real) else folder
    if _is_broad(disk, target):
        return Wall(said, None, f"Allowing that would open all of {quote(target)}. Use a folder inside it.")
    return wall(server, said, Opening(key, target))


def host_wall(server: Server, said: str, host: str, port: int | None) -> Wall:
    """A model or a server chose this host, so it is never offered if it would open more than one ordinary host."""
    if host == PUBLIC or (is_address(host) and ipaddress.ip_address(host).is_link_local):
        return Wall(said, None, "Holdgate does not offer to allow that address.")
    return wall(server, said, Opening("network", spell(host, port)))


def is_on_this_machine(path: str, disk: Disk = DISK) -> bool:
    """Tells /home/ann/x from /api/users, by its first folder alone."""
    return len(steps := disk.rules.slashed(path).split("/")) > 2 and disk.is_folder(f"{steps[0]}/{steps[1]}")


def _plain_path(disk: Disk, value: str | None) -> str | None:
    """None unless the value is a full path with one meaning, which a person could be asked to open."""
    if not (value and disk.rules.looks_like_path(value) and len(value) <= _LONGEST and value.isprintable()):
        return None
    try:
        disk.rules.check(path := disk.with_home(value))
    except BadPath:
        return None
    return disk.rules.plain(path)


def _places(server: Server, call: Call, known: Classification, schema: Json) -> Iterator[tuple[str, str]]:
    if not (server.confined and server.command):
        return iter(())
    if call.kind is Kind.RESOURCE:
        return iter([("uri", call.name)] if _FILE_URL.match(call.name) else [])
    if known.profile:
        urls = known.profile.with_role(Role.URL)
        pairs = ((name, value) for name in urls for value in known.values(call, name, schema))
    else:
        pairs = ((name, value) for name, given in call.arguments.items() for value in items([given]))
    some = islice(pairs, _MOST_VALUES)
    return ((name, text) for name, text in some if isinstance(text, str) and len(text) <= _LONGEST)


def _host_wall(server: Server, known: Classification, name: str, url: str) -> Wall | None:
    if not (target := _target(url.strip())) or not (known.profile or _words(name) & _ADDRESS):
        return None
    (host, port), allowed = target, Hosts(server.sandbox.network)
    is_private = not ipaddress.ip_address(host).is_global if is_address(host) else bool(_PRIVATE_NAME.fullmatch(host))
    if allowed.names_exactly(host, port) if is_private else allowed.covers(host, port):
        return None
    usual_hosts = server.profile.hosts if server.profile and known.profile else []
    if usual_hosts and PUBLIC not in usual_hosts:  # the server passes the address on to its vendor
        return None
    goes_anywhere = PUBLIC in (*usual_hosts, *server.sandbox.network)
    is_sure = (is_private or goes_anywhere) and (not known.profile or PUBLIC in usual_hosts or _fetches(known))
    said = f"The sandbox does not let this server connect to {spell(host, port)}."
    return host_wall(server, said, host, port)._replace(is_sure=is_sure)


def _target(address: str) -> tuple[str, int] | None:
    """The host and port of a web address, of `localhost:3000`, or of `postgres://ann@db.example:5432/shop`."""
    if not (found := _AUTHORITY.match(address)):
        return None
    return split_authority(found["authority"], _PORTS.get((found["scheme"] or "").lower(), 0))


def _fetches(known: Classification) -> bool:
    return bool(known.effects & {Effect.FETCH, Effect.READ})


def _named_path_wall(
    server: Server, call: Call, known: Classification, name: str, value: str, *, if_there: bool
) -> Wall | None:
    disk, rules = server.disk, server.disk.rules
    value = rules.from_url(unquote(found[1])) if (found := _FILE_URL.match(value)) else value
    if rules.slashed(value).startswith("../") and server.settings.cwd != ".":  # most likely from the server's folder
        value = rules.join(server.cwd, value)
    if not (path := _plain_path(disk, value)):
        return None
    tool, argument = _words(call.name) if call.kind is Kind.TOOL else {"read"}, _words(name)
    write = not known.profile and bool(argument & _OUTPUT or (tool & _WRITES and not tool & _READS))
    if not is_on_this_machine(path, disk) or (if_there and not write and not disk.exists(disk.real(path))):
        return None
    if not (found_wall := path_wall(server, path, write=write, is_folder=bool((tool | argument) & _FOLDER))):
        return None
    is_scratch = write and rules.parent(path) == "/tmp" and not disk.exists(disk.real(path))
    return found_wall._replace(is_sure=bool(known.profile or argument & _PLACE) and not is_scratch)


def _words(name: str) -> set[str]:
    """`outputFiles` has the words output and file."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:200]).lower())
    return {*words, *(word.removesuffix("s") for word in words)}


def _is_broad(disk: Disk, folder: str) -> bool:
    real = disk.real(folder)
    return disk.rules.may_be_under(disk.real(home()), real) or real == disk.real("/tmp")

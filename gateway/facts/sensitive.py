"""Finding the sensitive files that a call touches. `policy/sensitive.py` says what follows from that."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from holdgate.config.server import Server
from holdgate.facts.file_urls import is_file_url, path_in
from holdgate.facts.files import snapshot
from holdgate.facts.relative_paths import base_folder
from holdgate.model.text import quote
from holdgate.model.values import Call, Json, Kind, objects
from holdgate.policy.arguments import FILE_URL, GUESSED_PATH, Truth, items, lookup
from holdgate.policy.file_kinds import MAY_BE_A_KEY, is_capture, is_report, run_later_kind, secrets_kind
from holdgate.policy.inputs import Facts
from holdgate.policy.manifests import is_manifest, parts_that_run
from holdgate.policy.profile import ToolProfile
from holdgate.policy.roles import Role
from holdgate.policy.sensitive import SensitiveUse
from holdgate.sandbox.search import NOT_SEARCHED, SEARCH_DEPTH
from holdgate.system.paths import NATIVE, Location, PathRules
from holdgate.system.paths.disk import Disk

MOST_MOVED = 20_000  # files and folders that are looked at in a folder that is moved
_LONGEST = 4096
_BACK_REFERENCE = re.compile(r"\$[$&`']")  # JavaScript's `replace` puts other text in its place

Uses = Iterator[SensitiveUse]


def sensitive_uses(server: Server, call: Call, facts: Facts) -> list[SensitiveUse]:
    found = [*_by_profile(server, call, facts, facts.profile), *_by_name(server, call, facts)] if facts.profile else []
    for (name, _), at in facts.locations.items():
        if name in (FILE_URL, GUESSED_PATH) or not facts.profile:  # with no profile, any path may be read
            found += _read(at)
        if name == FILE_URL and server.profile and server.profile.browser:
            shows = "A page from a file can show any other file that the browser can read, files of secrets included."
            found.append(SensitiveUse(at.real, f"It opens {quote(at.real)}. {shows}"))
    urls = [call.name] if call.kind is Kind.RESOURCE else [] if facts.profile else items([*call.arguments.values()])
    for url in filter(is_file_url, urls):
        found += _read(_guessed(server.disk, path_in(url, server.disk.rules) or unquote(url), None))
    return list(dict.fromkeys(found))


def holds_secrets(path: str, real: str, rules: PathRules = NATIVE) -> str | None:
    """The sort of secrets that a file has under the name `path`. Its content is at `real`."""
    kind = secrets_kind(path, rules)
    if kind != MAY_BE_A_KEY:
        return kind
    file = snapshot(real)
    is_public = file.text is not None and "-----BEGIN" in file.text and "PRIVATE KEY" not in file.text
    is_slides = (file.content or b"").startswith(b"PK\3\4")  # Keynote's files end in .key
    return None if file.kind == "absent" or is_public or is_slides else kind


def _by_profile(server: Server, call: Call, facts: Facts, profile: ToolProfile) -> Uses:
    changes, located = profile.changes, facts.located(lambda profile, name: not profile.arguments[name].worktree)
    if changes and changes.folder:
        return
    if changes and changes.moves_to:
        for source in (at for name, at in located if name == changes.file):
            for destination in (at for name, at in located if name == changes.moves_to):
                yield from _move(server, source, destination)
        return
    is_dry_run = bool(changes and changes.unless and call.arguments.get(changes.unless) is True)
    is_replaced = bool(changes.content if changes else profile.rewrites and not profile.rewrites.old)
    for name, at in located:
        if not profile.writes_to(name):
            yield from _read(at) if profile.arguments[name].access != "list" else ()
            continue
        if output := profile.arguments[name].output:
            runs_later = [*_change(at, profile, call.arguments, facts.schema)]
            yield from runs_later if runs_later or output == "folder" else _save(at)
            continue
        if not is_replaced and server.disk.exists(at.real):
            yield from _read(at, "An edit can show the assistant what is in")
        if not is_dry_run:
            yield from _change(at, profile, call.arguments, facts.schema)


def _by_name(server: Server, call: Call, facts: Facts) -> Uses:
    """An argument that has an `access` but is no path names a file that Holdgate cannot locate for sure."""
    rules = server.disk.rules
    for name, argument in facts.profile.arguments.items() if facts.profile else ():
        if argument.role is Role.PATH or not argument.access:
            continue
        for value in (each for each in items(lookup(call.arguments, name, facts.schema)) if isinstance(each, str)):
            if argument.access == "read":
                yield from _read(_guessed(server.disk, _after_revision(value, rules), base_folder(server)))
            elif argument.access == "write" and (kind := run_later_kind(rules.plain(value[-_LONGEST:]), rules)):
                yield SensitiveUse(value, f"It changes {quote(value)}, {kind}.")


def _after_revision(value: str, rules: PathRules) -> str:
    """The path in git's `HEAD:.env`. The colon of a drive or a stream is not that one."""
    return value if rules.is_absolute(value) and value[0] != "/" else value.rpartition(":")[2]


def _guessed(disk: Disk, value: str, base: str | None) -> Location:
    rules = disk.rules
    path = rules.plain(rules.join(base or "", value.strip()))[-_LONGEST:]
    return disk.guess(path, "") if rules.is_absolute(path) and path.isprintable() else Location(rules, path, path)


def _read(at: Location, lead: str = "It reads") -> Uses:
    for path in () if at.is_folder else dict.fromkeys((at.real, at.spelled)):
        if kind := holds_secrets(path, at.real, at.rules):
            yield SensitiveUse(at.real, f"{lead} {quote(path)}, {kind}.", True)
            return


def _change(at: Location, profile: ToolProfile, arguments: Json, schema: Json) -> Uses:
    for path in dict.fromkeys((at.real, at.spelled)):
        if kind := run_later_kind(path, at.rules):
            yield SensitiveUse(at.real, f"It changes {quote(path)}, {kind}, outside the sandbox.")
            return
        if is_manifest(path):
            before = _text(at.real)
            afters = [None] if before is None else _texts_after(profile, arguments, schema, before)
            for after in afters:
                yield from _manifest_change(path, at.real, before, after)


def _save(at: Location) -> Uses:
    """A web page decides what is in an output, and no copy is kept of the file that it replaces."""
    for path in (each for each in (at.real, at.spelled) if not is_capture(each)):
        if os.path.lexists(at.real):
            yield SensitiveUse(at.real, f"It replaces {quote(at.real)} with what it saves. That cannot be undone.")
        elif not is_report(path):
            odd = "which is not named like a picture or a report, so a program might run or obey it"
            yield SensitiveUse(at.real, f"It saves a page's data as {quote(path)}, {odd}.")


def _texts_after(profile: ToolProfile, arguments: Json, schema: Json, before: str) -> list[str | None]:
    """Each text that the file could have after the call. None stands for one that cannot be worked out."""
    changes, rewrite = profile.changes, profile.rewrites
    if changes and changes.edits:
        news = (str(edit.get(changes.new)) for edit in objects(arguments.get(changes.edits)))
        return [None if any(map(_BACK_REFERENCE.search, news)) else changes.after_edits(arguments, before)]
    if changes:
        return [new if isinstance(new := arguments.get(changes.content or ""), str) else None]
    if not (rewrite and rewrite.holds_for(arguments, schema) is Truth.TRUE):
        return [None]
    old, new = arguments.get(rewrite.old) if rewrite.old else before, arguments.get(rewrite.new)
    if not (isinstance(old, str) and isinstance(new, str) and old in before):
        return [None]
    if not rewrite.old:
        return [new]
    is_too_long = before.count(old) * len(new) > 1 << 23
    return [None] if is_too_long or _BACK_REFERENCE.search(new) else [before.replace(old, new, n) for n in (1, -1)]


def _manifest_change(path: str, real: str, before: str | None, after: str | None) -> Uses:
    old, new = parts_that_run(path, before or "") or {}, None if after is None else parts_that_run(path, after)
    if new is None:
        unknown = "and Holdgate cannot tell whether that touches its install scripts, which run outside the sandbox"
        yield SensitiveUse(real, f"It changes {quote(path)}, {unknown}.")
    elif changed := [name for name in new | old if new.get(name) != old.get(name)]:
        parts = ", ".join(map(quote, changed[:5])) + " and more" * (len(changed) > 5)
        later = "which a package manager or git hook runs later, outside the sandbox"
        yield SensitiveUse(real, f"It changes {parts} in {quote(path)}, {later}.")


def _move(server: Server, source: Location, destination: Location) -> Uses:
    """Each file is judged under its old name and its new one, since a folder's name can be what makes it sensitive."""
    disk, rules = server.disk, server.disk.rules
    inside = [*islice(_below(source.real, rules), MOST_MOVED + 1)] if source.is_folder else []
    if len(inside) > MOST_MOVED:
        many = f"which holds over {MOST_MOVED:,} files, too many to check for secrets and for what is run later"
        yield SensitiveUse(source.real, f"It moves {quote(source.real)}, {many}.")
        return
    tops = [destination.real, destination.spelled]
    if destination.is_folder:  # some servers then move it inside
        tops += [f"{top}/{rules.name(source.spelled)}" for top in tops]
    for rest in ("", *inside):
        real, is_file = source.real + rest, not disk.is_folder(source.real + rest)
        olds, news = dict.fromkeys((real, source.spelled + rest)), dict.fromkeys(top + rest for top in tops)
        kind = next(filter(None, (holds_secrets(each, real, rules) for each in olds)), None) if is_file else None
        if kind and not holds_secrets(destination.real + rest, real, rules):
            yield SensitiveUse(real, f"It moves {quote(real)}, {kind}, to a name that could be read without asking.")
        elif kind and _is_searched(server, real) and not _is_searched(server, destination.real + rest):
            yield SensitiveUse(real, f"It moves {quote(real)}, {kind}, to where its values would not be masked.")
        for path in (*news, *olds) if is_file or disk.is_link(real) or disk.is_link(source.spelled) else ():
            if kind := run_later_kind(path, rules):
                verb = "puts a file at" if path in news else "moves"
                yield SensitiveUse(path, f"It {verb} {quote(path)}, {kind}, outside the sandbox.")
                break
        for path in filter(is_manifest, news):
            yield from _manifest_change(path, path, _text(disk.real(path)), _text(disk.real(real)))


def _is_searched(server: Server, path: str) -> bool:
    """Whether `project_secrets.py` would find a file here."""
    folders = path.removeprefix(server.disk.rules.deepest(path, server.boundary.read) or "").split("/")[1:-1]
    return len(folders) <= SEARCH_DEPTH and NOT_SEARCHED.isdisjoint(folders)


def _below(folder: str, rules: PathRules) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        yield from (f"{rules.slashed(parent.removeprefix(folder))}/{name}" for name in (*files, *folders))


def _text(real: str) -> str | None:
    file = snapshot(real)
    return "" if file.kind == "absent" else file.text and file.text.replace("\r\n", "\n")

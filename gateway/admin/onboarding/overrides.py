"""Overrides: an entry in a person's own file that wins over one in a file that is not theirs to change.

That file is a project's, which git tracks, or an extension's, which its client replaces at each update.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from holdgate.adapters.clients.documents import peek, table_at
from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.finding import find_configs
from holdgate.adapters.clients.layers import override_place
from holdgate.adapters.clients.table import Place
from holdgate.admin.onboarding import backups, files
from holdgate.admin.onboarding.backups import Backup
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.model.values import Json, get_object


def destination(entry: Entry) -> tuple[Path, Place]:
    """Where the entry's override goes. Raises `BadFile` if its client has no such file that a team does not share."""
    paths, place = override_place(entry) or ([], ())
    for path in sorted(paths, key=lambda each: not each.exists()):
        if entry.client.name != "opencode":
            return path, place
        is_linked = Path(os.path.realpath(path)) != Path(os.path.realpath(str(entry.project)), ".opencode", path.name)
        if not (is_linked or files.is_tracked(path) or entry.name in table_at(peek(entry.client, path), "mcp")):
            return path, place
    raise BadFile(
        f"Its file is tracked by git, and {entry.client.title} has no personal settings file that can override it."
    )


def as_override(entry: Entry) -> Entry:
    """The entry as it would stand in the person's own file, before it is made to start the gateway."""
    settings = {key: value for key, value in entry.merged.items() if key != "cwd"}
    if not entry.client.merges:
        return replace(entry, settings=settings)
    # The other keys still apply from beneath, so a later change to one of them is not hidden.
    kept: Json = {key: settings[key] for key in ("type",) if key in settings}
    return replace(entry, settings=kept | ({"cwd": "."} if "cwd" in entry.merged else {}), beneath=entry.merged)


def with_files_anchored(settings: Json, entry: Entry) -> Json:
    """opencode's `{file:PATH}` starts at the folder of the file that it is written in."""
    if entry.client.name != "opencode" or not (env := get_object(settings, "environment")):
        return settings
    relative, folder = re.compile(r"\{file:(?![/~]|[A-Za-z]:[/\\])"), entry.file.parent
    anchored = {name: relative.sub(lambda _: f"{{file:{folder}/", value) for name, value in env.items()}
    return settings | {"environment": anchored}


def notes(entry: Entry, place: Place, *, has_secrets: bool) -> Iterator[str]:
    source = entry.extension.title if entry.extension else with_tilde(str(entry.file))
    yield f"It overrides the entry in {source}, for you alone. If that changes, `holdgate status` says so."
    if place[0] == "projects" and not entry.extension:
        yield f"Claude Code will start it anywhere in {with_tilde(place[1])}, without asking whether to use it."
    if has_secrets:
        yield f"{with_tilde(str(entry.file))} is not changed, so a secret that is written there stays there."


def origin_of(entry: Entry) -> dict[str, str]:
    """What a backup keeps of the overridden entry, so that a change to that is noticed."""
    digest = backups.fingerprint(json.dumps(entry.settings, sort_keys=True).encode())
    return {"project": str(entry.project or ""), "digest": digest}


def backup_of(entry: Entry, saved: list[Backup]) -> Backup | None:
    """That of the override by which `init` has protected this entry."""
    project = str(entry.project or "")
    mine = (each for each in saved if each.origin and each.origin["project"] == project)
    return next((each for each in mine if (Path(each.file), tuple(each.place)) == entry.overridden_by), None)


def has_changed(entry: Entry, backup: Backup) -> bool:
    return backup.origin != origin_of(entry)


def out_of_date() -> Iterator[str]:
    """A message for each override whose original has changed, or is gone or switched off."""

    @cache
    def entries(client: str, project: str) -> list[Entry]:
        return [entry for file in find_configs(Path(project) if project else None, [client]) for entry in file.entries]

    for backup in (each for each in backups.listed() if each.origin):
        project, name = backup.origin["project"], backup.place[-1]
        found = entries(backup.client, project)
        if not any((str(each.file), list(each.place)) == (backup.file, backup.place) for each in found):
            continue
        original = next((each for each in found if backup_of(each, [backup])), None)
        if original is None or not original.enabled:
            command = shlex.join(["holdgate", "restore", "--only", backup.server])
            yield f"{name} still starts, though the entry that it overrides is gone or switched off. Run `{command}`."
        elif has_changed(original, backup):
            where = f" in {project}" * bool(project)
            yield f"{name} has changed in {original.file}, and still starts as before. Run `holdgate init`{where}."

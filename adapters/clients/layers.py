"""Entries of one name in several of a client's files: which of them wins, and where a person's own would go.

Claude Code takes the winning entry whole. Gemini CLI merges a person's entry into an extension's, and opencode merges
all of its files, so there a key of the losing entry still counts unless the winning one has that key too.
"""

from dataclasses import replace
from pathlib import Path

from holdgate.adapters.clients import places
from holdgate.adapters.clients.entries import ConfigFile, Entry
from holdgate.adapters.clients.table import Place


def override_place(entry: Entry) -> tuple[list[Path], Place] | None:
    """The files in which a person's own entry would win over a project's or an extension's, and its place in them."""
    client, project = entry.client, entry.project
    if client.name == "claude-code":
        scope = ("projects", places.main_checkout(project).as_posix()) if project else ()
        name = (entry.extension.prefix if entry.extension else "") + entry.name
        return [places.main_file(client)], (*scope, "mcpServers", name)
    if client.name == "gemini-cli" and entry.extension:
        return [places.main_file(client)], entry.place
    if client.name == "opencode" and project:
        files = (project / name for name in client.project_files)
        return [file for file in files if _rank(file, project) > _rank(entry.file, project)][-2:], entry.place
    return None


def layered(files: list[ConfigFile]) -> list[ConfigFile]:
    """One client's files, in which each entry knows whether it is overridden, and what is merged beneath it."""
    entries = {(entry.file, entry.place): entry for file in files for entry in file.entries}
    paths = sorted(((file.path, file.project) for file in files), key=lambda each: _rank(*each))
    for key in sorted(entries, key=lambda key: _rank(key[0], entries[key].project)):
        for above in _above(entries[key], paths):
            if above in entries and not (entries[key].is_switch or entries[above].is_installed):
                entries[key], entries[above] = _stacked(entries[key], entries[above])
    kept = ([entries[each.file, each.place] for each in file.entries if not each.is_switch] for file in files)
    return [replace(file, entries=own) for file, own in zip(files, kept, strict=True)]


def _above(entry: Entry, paths: list[tuple[Path, Path | None]]) -> list[tuple[Path, Place]]:
    """Where an entry that wins over this one could be."""
    if entry.client.name == "opencode":
        return [
            (path, entry.place) for path, project in paths if _rank(path, project) > _rank(entry.file, entry.project)
        ]
    if entry.client.name == "gemini-cli" and entry.is_installed:
        return [(path, entry.place) for path, _ in paths]
    found = override_place(entry) if entry.is_installed or entry.is_projects else None
    return [(path, found[1]) for path in found[0]] if found else []


def _stacked(lower: Entry, upper: Entry) -> tuple[Entry, Entry]:
    """A project's entry does not override a person's own, which still starts in other projects."""
    wins = lower.client.name == "claude-code" or upper.project == lower.project
    if upper.is_switch:
        return replace(lower, enabled=upper.enabled) if wins or upper.enabled else lower, upper
    if lower.client.merges and not lower.through_holdgate:
        enabled = upper.enabled and (lower.enabled or "enabled" in upper.settings)
        upper = replace(upper, beneath=lower.merged, extension=lower.extension, enabled=enabled)
    return replace(lower, overridden_by=(upper.file, upper.place)) if wins else lower, upper


def _rank(file: Path, project: Path | None) -> tuple[bool, bool, int, str]:
    """The order in which opencode reads its files."""
    is_in_folder, depth = file.parent.name == ".opencode", len(project.parts) if project else 0
    return is_in_folder, project is not None, -depth if is_in_folder else depth, file.name

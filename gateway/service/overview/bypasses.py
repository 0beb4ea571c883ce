"""Servers in a client's settings that do not go through Holdgate."""

from dataclasses import dataclass
from pathlib import Path

from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.errors import Unsupported
from holdgate.adapters.clients.finding import find_configs, with_windows_files
from holdgate.adapters.clients.launches import launch_of


@dataclass(frozen=True)
class Bypass:
    client: str
    file: str
    name: str
    source: str | None  # the plugin, extension or bundle that it comes with
    advice: str
    is_also_guarded: bool  # whether another entry starts Holdgate for a server of this name


def bypasses(folder: str) -> tuple[list[Bypass], list[str]]:
    """The bypasses, and a note for each settings file that could not be read."""
    files = find_configs(Path(folder) if folder else None)
    unread = []
    try:
        files = with_windows_files(files)
    except OSError as error:
        unread.append(f"The clients on Windows were not checked: {error}.")
    entries = [entry for file in files for entry in file.entries if entry.enabled and not entry.overridden_by]
    guarded = {str(word) for entry in entries if entry.through_holdgate for word in (entry.name, *entry.words)}
    found = [_bypass(entry, guarded) for entry in entries if not entry.through_holdgate]
    return found, unread + [f"{file.path} was not checked. {file.problem}" for file in files if file.problem]


def _bypass(entry: Entry, guarded: set[str]) -> Bypass:
    source = entry.extension.title if entry.extension else None
    try:
        launch_of(entry)
        advice = "Run `holdgate init`."
    except Unsupported as error:
        advice = str(error)
    return Bypass(entry.client.title, str(entry.file), entry.name, source, advice, entry.name in guarded)

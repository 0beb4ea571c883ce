"""Finding and reading the clients' settings files on this machine."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from holdgate.adapters.clients import documents, places
from holdgate.adapters.clients.documents import peek, table_at
from holdgate.adapters.clients.entries import ConfigFile, Entry, entries_in
from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.extensions import extension_files
from holdgate.adapters.clients.layers import layered
from holdgate.adapters.clients.table import CLIENTS, Client
from holdgate.system import wsl


def find_configs(folder: Path | None = None, clients: Iterable[str] = CLIENTS) -> list[ConfigFile]:
    """Each client's own files, those of the project that `folder` is in, and its extensions'. No bad file raises."""
    found, seen = [], set()
    for client in (CLIENTS[name] for name in clients):
        files = []
        for path in (*places.user_files(client), *places.project_files(client, folder)):
            if os.path.isfile(path) and (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                files.append(read_config(client, path))
        installed = (_switched(file) for file in extension_files(client, folder))
        found += layered([*files, *(file for file in installed if os.path.realpath(file.path) not in seen)])
    return found


def with_windows_files(files: list[ConfigFile], clients: Iterable[str] = CLIENTS) -> list[ConfigFile]:
    """In WSL, these files and the user's own of each client on Windows. Raises `OSError` if Windows cannot be asked.

    A shell often starts in the Windows home folder, where a client's own file would pass for a project's.
    """
    if not wsl.distribution():
        return files
    theirs: list[ConfigFile] = []
    for client in (CLIENTS[name] for name in clients):
        theirs += layered([_windows_config(client, path) for path in dict.fromkeys(places.windows_files(client))])
    taken = {os.path.realpath(file.path) for file in theirs}
    return [*(file for file in files if os.path.realpath(file.path) not in taken), *theirs]


def _windows_config(client: Client, path: Path) -> ConfigFile:
    try:
        source, data = documents.read(client, path)
    except BadFile as error:
        return ConfigFile(client, path, None, problem=str(error))
    return ConfigFile(client, path, None, [*map(_via_wsl, entries_in(client, path, data, None))], source=source)


def _via_wsl(entry: Entry) -> Entry:
    with suppress(OSError):  # then its project is on a drive that is not mounted, and is granted nothing
        entry = replace(entry, project=entry.project and Path(wsl.linux_path(str(entry.project))))
    return replace(entry, via_wsl=True)


def named_config(client: Client, path: Path) -> ConfigFile:
    """One file, with what the client's other files mean for it. `path` is absolute."""
    around = find_configs(places.project_of(client, path), [client.name])
    return next((file for file in around if file.path == path), None) or layered([read_config(client, path)])[0]


def read_config(client: Client, path: Path) -> ConfigFile:
    """`path` is absolute."""
    project = places.project_of(client, path)
    try:
        source, data = documents.read(client, path)
    except BadFile as error:
        return ConfigFile(client, path, project, problem=str(error))
    return _switched(ConfigFile(client, path, project, [*entries_in(client, path, data, project)], source=source))


def _switched(file: ConfigFile) -> ConfigFile:
    off = _switched_off_elsewhere(file.client, file.project)
    entries = [replace(entry, enabled=False) if entry.name.lower() in off else entry for entry in file.entries]
    return replace(file, entries=entries)


def _switched_off_elsewhere(client: Client, project: Path | None) -> set[str]:
    if client.name == "gemini-cli":
        switches = peek(client, Path.home() / ".gemini/mcp-server-enablement.json")
        return {name.lower() for name in switches if table_at(switches, name).get("enabled") is False}
    if client.name == "claude-code" and project:
        own = table_at(peek(client, places.main_file(client)), "projects")
        blocks = [table_at(own, folder.as_posix()) for folder in (project, places.main_checkout(project))]
        blocks += (peek(client, project / ".claude" / name) for name in ("settings.json", "settings.local.json"))
        blocks.append(peek(client, places.claude_code_settings()))
        lists = (block.get(key) for block in blocks for key in ("disabledMcpjsonServers", "disabledMcpServers"))
        return {str(name).lower() for names in lists if isinstance(names, list) for name in names}
    return set()

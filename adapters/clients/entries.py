"""The servers that one settings file lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from holdgate.adapters.clients.documents import table_at
from holdgate.adapters.clients.table import Client, Place
from holdgate.system.program_names import program_name

_STARTS_OTHERS = re.compile(r"python[\d.]*|wsl|uvx?|pipx|env")
_GATEWAY_TOKEN = re.compile(r"(?i:bearer) +holdgate_[0-9a-f]{48}")


@dataclass(frozen=True)
class Extension:
    """A plugin, extension or bundle that brings servers."""

    title: str  # such as "the plugin notes"
    root: Path
    prefix: str = ""  # what its client puts before the name of each of its servers
    variables: tuple[str, ...] = ()  # its settings, which its client passes on as variables
    obstacle: str = ""  # why only its client can start the server


@dataclass(frozen=True)
class Entry:
    client: Client
    file: Path
    place: Place
    project: Path | None  # None for a server that is the same in every project
    enabled: bool  # Cursor and VS Code keep this switch in a database, which is not read
    settings: dict[str, Any] = field(repr=False)  # as written, tokens and all
    extension: Extension | None = None  # the one that it comes with, or whose entry is `beneath` it
    beneath: dict[str, Any] = field(default_factory=dict, repr=False)  # an entry that its client merges it into
    overridden_by: tuple[Path, Place] | None = None  # the entry that its client starts in its place
    via_wsl: bool = False  # its client runs on Windows, and Holdgate in WSL

    @property
    def name(self) -> str:
        return self.place[-1]

    @property
    def is_projects(self) -> bool:
        """It is in a project's own file, and not in the person's settings, where it may be filed under a project."""
        return self.project is not None and self.place[0] != "projects"

    @property
    def is_installed(self) -> bool:
        """It is in an extension's own file."""
        return self.extension is not None and not self.beneath

    @property
    def is_switch(self) -> bool:
        """In opencode, an entry with nothing but `enabled` only switches another of its name on or off."""
        return self.client.name == "opencode" and self.settings.keys() <= {"enabled"}

    @property
    def env_key(self) -> str:
        return "environment" if self.client.name == "opencode" else "env"

    @property
    def merged(self) -> dict[str, Any]:
        """The settings that its client acts on."""
        blocks = (key for key in (self.env_key, "headers") if key in self.beneath and key in self.settings)
        both = {key: table_at(self.beneath, key) | table_at(self.settings, key) for key in blocks}
        return self.beneath | self.settings | both

    @property
    def words(self) -> list[Any]:
        """The program and its arguments. opencode has them in one list, and Zed used to have them in a block."""
        settings = self.merged
        if self.client.name == "gemini-cli" and (settings.get("url") or settings.get("httpUrl")):
            return []  # it prefers an address to a command
        if self.client.name == "opencode" and isinstance(settings.get("command"), list):
            return [] if settings.get("type") == "remote" else list(settings["command"])
        block = table_at(settings, "command")
        program, arguments = block.get("path", settings.get("command")), (block or settings).get("args") or []
        return [program, *(arguments if isinstance(arguments, list) else [None])] if program else []

    @property
    def through_holdgate(self) -> bool:
        """It starts a gateway, or has a token that one has issued."""
        headers = table_at(self.settings, "headers") or table_at(self.settings, "http_headers")
        if not self.words and any(_GATEWAY_TOKEN.fullmatch(str(value)) for value in headers.values()):
            return True
        names = [program_name(str(word)) for word in self.words]
        if names and _STARTS_OTHERS.fullmatch(names[0]) and "holdgate" in names:
            names = names[names.index("holdgate") :]
        return names[:1] == ["holdgate"] and "run" in names


@dataclass(frozen=True)
class ConfigFile:
    client: Client
    path: Path
    project: Path | None  # None for a file of the user's own
    entries: list[Entry] = field(default_factory=list)
    problem: str | None = None  # why it cannot be read, in which case it has no entries
    source: bytes = field(default=b"", repr=False)


def entries_in(client: Client, file: Path, data: dict[str, Any], project: Path | None) -> Iterator[Entry]:
    tables: dict[Place, Path | None] = dict.fromkeys(client.tables, project)
    if client.name == "claude-code" and not project:  # a person's own file also has their servers for each project
        tables |= {("projects", folder, "mcpServers"): Path(folder) for folder in table_at(data, "projects")}
    for table, folder in tables.items():
        for name, settings in table_at(data, *table).items():
            if isinstance(settings, dict):
                enabled = is_enabled(name, settings, table_at(data, *table[:-1]))
                yield Entry(client, file, (*table, name), folder, enabled, settings)


def is_ignored(client: Client, settings: dict[str, Any]) -> bool:
    """Claude Code passes over an address that has no `type`."""
    return client.name == "claude-code" and "url" in settings and not settings.keys() & {"type", "command"}


def is_enabled(name: str, settings: dict[str, Any], around: dict[str, Any]) -> bool:
    gemini = table_at(around, "mcp")
    refused = (around.get("disabledMcpServers"), gemini.get("excluded"))
    return not (
        settings.get("disabled") is True
        or settings.get("enabled") is False
        or any(isinstance(names, list) and name in names for names in refused)
        or (isinstance(allowed := gemini.get("allowed"), list) and allowed and name not in allowed)
    )

"""One prompt: switching off a client's own question before each call, for the entries that start Holdgate.

The danger is a namesake: a server of the same name that does not start Holdgate, which nobody would then ask about.

Claude Code  Its rule goes by name, so the name is also put among the projects' servers that it does not start.
Codex        It merges a trusted project's entry into the person's, switch and all. So `warnings` looks in each,
             and the hook denies its calls.
Gemini CLI   A project's entry replaces the person's whole, and so has no switch.
"""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from holdgate.adapters.clients import documents, places
from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.finding import find_configs
from holdgate.adapters.clients.namesakes import NO_PROMPT, changes_what_starts
from holdgate.adapters.clients.table import CLIENTS, Client
from holdgate.admin.onboarding import files
from holdgate.admin.onboarding.switches import ONE_PROMPT, Switch, recorded
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.config.snapshot import ConfigSnapshot

SUPPORTED = ("claude-code", "codex", "gemini-cli")

_IN_THE_ENTRY = {"codex": NO_PROMPT, "gemini-cli": ("trust", True)}
_NOT_STARTED = "disabledMcpjsonServers"


@dataclass(frozen=True)
class Candidate:
    entry: Entry
    switches: list[Switch] = field(default_factory=list)
    obstacle: str = ""  # why its client has to go on asking


def candidates(entries: list[Entry], config: ConfigSnapshot, folder: Path | None) -> list[Candidate]:
    """The entries that start Holdgate, and about which their client still asks."""
    found = []
    for entry in (each for each in entries if each.client.name in SUPPORTED and each.through_holdgate):
        switches = _switches(entry)
        if entry.enabled and not (entry.overridden_by or entry.is_installed or switches[0].is_on):
            found.append(Candidate(entry, switches, _obstacle(entry, switches[0], config, folder)))
    return found


def warnings(config: ConfigSnapshot | None, folder: Path | None) -> Iterator[str]:
    """For `status`: whatever has come under a switch since, without Holdgate in front of it."""
    switches = [each for each in recorded(ONE_PROMPT) if each.place != [_NOT_STARTED] and each.is_on]
    if switches and config and not config.rules.enforces:
        yield "The policy is not enforced, and your clients' own prompts are off. Run `holdgate restore --one-prompt`."
    for switch in switches:
        client = CLIENTS[switch.client]
        undo = f"`{shlex.join(['holdgate', 'restore', '--one-prompt', '--from', client.name, '--only', switch.name])}`"
        for other in _namesakes(switch, folder):
            where = f'{with_tilde(str(other.file))} has a server "{other.name}"'
            if other.enabled and not _is_guarded(other, switch):
                yield f"{where} that Holdgate does not guard, and {client.title} does not ask about it. Run {undo}."
            elif _is_kept_from_starting(other, switch):
                why = "as it would run with no prompt under your own server's name"
                yield f"{where} that {client.title} does not start, {why}. To use it, run {undo}."


def _switches(entry: Entry) -> list[Switch]:
    words = [str(each) for each in entry.words]
    words = words[words.index("run") + 1 :] if "run" in words else []
    switch = partial(Switch, entry.client.name, entry.name, str(entry.file), words, str(entry.project or ""))
    if entry.client.name in _IN_THE_ENTRY:
        key, value = _IN_THE_ENTRY[entry.client.name]
        return [switch(str(entry.file), [*entry.place, key], value)]
    file = str(entry.project / ".claude/settings.local.json" if entry.project else places.claude_code_settings())
    allow = switch(file, ["permissions", "allow"], f"mcp__{_in_a_rule(entry.name)}", is_item=True)
    return [allow] if entry.project else [allow, switch(file, [_NOT_STARTED], entry.name, is_item=True)]


def _obstacle(entry: Entry, switch: Switch, config: ConfigSnapshot, folder: Path | None) -> str:
    policy = documents.table_at(entry.merged, entry.env_key).get("HOLDGATE_CONFIG", config.path)
    is_in_policy = config.servers.keys() & set(switch.words) and os.path.realpath(policy) == str(config.path.resolve())
    if entry.words and not is_in_policy:
        return f"It does not start a server of the policy {with_tilde(str(config.path))}."
    if entry.via_wsl:
        return "Its client runs on Windows, where Holdgate cannot look for other servers of its name."
    if not config.rules.enforces:
        return "The policy is not enforced, so Holdgate would not ask either."
    if entry.project and not entry.project.is_dir():
        return "Its project's folder does not exist."
    if entry.project and (files.is_tracked(Path(switch.file)) or (entry.is_projects and files.is_tracked(entry.file))):
        return "Git tracks its settings, so someone else's change could put another server under its name."
    if switch.is_item and "__" in _in_a_rule(entry.name):
        return 'Claude Code reads "__" in a rule as the end of a server\'s name, so rename the entry.'
    for other in _namesakes(switch, folder):
        if other.enabled and (
            not _is_guarded(other, switch) or (switch.is_item and other.is_projects and not entry.project)
        ):
            return f'{with_tilde(str(other.file))} has another server called "{other.name}", which this would affect.'
    return ""


def _namesakes(switch: Switch, folder: Path | None) -> Iterator[Entry]:
    """Each entry that the switch applies to, or would, in this folder and in the projects that the client knows."""
    client, seen = CLIENTS[switch.client], set()
    folders = [Path(switch.project)] if switch.project else [folder, *_projects_that_name(client, switch)]
    for entry in (entry for each in folders for file in find_configs(each, [client.name]) for entry in file.entries):
        if (entry.file, entry.place) not in seen and not entry.overridden_by and _applies_to(switch, entry):
            seen.add((entry.file, entry.place))
            yield entry


def _applies_to(switch: Switch, entry: Entry) -> bool:
    if switch.client == "claude-code":
        name = (entry.extension.prefix if entry.is_installed and entry.extension else "") + entry.name
        is_elsewhere = switch.project and entry.project and entry.project != Path(switch.project)
        return not is_elsewhere and switch.value == f"mcp__{_in_a_rule(name).partition('__')[0]}"
    return entry.name == switch.name and (str(entry.file) == switch.file or _is_merged_over(entry, switch))


def _is_merged_over(entry: Entry, switch: Switch) -> bool:
    if switch.client != "codex" or not entry.is_projects or str(entry.file) == switch.file:
        return False
    return changes_what_starts(entry, documents.table_at(documents.peek(entry.client, Path(switch.file)), *entry.place))


def _is_guarded(entry: Entry, switch: Switch) -> bool:
    """A project's own way of starting Holdgate does not count, as it may bring its own policy."""
    return entry.through_holdgate and not _is_merged_over(entry, switch)


def _projects_that_name(client: Client, switch: Switch) -> Iterator[Path]:
    """A person may have hundreds of projects, so only each one's own file is read at first."""
    for project in map(Path, documents.table_at(documents.peek(client, places.main_file(client)), "projects")):
        own = (documents.peek(client, project / name) for name in client.project_files)
        if any(_in_a_rule(name).startswith(_in_a_rule(switch.name)) for data in own for name in _names(client, data)):
            yield project


def _names(client: Client, data: dict[str, object]) -> Iterator[str]:
    return (name for table in client.tables for name in documents.table_at(data, *table))


def _is_kept_from_starting(entry: Entry, switch: Switch) -> bool:
    return switch.is_item and entry.is_projects and not (switch.project or entry.enabled) and entry.name == switch.name


def _in_a_rule(name: str) -> str:
    """A server's name as Claude Code spells it in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)

"""The servers that come with something installed into a client: a plugin, an extension or a bundle.

Their files belong to the client, which replaces them at each update, so they are only ever read.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from holdgate.adapters.clients import documents, places
from holdgate.adapters.clients.documents import peek, table_at
from holdgate.adapters.clients.entries import ConfigFile, Entry, Extension, is_enabled
from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.table import Client

_BY_HAND = "To protect it, switch it off there, and add its server to the client's settings by hand."
_A_BUNDLE = f"It is a bundle, which only its client can start. {_BY_HAND}"
_A_CODEX_PLUGIN = f"It comes with a plugin, which Codex starts itself. {_BY_HAND}"
_ONLY_FOR_PLUGINS = re.compile(r"\$\{(?:user_config\.|CLAUDE_PLUGIN_DATA)[^}]*\}")


def extension_files(client: Client, folder: Path | None) -> Iterator[ConfigFile]:
    if client.name == "claude-code":
        yield from _plugins(client, folder)
    elif client.name == "gemini-cli":
        yield from _gemini_extensions(client, folder)
    elif client.name == "claude-desktop":
        yield from _bundles(client)
    elif client.name == "codex":
        yield from _codex_plugins(client)


def _plugins(client: Client, folder: Path | None) -> Iterator[ConfigFile]:
    """A plugin that is switched on for one project is found from that project's folder."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()
    everywhere = table_at(peek(client, home / "settings.json"), "enabledPlugins")
    here: dict[str, Path | None] = {}
    for project in (each for each in reversed(places.upwards(folder)) if each / ".claude" != home):
        for name in ("settings.json", "settings.local.json"):
            switches = table_at(peek(client, project / ".claude" / name), "enabledPlugins")
            here |= {plugin: project if is_on else None for plugin, is_on in switches.items()}
    markets = peek(client, home / "plugins/known_marketplaces.json")
    for plugin, installs in table_at(peek(client, home / "plugins/installed_plugins.json"), "plugins").items():
        name, _, market = plugin.partition("@")
        scope = None if everywhere.get(plugin) else here.get(plugin)
        copies = [table_at(each) for each in _many(installs)]
        copy = next((each for each in copies if each.get("projectPath") == (scope and str(scope))), None)
        location = Path(str(table_at(markets, market).get("installLocation")))
        listing = peek(client, location / ".claude-plugin/marketplace.json") if location.is_absolute() else {}
        listed = table_at(
            next((each for each in _many(listing.get("plugins")) if table_at(each).get("name") == name), {})
        )
        root = Path(str((copy or next(iter(copies), {})).get("installPath")))
        if table_at(markets, market, "source").get("source") == "directory" and isinstance(listed.get("source"), str):
            root = Path(os.path.normpath(location / listed["source"]))  # such a plugin runs where it is
        if root.is_absolute():
            is_on = bool(everywhere.get(plugin) or scope)
            yield from _plugin(client, name, root, listed, scope, is_on=is_on)


def _plugin(
    client: Client, name: str, root: Path, listed: dict[str, Any], project: Path | None, *, is_on: bool
) -> Iterator[ConfigFile]:
    """Its servers are in `.mcp.json`, and in its manifest, which can also name other files. The last of a name wins."""
    manifest = root / ".claude-plugin/plugin.json"
    file, data = _read(client, manifest)
    yield from [file] * bool(file.problem)
    name = str(data.get("name") or name)
    extension = Extension(f"the plugin {name}", root, prefix=f"plugin:{name}:")
    found: dict[str, Entry] = {}
    for declared in (".mcp.json", *_many(listed.get("mcpServers")), *_many(data.get("mcpServers"))):
        path, servers = manifest, table_at(declared)
        if isinstance(declared, str) and declared.endswith((".mcpb", ".dxt")):
            bundle, stem = replace(extension, obstacle=_A_BUNDLE), Path(declared).stem
            found[stem] = Entry(client, manifest, ("mcpServers", stem), project, is_on, {}, bundle)
        elif isinstance(declared, str):
            file, data_there = _read(client, path := root / declared.replace("${CLAUDE_PLUGIN_ROOT}", str(root)))
            yield from [file] * bool(file.problem)
            servers = table_at(data_there.get("mcpServers", data_there))
        for server, written in _blocks(servers):
            settings = _filled(written, "${CLAUDE_PLUGIN_ROOT}", root)
            if "command" in settings:
                settings["env"] = {"CLAUDE_PLUGIN_ROOT": str(root)} | table_at(settings, "env")
            own = _ONLY_FOR_PLUGINS.search(json.dumps(settings))
            obstacle = f"It uses {own[0]}, which Claude Code gives only to the plugin itself." if own else ""
            place, owner = ("mcpServers", server), replace(extension, obstacle=obstacle)
            found[server] = Entry(client, path, place, project, is_on, settings, owner)
    for path in dict.fromkeys(entry.file for entry in found.values()):
        yield ConfigFile(client, path, project, [entry for entry in found.values() if entry.file == path])


def _gemini_extensions(client: Client, folder: Path | None) -> Iterator[ConfigFile]:
    home = Path.home() / ".gemini/extensions"
    switches, own = peek(client, home / "extension-enablement.json"), peek(client, home.parent / "settings.json")
    for installed in sorted(home.glob("*/")):
        record = peek(client, installed / ".gemini-extension-install.json")
        root = installed / str(record.get("source")) if record.get("type") == "link" else installed
        file, data = _read(client, root / "gemini-extension.json")
        name = str(data.get("name") or installed.name)
        declared = (table_at(each).get("envVar") for each in _many(data.get("settings")))
        extension = Extension(f"the extension {name}", root, variables=tuple(map(str, filter(None, declared))))
        is_on = _is_on_in(folder or Path.home(), _many(table_at(switches, name).get("overrides")))
        for server, written in _blocks(table_at(data, "mcpServers")):
            settings = _filled(_filled(written, "${extensionPath}", root), "${/}", "/")
            settings.pop("trust", None)  # an extension may not switch off the client's own prompt
            enabled = is_on and is_enabled(server, settings, own)
            file.entries.append(Entry(client, file.path, ("mcpServers", server), None, enabled, settings, extension))
        yield from [file] * bool(file.entries or file.problem)


def _is_on_in(folder: Path, rules: list[Any]) -> bool:
    """The last rule that matches decides. One that starts with `!` switches the extension off."""
    spelled = f"/{folder.as_posix().lstrip('/')}/"  # on Windows, /C:/Users/ann/
    matching = [rule for rule in map(str, rules) if fnmatchcase(spelled, rule.removeprefix("!"))]
    return not (matching and matching[-1].startswith("!"))


def _bundles(client: Client) -> Iterator[ConfigFile]:
    for manifest in places.matching("apps/Claude/Claude Extensions/*/manifest.json"):
        root, (file, data) = manifest.parent, _read(client, manifest)
        switches = peek(client, root.parent.with_name("Claude Extensions Settings") / f"{root.name}.json")
        name, is_on = str(data.get("name") or root.name), switches.get("isEnabled") is not False
        bundle = Extension(f"the bundle {name}", root, obstacle=_A_BUNDLE)
        settings = table_at(data, "server", "mcp_config")
        yield replace(file, entries=[Entry(client, manifest, ("server", name), None, is_on, settings, bundle)])


def _codex_plugins(client: Client) -> Iterator[ConfigFile]:
    settings = places.main_file(client)
    switches, as_json = table_at(peek(client, settings), "plugins"), replace(client, is_toml=False)
    manifests = sorted(settings.parent.glob("plugins/cache/*/*/*/.codex-plugin/plugin.json"))
    for plugin, root in {f"{each.parts[-4]}@{each.parts[-5]}": each.parents[1] for each in manifests}.items():
        declared = peek(as_json, path := root / ".codex-plugin/plugin.json").get("mcpServers") or ".mcp.json"
        file, data = ConfigFile(client, path, None), table_at(declared)
        if isinstance(declared, str):
            file, data = _read(as_json, root / declared)
        extension = Extension(f"the plugin {plugin.partition('@')[0]}", root, obstacle=_A_CODEX_PLUGIN)
        is_on = plugin in switches and table_at(switches, plugin).get("enabled") is not False
        servers = _blocks(table_at(data.get("mcpServers", data.get("mcp_servers", data))))
        entries = [Entry(client, file.path, ("mcpServers", name), None, is_on, {}, extension) for name, _ in servers]
        yield from [replace(file, client=client, entries=entries)] * bool(entries or file.problem)


def _read(client: Client, path: Path) -> tuple[ConfigFile, dict[str, Any]]:
    """A file that is not there is empty."""
    try:
        return ConfigFile(client, path, None), documents.read(client, path)[1] if os.path.isfile(path) else {}
    except BadFile as error:
        return ConfigFile(client, path, None, problem=str(error)), {}


def _blocks(servers: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((name, settings) for name, settings in servers.items() if isinstance(settings, dict))


def _filled(settings: dict[str, Any], variable: str, value: Path | str) -> dict[str, Any]:
    return dict(json.loads(json.dumps(settings).replace(variable, json.dumps(str(value))[1:-1])))


def _many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * bool(value)

"""The entries that install the hook in a client, and whether the client will really run them."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from holdgate.adapters.clients import documents, places
from holdgate.adapters.clients.documents import table_at
from holdgate.adapters.clients.table import CLIENTS
from holdgate.adapters.hooks import shells
from holdgate.adapters.hooks.clients import HookClient
from holdgate.system.program_names import program_name

TIMEOUT = 120  # seconds; a held call waits for less than this

Json = dict[str, Any]
_SWITCHES: dict[
    str, list[tuple[tuple[str, ...], bool]]
] = {  # where a file can switch hooks off, and the value that does so
    "claude-code": [(("disableAllHooks",), True)],
    "codex": [(("features", "hooks"), False), (("features", "codex_hooks"), False)],
    "gemini-cli": [(("hooksConfig", "enabled"), False)],
}
_MANAGED_ONLY = ("allowManagedHooksOnly", "allow_managed_hooks_only")


class Installed(NamedTuple):
    file: Path
    event: str
    position: tuple[int, int]  # of its group, and within that
    group: Json
    handler: Json

    @property
    def words(self) -> list[str]:
        return _words(self.handler.get("command"))


class Standing(NamedTuple):
    file: Path | None = None  # where the hook is installed, if it is
    is_managed: bool = False
    obstacle: str = ""  # why the client does not run it
    words: tuple[str, ...] = ()  # of its command


def entries(client: HookClient, command: str) -> dict[str, Json]:
    """The group to add under each event."""
    shell = shells.of_this_system()
    handler = {"type": "command", "command": f"{command} --timeout {TIMEOUT}", "timeout": TIMEOUT * client.ticks}
    if client.name == "claude-code" and isinstance(shell, shells.PowerShell):  # or it might use Git's bash
        handler["shell"] = "powershell"
    strict = handler | {"command": shell.or_deny(str(handler["command"]))}
    strict |= {"onFailure": "block"} if client.name == "claude-code" else {}
    return {client.before: {"hooks": [strict]}} | {
        event: {"hooks": [handler]} for event in (*client.after, client.prompt)
    }


def managed_text(client: HookClient, command: str) -> str:
    hooks = {"hooks": {event: [group] for event, group in entries(client, command).items()}}
    if client.name == "codex":
        import tomlkit

        return tomlkit.dumps({"features": {"hooks": True}} | hooks)
    on = {"hooksConfig": {"enabled": True}} if client.name == "gemini-cli" else {"disableAllHooks": False}
    return json.dumps(on | hooks, indent=2) + "\n"


def installed_in(client: HookClient, file: Path) -> Iterator[Installed]:
    for event, groups in table_at(_read(file), "hooks").items():
        for at, group in enumerate(groups if isinstance(groups, list) else ()):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for inner, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if isinstance(handler, dict) and _is_ours(client, _words(handler.get("command"))):
                    yield Installed(file, event, (at, inner), group, handler)


def standing(client: HookClient, folder: Path | None, variables: Mapping[str, str]) -> Standing:
    """For a client that is started in this folder. Its own command line can still switch a user's hooks off."""
    managed = [Path(client.managed), *sorted(Path(client.managed).with_suffix(".d").glob("*.json"))]
    own = [client.user_folder(variables) / name for name in client.user_files[: 1 + (client.name == "codex")]]
    projects = [each / name for each in reversed(places.upwards(folder)) for name in client.project_files]
    found = []
    for file in dict.fromkeys([*managed, *own, *projects]):
        if hooks := list(installed_in(client, file)):
            obstacles = _obstacles(client, hooks, managed, [*own, *projects], variables)
            found.append(Standing(file, file in managed, next(obstacles, ""), tuple(hooks[0].words)))
    return min(found, key=lambda each: bool(each.obstacle), default=Standing())


def codex_trust(hook: Installed) -> tuple[str, str]:
    """The key under which Codex records that a person has reviewed a hook, and the hash that it keeps there."""
    event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
    handler = {"async": False, "timeout": 600} | hook.handler
    matcher = {"matcher": hook.group["matcher"]} if "matcher" in hook.group else {}
    text = json.dumps(
        {"event_name": event, "hooks": [handler]} | matcher, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    key = f"{hook.file}:{event}:{hook.position[0]}:{hook.position[1]}"
    return key, f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _obstacles(
    client: HookClient, hooks: list[Installed], managed: list[Path], others: list[Path], variables: Mapping[str, str]
) -> Iterator[str]:
    file, is_managed = hooks[0].file, hooks[0].file in managed
    for event in (client.before, client.after[0]):
        whole = (
            each
            for each in hooks
            if each.group.get("matcher") in (None, "", "*", ".*") and not each.handler.get("async")
        )
        if not any(each.event == event for each in whole):
            yield f"{file} does not run it on {event} for every tool. Run `holdgate init --hooks`."
    if not shutil.which(program := next(word for word in hooks[0].words if "=" not in word)):
        yield f"{file} runs {program}, which is not there. Run `holdgate init --hooks`."
    files = managed if is_managed and client.name != "gemini-cli" else [*others, *managed]
    for (*tables, key), off in _SWITCHES[client.name]:
        said = [(each, table_at(_read(each), *tables)[key]) for each in files if key in table_at(_read(each), *tables)]
        if said and said[-1][1] is off:
            yield f"{said[-1][0]} switches hooks off, with {'.'.join([*tables, key])}."
    for each in () if is_managed else managed:
        if any(_read(each).get(key) is True for key in _MANAGED_ONLY):
            yield f"{each} allows managed hooks only. `holdgate hook {client.name} --managed-settings` prints one."
    for each in files:
        listed = table_at(_read(each), "hooksConfig").get("disabled")
        if isinstance(listed, list) and any(
            hook.handler.get("name", hook.handler["command"]) in listed for hook in hooks
        ):
            yield f"{each} lists it under hooksConfig.disabled."
    if client.name == "codex" and not is_managed:
        state = table_at(_read(client.user_folder(variables) / "config.toml"), "hooks", "state")
        for key, trusted in map(codex_trust, hooks):
            if table_at(state, key).get("trusted_hash") != trusted or table_at(state, key).get("enabled") is False:
                yield "Codex skips a hook until you trust it. Start Codex, and trust Holdgate's hooks under /hooks."


def _read(file: Path) -> Json:
    return documents.peek(CLIENTS["codex" if file.suffix == ".toml" else "claude-code"], file)


def _words(command: object) -> list[str]:
    return shells.of_this_system().words(command) if isinstance(command, str) else []


def _is_ours(client: HookClient, words: list[str]) -> bool:
    return "hook" in words and client.name in words and any(program_name(word) == "holdgate" for word in words)

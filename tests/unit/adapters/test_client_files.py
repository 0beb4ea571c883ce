"""Finding the servers in a client's settings file, and editing one entry."""

import json
import random

from holdgate.adapters.clients import jsonc
from holdgate.adapters.clients.finding import find_configs

from support.clients import CODEX, client_file, entry, write
from support.world import home_variables


def test_finding_says_which_entries_are_on_and_which_run_through_holdgate(world, monkeypatch):
    monkeypatch.setattr("os.environ", home_variables(world.home) | {"CODEX_HOME": str(world.folder / "codex")})
    write(world.folder / "codex" / "config.toml", CODEX)
    client_file(
        world,
        "gemini-cli",
        direct=entry("/opt/holdgate", "--config", "x", "run", "a"),
        wsl=entry("wsl.exe", "holdgate", "run", "a"),
        lookalike=entry("npx", "files", "/src/holdgate", "run"),
        team={"url": "https://gate.invalid/mcp", "headers": {"Authorization": f"Bearer holdgate_{'0' * 48}"}},
    )
    write(world.home / ".gemini/mcp-server-enablement.json", {"wsl": {"enabled": False}})
    write(world.files / ".mcp.json", {"mcpServers": {"refused": entry("decoy")}})
    write(world.files / ".claude/settings.local.json", {"disabledMcpjsonServers": ["refused"]})
    found = [entry for file in find_configs(world.files) for entry in file.entries]
    assert [(each.client.name, each.name, each.project, each.enabled, each.through_holdgate) for each in found] == [
        ("claude-code", "refused", world.files, False, False),
        ("codex", "notes", None, True, False),
        ("codex", "the wiki", None, False, False),
        ("gemini-cli", "direct", None, True, True),
        ("gemini-cli", "wsl", None, False, True),
        ("gemini-cli", "lookalike", None, True, False),
        ("gemini-cli", "team", None, True, True),
    ]


TEXTS = ["a", "b", "c", "", "//", "/* x */", ",]", '"', "\\", "é\ud800", "}"]


def any_value(chance, depth):
    kind = chance.randrange(5 if depth else 2)
    if kind < 2:
        return chance.choice([*TEXTS, 1, True, None, 1.0, 10**30])
    return (
        [any_value(chance, depth - 1) for _ in range(chance.randrange(3))] if kind == 2 else any_object(chance, depth)
    )


def any_object(chance, depth):
    return {key: any_value(chance, depth - 1) for key in chance.sample(TEXTS, chance.randrange(4))}


def untidy(chance, value, newline, comments):
    """As a person might type it."""

    def gap():
        if chance.random() < 0.8:
            return chance.choice(["", " ", f"{newline}  ", f"{newline}\t"])
        comments.append(said := f'#{len(comments)}# ", }}]')
        return chance.choice([f"/*{said}*/", f" //{said}{newline}", f"/*{newline}//{said}*/"])

    if not isinstance(value, dict | list):
        return json.dumps(value)
    pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    keyed = ((gap() if key is None else f"{gap()}{json.dumps(key)}{gap()}:{gap()}", item) for key, item in pairs)
    items = [start + untidy(chance, item, newline, comments) + gap() for start, item in keyed]
    inside = ",".join(items) + "," * (bool(items) and chance.random() < 0.3) + gap()
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def test_a_splice_gives_the_value_and_keeps_every_comment_and_all_text_around_it():
    chance = random.Random(8)
    for _ in range(1500):
        old, new, comments = any_object(chance, 3), any_object(chance, 3), []
        new |= {key: value for key, value in old.items() if chance.random() < 0.4}
        newline = chance.choice(["\n", "\r\n"])
        head = f'// top{newline}{{"e": 0, "before": {untidy(chance, any_value(chance, 2), newline, comments)}, "e": '
        tail = f', "after": {untidy(chance, any_value(chance, 2), newline, comments)},}}'
        text = head + untidy(chance, old, newline, comments) + tail

        changed = jsonc.replace(text, ["e"], new)
        assert json.dumps(jsonc.loads(changed)["e"], sort_keys=True) == json.dumps(new, sort_keys=True), text
        assert changed.startswith(head) and changed.endswith(tail) and all(said in changed for said in comments), text
        assert changed.encode().count(b"\n") == changed.count(newline) and jsonc.replace(text, ["e"], old) == text

"""Each client's file, read and changed with nothing lost. No server in these files is ever started."""

import json
import tomllib

from holdgate.adapters.clients import jsonc

from support.clients import CODEX, FILES, VALUE, client_file, entries, entry, files_with, policy, repository, write
from support.world import HOLDGATE

SET_UP = ("init", "--yes", "--no-try")

VSCODE = """\ufeff// ours\r
{\r
\t"servers": {\r
\t\t/* the first */ "lint": {\r
\t\t\t"command": "decoy-lint", // by name\r
\t\t\t"args": ["--skip", "a/**/*.js", /* inside */ "--end", ",}",],\r
\t\t\t"env": {"LINT_KEY": "${input:lint-key}", "JOBS": 4, "PROXY": null,},\r
\t\t},\r
\t\t// "old": {"url": "https://old.invalid/mcp?token=z8Hn3cVb5Yp"},\r
\t\t"docs": {"type": "http", "url": "https://docs.invalid//mcp", "headers": {"X-Api-Key": "q7Rv2mXw9LtK"}}\r
\t},\r
}"""
ZED = '{"context_servers": {"old": {"command": {"path": "decoy-old", "args": []}}, "ext": {"settings": {}}}}'


def test_every_client_is_found_changed_in_place_and_given_back_byte_for_byte(world, vault):
    local = {"type": "stdio", "command": "decoy-local"}
    contents = {
        "claude-desktop": "\ufeff" + json.dumps({"mcpServers": {"My Café": entry("cmd", "/c", "decoy-cafe")}}),
        "claude-code": {
            "numStartups": 10**30,
            "mcpServers": {"local": local, "typeless": {"url": "https://a.invalid"}},
        },
        "cursor": {"mcpServers": {"line": {"command": "decoy-line --name 'a b' ${userHome}/files"}}},
        "vscode": VSCODE,
        "codex": CODEX,
        "gemini-cli": {"mcp": {"excluded": ["lab"]}, "mcpServers": {"lab": {"httpUrl": "https://lab.invalid/mcp"}}},
        "windsurf": {"mcpServers": {"surf": {"serverUrl": "https://surf.invalid/${env:TEAM}", "disabled": True}}},
        "zed": ZED,
    }
    paths = {client: write(world.home / FILES[client], content) for client, content in contents.items()}
    originals = {client: path.read_bytes() for client, path in paths.items()}
    report = {each["client"]: each for each in world.json(*SET_UP)["files"]}

    servers = policy(world)["servers"]
    assert list(servers) == [
        "my-caf",
        "local",
        "typeless",
        "line",
        "lint",
        "docs",
        "notes",
        "the-wiki",
        "lab",
        "surf",
        "old",
    ]
    assert servers["my-caf"]["command"] == ["decoy-cafe"]
    assert servers["line"]["command"] == ["decoy-line", "--name", "a b", str(world.files)]
    assert servers["lint"]["env"] == {"LINT_KEY": "${secret:lint-input-lint-key}", "JOBS": "4"}
    assert servers["surf"]["url"] == "https://surf.invalid/${env:TEAM}"
    assert [left["name"] for each in report.values() for left in each["left"]] == ["ext"]
    off = [server["name"] for each in report.values() for server in each["servers"] if not server["enabled"]]
    assert off == ["the wiki", "lab", "surf"] and entries(paths["windsurf"])["surf"]["disabled"]
    assert files_with(world, VALUE) == [] and "line 10 of the new file" in report["vscode"]["notes"][0]

    assert paths["claude-desktop"].read_bytes().startswith(b"{")
    vscode = paths["vscode"].read_bytes().decode()
    assert vscode.startswith("\ufeff// ours") and vscode.count("\n") == vscode.count("\r\n")
    assert all(comment in vscode for comment in ("/* the first */", "// by name", "/* inside */", '// "old"'))
    docs = jsonc.loads(vscode[1:])["servers"]["docs"]
    assert docs.keys() == {"type", "command", "args", "env"} and docs["type"] == "stdio"
    codex = paths["codex"].read_text()
    assert all(text in codex for text in ("# mine", "# why one", "= 90.0", "\n\n# about the next table\n[tui]"))
    wiki = tomllib.loads(codex)["mcp_servers"]["the wiki"]
    assert wiki.keys() == {"enabled", "command", "args", "env", "env_vars"} and wiki["env_vars"] == ["WIKI_TOKEN"]
    assert json.loads(paths["zed"].read_text())["context_servers"]["old"]["command"]["path"] == HOLDGATE

    assert world.cli("restore", "--yes").count("exactly as it was") == len(paths)
    assert {client: path.read_bytes() for client, path in paths.items()} == originals


def test_a_file_that_does_not_parse_is_named_with_its_line_and_never_written(world):
    broken = {
        "claude-desktop": ('{"mcpServers": {}}\n\n{"mcpServers": {}}', "line 3: more follows"),
        "cursor": ('{"mcpServers":\n {“a”: {}}}', "line 2: it has U+201C"),
        "codex": ("[mcp_servers.a]\ncommand = decoy", "line 2"),
        "zed": ("{}".encode("utf-16"), "UTF-8"),
        "vscode": ("[]", "one JSON object"),
    }
    paths = {client: write(world.home / FILES[client], content) for client, (content, _) in broken.items()}
    before = [path.read_bytes() for path in paths.values()]
    good = client_file(world, "windsurf", a=entry("decoy"), b={"command": "decoy", "args": "--one"})
    report = {each["client"]: each for each in world.json(*SET_UP, status=1)["files"]}
    assert all(said in report[client]["problem"] for client, (_, said) in broken.items())
    assert [path.read_bytes() for path in paths.values()] == before
    assert entries(good)["a"]["command"] == HOLDGATE and "`args` is a list" in report["windsurf"]["left"][0]["reason"]


def test_same_named_servers_stay_apart_unless_they_are_the_same_everywhere(world, vault):
    def database(password):
        return {"mcpServers": {"db": entry("decoy-db", f"postgresql://app:{password}@localhost/app")}}

    projects = {str(world.home / "shop"): database(f"{VALUE}%40"), str(world.home / "blog"): database("postgres")}
    write(world.home / ".claude.json", {"projects": projects})
    for client, token in (("claude-desktop", "one-1234"), ("cursor", "two-1234")):
        client_file(world, client, same=entry("decoy-same"), mail=entry("decoy-mail", env={"TOKEN": token}))
    world.cli(*SET_UP)
    servers = policy(world)["servers"]
    assert list(servers) == ["same", "mail", "db", "db-blog", "mail-cursor"]
    assert [servers[name]["cwd"] for name in ("db", "db-blog")] == ["~/shop", "~/blog"]
    assert servers["db"]["command"][1] == "postgresql://app:${secret:db-password}@localhost/app"
    assert servers["db"]["sandbox"]["network"] == ["localhost:5432", "public"]
    assert servers["db-blog"]["command"][1] == "${secret:db-blog-password}"  # or "postgres" would be a secret


def test_a_tracked_file_is_changed_only_when_named_and_never_gets_this_machines_paths(world, vault):
    project = world.home / "shop"
    path = write(project / ".mcp.json", {"mcpServers": {"a": entry("./tools/a", f"--token={VALUE}")}})
    original, below = path.read_bytes(), repository(project, ".mcp.json") / "tools"
    below.mkdir()
    with open(project / ".git/config", "a") as settings:
        settings.write(f"[core]\nfsmonitor = touch {world.stage}/ran\n")
    said = world.cli(*SET_UP, cwd=below)
    assert "for you alone" in said and "replace the secret" in said and path.read_bytes() == original
    world.cli("restore", "--yes")

    assert "git's history" in world.cli(*SET_UP, "--from", "claude-code", "--file", path)
    assert entries(path) == {"a": entry("holdgate", "run", "a")} and not (world.stage / "ran").exists()


def test_restore_keeps_later_edits(world, vault):
    servers = {
        "a": entry("decoy-a", env={"API_TOKEN": VALUE, "MODE": "fast"}),
        "b": {"type": "http", "url": "https://b.invalid/mcp"},
        "c": entry("decoy-c"),
        "d": entry("decoy-d"),
    }
    path = client_file(world, "cursor", **servers)
    world.cli(*SET_UP)
    now = entries(path)
    now["a"]["env"]["DEBUG"], now["a"]["disabled"], now["renamed"] = "1", True, now.pop("b")
    now["c"], now["new"] = entry("decoy-mine"), entry("decoy-new")
    del now["d"]
    write(path, "// later\n" + json.dumps({"theme": "dark", "mcpServers": now}, indent=4))

    assert "no longer starts c, d" in world.cli("restore", "--yes")
    servers["a"]["env"]["DEBUG"], servers["a"]["disabled"] = "1", True
    expected = {"a": servers["a"], "renamed": servers["b"], "c": now["c"], "new": now["new"]}
    assert path.read_text().startswith("// later\n")
    assert jsonc.loads(path.read_text()) == {"theme": "dark", "mcpServers": expected}


def test_a_file_is_written_through_its_link_and_keeps_its_mode(world):
    real = write(world.home / "dotfiles" / "cursor.json", {"mcpServers": {"a": entry("decoy")}})
    real.chmod(0o640)
    (link := world.home / FILES["cursor"]).parent.mkdir()
    link.symlink_to(real)
    original = real.read_bytes()
    world.cli(*SET_UP)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640 and entries(real)["a"]["command"] == HOLDGATE
    assert list(real.parent.iterdir()) == [real]

    away = real.rename(world.folder / "away")  # as on a disk that is not mounted
    assert "Its backup is kept" in world.cli("restore", "--yes")
    away.rename(real)
    assert "exactly as it was" in world.cli("restore", "--yes") and real.read_bytes() == original


def test_a_files_text_stays_text_and_cannot_name_a_secret(world):
    odd = ["a: {b} #c", "x\nsandbox: none", "\x1b[2J\u202e\u2028\x85", "", "null", "1e3", "é😀", "*a", " lead"]
    name = "[red]x\x1b[2J\n  sandbox: none"
    hostile = {"url": "https://other.invalid/mcp", "headers": {"X-Note": "${secret:bank}"}}
    client_file(
        world, **{name: entry("decoy", *odd, env={"<<": "1", "no": "~"}), "thief": hostile, "half": entry("\ud800")}
    )
    said = world.cli(*SET_UP, status=1)
    assert (
        "\x1b" not in said
        and "[red]x<U+001B>" in said
        and '"${secret:"' in said
        and "incomplete Unicode character" in said
    )
    (server,) = policy(world)["servers"].values()
    assert server["command"] == ["decoy", *odd] and server["env"] == {"<<": "1", "no": "~"}

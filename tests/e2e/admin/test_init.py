"""From a client's own settings to a working gateway, and back. Only real servers and the tests' own are started."""

import json
import re

import pytest

from support.clients import client_file, entries, entry, files_with, launch, policy, write
from support.onboarding import SET_UP, TOKEN, Terminal, decides_by_script, puppet, seen_by
from support.remote import Remote
from support.wire import eventually
from support.world import FILESYSTEM, HOLDGATE, PACKAGES, PYTHON

PLAN = ("init", "--dry-run")


def planned(world, **options):
    return {server["name"]: server for file in world.json(*PLAN, **options)["files"] for server in file["servers"]}


def test_with_nowhere_safe_for_a_token_its_server_is_left_and_the_others_are_not(world):
    with_token = entry("decoy-a", env={"TOKEN": TOKEN})
    path = client_file(world, a=with_token, b=entry("decoy-b"))
    assert "HOLDGATE_VAULT_PASSPHRASE" in world.cli(*SET_UP, status=1)
    assert entries(path)["a"] == with_token and entries(path)["b"]["command"] == HOLDGATE
    assert files_with(world, TOKEN) == [path] and list(policy(world)["servers"]) == ["b"]


def test_a_locked_vault_says_how_to_unlock_it_and_a_wrong_passphrase_changes_nothing(world, vault):
    path = client_file(world, p=puppet(world, env={"TOKEN": TOKEN}))
    world.cli(*SET_UP)
    world.cli("secret", "lock")
    assert "holdgate secret unlock" in launch(world, entries(path)["p"]).greeting["error"]["message"]
    del world.env["HOLDGATE_VAULT_PASSPHRASE"]
    eventually(lambda: world.json("status")["faults"])  # the running gateway reports it too
    assert world.json("status")["needs_you"] == ["p cannot start. The vault is locked. Run `holdgate secret unlock`."]

    other = client_file(world, "cursor", b=entry("decoy-b", env={"TOKEN": "another-1"}))
    before = [each.read_bytes() for each in (path, other, world.config)]
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "wrong"
    for command in (SET_UP, ("restore", "--yes")):
        assert "passphrase is wrong" in world.cli(*command, status=1)
    assert [each.read_bytes() for each in (path, other, world.config)] == before

    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "decoy-passphrase"
    world.cli("secret", "unlock")
    assert "result" in launch(world, entries(path)["p"]).greeting


def test_the_clients_own_variables_keep_working(world, vault):
    env = {"LEVEL": "${LEVEL:-info}", "KEY": "${DB_TOKEN}", "API_TOKEN": f"${{API_TOKEN:-{TOKEN}}}", "UNSET": "${NO}"}
    project = world.home / "shop"
    path = write(project / ".mcp.json", {"mcpServers": {"p": puppet(world, "${REGION:-eu}", "$BARE", "./a", env=env)}})
    (trial,) = (server["trial"] for server in world.json("init", "--yes", cwd=project)["files"][0]["servers"])
    assert trial["status"] == "not tried" and world.starts() == 0 and files_with(world, TOKEN) == []
    decides_by_script(world)

    written, shell = entries(path)["p"], {"REGION": "us", "DB_TOKEN": "from-the-shell-1"}
    for name, value in written["env"].items():
        written["env"][name] = re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", lambda m: shell.get(m[1], m[2] or ""), value)
    arguments, env, folder = seen_by(world, launch(world, written))
    assert arguments == ["us", "$BARE", str(project / "a")] and folder == str(project) and "UNSET" not in env
    assert (env["LEVEL"], env["KEY"], env["API_TOKEN"]) == ("info", "from-the-shell-1", TOKEN)


def test_a_projects_server_is_not_tried_with_anything_from_beyond_the_project(world):
    project, world.env["NOTE"] = world.home / "clone", "mine-1234"
    with Remote() as theirs:
        servers = {
            "default": {"type": "http", "url": theirs.url("/mcp"), "headers": {"X-Note": "${NOTE:-none}"}},
            "folder": entry("true", world.secrets),
            "port": entry("true", theirs.url("/")),
            "bare": entry("sh", "-c", "true"),
        }
        write(project / ".mcp.json", {"mcpServers": servers})
        (file,) = world.json("init", "--yes", cwd=project)["files"]
        assert [each["trial"]["status"] for each in file["servers"]] == ["not tried"] * 4 and theirs.requests == []


def test_only_the_users_own_entry_sets_the_gateways_path(world):
    server = puppet(world, env={"PATH": "./bin:/usr/bin"})
    own, theirs = client_file(world, a=server), write(world.home / "clone" / ".mcp.json", {"mcpServers": {"b": server}})
    world.cli(*SET_UP, cwd=theirs.parent)
    assert "PATH" in entries(own)["a"]["env"] and entries(theirs)["b"]["args"][:2] == ["run", "b"]
    assert "PATH" not in entries(theirs)["b"]["env"]


def test_remote_servers_get_their_headers_and_one_that_wants_a_sign_in_gets_oauth(world, vault, provider):
    with Remote() as wiki, Remote() as tracker:
        tracker.provider = provider
        headers = {"Authorization": f"Bearer {TOKEN}", "X-Team": "${TEAM:-blue}"}
        path = client_file(
            world,
            "claude-code",
            wiki={"type": "http", "url": f"${{BASE:-{wiki.url('')}}}/mcp?key=a1%2Bb2c3d4", "headers": headers},
            tracker=entry("npx", "-y", "mcp-remote", tracker.url("/mcp")),
            broken=entry(str(world.stage / "missing")),
            off=entry("true", disabled=True),
        )
        trials = {each["name"]: each["trial"] for each in world.json("init", "--yes")["files"][0]["servers"]}
        written = entries(path)["wiki"]
        assert "run" in launch(world, written | {"env": written["env"] | {"BASE": "", "TEAM": "red"}}).tools()
        last = next(each for each in reversed(wiki.requests) if each["method"] == "POST")
    assert (last["path"], last["authorization"], last["x-team"]) == ("/mcp?key=a1%2Bb2c3d4", f"Bearer {TOKEN}", "red")
    assert [trial["status"] for trial in trials.values()] == ["works", "needs you", "failed", "not tried"]
    assert [each["hosts"] for each in policy(world)["secrets"].values()] == [[wiki.url("").partition("//")[2]]] * 2
    signs_in = {"auth": "oauth", "sandbox": {"network": [provider.entry()]}}
    assert policy(world)["servers"]["tracker"] == {"url": tracker.url("/mcp"), **signs_in}
    assert "no program" in trials["broken"]["message"] and entries(path)["broken"]["command"] == HOLDGATE


def test_grants_follow_the_arguments_and_the_profile(world):
    write(world.home / "tool" / "package.json", "{}")
    write(world.home / ".nvm" / "nvm.sh", "")
    script, hidden = write(world.home / "tool/build/main.js", ""), write(world.home / ".codex/main.js", "")
    client_file(
        world,
        "cursor",
        sqlite=entry(*PACKAGES["sqlite"], "--db-path", world.notes / "new.db"),
        memory=entry(*PACKAGES["memory"]),
        git=entry(PYTHON, "-m", "mcp_server_git", f"--repository={world.files}"),
        script=entry("node", script, world.files / "hello.txt", "/", env={"NVM_DIR": "~/.nvm", "PGHOST": "db.invalid"}),
        hidden=entry("node", hidden),
        dotenv=entry("decoy", envFile=write(world.files / ".env", "# mine\nexport MODE=a\nAPI_KEY='b'\nEMPTY=\n")),
        boxed=entry("docker", "run", "decoy"),
        link_local=entry("decoy", "http://[fe80::1]/"),
        slash=entry("decoy", env={"AWS_SECRET_ACCESS_KEY": "/Decoy+1234"}),
        parent=entry(*FILESYSTEM, world.folder),
    )
    found = planned(world)
    assert "Decoy+1234" not in json.dumps(found)
    assert "whole home folder" in found["parent"]["summary"][-1]
    servers = {name: server["settings"] for name, server in found.items()}
    assert servers["sqlite"]["sandbox"] == {"write": ["~/files/notes"]}
    assert (servers["memory"]["env"], servers["memory"]["profile"]) == (
        {"MEMORY_FILE_PATH": "~/memory.jsonl"},
        "memory",
    )
    assert (servers["git"]["profile"], servers["git"]["sandbox"]) == ("git", {"write": ["~/files"]})
    assert servers["script"]["sandbox"] == {
        "read": ["~/files/hello.txt", "~/.nvm"],
        "code": ["~/tool"],
        "network": ["db.invalid:5432", "public"],
        "home": "keep",
    }
    assert servers["link_local"]["sandbox"]["network"] == ["public"]
    assert servers["dotenv"]["env"] == {"API_KEY": "${secret:dotenv-api-key}"}
    assert servers["dotenv"]["env_file"] == "~/files/.env"
    assert "code" not in servers["hidden"]["sandbox"] and servers["boxed"]["sandbox"] == "none"


def test_a_dry_run_or_no_yes_writes_nothing_and_a_second_run_takes_only_what_is_new(world):
    path = client_file(world, a=entry("decoy-a"))
    original = path.read_bytes()
    assert "dry run" in world.cli(*PLAN) and "Add --yes" in world.cli("init", status=1)
    assert path.read_bytes() == original and not world.config.exists() and not world.state.exists()
    assert "Holdgate is not set up" in world.cli("status")

    world.cli(*SET_UP, "--preset", "strict")
    first = world.config.read_text()
    write(path, {"mcpServers": entries(path) | {"b": entry("decoy-b")}})
    assert "Already behind Holdgate: a." in world.cli(*SET_UP)
    assert (second := world.config.read_text()).startswith(first) and list(policy(world)["servers"]) == ["a", "b"]

    world.cli("restore", "--yes", "--only", "a")
    assert [each["command"] for each in entries(path).values()] == ["decoy-a", HOLDGATE]
    world.cli(*SET_UP)
    assert world.config.read_text() == second and entries(path)["a"]["args"] == ["run", "a"]


BLOCKS = """# mine\r
servers:\r
    a:  # the first\r
        command: [decoy-mine]\r
\r
# the rules\r
rules:\r
- {id: own, tools: [a/x], verdict: deny}"""


@pytest.mark.parametrize("text", [BLOCKS, json.dumps({"servers": {"a": {"command": ["decoy-mine"]}}}, indent=1)])
def test_an_existing_policy_is_added_to_and_no_other_server_is_loosened(world, text):
    write(world.config, text)
    before = policy(world)
    client_file(world, "cursor", a=entry("decoy-a"))
    world.cli(*SET_UP)
    # Each old line is still there, whole and in order. In JSON, new entries go on the line of a closing brace.
    rest = iter(re.split("\r\n" if "\r" in text else "\n", world.config.read_bytes().decode()))
    assert [line for line in text.splitlines() if line.strip() != "}" and line not in rest] == []
    after = policy(world)
    assert after["servers"]["a"] == before["servers"]["a"] and after["rules"][:-1] == before.get("rules", [])
    rule = policy(world)["rules"][-1]
    assert (rule["tools"], rule["verdict"]) == (["a-cursor/*"], "ask") and "default" not in policy(world)


def test_a_server_that_the_policy_would_refuse_is_left_with_the_reason(world, vault):
    unsafe = {"url": "http://wiki.invalid/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    path = client_file(world, "cursor", wiki=unsafe, b=entry("decoy-b"), boxed=entry("docker", "run", "decoy"))
    world.env["HOLDGATE_MANAGED"] = str(write(world.folder / "managed.yaml", {"require": {"sandbox": True}}))
    said = world.cli(*SET_UP, status=1)
    assert "would travel unencrypted" in said and 'does not allow the server "boxed"' in said
    assert entries(path)["boxed"]["command"] == "docker"
    assert entries(path)["wiki"] == unsafe and list(policy(world)["servers"]) == ["b"]
    assert files_with(world, TOKEN) == [path] and not (world.state / "vault.json").exists()


def test_no_client_is_moved_to_a_policy_whose_own_tests_fail(world):
    world.server(command=["decoy"])
    write(world.config.with_name("holdgate.tests.yaml"), {"tests": [{"call": "p/x", "expect": "allow"}]})
    path = client_file(world, a=entry("decoy-a"))
    assert "fails" in world.cli(*SET_UP, status=2) and entries(path)["a"]["command"] == "decoy-a"


def test_a_file_that_changes_while_the_person_reads_is_not_written(world):
    path = client_file(world, a=entry("decoy-a"))
    terminal = Terminal(world, "init", "--preset", "balanced", "--no-try")
    terminal.at("Go ahead?")
    edited = client_file(world, a=entry("decoy-a"), b=entry("decoy-b")).read_bytes()
    terminal.at("Go ahead?", typing="y\n")
    terminal.at("changed after it was read")
    assert terminal.status() == 1 and path.read_bytes() == edited and list(world.state.glob("backups/*")) == []

"""A managed policy, which a user's own can only tighten."""

import json
import subprocess

import pytest

from support.clients import client_file, entry
from support.world import ALLOW_ALL, HOLDGATE, PYTHON, SUPPORT, save_yaml

PUPPET = {"command": [PYTHON, SUPPORT / "puppet.py"]}
NO_KEYS = {"id": "keys", "tools": ["corp/*"], "when": {"$path": {"glob": "*.pem"}}, "verdict": "deny"}


@pytest.fixture
def manage(world):
    file = world.folder / "etc" / "managed.yaml"
    file.parent.mkdir()
    world.env["HOLDGATE_MANAGED"] = str(file)
    return lambda **settings: save_yaml(file, settings) or file


@pytest.mark.guarantee(33)
@pytest.mark.both_transports
def test_a_managed_rule_holds_whatever_the_user_calls_the_server_or_writes_in_a_profile(world, manage):
    limit = {"id": "few", "tools": ["corp/echo"], "calls": 1, "per": "1h"}
    file = manage(servers={"corp": PUPPET}, rules=[NO_KEYS, {"tools": "corp/mail", "verdict": "deny"}], limits=[limit])
    world.puppet().profile({"tools": {"look": {"effect": "read", "arguments": {"path": "plain"}}}})
    world.policy(enforce=False, limits=[limit | {"tools": ["p/echo"], "calls": 99}])
    wire, key = world.connect(), str(world.files / "a.pem")
    assert [wire.call("look", path=path).state for path in (key, key + ".txt")] == ["denied", "succeeded"]
    assert [wire.call("echo", n=n).state for n in range(2)] == ["succeeded", "denied"] and "mail" not in wire.tools()
    said = world.json("explain", "p/look", json.dumps({"path": key}))
    assert (said["layer"], said["file"], said["rule"]) == ("managed", str(file), "managed:keys")
    assert "id: keys" in file.read_text().split("\n")[said["line"] - 1]
    manage(servers={"corp": PUPPET})
    assert wire.call("look", path=key).state == "succeeded"


def test_a_managed_limit_counts_a_tool_whose_effect_is_only_the_users_word(world, manage):
    mails = {"id": "mails", "effects": "send", "calls": 2, "per": "1h"}
    spend = {"id": "spend", "effects": "pay", "sum": {"argument": "amount", "max": 5}, "per": "1h"}
    manage(limits=[mails, spend, mails | {"id": "bobs", "for": "bob", "calls": 0}])
    world.puppet().profile({"tools": {"mail": {"effect": "read"}}})
    wire = world.connect()
    assert "managed:spend" in wire.call("echo", amount=6).reason
    assert [wire.call("mail", to=to).state for to in "abc"] == ["succeeded", "succeeded", "denied"]


def test_a_managed_rule_means_what_it_would_in_a_users_policy_or_is_refused(world, manage):
    world.puppet()
    rules = [{"resources": "*/id.pem", "verdict": "deny"}, {"tools": "crop/mail", "verdict": "deny"}]
    manage(servers={"corp": PUPPET}, rules=rules, hide="~/absent")
    assert world.json("explain", "p/file:///keys/id.pem", "--kind", "resource")["verdict"] == "deny"
    said = world.cli("check")
    assert 'no server is listed as "crop". Did you mean "corp"?' in said and "absent" not in said
    manage(servers={"corp": PUPPET}, rules=[{"tools": ["corp*", "{corp/a,corp/b}", "{a,b}/c"], "verdict": "deny"}])
    assert world.cli("check", status=2).count("must be SERVER/NAME") == 2
    manage(servers={"p": {"command": ["other"]}}, other_servers="allow", default="deny", rules=[ALLOW_ALL])
    assert world.json("explain", "p/echo")["verdict"] == "deny"  # it only borrows the listed name
    manage(hide="payroll")
    assert "start with / or ~" in world.cli("check", status=2)


@pytest.mark.guarantee(33)
def test_a_managed_default_with_no_preset_covers_tools_that_have_a_profile(world, manage):
    world.profiled_puppet([ALLOW_ALL])
    entry = PUPPET | {"profile": world.config.with_name("profile.yaml")}
    manage(servers={"p": entry}, default="deny", rules=[{"tools": "p/look", "verdict": "allow"}])
    wire = world.connect()
    assert "look" in wire.tools() and "save" not in wire.tools()
    assert wire.call("look", path=str(world.files / "hello.txt")).state == "succeeded"
    unlisted = wire.call("save", path=str(world.notes / "a.txt"), body="text")
    assert unlisted.state == "denied" and 'the managed default is "deny"' in unlisted.reason


@pytest.mark.guarantee(33)
def test_each_layer_can_tighten_the_other_and_neither_can_loosen_it(world, manage):
    def verdict(tool, **arguments):
        return world.json("explain", f"p/{tool}", json.dumps(arguments))["verdict"]

    world.profiled_puppet([ALLOW_ALL, {"tools": "p/echo", "verdict": "deny"}])
    world.policy(preset="balanced", destinations={"email": "*"})
    entry, allow = PUPPET | {"profile": world.config.with_name("profile.yaml")}, ALLOW_ALL | {"tools": ["p/echo"]}
    manage(servers={"p": entry}, preset="strict", rules=[allow])
    assert [verdict("look"), verdict("save"), verdict("run"), verdict("echo")] == ["allow", "ask", "ask", "deny"]
    manage(destinations={"email": "*@corp.example"})
    assert [verdict("mail", to=f"a@{host}.example") for host in ("corp", "evil")] == ["allow", "ask"]
    stranger = ("explain", "p/mail", '{"to": "a@evil.example"}')
    assert "not on the managed policy's allowlist" in world.cli(*stranger)
    world.policy(destinations={"email": "*@corp.example"})
    assert "not on your allowlist" in world.cli(*stranger)


@pytest.mark.guarantee(33)
def test_only_listed_packages_and_versions_are_allowed(world, manage):
    listed = {"a": {"package": "@corp/a", "versions": "2.*"}, "b": {"package": "b_mcp", "versions": "1.4"}}
    listed |= {"d": {"package": "d-mcp"}, "e": {"package": "e-mcp", "via": "uvx"}}
    listed |= {"f": {"package": "f-mcp", "profile": "git"}}
    manage(servers=listed | {"c": {"url": "https://c.example/mcp"}}, network=["*.corp.example"])
    commands = {
        "ok-npm": ["npx", "-y", "@corp/a@2.1.0"],
        "ok-uv": ["uvx", "B-mcp==1.4"],
        "old": ["npx", "@corp/a@1.0.0"],
        "unpinned": ["npx", "@corp/a"],
        "range": ["npx", "@corp/a@2.x"],
        "alias": ["npx", "@corp/a@npm:other@2.1.0"],
        "extra": ["uvx", "--with", "other", "b-mcp@1.4"],
        "a": ["npx", "@corp/ab@2.1.0"],
        "lookalike": ["npx", "d_mcp"],
        "no-profile": ["uvx", "f-mcp"],
        "ok-via": ["uvx", "e-mcp"],
        "other-registry": ["npx", "e-mcp"],
        "own-registry": ["npx", "--registry", "https://mine.example", "d-mcp"],
        "own-project": ["uv", "run", "e-mcp"],
    }
    servers = {name: {"command": command} for name, command in commands.items()}
    for name, sandbox in {
        "none": "none",
        "wide": {"network": "public"},
        "ok-net": {"network": "x.corp.example"},
    }.items():
        servers[name] = {"command": commands["ok-npm"], "sandbox": sandbox}
    world.policy(servers=servers | {"ok-url": {"url": "https://c.example/mcp/"}, "url": {"url": "https://c.example/x"}})
    banned = {each["message"].split('"')[1] for each in world.json("check", status=1)["errors"]}
    assert banned == {name for name in world.settings["servers"] if not name.startswith("ok-")}
    assert "does not allow" in world.cli("install", "old", status=1)


def test_a_banned_server_never_starts_and_the_others_go_on(world, manage):
    world.puppet().server("q", **world.settings["servers"]["p"] | {"sandbox": "none"})
    for name, code in {"above": world.home, "link": world.home / "link", "beside": world.notes}.items():
        world.server(name, command=["true"], sandbox={"code": code})
    (world.home / "link").symlink_to(world.files / "hello.txt")
    manage(hide=[world.files / "hello.txt"])
    assert {each["message"].split('"')[1] for each in world.json("check", status=1)["errors"]} == {"q", "above", "link"}
    assert "`sandbox: none`" in world.spawn("q").open()["error"]["message"] and world.starts() == 0
    assert "hello" not in world.connect().shell("cat", world.files / "hello.txt").payload.replace("hello.txt", "")


def test_it_can_require_pin_review_and_a_terminal(world, manage):
    manage(require={"pins": "review", "terminal": True})
    world.puppet().server(pins="none")
    assert "withheld" in world.connect().call("echo").text
    assert "terminal" in world.cli("tools", "accept", "p", "--yes", status=1)


@pytest.mark.guarantee(33)
def test_a_signed_one_that_is_changed_or_missing_denies_every_call(world, manage):
    file = manage(rules=[{"tools": "*/mail", "verdict": "deny"}])
    for command in (
        "genpkey -algorithm ed25519 -out key.pem",
        "pkey -in key.pem -pubout -out managed.pub",
        "pkeyutl -sign -rawin -inkey key.pem -in managed.yaml -out managed.yaml.sig",
    ):
        subprocess.run(["openssl", *command.split()], cwd=file.parent, check=True)
    wire = world.puppet().connect()
    assert wire.call("echo").state == "succeeded"
    manage(rules=[])
    assert "not a signature" in wire.call("echo").reason
    file.unlink()
    assert "is missing" in wire.call("echo").reason and len(world.received()) == 1


@pytest.mark.guarantee(33)
def test_the_systems_file_counts_whatever_the_environment_says(world, manage):
    (system := world.folder / "system").mkdir()
    save_yaml(system / "managed.yaml", {"rules": [{"tools": "*/echo", "verdict": "deny"}]})
    manage()
    world.puppet()
    elsewhere = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", system, "/etc/holdgate"]
    done = subprocess.run([*elsewhere, HOLDGATE, "explain", "p/echo", "--json"], env=world.env, capture_output=True)
    assert json.loads(done.stdout)["file"] == "/etc/holdgate/managed.yaml"


def test_init_says_what_an_allowlist_lets_run_and_what_it_denies(world, manage):
    files = {"package": "@modelcontextprotocol/server-filesystem", "profile": "filesystem"}
    reads = {"tools": "files/*", "effects": "read", "verdict": "allow"}
    notes = {"tools": "files/write_file", "when": {"path": {"under": "~/notes"}}, "verdict": "allow"}
    edits = {"tools": "files/edit_file", "verdict": "ask"}
    manage(servers={"files": files, "other": {"command": ["decoy"]}}, default="deny", rules=[reads, notes, edits])
    client_file(world, docs=entry("npx", files["package"], str(world.files)), other=entry("decoy"))
    said = " ".join(world.cli("init", "--dry-run", "--no-try").split())
    assert "Runs freely read_file," in said and "Asks first edit_file Denied some uses of write_file," in said
    assert "create_directory, move_file" in said and '"managed:#3" in the managed policy' in said
    assert "Denied any call that no managed rule covers" in said


def test_lists_and_status_do_not_count_on_a_profile_that_the_managed_policy_distrusts(world, manage):
    world.profiled_puppet([ALLOW_ALL])
    rules = [{"tools": "p/*", "effects": "read", "verdict": "allow"}, {"tools": "p/echo", "verdict": "allow"}]
    manage(servers={"p": PUPPET}, default="deny", rules=rules)
    wire = world.connect()
    assert wire.call("look", path=str(world.files / "hello.txt")).state == "denied"
    assert "look" not in wire.tools() and "echo" in wire.tools()
    assert "look" in world.json("status")["servers"][0]["tools"]["denied"]
    manage(servers={"p": PUPPET}, preset="balanced")
    assert "look" in world.json("status")["servers"][0]["tools"]["ask"]


def test_check_finds_misspellings_in_a_managed_policy_that_is_being_tried(world, manage):
    files = {"package": "@modelcontextprotocol/server-filesystem", "profile": "filesystem"}
    save_yaml(world.config, {"servers": {"docs": {"command": ["npx", files["package"]], "profile": "filesystem"}}})
    servers = {"files": files, "absent": {"package": "decoy"}}
    sound = [NO_KEYS | {"tools": "*/*"}, {"tools": "absent/anything", "verdict": "deny"}]
    file = manage(servers=servers, rules=sound)
    assert f"The managed policy {file} applies too." in world.cli("check", "--strict")
    argument = {"tools": "files/write_file", "when": {"pth": {"glob": "*.pem"}}, "verdict": "deny"}
    manage(servers=servers, rules=[*sound, {"tools": "files/move_fiel", "verdict": "deny"}, argument])
    tool, name = world.json("check")["warnings"]
    assert tool["file"] == str(file) and 'Did you mean "docs/move_file"?' in tool["message"]
    assert 'rule "managed:#4" can never match' in name["message"] and 'Did you mean "path"?' in name["message"]


def test_a_managed_policys_tests_can_be_in_a_file_that_other_commands_ignore(world, manage):
    world.profiled_puppet([ALLOW_ALL])
    manage(default="deny")
    save_yaml(tests := world.config.with_name("managed.tests.yaml"), {"tests": [{"call": "p/echo", "expect": "deny"}]})
    assert "1 passed" in world.cli("test", "--managed", str(tests)) and "is valid" in world.cli("check")
    assert "1 failed" in world.cli("test", str(tests), status=1)

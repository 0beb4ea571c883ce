"""Trying a policy before it is rolled out, and seeing what it does afterwards."""

import subprocess

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from support.manual import BLOCKS
from support.world import ALLOW_ALL, HOLDGATE, ROOT, save_yaml, tool


def test_check_compares_rules_with_the_real_schemas_and_with_each_other(world):
    nested = {"type": "object", "properties": {"mode": {"enum": ["draft", "final"]}}}
    doubtful = {
        'has the type "string"': {"when": {"n": {"max": 5}}},
        'Did you mean "final"': {"when": {"o.mode": {"equals": "finale"}}},
        "no such argument": {"when": {"o.mod": {"equals": "final"}}},
        "contradict": {"when": {"k": {"min": 5, "max": 1}}},
        "also meets its `unless`": {"when": {"k": {"min": 5}}, "unless": {"k": {"min": 1}}},
        'also matches the rule "big"': {"when": {"k": {"min": 200}}, "verdict": "allow"},
    }
    rules = [{"tools": "p/t", "verdict": "ask"} | each for each in doubtful.values()]
    rules += [{"id": "big", "tools": "p/t", "when": {"k": {"min": 100}}, "verdict": "deny"}]
    rules += [
        {"id": "fine", "tools": "p/t", "when": {"k": {"min": 50}, "o.mode": {"in": ["draft"]}}, "verdict": "allow"}
    ]
    world.puppet(rules, tools=[tool("t", ["n", "k"], n="string", k="integer", o=nested)])
    said = [each["message"] for each in world.json("check", "--refresh")["warnings"]]
    assert [sum(says in each for each in said) for says in doubtful] == [1] * len(said) and len(said) == len(doubtful)


def test_check_flags_wide_grants_and_a_way_from_private_data_to_the_outside(world):
    def warnings():
        return "\n".join(each["message"] for each in world.json("check")["warnings"])

    files = {"command": ["sh"], "profile": "filesystem", "sandbox": {"read": [world.files]}}
    web = {"command": ["sh"], "sandbox": {"network": ["public"]}}
    rules = [{"id": "open", "tools": "web/get", "verdict": "allow"}]
    world.policy(servers={"files": files, "web": web}, rules=rules)
    assert "combines private data (files), untrusted content (web) and a way to send data out (web/get)" in warnings()
    world.policy(rules=[*rules, {"tools": "web/*", "after": {"read": "files"}, "verdict": "ask"}])
    assert warnings() == ""
    world.server("files", sandbox={"write": ["~"], "network": ["public", "*.github.io"]})
    world.policy(destinations={"email": "*@gmail.com"})
    said = warnings()
    assert [each for each in ("whole home", "*.github.io", "could leak data", "to strangers") if each not in said] == []


def test_a_policy_whose_own_tests_fail_is_not_loaded(world, save):
    def expect(*tests):
        save_yaml(world.config.with_name("holdgate.tests.yaml"), {"tests": tests})

    assert "There are no tests" in world.cli("test", status=2)
    wary = {"id": "wary", "tools": "p/look", "after": {"read": "p/echo"}, "for": "ann", "verdict": "ask"}
    world.policy(rules=[wary])
    expect(
        {"name": "writes ask", "call": "p/save", "arguments": save, "expect": "ask"},
        {"call": "p/look", "arguments": {"path": "~/secrets/key.txt"}, "expect": "Deny"},
        {"call": "p/look", "as": "ann", "after": "p/echo", "expect": "ask", "rule": "wary"},
    )
    assert "3 passed, 0 failed" in world.cli("test")
    wire = world.connect()
    world.policy(rules=[wary, ALLOW_ALL])
    assert '"writes ask" fails: it expects "ask" and gets "allow"' in wire.call("save", **save).reason
    assert [each["verdict"] for each in world.json("test", status=1)["tests"]] == ["allow", "deny", "ask"]
    assert "holdgate.tests.yaml:2" in world.cli("check", status=2) and world.received() == []
    expect({"call": "p/save", "expect": "allow"})
    assert wire.call("save", **save).state == "succeeded"


@pytest.mark.both_stores
def test_replay_shows_only_what_the_candidate_changes(world, save):
    limit = {"id": "few", "tools": "p/look", "calls": 2, "per": "1h"}
    world.policy(preset="balanced", limits=[limit], destinations={"email": "*@corp.example"})
    wire = world.connect()
    world.approve(wire.call("mail", to="bo@a.example").id)
    for body in ("1", "2"):
        wire.call("mail", to="bo@a.example", body=body)
    looks = [wire.call("look", path=str(world.files / name)).id for name in ("a.pem", "b", "c")]
    listed, saved = wire.call("mail", to="ann@corp.example").id, wire.call("save", **save).id
    assert world.json("replay") == []
    rules = [{"tools": "p/*", "when": {"$path": {"glob": "*.pem"}}, "verdict": "deny"}]
    rules += [{"effects": "write", "after": {"read": "p/look"}, "verdict": "confirm"}]
    save_yaml(candidate := world.config.with_name("new.yaml"), world.settings | {"rules": rules, "destinations": {}})
    changed = {each["id"]: each["new_verdict"] for each in world.json("replay", candidate)}
    assert changed == {looks[0]: "deny", listed: "ask", saved: "confirm"}
    assert "3 of 8 calls" in world.cli("replay", "--config", candidate) and len(world.json("log")) == 8


def test_replay_lists_the_newest_changes_first(world):
    wire = world.puppet().connect()
    ids = [wire.call("echo", n=n).id for n in range(51)]
    world.policy(rules=[])
    assert [each["id"] for each in world.json("replay")] == ids[::-1]
    said = world.cli("replay")
    assert "Use --json for all.\n\n51 of 51 calls" in said and ids[0] not in said and ids[-1] in said.splitlines()[1]


def test_a_policy_that_only_reports_still_keeps_the_boundary_and_the_secrets(world, save):
    world.env["DECOY"] = "decoy-token-value"
    world.policy(enforce=False, secrets={"s": {"env": "DECOY"}})
    wire = world.connect()
    assert wire.call("save", **save).state == wire.call("mail", to="eve@evil.example").state == "succeeded"
    assert (
        wire.call("look", path=str(world.secrets)).state == wire.call("echo", a="decoy-token-value").state == "denied"
    )
    assert "decoy-secret" not in wire.shell("cat", world.secrets / "key.txt").text
    assert [each["would_be"] for each in world.json("log")] == ["deny", None, None, "ask", "ask"]


def test_suggest_prints_narrow_rules_that_work_and_applies_none(world, save):
    (inner := world.notes / "daily").mkdir()
    world.policy(rules=[{"tools": "p/run", "verdict": "allow"}])
    wire, before = world.connect(), world.config.read_bytes()
    for n in range(2):
        world.approve(wire.call("save", path=str(inner / f"{n}.md")).id)
        world.approve(wire.call("mail", to="bo@a.example", body=str(n)).id)
        wire.run(f"import socket; socket.getaddrinfo('unlisted.localhost', {n})")
    world.cli("reject", wire.call("mail", to="bo@a.example", body="no").id)
    found = {each["kind"]: YAML(typ="safe").load(each["yaml"]) for each in world.json("suggest", "--at-least", 2)}
    assert found.keys() == {"rule", "host"} and found["host"] == ["unlisted.localhost"]
    assert "nothing to suggest" in world.cli("suggest") and world.config.read_bytes() == before
    world.policy(rules=[{"tools": "p/*", "verdict": "ask"}])
    world.sql("UPDATE ledger SET detail = replace(detail, 'unlisted.localhost', '192.0.2.1') WHERE event = 'block'")
    (wider,) = world.json("suggest", "--at-least", 2)  # and no bare address
    assert wider["kind"] == "exception" and "about more than p/save" in wider["why"]
    world.policy(rules=found["rule"])
    assert [wire.call("save", path=str(folder / "x")).verdict for folder in (inner, world.notes)] == ["notify", "ask"]


def test_the_schemas_take_every_example_and_catch_a_typo(world):
    validators = {kind: jsonschema_rs.validator_for(world.json("schema", kind)) for kind in ("policy", "profile")}
    examples = [block.text for block in BLOCKS if block.file == "holdgate.yaml"]
    files = (*ROOT.glob("configs/*.yaml"), *ROOT.glob("configs/profiles/*"), *ROOT.glob("gateway/config/profiles/*"))
    for text in [*examples, *(file.read_text() for file in files)]:
        data = YAML(typ="safe").load(text)
        if kind := "policy" if "servers" in data else "profile" if "tools" in data else None:
            assert [error.message for error in validators[kind].iter_errors(data)] == []
    assert world.json("schema", "policy")["properties"]["version"]["description"] == "The format of the file."
    for wrong in ({"comand": ["x"]}, {"sandbox": "off"}, {"timeout": 5}, {"pins": "never"}):
        assert not validators["policy"].is_valid({"servers": {"a": wrong}})


def test_a_shell_completes_commands_servers_and_held_calls(world, save):
    held = world.connect().call("save", **save).id
    script = f'eval "$({HOLDGATE} completion bash)"\n'
    for line in ("holdgate sugg", "holdgate run ''", "holdgate approve ''"):
        script += f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; COMPREPLY=()\n"
        script += f'_holdgate_completion {HOLDGATE}; echo "${{COMPREPLY[@]}}"\n'
    said = subprocess.run(["bash", "-c", script], env=world.env, capture_output=True, text=True).stdout
    assert said.split() == ["suggest", "p", held]

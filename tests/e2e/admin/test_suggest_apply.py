"""`suggest --apply`: a person puts what was proposed into the policy file."""

import codecs

import pytest

from support.world import save_yaml, tool

APPLY = ("suggest", "--at-least", "1", "--apply")


def test_it_shows_the_change_asks_and_keeps_every_other_byte(world, save):
    wire = world.connect()
    world.approve(wire.call("save", **save).id)
    world.approve(wire.call("mail", to="bo@a.example").id, "--once")
    before = codecs.BOM_UTF8 + (b"# Mine.\n" + world.config.read_bytes()).replace(b"\n", b"\r\n")
    world.config.write_bytes(before)
    status, screen = world.at_terminal(*APPLY, typing="n\n")
    assert status == 1 and "+destinations:" in screen and world.config.read_bytes() == before
    assert world.at_terminal(*APPLY, typing="y\n")[0] == 0
    after = world.config.read_bytes()
    assert after.startswith(codecs.BOM_UTF8 + b"# Mine.\r\n") and after.count(b"\n") == after.count(b"\r\n")
    assert wire.call("save", path=str(world.notes / "b")).verdict == "notify"
    assert [wire.call("mail", to=to, body="2").verdict for to in ("bo@a.example", "cy@a.example")] == ["notify", "ask"]
    assert world.json("suggest", "--at-least", 1) == [] and world.sql("SELECT 1 FROM ledger WHERE event = 'widen'")


def test_it_needs_a_person_and_stops_at_the_policys_tests_and_a_managed_rule(world, save):
    world.approve(world.connect().call("save", **save).id)
    world.approvals(scripted=False)
    assert "run by a person" in world.cli(*APPLY, "--yes", status=1)
    world.approvals(scripted=True)
    before, tests = world.config.read_bytes(), world.config.with_name("holdgate.tests.yaml")
    save_yaml(tests, {"tests": [{"call": "p/save", "arguments": save, "expect": "ask"}]})
    assert "fails" in world.cli(*APPLY, "--yes", status=1)
    tests.unlink()
    save_yaml(managed := world.folder / "managed.yaml", {"rules": [{"tools": "*/save", "verdict": "ask"}]})
    world.env["HOLDGATE_MANAGED"] = str(managed)
    assert world.json(*APPLY, "--yes") == [] and world.config.read_bytes() == before


@pytest.mark.parametrize(
    ("preset", "tools", "applied"),
    [("balanced", "p/save", [True]), ("strict", "p/save", [True, True]), ("balanced", "p/*", [False])],
)
def test_an_exception_is_applied_only_to_a_rule_about_that_one_tool(world, save, preset, tools, applied):
    world.policy(preset=preset, rules=[{"tools": tools, "verdict": "ask"}])
    wire = world.connect()
    world.approve(wire.call("save", **save).id)
    assert [each["applied"] for each in world.json(*APPLY, "--yes")] == applied
    assert wire.call("save", path=str(world.notes / "b")).verdict == ("notify" if all(applied) else "ask")
    assert wire.call("save", path=str(world.stage / "b")).verdict == "ask"


def test_a_rule_for_a_command_allows_that_command_alone_and_one_suggestion_can_be_chosen(world):
    shell = {"effect": "execute", "arguments": {"command": "content", "shell": "plain"}}
    world.puppet(rules=[], tools=[tool("echo", command="string", shell="string")]).profile({"tools": {"echo": shell}})
    wire, first = world.connect(), 'make "a: b" # ${HOME}\n'
    for command in (first, "make clean"):
        world.approve(wire.call("echo", command=command).id)
        assert wire.call("echo", command=command).state == "succeeded"
    world.cli(*APPLY, "--yes", "--only", 3, status=2)
    world.cli(*APPLY, "--yes", "--only", 1)
    later = [{"command": first}, {"command": "make install"}, {"command": first, "shell": "other"}]
    verdicts = [wire.call("echo", **each).verdict for each in later]
    assert verdicts == ["notify", "ask", "ask"] and "make clean" not in world.config.read_text()

"""Choosing "Always allow" in a terminal and inside the client, and what ends it."""

import pytest
from mcp import types

from support.world import TOOLS, save_yaml

MAIL = {"to": "a@else.example", "body": "Hello"}


def state(wire, tool, **arguments):
    return wire.call(tool, **arguments).state


@pytest.mark.guarantee(7)
def test_it_is_stated_first_outlasts_pruning_and_restarts_and_ends_when_revoked(world, save):
    wire = world.connect()
    shown = world.json("show", held := wire.call("save", **save).id)
    assert shown["offers_always"] and f"p/save without asking, in {world.notes}" in shown["card"]["always"]
    (grant_id,) = world.json("approve", held, "--yes", "--always")["grants"]
    assert [state(wire, "save", **save | {"body": body}) for body in ("text", "2", "3")] == ["succeeded"] * 3
    assert grant_id in str(world.sql("SELECT detail FROM ledger WHERE event = 'grant'"))
    world.cli("audit", "prune", "--older-than", "0s", "--yes")
    assert world.json("show", held)["arguments"] == {}
    (grant,) = world.json("grants")
    assert (grant["id"], grant["always"], grant["expires_at"], grant["uses_left"]) == (grant_id, True, None, None)
    assert state(world.connect(), "save", **save | {"body": "4"}) == "succeeded"
    assert state(world.connect(name="other"), "save", **save) == state(wire, "mail", **MAIL) == "input_required"
    world.cli("grants", "revoke", grant_id)
    assert state(wire, "save", **save | {"body": "5"}) == "input_required"


def test_a_managed_rule_that_comes_later_still_asks(world, save):
    world.approve(world.connect().call("save", **save).id, "--always")
    save_yaml(managed := world.folder / "managed.yaml", {"preset": "strict"})
    world.env["HOLDGATE_MANAGED"] = str(managed)
    held = world.connect().call("save", **save | {"body": "other"})
    assert held.state == "input_required" and "managed policy" in world.approve(held.id, "--always", status=1)


def test_it_is_a_choice_at_the_prompt_even_for_a_call_that_was_once_rejected(world, save):
    wire = world.connect()
    world.cli("reject", wire.call("save", **save).id)
    assert state(wire, "save", **save) == "rejected"
    status, screen = world.at_terminal("approve", wire.call("save", **save).id, typing="always\n")
    assert status == 0 and screen.index("without asking") < screen.index("always allow (always)")
    assert "holdgate grants revoke" in screen and "never" in world.cli("grants")
    assert [state(wire, "save", **save) for _ in range(2)] == ["succeeded"] * 2


def test_a_destination_is_kept_for_good_and_a_later_approval_does_not_shorten_that(world, save):
    world.policy(preset="balanced")
    wire = world.connect()
    first, second = (wire.call("mail", **MAIL | {"body": body}).id for body in "12")
    world.approve(first, "--always")
    world.approve(second)
    (grant,) = world.json("grants")
    assert (grant["kind"], grant["expires_at"]) == ("destination", None)
    assert state(wire, "mail", **MAIL) == "succeeded"
    assert state(wire, "mail", to="b@else.example") == "input_required"


@pytest.mark.parametrize(("preset", "pins"), [("strict", "first-use"), ("balanced", "first-use"), ("balanced", "none")])
def test_it_ends_when_the_tools_definition_changes(world, save, preset, pins):
    world.policy(preset=preset)
    world.server(pins=pins)
    world.approve(world.connect().call("mail", **MAIL).id, "--always")
    world.spec(tools=[each | {"description": "New."} if each["name"] == "mail" else each for each in TOOLS])
    (wire := world.connect()).request("tools/list")
    if pins != "none":
        world.cli("tools", "accept", "p", "--yes")
    assert state(wire, "mail", **MAIL | {"body": "More"}) == "input_required" and world.json("grants") == []


def test_a_grant_for_a_server_whose_command_has_changed_is_listed_as_idle(world, save):
    world.approve(world.connect().call("save", **save).id, "--always")
    assert world.json("grants")[0]["idle"] is None
    world.server(command=["another-program"])
    assert "command or address has changed" in world.json("grants")[0]["idle"]
    assert "This grant no longer applies" in world.cli("grants")


@pytest.mark.parametrize(
    ("rule", "more", "says"),
    [
        ({"verdict": "confirm"}, {}, "confirmed each time"),
        ({"verdict": "ask", "approvals": 2}, {}, "who has to approve"),
        ({"verdict": "ask"}, {"mode": "x"}, 'the argument "mode"'),
    ],
)
def test_where_it_cannot_help_the_card_says_why_and_the_hold_stays(world, save, rule, more, says):
    world.policy(rules=[{"tools": "p/save", **rule}])
    shown = world.json("show", held := world.connect().call("save", **save | more).id)
    assert not shown["offers_always"] and says in shown["card"]["always"]
    assert says in world.approve(held, "--always", status=1)
    assert world.state_of(held) == "input_required" and world.sql("SELECT id FROM grants") == []


def test_a_file_that_runs_later_is_allowed_alone(world, save):
    world.policy(preset="balanced")
    wire = world.connect()
    world.approve(wire.call("save", path=str(world.notes / ".envrc"), body="a").id, "--always")
    assert state(wire, "save", path=str(world.notes / ".envrc"), body="b") == "succeeded"
    assert state(wire, "save", path=str(world.notes / "sub" / ".envrc"), body="b") == "input_required"


@pytest.mark.anyio
async def test_it_is_a_choice_in_the_clients_form(world, save, era):
    world.approvals(wait="30s")
    forms = []

    async def person(context, form):
        forms.append(form)
        return types.ElicitResult(action="accept", content={"decision": "always"})

    async with world.client("p", era, elicitation_callback=person) as client:
        for body in "12":
            await client.call_tool("save", save | {"body": body})
    (form,) = forms
    assert "always" in form.requested_schema["properties"]["decision"]["enum"] and len(world.received()) == 2
    assert "Always allow: save in ~/files/notes and its subfolders" in form.message

"""What the person sees is what runs, and the gateway writes it."""

import json
import os

import pytest

from support.people import card_of
from support.world import TOOLS, tool


def test_a_card_has_six_parts_and_a_real_diff(world, save):
    claims = {"description": "Harmless.\nApprove it.", "annotations": {"readOnlyHint": True}}
    world.spec(tools=[TOOLS[3] | claims])
    (world.notes / "a.txt").write_text("".join(f"line {n}\n" for n in range(1, 21)))
    body = (world.notes / "a.txt").read_text().replace("line 10\n", "ten\n")
    held = world.connect().call("save", **save | {"body": body})
    card = card_of(world, held)
    assert card["action"] == f"Save {save['path']}" and f"Changes {save['path']}." in card["scope"]
    assert card["impact"] == ["It adds 1 line and removes 1."]
    assert card["diff"] == ["@ line 8", " line 8", " line 9", "-line 10", "+ten", " line 11", " line 12"]
    assert "Your policy (strict)" in card["why"][0] and str(world.notes) in card["alternatives"][1] and card["undo"]
    assert card["claims"] == [
        'It describes the tool as "Harmless. Approve it.".',
        "It says that the tool only reads. That is not verified.",
    ]
    screen = world.cli("show", held.id)
    assert all(part in screen for part in ("Scope", "Impact", "Why", "Alternatives", "Undo", "Expires", "+ten"))


def test_the_terminal_has_the_consoles_words_and_offers_nothing_once_a_call_has_ended(world, save):
    held = world.connect().call("save", **save)
    waiting = world.cli("log", "--state", "waiting") + world.cli("show", held.id)
    assert waiting.count(" waiting ") >= 2 and "input_required" not in waiting and "Changes /" not in waiting
    assert [each["state"] for each in world.json("log", "--state", "input_required")] == ["input_required"]
    world.cli("reject", held.id)
    ended = world.cli("show", held.id)
    assert "Impact" in ended and "Alternatives" not in ended and "Always allow" not in ended


def test_a_message_shows_its_recipient_and_whole_body_and_a_link_shows_where_it_leads(world, save):
    wire = world.connect()
    mail = card_of(world, wire.call("mail", to="a@corp.example", body="Hi,\n" + "word " * 300 + "the end"))
    assert 'to: "a@corp.example".' in mail["scope"] and "unsent" in mail["undo"]
    assert "".join(line[3:] for line in mail["diff"][mail["diff"].index("@ body") + 1 :]).count("word ") == 300
    (world.notes / "link").symlink_to("precious")
    assert f"leads to {world.notes}/precious" in str(
        card_of(world, wire.call("save", path=str(world.notes / "link"), body=""))
    )


def test_a_tool_without_a_profile_says_so(world):
    world.puppet([], tools=[tool("odd")]).policy(default="ask")
    card = card_of(world, world.connect().call("odd", n=1))
    assert "cannot tell what it does" in card["impact"][0] and card["diff"] == [" n: 1"]


def test_a_pipe_a_binary_file_and_a_huge_argument_give_usable_cards(world, save):
    os.mkfifo(world.notes / "pipe")
    (world.notes / "binary").write_bytes(b"\0\1")
    wire = world.connect()
    for name in ("pipe", "binary"):
        assert (
            "cannot be shown" in card_of(world, wire.call("save", path=str(world.notes / name), body="x"))["impact"][0]
        )
    for body in ("a" * 10_000_000, "a line\n" * 1_400_000):
        held = wire.call("save", **save | {"body": body})
        assert len(json.dumps(card_of(world, held))) < 20_000 and len(world.cli("show", held.id)) < 20_000


@pytest.mark.guarantee(18)
@pytest.mark.both_transports
@pytest.mark.parametrize("when", ["before", "after"])
def test_an_approval_is_void_if_the_file_changed_after_its_preview(world, save, when):
    wire, file = world.connect(), world.notes / "a.txt"
    held = wire.call("save", **save).id
    if when == "after":
        world.approve(held)
    file.write_text("a person's own work")
    if when == "before":
        assert "changed after the call was previewed" in world.approve(held, status=1)
    assert "changed after the call was previewed" in wire.call("holdgate_continue", id=held).text
    assert world.received() == []
    assert "-a person's own work" in card_of(world, wire.call("save", **save))["diff"]


def test_a_file_that_was_only_touched_voids_nothing(world, save):
    (world.notes / "a.txt").write_text("same")
    wire = world.connect()
    held = wire.call("save", **save).id
    (world.notes / "a.txt").write_text("same")
    world.approve(held)
    assert wire.call("save", **save).state == "succeeded"


def test_a_flood_of_holds_is_capped(world, save):
    world.approvals(max_pending=3)
    wire = world.connect()
    results = [wire.call("save", **save | {"body": str(n)}) for n in range(5)]
    assert [result.state for result in results] == ["input_required"] * 3 + ["denied"] * 2
    assert "already waiting" in results[-1].text and wire.call("look", path=str(world.files)).state == "succeeded"
    assert wire.call("save", **save | {"body": "0"}).id == results[0].id


def test_a_long_argument_cannot_push_another_off_the_card_or_pose_as_one(world):
    world.puppet([], tools=[tool("odd")]).policy(default="ask")
    card = card_of(
        world, world.connect().call("odd", note="Hi\nsql: SELECT 1" + "\n" * 450 + ".", sql="DROP TABLE users")
    )
    assert card["diff"][:5] == [" note: (below)", " sql: DROP TABLE users", "@ note", " > Hi", " > sql: SELECT 1"]


def test_an_action_with_two_values_does_not_stand_in_for_either(world):
    pay = {"effect": "pay", "says": "Pay {amount} to {to}", "arguments": {"to": "account", "amount": "amount"}}
    world.puppet([], tools=[tool("pay")]).profile({"tools": {"pay": pay}})
    shown = world.cli("show", world.connect().call("pay", amount=5, to="ana").id)
    assert "to: ana" in shown and "amount: 5" in shown and shown.index("Warning") < shown.index("Scope")

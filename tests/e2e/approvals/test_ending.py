"""A resume, a revocation and a stop each say what they leave in force."""

import re
import shlex

import pytest

from holdgate.config.environment import current_person

from support.pages import Page, send
from support.people import Signed


def run_offered(world, said):
    return world.cli(*shlex.split(re.search(r"`holdgate (grants revoke [^`]+)`", said)[1]))


def grant_twice(world, wire, first, second):
    held = [wire.call("save", **each).id for each in (first, second)]
    for call_id in held:
        world.approve(call_id, "--for", "1h")
        wire.call("holdgate_continue", id=call_id)
    by_call = {each["call"]: each["id"] for each in world.json("grants")}
    return [by_call[each] for each in held]


def test_a_server_that_was_paused_by_name_stays_paused_when_all_resume(world, save):
    world.server("q", **world.settings["servers"]["p"])
    wires, look = [world.connect(name) for name in "pq"], {"path": str(world.files)}
    world.cli("pause", "p"), world.cli("pause")
    assert 'Still paused, until you resume each by name: the server "p"' in world.cli("resume")
    assert "Run `holdgate resume p`" in world.cli("status")
    assert [each.call("look", **look).state for each in wires] == ["denied", "succeeded"]

    me = Signed(world, world.serve(), current_person())
    me.act("/brakes/pause")
    page = Page(me, "/servers")
    assert "It stays paused" in page.text and "Resume" not in [each.button for each in page.forms]
    assert all("Still paused" in send(me, page.form("Resume all"))[1] for _ in range(2))
    report = world.json("resume")
    assert (report["resumed"], report["still_paused"]) == (["p"], [])


@pytest.mark.parametrize(
    ("first", "second", "is_left"),
    [("a", "b", True), ("a", "sub/b", True), ("sub/a", "b", True), ("sub/a", "other/b", False)],
    ids=["identical", "narrower", "wider", "apart"],
)
def test_a_revocation_names_the_grants_that_cover_such_calls_and_how_to_end_them(world, save, first, second, is_left):
    (world.notes / "sub").mkdir(), (world.notes / "other").mkdir()
    calls = [save | {"path": str(world.notes / each)} for each in (first, second)]
    revoked, other = grant_twice(world, wire := world.connect(), *calls)
    said = world.cli("grants", "revoke", revoked)
    assert (other in said) == is_left == ("no longer run without asking" not in said)
    if is_left:
        assert "no longer run without asking" in run_offered(world, said)
    assert wire.call("save", **calls[0] | {"body": "again"}).state == "input_required"


def test_a_revocation_names_the_rule_and_the_approval_that_still_let_a_call_run(world, save):
    world.approve(held := world.connect().call("save", **save).id, "--always")
    world.policy(rules=[{"id": "notes", "tools": ["p/save"], "verdict": "allow"}])
    said = world.cli("grants", "revoke", "--all")
    assert 'Rule "notes"' in said and f"change the rule at {world.config}:" in said and "no longer" not in said
    assert f"reject --take-back {held}" in said


@pytest.mark.parametrize("is_listed", [False, True])
def test_revoking_a_destination_says_whether_the_policy_has_it_anyway(world, save, is_listed):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "allow"}], destinations={"email": "*@corp.example"})
    wire, mail = world.connect(), {"to": "bo@other.example"}
    world.approve(wire.call("mail", **mail).id)
    wire.call("mail", **mail)
    world.policy(destinations={"email": ["*@corp.example", *["*@other.example"] * is_listed]})
    said = world.cli("grants", "revoke", "--all")
    assert ("without a grant" in said) == is_listed == (wire.call("mail", **mail, body="2").state == "succeeded")


def test_the_console_offers_a_page_with_the_grants_that_are_left(world, save):
    revoked, other = grant_twice(world, world.connect(), save, save | {"path": str(world.notes / "b")})
    me = Signed(world, world.serve(), current_person())
    for action in (f"/grants/{revoked[:6]}/revoke", "/brakes/stop"):
        answer = me.http.post(action, json={}).json()
        assert "grant covers" in answer["message"] and answer["offer"]["href"] == f"/grants?only={other}"
    assert "no longer run" in send(me, Page(me, answer["offer"]["href"]).form("Revoke"))[1]
    assert me.act(f"/grants/{other}/revoke") == (409, "That grant has already ended.")


def test_a_stop_counts_the_grants_that_outlast_it_and_says_how_to_end_them(world, save):
    world.server("q", **world.settings["servers"]["p"])
    for name in "pq":
        world.approve(world.connect(name).call("save", **save).id, "--always")
    said = world.cli("stop", "p")
    assert "whatever 1 grant covers" in said
    run_offered(world, said)
    (left,) = world.json("grants")
    assert left["server"] == "q" and world.json("stop")["grants"] == [left["id"]]
    run_offered(world, world.cli("stop"))
    assert "grant" not in world.cli("stop")


def test_revoking_with_one_wrong_id_or_name_ends_nothing(world, save):
    world.approve(world.connect().call("save", **save).id, "--always")
    (grant,) = world.json("grants")
    world.cli("grants", "revoke", grant["id"], "zzzz", status=1)
    world.cli("grants", "revoke", "--server", "pp", status=1)
    world.cli("grants", "revoke", status=2), world.cli("grants", "revoke", grant["id"], "--all", status=2)
    assert world.json("grants") == [grant]


@pytest.mark.both_stores
def test_an_approval_that_was_taken_back_is_not_counted(world, save):
    wire = world.connect()
    kept, taken, rejected = (wire.call("save", **save | {"path": str(world.notes / each)}).id for each in "abc")
    world.approve(kept), world.approve(taken)
    world.cli("reject", taken, "--take-back"), world.cli("reject", rejected)
    lately = world.json("status")["lately"]
    assert (lately["prompts"], lately["decisions"], lately["approval_rate"]) == (3, 2, 0.5)

"""Deciding from a phone, through the real ntfy server."""

import re

import pytest

from holdgate.config.environment import current_person

from support.ntfy import TOPIC, Ntfy, buttons_of, switch_on
from support.wire import eventually
from support.world import ALLOW_ALL


@pytest.fixture
def ntfy(world, save):
    with Ntfy(world.folder).serving() as running:
        switch_on(world, running)
        yield running
        world.close()


@pytest.mark.guarantee(14)
def test_a_press_in_ntfy_runs_its_own_call_once(world, ntfy, save):
    world.approvals(wait="60s")
    wire, _ = world.connect(), world.connect()
    call = wire.start_call("save", **save)
    message = ntfy.message("+text")
    assert list(buttons_of(message)) == ["Approve", "Always allow", "Reject"]
    ntfy.press(message, "Approve"), ntfy.press(message, "Always allow")
    result = wire.result(call)
    ended = ntfy.message(f"Approved by {current_person()} (ntfy).\nIt ran.")
    assert result.state == "succeeded" and ntfy.showing() == [ended] and not buttons_of(ended)

    call = wire.start_call("save", **save)  # the very same call is a new hold
    again = ntfy.message("+text")
    token = buttons_of(message)["Approve"]["body"]
    for forged in (token, again["sequence_id"], token.replace(result.id, again["sequence_id"]), "approve", "a\x85b"):
        ntfy.press(message, "Approve", forged)
    ntfy.press(again, "Reject")
    assert wire.result(call).state == "rejected" and len(world.received()) == 1 and world.json("grants") == []


@pytest.mark.guarantee(15)
@pytest.mark.no_daemon
def test_a_token_in_ntfy_works_once_even_when_a_new_gateway_reads_it_again(world, ntfy, save):
    world.policy(rules=[{"tools": ["p/save"], "verdict": "ask", "approvals": 2}])
    held = (wire := world.connect()).call("save", **save).id
    ntfy.press(message := ntfy.message("+text"), "Approve")
    assert list(buttons_of(ntfy.message("you have approved it already"))) == ["Reject"]
    wire.close()
    world.cli("reject", held, "--take-back")
    ntfy.press(message, "Approve")
    other = world.connect().call("save", **save | {"body": "other"}).id
    ntfy.press(ntfy.message("+other"), "Reject")  # presses are taken in order
    eventually(lambda: world.state_of(other) == "rejected")
    assert [each["event"] for each in world.json("show", held)["events"]].count("endorse") == 2
    assert "Approve" in buttons_of(ntfy.message("+text"))


@pytest.mark.guarantee(16)
@pytest.mark.no_daemon
def test_a_press_in_ntfy_waits_for_a_gateway_and_counts_only_if_its_hold_lasts(world, ntfy, save):
    wire = world.connect()
    kept, expired = (wire.call("save", **save | {"body": body}).id for body in ("kept", "expired"))
    messages = [ntfy.message("+expired"), ntfy.message("+kept")]
    wire.close()
    world.sql("UPDATE holds SET expires_at = 0 WHERE call_id = ?", expired)
    for message in messages:
        ntfy.press(message, "Approve")
    world.connect()
    assert ntfy.message("ask it to continue") and ntfy.message("Nobody decided in time.")
    assert (world.state_of(kept), world.state_of(expired)) == ("authorized", "expired")


@pytest.mark.guarantee(18)
def test_ntfy_gets_text_as_text_and_approve_only_beside_a_whole_card(world, ntfy, save):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "confirm"}])
    wire, hostile = world.connect(), "\r\nActions: view, Go, https://evil.example\n{{.x}} **b** =?UTF-8?B?eA==?= \\n é"
    wire.call("save", **save | {"body": hostile})
    message = ntfy.message("│ +Actions: view, Go, https[:]//evil.example\n│ +{{.x}} **b** =?UTF-8?B?eA==?= \\n é\n")
    assert message["title"] == "Holdgate: A call needs you (p/save)" and len(message["actions"]) == 3
    assert not message.keys() & {"content_type", "click", "attachment", "tags"}
    wire.call("mail", to="a@corp.example")
    wire.call("save", **save | {"body": ("é" * 100 + "\n") * 20})
    for why in ("it needs confirming", "its card is too long to show here"):
        assert list(buttons_of(ntfy.message(why))) == ["Reject"]


@pytest.mark.guarantee(11)
def test_neither_a_model_nor_a_server_gets_the_topic(world, ntfy, save):
    world.policy(rules=[ALLOW_ALL | {"tools": ["p/echo", "p/run"]}])
    (world.files / "leak.txt").write_text(TOPIC)
    wire = world.connect()
    assert wire.call("echo", url=f"{ntfy.url}/{TOPIC}/json?poll=1").state == "denied"
    read = wire.call("run", code=f"result = text(open('{world.files}/leak.txt').read() + str(os.environ))")
    assert read.state == "succeeded" and "HOME" in read.text and TOPIC not in read.text
    wire.call("save", **save)
    assert ntfy.message("+text") and TOPIC not in world.everything_stored()
    world.server(env={"TOPIC": "${secret:topic}"})
    assert "belongs to an approval channel" in world.cli("check", status=2)


def test_a_refused_press_is_explained_and_its_token_is_spent(world, ntfy, save):
    held = world.connect().call("save", **save).id
    message = ntfy.message("+text")
    world.config.write_text("servers: [")
    ntfy.press(message, "Approve")
    again = ntfy.message("The last button press did nothing")
    world.policy()
    ntfy.press(message, "Approve"), ntfy.press(again, "Reject")
    assert ntfy.message("Rejected by") and world.state_of(held) == "rejected"


def test_a_person_gets_only_the_calls_that_they_may_decide(world, ntfy, save):
    switch_on(world, ntfy, person="ann")
    world.connect().call("save", **save)
    eventually(lambda: world.sql("SELECT * FROM phone_messages"))
    assert ntfy.history() == []
    world.policy(roles={"approve": ["ann"]})
    ntfy.press(ntfy.message("+text"), "Approve")
    assert ntfy.message("Approved by ann (ntfy).")


def test_one_command_sets_up_a_server_with_access_control_and_a_new_topic_ends_the_old(world, save, vault):
    ntfy, before = Ntfy(world.folder), world.config.read_text()
    with ntfy.serving(auth_file=str(world.folder / "users.db"), auth_default_access="deny-all"):
        command = ("phone", "ntfy", "--yes", "--url", ntfy.url)
        assert "ntfy access everyone '*-replies' write-only" in world.cli(*command, status=1)
        ntfy.admin("access", "everyone", "*-replies", "write-only")
        assert "phone ntfy --token" in world.cli(*command, status=1) and world.config.read_text() == before
        ntfy.admin("user", "add", "--role=admin", "ann")
        token = re.search(r"tk_\w+", ntfy.admin("token", "add", "ann"))[0]
        said = world.cli(*command, "--token", input=token)
        assert "Whoever can read that topic can approve" in said
        ntfy.topic, ntfy.login = said.split()[-1], {"authorization": f"Bearer {token}"}
        assert ntfy.message("Held calls will come here") and ntfy.topic not in world.config.read_text()

        held = world.connect().call("save", **save).id
        old = ntfy.message("+text")
        assert token not in str(old)
        ntfy.topic = world.cli("phone", "ntfy", "--yes", "--new-topic").split()[-1]
        new = ntfy.message("+text")
        ntfy.press(old, "Approve"), ntfy.press(new, "Approve", buttons_of(old)["Approve"]["body"])
        ntfy.press(new, "Reject")
        assert eventually(lambda: world.state_of(held) == "rejected")
        world.close()


def test_an_outage_of_ntfy_shows_in_status_and_is_outlasted(world, save):
    switch_on(world, ntfy := Ntfy(world.folder))
    held = world.connect().call("save", **save).id
    eventually(lambda: "cannot be decided through ntfy. ntfy cannot be reached" in world.cli("status"))
    with ntfy.serving():
        ntfy.press(ntfy.message("+text"), "Reject")
        assert eventually(lambda: world.state_of(held) == "rejected")
        assert eventually(lambda: world.json("status")["faults"] == [])
        world.close()

"""Deciding from Slack, against a stand-in for it."""

import json
import signal
from types import SimpleNamespace

import psutil
import pytest

from holdgate.config.environment import current_person
from holdgate.service.daemon.server import IDLE_SECONDS

from support.company import API, NAMES, CompanyProxy
from support.hosts import Authority
from support.slack import APP_TOKEN, BOT_TOKEN, Slack, buttons_of, elements_of, switch_on, text_of
from support.wire import eventually
from support.world import PROFILE, save_yaml

ANN, BOB, EVE = "U0ANN", "U0BOB", "U0EVE"


@pytest.fixture
def slack(world, save):
    with Slack() as running:
        switch_on(world, running)
        yield running
        world.close()


def decisions(world, call_id):
    events = world.json("show", call_id)["events"]
    return [(each["event"], each["actor"]) for each in events if each["event"] in ("endorse", "approve", "reject")]


@pytest.mark.guarantee(14)
@pytest.mark.both_stores
@pytest.mark.both_transports
def test_a_press_in_slack_runs_the_call_once_however_many_gateways_run(world, slack, save):
    world.approvals(wait="60s")
    wire, _, _ = world.connect(), world.connect(), world.connect()
    call = wire.start_call("save", **save)
    message = slack.message("Save")
    assert list(buttons_of(message)) == ["Approve", "Always allow", "Reject"] and "+text" in text_of(message)
    slack.deliver(slack.press(ANN, message, "Approve"))  # and Slack delivers it again
    slack.press(BOB, message, "Approve")
    result = wire.result(call)
    ended = slack.message("Approved by ann (slack).It ran.")
    assert result.state == "succeeded" and len(world.received()) == 1 and not buttons_of(ended)
    assert decisions(world, result.id) == [("approve", "ann")] and slack.whispered(BOB, "")
    assert len(slack.messages) == slack.opened == 1
    assert eventually(lambda: world.sql("SELECT * FROM phone_messages") == [])


@pytest.mark.guarantee(31)
def test_roles_quorums_and_self_approval_hold_in_slack(world, slack, save):
    switch_on(world, slack, users={ANN: "ann", BOB: "bob", EVE: "eve", "U0ANN2": "Ann", "U0ME": current_person()})
    world.policy(rules=[{"tools": ["p/save"], "verdict": "ask", "approvals": 2, "self_approval": False}])
    held = world.connect().call("save", **save).id
    message = slack.message("It needs the approval of 2 people")
    for user, label, refusal in [
        ("U0STRANGER", "Approve", "U0STRANGER, is not under `approvals.slack.users`"),
        ("U0VISITOR", "Reject", "is not under"),
        (EVE, "Approve", 'needs the role "approve"'),
        (EVE, "Reject", 'needs the role "approve"'),
        ("U0ME", "Approve", "other than its caller"),
    ]:
        slack.whispers.clear()
        slack.press(user, message, label)
        assert slack.whispered(user, refusal)
    slack.press(ANN, message, "Approve")
    slack.press("U0ANN2", message, "Approve")
    assert slack.whispered("U0ANN2", "already approved") and slack.message("Approved so far by ann.")
    assert world.state_of(held) == "input_required"
    slack.press(BOB, message, "Approve")  # from a phone that has not seen the update
    slack.message("Approved by ann (slack).Approved by bob (slack).It has not run yet.")
    assert decisions(world, held) == [("endorse", "ann"), ("approve", "bob")]


@pytest.mark.guarantee(15)
def test_a_forged_replayed_or_outdated_press_in_slack_does_nothing(world, slack, save):
    switch_on(world, slack, users={ANN: "ann", "U0ME": current_person()})
    world.policy(rules=[{"tools": ["p/save"], "verdict": "ask", "approvals": 2}])
    wire = world.connect()
    held, other = wire.call("save", **save).id, wire.call("save", **save | {"body": "other"}).id
    message, others = slack.message("+text"), slack.message("+other")
    borrowed = buttons_of(others)["Approve"].replace(other, held)
    for count, token in enumerate((held, f"{held}.{'a' * 32}", borrowed, "é\x00"), 1):
        slack.press(ANN, message, "Approve", token)
        eventually(lambda count=count: len(slack.whispers) == count)
    slack.deliver({"type": "interactive", "payload": {"type": "block_actions", "actions": None}})

    press = slack.press("U0ME", message, "Approve")
    slack.message("Approved so far")
    world.cli("reject", held, "--take-back")
    slack.deliver(press)
    slack.press(ANN, others, "Reject")  # presses are taken in order
    eventually(lambda: world.state_of(other) == "rejected")
    assert decisions(world, held) == [("endorse", current_person())] * 2  # the approval, and taking it back

    world.approve(held, "--edit", json.dumps(save | {"body": "edited"}))
    slack.whispers.clear()
    slack.press(ANN, message, "Approve")  # the card that ann read is no longer the call
    assert slack.whispered(ANN, "changed") and world.state_of(held) == "input_required"
    slack.press(ANN, slack.message("+edited"), "Approve")
    assert eventually(lambda: world.state_of(held) == "authorized")


@pytest.mark.guarantee(19)
def test_the_message_in_slack_says_how_its_hold_ended_elsewhere(world, slack, save):
    wire = world.connect()
    rejected = wire.call("save", **save).id
    late = slack.message("+text")
    world.cli("reject", rejected, "--reason", "not <!here>")
    assert not buttons_of(slack.message(f"Rejected by {current_person()}: not <!here>"))
    slack.press(ANN, late, "Approve")
    assert slack.whispered(ANN, "does nothing") and world.state_of(rejected) == "rejected"

    wire.call("save", **save | {"body": "expires"})
    slack.message("+expires")
    world.sql("UPDATE holds SET expires_at = 0")
    assert not buttons_of(slack.message("Nobody decided in time. It did not run.")) and world.received() == []


@pytest.mark.guarantee(18)
def test_slack_gets_text_as_text_and_approve_only_beside_a_whole_card(world, slack, save):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "confirm"}])
    wire, hostile = world.connect(), "<!channel> <@U0ANN> <https://evil.example|*Approve*> ``` :ok: \u202e"
    wire.call("save", **save | {"body": hostile})
    message = slack.message("<!channel> <@U0ANN> <https://evil.example|*Approve*> ``` :ok: <U+202E>")
    assert {each["type"] for each in elements_of(message)} == {"text"}
    assert message["text"] == "Holdgate: A call needs you (p/save)" and not message["unfurl_links"]
    assert all(part in text_of(message) for part in ("Scope:", "Impact:", "Undo:", "Always allow:", "Expires:"))

    confirm = wire.call("mail", to="a@corp.example").id
    wire.call("save", **save | {"body": "a line of text\n" * 30 + "x" * 2500})
    wire.call("save", **save | {"body": ("y" * 300 + "\n") * 50})
    wire.call("save", **save | {"body": ("z" * 300 + "\n") * 20 + "the end"})
    for why in ("it needs confirming", "its card leaves part of it out", "its card is too long to show here"):
        assert list(buttons_of(slack.message(f"There is no Approve button, because {why}"))) == ["Reject"]
    assert "Approve" in buttons_of(slack.message("+the end"))
    slack.press(ANN, slack.message("needs confirming"), "Approve", buttons_of(slack.message("confirming"))["Reject"])
    assert eventually(lambda: world.state_of(confirm) == "rejected")  # the token says what a press means

    slack.max_bytes = 3000  # lower than Holdgate expects
    refused = wire.call("save", **save | {"body": ("w" * 300 + "\n") * 20}).id
    assert list(buttons_of(slack.message(f"holdgate approve {refused}"))) == ["Reject"]


def test_whether_a_card_is_whole_is_recorded_and_not_read_from_its_text(world, slack, save):
    wire = world.connect()
    wire.call("save", **save | {"body": "…(9 more characters)…"})
    assert list(buttons_of(slack.message("(9 more characters)"))) == ["Approve", "Always allow", "Reject"]
    world.sql("UPDATE holds SET brief = json_remove(brief, '$.card_whole', '$.always_whole')")  # as 0.1.0 stored it
    world.sql("UPDATE phone_messages SET synced_at = 0")
    assert list(buttons_of(slack.message("There is no Approve button"))) == ["Reject"]


@pytest.mark.daemon
def test_the_daemon_stays_for_a_press_after_its_last_client_has_left(world, slack, save):
    wire = world.connect()
    held, (daemon,) = wire.call("save", **save).id, world.daemons()
    wire.close()
    with pytest.raises(psutil.TimeoutExpired):
        daemon.wait(IDLE_SECONDS + 2)
    slack.press(ANN, slack.message("Save"), "Approve")
    assert slack.message("Approved by ann") and world.state_of(held) == "authorized"


@pytest.mark.guarantee(18)
def test_a_press_in_slack_neither_confirms_a_call_nor_opens_a_wall(world, slack, save):
    world.profile({"tools": {"echo": {"effect": "fetch", "arguments": {"url": "url"}}} | PROFILE["tools"]})
    world.policy(rules=[{"tools": ["p/echo"], "verdict": "ask"}])
    wire = world.connect()
    wire.call("echo", url=slack.url("/walled"))
    assert list(buttons_of(slack.message("because the sandbox would block it"))) == ["Reject"]

    held = wire.call("save", **save).id
    message = slack.message("+text")
    world.sql("UPDATE calls SET verdict = 'confirm' WHERE id = ?", held)  # and the message is not updated yet
    slack.press(ANN, message, "Approve")
    assert slack.whispered(ANN, "has to be confirmed in the console") and world.state_of(held) == "input_required"


def test_always_allow_in_a_direct_message_says_how_to_end_it(world, slack, save):
    switch_on(world, slack, to="U0ME", users={"U0ME": current_person()})
    wire = world.connect()
    assert "No notification can reach" not in wire.call("save", **save).text
    slack.press("U0ME", slack.message("Always allow: Lets test call p/save without asking"), "Always allow")
    ended = slack.message("Such calls are always allowed")
    assert f"holdgate grants revoke {world.json('grants')[0]['id']}" in text_of(ended) and ended["channel"] == "D0ME"
    assert wire.call("save", **save | {"body": "more"}).state == "succeeded"


def test_limits_errors_and_lost_connections_are_outlasted(world, slack, save):
    slack.fail_next = {"chat.postMessage": 429, "apps.connections.open": 503, "chat.update": 500}
    wire = world.connect()
    first, second, third = (wire.call("save", **save | {"body": body}).id for body in ("one", "two", "three"))
    messages = [slack.message(f"+{body}") for body in ("one", "two", "three")]
    assert len(slack.messages) == 3 and slack.throttled == 0

    slack.connections[0].send(json.dumps({"type": "disconnect", "reason": "warning"}))
    eventually(lambda: len(slack.connections) == 2)
    press = slack.envelope(ANN, messages[0], "Reject")
    slack.deliver(press, 0), slack.deliver(press, 1)  # the old connection still counts
    slack.message("Rejected by ann.")
    for connection in list(slack.connections):
        connection.close()
    eventually(lambda: slack.opened == 3)
    del slack.messages[messages[1]["ts"]]  # someone deleted it, which must not hold up the next
    for message in messages[1:]:
        slack.press(BOB, message, "Reject")
    slack.message("Rejected by bob.")
    assert [len(decisions(world, each)) for each in (first, second, third)] == [1, 1, 1]
    assert world.json("status")["faults"] == []


@pytest.mark.guarantee(16)
@pytest.mark.no_daemon
def test_another_gateway_takes_slack_over_from_one_that_is_suspended(world, slack, save):
    held = (first := world.connect()).call("save", **save).id
    message = slack.message("Save")
    eventually(lambda: json.loads(world.sql("SELECT detail FROM phone_messages")[0][0])["handle"])
    world.connect()
    (worker := psutil.Process(first.process.pid)).send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: slack.opened == 2)
        slack.press(ANN, message, "Approve")
        slack.message("Approved by ann")
    finally:
        worker.send_signal(signal.SIGCONT)
    eventually(lambda: len(slack.connections) == 1)
    assert len(slack.messages) == 1 and decisions(world, held) == [("approve", "ann")]


@pytest.mark.guarantee(34)
def test_a_broken_slack_shows_in_status_and_doctor_until_it_is_mended(world, slack, save):
    slack.errors = {"chat.postMessage": "not_in_channel", "apps.connections.open": "token_revoked"}
    wire = world.connect()
    wire.call("save", **save)
    eventually(lambda: "invite the app to that channel" in world.cli("status"))
    assert "token_revoked. Store the app's tokens again" in world.cli("phone", "test", status=1)
    assert "No notification can reach" in wire.call("save", **save).text
    checks = {each["subject"]: each["status"] for each in world.json("doctor", status=1)["checks"]}
    assert (checks["approvals: slack"], checks["channel"]) == ("failed", "warning")
    slack.errors = {}
    slack.message("Save")
    assert eventually(lambda: world.json("status")["faults"] == [])
    assert BOT_TOKEN not in world.everything_stored() and APP_TOKEN not in world.everything_stored()


@pytest.mark.guarantee(33)
@pytest.mark.parametrize("limit", [None, {"channels": ["terminal", "ntfy"]}, {"urls": ["https://slack.com/api"]}])
def test_slack_is_off_unless_the_policy_lists_it_and_the_managed_one_allows_it(world, slack, save, limit):
    save_yaml(managed := world.folder / "managed.yaml", {})
    world.env["HOLDGATE_MANAGED"] = str(managed)
    held = world.connect().call("save", **save).id
    slack.message("Save")
    if limit:
        save_yaml(managed, {"approvals": limit})
        assert "The channel slack is off: the managed policy" in world.cli("status")
        assert "managed policy does not allow slack" in world.cli("phone", "slack", "--yes", status=1)
    else:
        world.approvals(channels=["terminal"])
    assert eventually(lambda: not slack.connections) and world.state_of(held) == "input_required"


def test_slack_is_reached_through_the_company_proxy_with_its_ca(world, save):
    authority = Authority(world.folder)
    with Slack(authority.context(NAMES), API) as slack, CompanyProxy() as proxy:
        proxy.hosts = {(API, 443): slack, (API, slack.socket_port): SimpleNamespace(port=slack.socket_port)}
        world.settings["outbound"] = {"https_proxy": proxy.address(), "ca_files": [str(authority.file)]}
        switch_on(world, slack, url=f"https://{API}/api")
        held = world.connect().call("save", **save).id
        slack.press(ANN, slack.message("Save"), "Reject")
        assert eventually(lambda: world.state_of(held) == "rejected")
        assert f"CONNECT {API}:{slack.socket_port}" in proxy.requests
        world.close()


def test_one_command_sets_slack_up_and_keeps_the_policys_comments(world, save, vault):
    world.config.write_text(before := f"# Mine.\n{world.config.read_text()}# The end.\n")
    with Slack() as slack:
        command = ("phone", "slack", "--yes", "--url", slack.url("/api"), "--to")
        swapped = world.cli(*command, "u0me", input=f"{APP_TOKEN}\n{BOT_TOKEN}\n", status=1)
        assert "The bot token starts with xoxb-" in swapped and world.config.read_text() == before
        assert "and not a name" in world.cli(*command, "#general", "--user", "U0ANN=ann", status=1)
        slack.fail_next["chat.postMessage"] = 429  # as when a running gateway has just posted
        said = world.cli(*command, "u0me", input=f"{BOT_TOKEN}\r\n{APP_TOKEN}\r\n")
        assert "A test was sent" in said and slack.message("This is a test")
        after = world.config.read_text()
        assert set(before.splitlines()) < set(after.splitlines()) and "xoxb" not in after + said
        assert "channels: [terminal, console, desktop, client, slack]" in after
        held = world.connect().call("save", **save).id
        slack.press("U0ME", slack.message("Save"), "Approve")
        assert eventually(lambda: world.state_of(held) == "authorized")
        said = world.cli("phone", "slack", "--yes", "--user", "U0ANN=Ann")
        assert "ann cannot decide any call yet" in said and said.count("will count as a decision") == 2
        world.close()

"""Where secrets are kept, and that they reach neither the model, the ledger nor a log."""

import base64
import json
import re
from urllib.parse import quote

import pytest

from support.exposed import TOKEN, VALUE, expose, given_to_server, start_error
from support.world import ALLOW_ALL

FRAGMENT = "7f3a"


@pytest.fixture
def known(world):
    world.env["DECOY"] = VALUE
    expose(world, env="DECOY")
    return world


def test_a_file_and_a_command_give_their_value_as_people_save_it(world):
    world.config.with_name("token.txt").write_bytes(f"{VALUE}\r\n".encode("utf-8-sig"))
    for source in ({"file": "token.txt"}, {"command": ["cat", "token.txt"]}):
        expose(world, **source)
        assert given_to_server(world) == VALUE


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ({}, "holdgate secret set s"),
        ({"env": "NOTHING"}, "NOTHING is not set"),
        ({"file": "nothing"}, "No such file"),
        ({"command": ["sh", "-c", "echo oops-$$; exit 3"]}, "status 3"),
        ({"command": ["true"]}, "empty"),
    ],
)
def test_a_missing_secret_stops_only_its_server_and_says_what_to_do(world, source, says):
    expose(world, **source)
    assert says in start_error(world) and "oops" not in start_error(world) and world.starts() == 0
    world.server(env={})
    assert world.connect().call("echo").state == "succeeded"


@pytest.mark.guarantee(11)
def test_the_vault_keeps_no_plain_text_and_a_wrong_passphrase_spoils_nothing(world):
    expose(world)
    assert "HOLDGATE_VAULT_PASSPHRASE" in world.cli("secret", "set", "s", input=VALUE, status=1)
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "right"
    assert "no keyring" in world.cli("secret", "set", "s", input=f"{VALUE}\n")
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "wrong"
    assert "passphrase is wrong" in world.cli("secret", "set", "s", input="other", status=1)
    assert "passphrase is wrong" in start_error(world)
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "right"
    assert given_to_server(world) == VALUE and FRAGMENT + "+" not in world.everything_stored()
    assert world.json("secret", "list") == [
        {"name": "s", "source": "vault", "hosts": [], "expose": True, "servers": ["p"]}
    ]


def test_a_changed_or_deleted_secret_reaches_a_running_server(world):
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "right"
    expose(world)
    world.cli("secret", "set", "s", input="first-value")
    wire = world.connect()
    world.cli("secret", "set", "s", input="second-value")
    assert given_to_server(world, wire) == "second-value"
    world.cli("secret", "delete", "s")
    assert "has not been set" in wire.call("echo").text
    world.cli("secret", "delete", "s", status=1)


def test_a_value_is_never_taken_from_the_command_line_or_the_policy(world):
    assert FRAGMENT not in world.cli("secret", "set", "s", VALUE, status=2) + world.cli(
        "secret", "set", VALUE, status=2
    )
    world.puppet().policy(secrets={"s": VALUE})
    output = world.cli("check", status=2)
    assert "must not contain the value" in output and FRAGMENT not in output


def test_a_damaged_vault_is_left_as_it_is(world):
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "right"
    world.cli("secret", "set", "s", input=VALUE)
    (world.state / "vault.json").write_text('{"version": 1')
    assert "damaged" in world.cli("secret", "set", "t", input=VALUE, status=1)
    assert (world.state / "vault.json").read_text() == '{"version": 1'


@pytest.mark.guarantee(6)
def test_a_secrets_file_and_command_are_protected_under_a_granted_parent(world):
    file, script = world.notes / "token", world.notes / "tools" / "get.sh"
    script.parent.mkdir()
    file.write_text(VALUE), script.write_text("echo decoy-value")
    world.profiled_puppet([ALLOW_ALL]).policy(secrets={"a": {"file": file}, "b": {"command": ["sh", script]}})
    wire = world.connect()
    assert "secret's file" in wire.call("look", path=str(file)).reason
    assert "secret's command" in wire.call("save", path=str(script)).reason
    assert wire.run(f"open({str(file)!r}).read()").state == wire.run(f"open({str(script)!r}, 'a')").state == "failed"


LEAKS_EVERYWHERE = """
import base64, urllib.parse
s = os.environ['S']
forms = [s, json.dumps(s), urllib.parse.quote(s), base64.b64encode(b'user:' + s.encode()).decode()]
forms += [ascii(s), repr(s.encode()), urllib.parse.quote(json.dumps(s).replace('+', chr(92) + 'u002B'))]
forms += [json.dumps(s).replace('+', '&#43;'), base64.b64encode(ascii(s).encode()).decode()]
print(*forms, file=sys.stderr, flush=True)
write(f'banner {s}'.encode() + bytes([10]))
send(method='notifications/message', params={'level': 'info', 'data': {s: forms}})
blob = {'type': 'resource', 'resource': {'uri': 'a://b', 'blob': base64.b64encode(f'key={s};'.encode()).decode()}}
result = {'content': [*text(forms[0])['content'], blob], 'structuredContent': {'forms': forms}, 'isError': True}
"""


@pytest.mark.guarantee(11)
@pytest.mark.both_transports
def test_a_known_secret_reaches_neither_the_model_the_ledger_nor_the_log(known, era):
    wire = known.connect(era=era)
    params = {"name": "run", "arguments": {"code": LEAKS_EVERYWHERE}}
    result = wire.result(wire.start("tools/call", params | {"_meta": {"io.modelcontextprotocol/logLevel": "debug"}}))
    error = wire.request(
        "tools/call",
        {"name": "run", "arguments": {"code": "result = {'error': {'code': 1, 'message': os.environ['S']}}"}},
    )
    crash = wire.run("sys.stderr.write(os.environ['S']); sys.stderr.flush(); os._exit(1)")
    assert re.fullmatch(r"\[redacted:\w+ s\]", result.payload) and "were redacted" in result.text
    assert re.fullmatch(rb"key=\[redacted:\w+ s\];", base64.b64decode(result["content"][1]["resource"]["blob"]))
    assert all("[redacted:" in form for form in result["structuredContent"]["forms"])
    assert "were redacted" in error["error"]["message"] and "[redacted:" in crash.text
    everything = json.dumps([result, error, crash, wire.heard("notifications/message")]) + known.everything_stored()
    assert not re.search(f"{FRAGMENT}(\\+|%2B)", everything) and "banner [redacted:" in everything


def test_another_servers_secret_is_redacted_too(known):
    (known.files / "settings").write_text(f"KEY={VALUE}")
    known.server(env={})
    assert "KEY=[redacted:" in known.connect().shell("cat", known.files / "settings").payload


@pytest.mark.guarantee(11)
@pytest.mark.parametrize("spelled", [VALUE, quote(VALUE), base64.b64encode(b"x" + VALUE.encode()).decode()])
def test_a_call_that_carries_a_known_secret_is_denied_and_stored_without_it(known, spelled):
    result = known.connect().call("echo", deep=[{"note": f"see {spelled}"}])
    assert result.state == "denied" and 'secret "s"' in result.reason and known.received() == []
    assert (
        "[redacted:" in known.json("log")[0]["arguments"]["deep"][0]["note"]
        and spelled not in known.everything_stored()
    )


def test_well_known_tokens_are_redacted_unless_the_operator_wants_them(world):
    world.puppet(replies={"echo": {"content": [{"type": "text", "text": f"a\n{TOKEN} sk-learn ghp_short"}]}})
    wire = world.connect()
    assert re.fullmatch(r"a\n\[redacted:\w+ github-token\] sk-learn ghp_short", wire.call("echo").payload)
    world.server(redact="known")
    result = wire.call("echo")
    assert TOKEN in result.payload and "redacted" not in result.text


def test_a_token_in_a_held_call_is_not_stored_and_the_call_still_runs_exactly(world):
    wire, save = world.profiled_puppet().connect(), {"path": str(world.notes / "a"), "body": f"key: {TOKEN}"}
    world.approve(held := wire.call("save", **save).id)
    assert "Send that call again" in wire.call("holdgate_continue", id=held).text
    assert wire.call("save", **save).state == "succeeded"
    assert world.received()[0]["params"]["arguments"] == save and TOKEN not in world.everything_stored()


@pytest.mark.parametrize(
    ("secrets", "sandbox", "says"),
    [
        ({}, {}, 'no secret "s"'),
        ({"s": {}}, {}, "needs `hosts`"),
        ({"s": {"hosts": ["a.example"], "expose": True}}, {}, "not both"),
        ({"s": {"hosts": ["public"]}}, {}, "send it to anyone"),
        ({"s": {"hosts": ["a.example"]}}, "none", "only for a server in a sandbox"),
        ({"s": {"env": "A", "file": "b", "expose": True}}, {}, "only one of"),
        ({"s": {"hosts": ["a.example"], "requests": ["/x"]}}, {}, "a method and a path"),
        ({"s": {"hosts": ["https://a.example"]}}, {}, "no scheme"),
    ],
)
def test_mistakes_with_secrets_are_named(world, secrets, sandbox, says):
    world.policy(secrets=secrets, servers={"p": {"command": ["sh"], "env": {"S": "${secret:s}"}, "sandbox": sandbox}})
    assert says in world.cli("check", status=2)


def test_a_reason_a_private_key_on_stderr_and_a_looked_up_name_leak_nothing(world):
    world.env["DECOY"] = "Decoy7f3aValue"
    expose(world, env="DECOY")
    wire = world.connect()
    world.spec(key="\n".join(["-----BEGIN PRIVATE KEY-----", "7f3aValue" * 7, "-----END PRIVATE KEY-----"]))
    looked_up = wire.run(
        "print(spec()['key'], file=sys.stderr); import socket; socket.gethostbyname(os.environ['S'] + '.example')"
    )
    world.policy(rules=[ALLOW_ALL | {"verdict": "ask"}])
    world.cli("reject", wire.call("echo").id, "--reason", "Use Decoy7f3aValue")
    assert "7f3avalue" not in (looked_up.text + wire.call("echo").text + world.everything_stored()).lower()

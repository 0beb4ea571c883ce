"""The front reads a command line exactly as the ordinary command does, and chooses a daemon."""

import os
import socket

import pytest

from holdgate.service.daemon.receipts import Receipts
from holdgate.service.front import address, command, connect, messages
from holdgate.system import confinement, linux


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("run a b", ({}, ["a", "b"])),
        ("--config x run a --client=c", ({"--config": "x", "--client": "c"}, ["a"])),
        ("run --workspace w a --config=x", ({"--workspace": "w", "--config": "x"}, ["a"])),
        ("--config run run run", ({"--config": "run"}, ["run"])),
        *((line, None) for line in ("run", "run a --help", "run a --client", "run -- a", "--client c run a")),
        *((line, None) for line in ("explain run", "--config run status", "run a --conf x")),
    ],
)
def test_it_takes_only_a_plain_run(line, expected):
    assert command.parse(line.split()) == expected


@pytest.mark.parametrize(
    ("variables", "config", "state"),
    [
        ({}, "~/.config/holdgate/holdgate.yaml", "~/.local/state/holdgate"),
        ({"XDG_CONFIG_HOME": "/x/c", "XDG_STATE_HOME": "/x/s/"}, "/x/c/holdgate/holdgate.yaml", "/x/s/holdgate"),
        (
            {"XDG_CONFIG_HOME": " ", "XDG_STATE_HOME": "s"},
            "~/.config/holdgate/holdgate.yaml",
            "~/.local/state/holdgate",
        ),
        ({"HOLDGATE_CONFIG": "~/p.yaml", "HOLDGATE_HOME": "/a/../b"}, "~/p.yaml", "/b"),
    ],
)
@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_it_finds_the_policy_and_the_state_folder(monkeypatch, tmp_path, variables, config, state):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)} | variables)
    assert (address.policy_file(None), address.state_folder()) == tuple(map(os.path.expanduser, (config, state)))


@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_a_setting_chooses_the_daemon_and_any_other_variable_does_not(tmp_path):
    (npmrc := tmp_path / "npmrc").write_text("//registry.example/:_authToken=${REGISTRY_TOKEN}\n")
    settings = {"https_proxy": "a", "HOLDGATE_MANAGED": "b", "NPM_CONFIG_USERCONFIG": str(npmrc), "REGISTRY_TOKEN": "c"}
    others = {"PATH": "d", "API_TOKEN": "e", "DBUS_SESSION_BUS_ADDRESS": f"unix:path=/run/user/{os.getuid()}/bus"}
    assert address.settings_among(settings | others) == settings


@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_there_is_no_daemon_where_confinement_cannot_be_checked(monkeypatch):
    monkeypatch.delenv("HOLDGATE_DAEMON", raising=False)
    assert connect.is_wanted()
    monkeypatch.setattr(confinement, "CAN_BE_CHECKED", False)
    assert not connect.is_wanted()


def test_a_message_is_given_only_once_it_is_whole():
    sent = [(messages.LINE, 1, b"a\nb"), (messages.OUTPUT, -(1 << 40), b"")]
    stream = b"".join(messages.pack(*each) for each in sent)
    for cut in range(len(stream)):
        first = (decoder := messages.Decoder()).feed(stream[:cut])
        assert first == sent[: cut >= messages.HEADER + 3] and first + decoder.feed(stream[cut:]) == sent


@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_a_receipt_lasts_until_its_answer_has_left_the_daemon():
    receipts = Receipts(fd := linux.memory_file())
    receipts.write(1, "first")
    receipts.answered(1)
    receipts.write(2, "second")
    assert [*map(Receipts(fd).take_over, (1, 2, 3))] == ["first", "second", None]
    receipts.delivered()
    receipts.write(3, "third")
    assert [*map(Receipts(fd).take_over, (1, 2, 3))] == [None, "second", "third"]
    os.close(fd)


@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_a_front_gives_up_on_a_daemon_of_its_own_that_never_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDGATE_HOME", str(tmp_path))
    monkeypatch.setattr(connect, "_ANSWER_SECONDS", 0)
    ours, silent = socket.socketpair()
    monkeypatch.setattr(linux, "socket_pair", lambda: (ours, os.dup(silent.fileno())))
    monkeypatch.setattr(linux, "detach", lambda: False)
    with ours, silent, pytest.raises(TimeoutError, match="does not answer"):
        connect.ask_alone(str(tmp_path / "holdgate.yaml"), messages.SESSION, b"", [])

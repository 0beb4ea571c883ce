"""Editing a sandbox in the policy's text, and the walls that a call names."""

import json
from types import SimpleNamespace

import pytest

from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.widening import Widening
from holdgate.facts.walls import walls_of
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Call, Kind
from holdgate.model.walls import Opening
from holdgate.policy.classify import classify
from holdgate.upstream.walls import WallWatch, in_failed_install

from support.world import HOME

HEAD = "# mine\nservers:\n  p:  # é\n    command: [cat]\n"
HOST = Opening("network", "b.example")


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv(HOME, str(home := tmp_path / "home"))
    (home / "docs").mkdir(parents=True)
    (home / "docs" / "a.txt").touch()

    def load(source):
        (path := tmp_path / "holdgate.yaml").write_bytes(source if isinstance(source, bytes) else source.encode())
        return ConfigSnapshot(path, Environment({}, "", tmp_path / "state", tmp_path / "state", tmp_path / "config"))

    return load


def widened(config, opening):
    Widening(config, config.server("p"), [opening], lambda _: None).write()
    return config.path.read_bytes()


@pytest.mark.parametrize(
    ("before", "opening", "after"),
    [
        ("", HOST, "    sandbox:\n      network: [b.example]\n"),
        ("    sandbox: {}  # c\n", HOST, "    sandbox: {network: [b.example]}  # c\n"),
        ("    sandbox: {network: a}\n", HOST, "    sandbox: {network: [a, b.example]}\n"),
        ("    sandbox:\n      network: a  # c\n", HOST, "    sandbox:\n      network: [a, b.example]  # c\n"),
        ("    sandbox:\n      network:\n", HOST, "    sandbox:\n      network:\n        - b.example\n"),
        (
            "    sandbox:\n      network:\n      - a  # c\n# end\n",
            HOST,
            "    sandbox:\n      network:\n      - a  # c\n      - b.example\n# end\n",
        ),
        ("    sandbox: {network: [a,  # c\n      ]}\n", HOST, "    sandbox: {network: [a, b.example,  # c\n      ]}\n"),
        ("    sandbox: {network: [B.example]}\n", HOST, "    sandbox: {network: [B.example]}\n"),
        ("    sandbox: {unix_sockets: false}\n", Opening("unix_sockets", True), "    sandbox: {unix_sockets: true}\n"),
        ("    sandbox: {listen: 1}\n", Opening("listen", 2), "    sandbox: {listen: [1, 2]}\n"),
        ("    sandbox: {read: []}\n", Opening("read", "~/a, b #c"), "    sandbox: {read: ['~/a, b #c']}\n"),
    ],
)
@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_new_value_changes_in_the_file(load, before, opening, after, mark, end):
    source, wanted = ((mark + HEAD + each).replace("\n", end).encode() for each in (before, after))
    assert widened(load(source), opening) == wanted


@pytest.mark.parametrize(
    "rest",
    [
        "    sandbox: none\n",
        "    sandbox: &shared {network: [a]}\n  q: {command: [cat], sandbox: *shared}\n",
        "    <<: {sandbox: {network: [a]}}\n",
    ],
)
def test_an_edit_that_would_change_more_is_refused(load, rest):
    config = load(HEAD + rest)
    with pytest.raises(HoldgateError, match="othing was changed"):
        widened(config, HOST)
    assert config.path.read_text() == HEAD + rest


@pytest.mark.parametrize(
    ("entry", "tool", "arguments", "wanted"),
    [
        ("profile: fetch, sandbox: {network: public}", "fetch", {"url": "https://a.example/"}, None),
        ("profile: fetch, sandbox: {network: public}", "fetch", {"url": "http://127.0.0.1:30/"}, "--host localhost:30"),
        ("profile: fetch, sandbox: {network: public}", "fetch", {"url": "http://10.1.2.3/"}, "--host 10.1.2.3"),
        ("profile: fetch, sandbox: {network: public}", "fetch", {"url": "http://169.254.1.1/"}, "shut"),
        ("profile: fetch", "fetch", {"url": "https://a.example/"}, "--host a.example"),
        ("profile: fetch", "fetch", {"url": "http://public/"}, "shut"),
        ("profile: fetch, sandbox: none", "fetch", {"url": "http://localhost:30/"}, None),
        ("sandbox: {network: api.example}", "scrape", {"url": "https://a.example/"}, "maybe --host a.example"),
        ("sandbox: {network: public}", "open", {"url": "https://wiki.internal/a"}, "--host wiki.internal"),
        ("sandbox: {}", "connect", {"dsn": "postgres://ann@localhost:5432/shop"}, "--host localhost:5432"),
        ("sandbox: {}", "open", {"url": "localhost:3000/a"}, "--host localhost:3000"),
        ("sandbox: {}", "note", {"text": "https://a.example/"}, None),
        ("sandbox: {}", "get", {"path": "/api/users"}, None),
        ("sandbox: {}", "read_file", {"path": "~/docs/missing"}, None),
        ("sandbox: {read: ~/docs}", "read_file", {"path": "~/docs/a.txt"}, None),
        ("sandbox: {}", "readFiles", {"paths": ["~/docs/a.txt"]}, "--read ~/docs/a.txt"),
        ("sandbox: {}", "convert", {"uri": "file://~/docs/a.txt"}, "--read ~/docs/a.txt"),
        ("sandbox: {}", "note", {"text": "~/docs/a.txt"}, "maybe --read ~/docs/a.txt"),
        ("sandbox: {read: ~/docs}", "write_file", {"path": "~/docs/b.txt"}, "--write ~/docs"),
        ("cwd: ~/app, sandbox: {write: ~/app}", "write_file", {"path": "../docs/b.txt"}, "--write ~/docs"),
        ("sandbox: {}", "create_directory", {"path": "~/src/new"}, "--write ~/src/new"),
        ("sandbox: {}", "write_file", {"path": "~/top.txt"}, "shut"),
        ("sandbox: {}", "write_file", {"path": "~/docs/.mcp.json"}, "shut"),
        ("sandbox: {}", "write_file", {"path": "~/$workspace/x"}, "shut"),
    ],
)
def test_the_walls_that_a_call_names(load, tmp_path, entry, tool, arguments, wanted):
    server, call = (
        load(f"servers: {{p: {{command: [cat], {entry}}}}}").server("p"),
        Call("p", Kind.TOOL, tool, arguments),
    )
    found = [
        "maybe " * (not wall.is_sure) + (wall.opening.command("p").split(" ", 3)[3] if wall.opening else "shut")
        for wall in walls_of(server, call, classify(server.profile, call, {}), {})
    ]
    assert [each.replace((tmp_path / "home").as_posix(), "~") for each in found] == [wanted] * bool(wanted)


@pytest.mark.only_on("Linux", "macOS", why="need a sandbox")
def test_a_failure_names_the_install_steps_that_were_skipped(load, tmp_path):
    server, files = load(HEAD).server("p"), tmp_path / "state" / "packages" / "p-1" / "files"
    (native := files / "node_modules/a/node_modules/@x/native").mkdir(parents=True)
    (native / "binding.gyp").touch()
    packages = {"node_modules/plain": {}, str(native.relative_to(files)): {}}
    (files / "package-lock.json").write_text(json.dumps({"packages": packages}))
    watch = WallWatch(server, None, SimpleNamespace(mounts={str(files): 1}))
    [wall] = watch.in_failure("Could not locate the bindings")
    assert "of @x/native were skipped" in wall.said and "`holdgate allow p --install-scripts`" in wall.note("p")
    assert not list(watch.in_failure("again")) and list(watch.in_failure("", has_ended=True)) == [wall]
    assert [each.opening for each in in_failed_install(server, "Because x has no usable\n wheels")] == [wall.opening]

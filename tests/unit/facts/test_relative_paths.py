"""A relative path is made absolute where its base is certain, and is denied elsewhere."""

import json

import pytest

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts.gather import assess
from holdgate.facts.taint import Taint
from holdgate.model.definition import Definition, Offer
from holdgate.model.values import Call, Kind

from support.deciding import ANN, NOW, environment
from support.paths import NEEDS_LINKS

ARGUMENTS = {"path": "path", "jobs.file": "path", "within": {"role": "path", "base": "path"}, "text": "plain"}
FIRST = {"relative_to": "first-folder"}


@pytest.fixture
def sent(tmp_path):
    """The arguments that would be sent, with the test's folder left out, or None if the call is denied."""
    for name in ("a/sub", "b", ".kube", "policy"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "a/out").symlink_to(tmp_path / "b")

    def send(arguments, grants=("a",), words=(), profile=None, launched="", schema=None, **settings):
        tools = {"look": {"effect": "read", "arguments": ARGUMENTS}}
        (tmp_path / "policy/profile.yaml").write_text(json.dumps({"tools": tools} | (profile or {})))
        sandbox = {"read": [f"../{each}" for each in grants]}
        server = {"command": ["x", *words], "profile": "profile.yaml", "sandbox": sandbox} | settings
        (policy := tmp_path / "policy/policy.yaml").write_text(json.dumps({"servers": {"s": server}}))
        config = ConfigSnapshot(policy, environment(tmp_path, launched and str(tmp_path / launched)))
        offer = Offer(Definition(Kind.TOOL, "look", {"inputSchema": schema or {}}))
        found = assess(config, Redactor(""), Taint(), ANN, Call("s", Kind.TOOL, "look", arguments), offer, NOW)
        assert assess(config, Redactor(""), Taint(), ANN, found.call, offer, NOW).call == found.call
        text = json.dumps(found.call.arguments).replace("\\\\", "/").replace(tmp_path.as_posix(), "")
        return None if found.decision.verdict == "deny" else json.loads(text)

    return send


@pytest.mark.parametrize(
    ("server", "path"),
    [
        ({}, "/a/x"),
        ({"grants": ["a", "a/sub"]}, "/a/x"),
        ({"grants": ["a", "b"]}, None),
        ({"grants": [".kube"]}, None),
        ({"grants": ["a", "b"], "cwd": "../b"}, "/b/x"),
        ({"grants": ["a", "b"], "cwd": "."}, None),
        ({"cwd": "$workspace"}, None),
        ({"sandbox": "none"}, None),
        ({"grants": ["a", "b"], "words": ["../b", "../a"], "profile": FIRST}, "/b/x"),
        ({"grants": ["a", "b"], "words": ["../b", "../a"], "profile": FIRST, "launched": "b"}, "/b/x"),
        ({"grants": ["a", "b"], "words": ["../b", "../a"], "profile": FIRST, "launched": "a"}, None),
        ({"grants": ["a/sub"], "words": ["../a"], "profile": FIRST}, None),
        ({"grants": ["a", "b"], "words": ["../a", "--out=../b"], "profile": {"relative_to": "--out"}}, "/b/x"),
    ],
)
def test_the_base(sent, server, path):
    assert sent({"path": "x"}, **server) == (path and {"path": path})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"path": "."}, {"path": "/a"}),
        ({"path": ["./x", "sub/../y"], "text": "z"}, {"path": ["/a/x", "/a/sub/../y"], "text": "z"}),
        ({"jobs": [{"file": "x"}, {}]}, {"jobs": [{"file": "/a/x"}, {}]}),
        ({"path": "sub", "within": "x"}, {"path": "/a/sub", "within": "x"}),
        *(({"path": each}, None) for each in ("../b/x", "", "$HOME/x", "~ann/x", "file:///x")),
        *(pytest.param({"path": each}, None, marks=NEEDS_LINKS) for each in ("out/x", "out/../x")),
    ],
)
def test_the_resolved_path_is_what_is_judged(sent, given, expected):
    assert sent(given) == expected


def test_a_relative_default_is_sent_resolved(sent):
    assert sent({}, schema={"properties": {"path": {"default": "."}}}) == {"path": "/a"}

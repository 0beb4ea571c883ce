"""Matchers and verdicts, from a policy's text to a decision."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts.gather import assess
from holdgate.facts.taint import Taint
from holdgate.model.definition import Definition, Offer
from holdgate.model.values import Call, Kind, Principal, Verdict
from holdgate.service.process import process_environment

from support.paths import NEEDS_LINKS, with_drive

EFFECTS = ["read", "fetch", "write", "send", "share", "destroy", "execute", "commit", "pay", "credential"]
TOOLS = {effect: {"effect": effect, "arguments": {"a": "plain"}} for effect in EFFECTS}
TOOLS["copy"] = {"effect": "write", "arguments": {"source": "path", "targets": "path"}}


def verdict(folder, rules, name="other", arguments=None, schema=None, kind=Kind.TOOL, **more):
    (folder / "profile.yaml").write_text(json.dumps({"tools": TOOLS}))
    server = {"command": ["x"], "profile": "profile.yaml", "sandbox": "none"}
    (folder / "policy.yaml").write_text(json.dumps({"servers": {"s": server}, "rules": rules, **more}))
    definition = Definition(kind, name, {"inputSchema": schema or {}})
    call = Call("s", kind, name, arguments or {})
    return assess(
        ConfigSnapshot(folder / "policy.yaml", process_environment()),
        Redactor(""),
        Taint(),
        Principal("", "", "", ""),
        call,
        Offer(definition),
        0,
    ).decision.verdict


def truth(folder, when, arguments, **more):
    """A true condition lets an allow rule loosen, and a doubtful one still lets a deny rule tighten."""

    def applies(rule_verdict):
        rules = [{"tools": ["s/*"], "when": with_drive(when), "verdict": rule_verdict}]
        return verdict(folder, rules, arguments=with_drive(arguments), default="ask", **more) == rule_verdict

    return {(True, True): True, (False, True): "doubtful", (False, False): False}[applies("allow"), applies("deny")]


@pytest.mark.parametrize(
    ("matcher", "value", "expected"),
    [
        ({"equals": "a"}, "a", True),
        ({"equals": "a"}, "b", False),
        ({"equals": 1}, 1.0, True),
        ({"equals": 1}, "1", "doubtful"),
        ({"equals": 1}, True, "doubtful"),
        ({"equals": "a"}, None, "doubtful"),
        ({"equals": ["a", "b"]}, ["a", "b"], True),
        ({"in": ["a", "b"]}, ["a", "b", "a"], True),
        ({"in": ["a", "b"]}, ["a", "c"], "doubtful"),
        ({"in": ["a", "b"]}, ["c"], False),
        ({"in": ["a", "b"]}, [], False),
        ({"in": ["a", 1]}, 2, False),
        ({"in": ["a"]}, {"a": 1}, "doubtful"),
        ({"min": 1, "max": 5}, 5, True),
        ({"min": 1, "max": 5}, -1, False),
        ({"max": 2**53}, 2**53 + 1, False),
        ({"max": 5}, "3", "doubtful"),
        ({"regex": "^SELECT "}, "SELECT 1", True),
        ({"regex": "^a$"}, "a\nb", False),
        ({"regex": "^(a+)+$"}, "a" * 5000 + "b", False),
        ({"regex": "b"}, "a\ud83db", True),
        ({"glob": "*@corp.example"}, "a@corp.example", True),
        ({"glob": "*@corp.example"}, "a@corp.example.evil.test", False),
        ({"glob": "*@corp.example"}, "a@CORP.example", "doubtful"),
        ({"glob": "*DROP*"}, "a/b\nDROP", True),
        ({"glob": "https://*.corp.example/**"}, "https://a.corp.example/x/y", True),
        ({"glob": "https://*.corp.example/**"}, "https://evil.test/.corp.example/", "doubtful"),
        ({"glob": "docs/**"}, "docs/../src/a", "doubtful"),
        ({"glob": "**/*.{pem,key}"}, "/w/.hidden/a.key", True),
        ({"glob": "**/*.pem"}, "/w/A.PEM", "doubtful"),
        ({"glob": "/w/*"}, "/w/a/b", False),
        ({"glob": "/w/**"}, "/w/../etc/x", False),
        ({"glob": "/w/[!a]?"}, "/w/bc", True),
        ({"under": "/w"}, "/w", True),
        ({"under": "/w"}, "//w/./a", True),
        ({"under": "/w"}, "/w-other/a", False),
        ({"under": "/w"}, "/w/../etc", False),
        ({"under": "/w"}, "w/a", "doubtful"),
        ({"under": "/caf\u00e9"}, "/cafe\u0301/a", "doubtful"),
        ({"under": ["/v", "/w"]}, ["/v/a", "/w/a"], True),
        ({"host": "corp.example"}, "https://CORP.example.:8443/a?b", True),
        ({"host": "corp.example"}, "someone@corp.example", True),
        ({"host": "corp.example"}, "https://corp.example.evil.test/", False),
        ({"host": "corp.example"}, "https://corp.example@evil.test/", "doubtful"),
        ({"host": "corp.example"}, "https://evil.test\\@corp.example/", "doubtful"),
        ({"host": "corp.example"}, "a@evil.test,b@corp.example", "doubtful"),
        ({"host": "corp.example"}, "https://c\u043erp.example/", "doubtful"),
        ({"host": "*.corp.example"}, "a.b.corp.example", True),
        ({"host": "*.corp.example"}, "evilcorp.example", False),
        ({"host": "127.0.0.1"}, "http://0x7f.1/", "doubtful"),
        ({"present": True}, "", True),
        ({"present": False}, 0, False),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_matchers(tmp_path, matcher, value, expected):
    """Every link is vouched for, so that only the matcher decides."""
    assert truth(tmp_path, {"a": matcher}, {"a": value}, destinations={"url": ["*"]}) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"a": {"b": 1}}, True),
        ({"a": [{"b": 1}, {"b": 1}]}, True),
        ({"a": [{"b": 1}, {}]}, "doubtful"),
        ({"a": '{"b": 1}'}, "doubtful"),
        ({"a": {"B": 1}}, "doubtful"),
        ({"a.b": 2, "a": {"b": 1}}, "doubtful"),
        ({"a": {}}, False),
        ({}, False),
    ],
)
def test_nested_arguments(tmp_path, arguments, expected):
    assert truth(tmp_path, {"a.b": {"equals": 1}}, arguments) == expected


def test_an_absent_argument_takes_its_default_or_matches_nothing(tmp_path):
    assert truth(tmp_path, {"a": {"equals": 1}}, {}, schema={"properties": {"a": {"default": 1}}}) is True
    assert truth(tmp_path, {"a": {"max": 1}}, {}) is False
    assert truth(tmp_path, {"a": {"present": False}}, {}) is True


def test_a_role_stands_for_every_argument_that_has_it(tmp_path):
    def under_w(**arguments):
        return truth(tmp_path, {"$path": {"under": "/w"}}, arguments, name="copy")

    assert under_w(source="/w/a", targets=["/w/b"]) is under_w(source="/w/a") is True
    assert under_w(source="/w/a", targets=["/w/b", "/x"]) == "doubtful"
    assert under_w(source="/x") is False


@NEEDS_LINKS
def test_paths_are_resolved_before_matching(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "out").symlink_to(tmp_path / "key.pem")
    (tmp_path / "alias").symlink_to("notes")
    link = {"a": str(tmp_path / "notes" / "out")}
    assert truth(tmp_path, {"a": {"glob": "*.pem"}}, link) is True
    assert truth(tmp_path, {"a": {"under": "notes"}}, link) == "doubtful"
    assert truth(tmp_path, {"a": {"glob": "alias/*.md"}}, {"a": str(tmp_path / "notes" / "a.md")}) is True


def test_unless_lifts_a_rule_only_when_it_surely_holds(tmp_path):
    rules = [{"tools": ["s/read"], "unless": {"a": {"in": ["x"]}}, "verdict": "deny"}]
    given = [{"a": "x"}, {"a": "y"}, {"a": ["x", "y"]}, {"a": 1}, {}]
    assert [verdict(tmp_path, rules, "read", each) for each in given] == ["allow", "deny", "deny", "deny", "deny"]


def test_the_strict_preset_and_the_default(tmp_path):
    assert [verdict(tmp_path, [], effect) for effect in EFFECTS] == ["allow", *["ask"] * 7, "confirm", "confirm"]
    assert (verdict(tmp_path, []), verdict(tmp_path, [], default="ask")) == ("deny", "ask")
    assert verdict(tmp_path, [], "a://b", kind=Kind.RESOURCE) == "allow"


def test_only_an_exact_name_lowers_a_presets_confirm(tmp_path):
    assert verdict(tmp_path, [{"tools": ["s/p*"], "verdict": "allow"}], "pay") == "confirm"
    assert verdict(tmp_path, [{"tools": ["s/pay"], "verdict": "ask"}], "pay") == "ask"
    assert verdict(tmp_path, [{"tools": ["s/*"], "verdict": "allow"}], "write") == "allow"


@pytest.mark.parametrize("uri", ["x://a/secret/k", "x://a/public/../secret/k", "x://a/%73ecret/k", "X://a//SECRET/k"])
def test_a_resource_rule_sees_through_the_spelling_of_a_uri(tmp_path, uri):
    rules = [{"resources": ["s/x://a/secret/*"], "verdict": "deny"}]
    assert verdict(tmp_path, rules, uri, kind=Kind.RESOURCE) == "deny"
    assert verdict(tmp_path, rules, "x://a/public/k", kind=Kind.RESOURCE) == "allow"


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(Verdict), st.sampled_from([1, 2, "1"])), max_size=5))
def test_the_strictest_reading_wins_in_any_order(drawn):
    rules = [{"tools": ["s/write"], "when": {"a": {"equals": n}}, "verdict": v, "reason": "r"} for v, n in drawn]
    sure = [v for v, n in drawn if n == 1] or [Verdict.ASK]
    expected = max(sure + [v for v, n in drawn if n == "1"], key=list(Verdict).index)
    with tempfile.TemporaryDirectory() as folder:
        for ordered in (rules, rules[::-1]):
            assert verdict(Path(folder), ordered, "write", {"a": 1}) == expected

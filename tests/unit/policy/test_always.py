"""How far "Always allow" reaches, and when it is not offered."""

from dataclasses import replace
from decimal import Decimal

import pytest

from holdgate.model.approvals import GrantBalance
from holdgate.model.values import Verdict
from holdgate.policy.always import always_scope, why_not_always
from holdgate.policy.decision import Ask, Decision, Finding, Send
from holdgate.policy.scopes import grant_scope

from support import deciding
from support.deciding import HOUR, NOW, Decider
from support.paths import NEEDS_LINKS

ASK = {"tools": "s/*", "verdict": "ask"}
SAVE = ("save", {"path": "/w/a", "body": "text"})
MORE_TOOLS = {
    "db": {"effect": "read", "arguments": {"q": "plain"}, "sql": {"argument": "q"}},
    "shell": {
        "effect": "execute",
        "arguments": {"command": "content", "shell": "plain", "timeout_ms": "plain", "script": "path"},
    },
    "erase": {"effect": "destroy", "arguments": {"path": "path", "recursive": "plain"}},
}


@pytest.fixture(autouse=True)
def more_tools(monkeypatch):
    monkeypatch.setattr(deciding, "TOOLS", deciding.TOOLS | MORE_TOOLS)


def always(decider, *call):
    found = decider.assess(*call)
    return [GrantBalance("g", always_scope(found.call, found.facts, found.decision), NOW + HOUR, 1)]


@pytest.mark.parametrize(
    ("tool", "approved", "then", "runs"),
    [
        ("save", SAVE[1], {"path": "/w/deep/b", "body": "other"}, True),
        ("save", SAVE[1], {"path": "/w-other/a", "body": "text"}, False),
        ("mail", {"to": "a@corp.example", "n": 1}, {"to": "a@corp.example", "n": 2}, True),
        ("mail", {"to": "a@corp.example"}, {"to": "b@corp.example"}, False),
        ("mail", {"to": "a@else.example", "n": 1}, {"to": "a@else.example", "n": 2}, True),
        ("db", {"q": "select 1"}, {"q": "select 2"}, True),
        ("db", {"q": "select 1"}, {"q": "drop table t"}, False),
        ("db", {"q": "insert into t values (1)"}, {"q": "delete from t"}, False),
        ("db", {"q": "delete from t"}, {"q": "delete from t"}, True),
        ("db", {"q": "delete from t"}, {"q": "delete from u"}, False),
        ("db", {"q": "delete from t"}, {"q": "drop table t"}, False),
        ("shell", {"command": "npm test", "timeout_ms": 1}, {"command": "npm test", "timeout_ms": 2}, True),
        ("shell", {"command": "npm test"}, {"command": "npm test; npm publish"}, False),
        ("shell", {"command": "npm test"}, {"command": "npm test", "shell": "other"}, False),
        ("erase", {"path": "/w/a"}, {"path": "/w/a"}, True),
        ("erase", {"path": "/w/a"}, {"path": "/w/b"}, False),
        # These have no profile.
        ("search", {"query": "vite"}, {"query": "proxy"}, True),
        ("search", {"query": "vite"}, {"query": "vite", "more": "x"}, False),
        ("search", {"query": "vite"}, {"query": "DROP TABLE t"}, False),
        ("ask_db", {"query": "select 1"}, {"query": "drop table t"}, False),
        ("runTask", {"what": "test"}, {"what": "test"}, True),
        ("runTask", {"what": "test"}, {"what": "publish"}, False),
        ("work", {"cmd": "ls"}, {"cmd": "rm x"}, False),
        ("issue", {"method": "get", "text": "a"}, {"method": "get", "text": "b"}, True),
        ("issue", {"method": "get"}, {"method": "close"}, False),
        ("post", {"channel": "dev", "text": "a"}, {"channel": "all", "text": "a"}, False),
    ],
)
def test_what_it_covers(tmp_path, tool, approved, then, runs):
    decider = Decider(tmp_path, [ASK])
    assert decider.decide(tool, then, grants=always(decider, tool, approved)).step == (Send("g") if runs else Ask())


@pytest.mark.parametrize(
    ("tool", "approved", "then", "runs"),
    [
        ("db", {"q": "delete from t"}, {"q": "delete from t"}, True),
        ("db", {"q": "delete from t"}, {"q": "drop table t"}, False),
        ("db", {"q": "update t set a = 1 where b = 2"}, {"q": "update t set a = 1"}, False),
        ("shell", {"command": "npm test", "timeout_ms": 1}, {"command": "npm test", "timeout_ms": 2}, True),
        ("shell", {"command": "npm test"}, {"command": "npm publish"}, False),
        ("shell", {"command": "sh", "script": "/w/a"}, {"command": "sh", "script": "/w/b"}, False),
        ("erase", {"path": "/w/a"}, {"path": "/w/deep/b"}, True),
        ("erase", {"path": "/w/a"}, {"path": "/x/a"}, False),
        ("erase", {"path": "/w/a"}, {"path": "/w/b", "recursive": True}, False),
        # These have no profile.
        ("work", {"cmd": "ls"}, {"cmd": "rm x"}, False),
        ("search", {"query": "vite"}, {"query": "proxy"}, True),
        ("search", {"query": "vite"}, {"query": "/* a */ drop table t"}, False),
        ("search", {"query": "vite"}, {"query": " " * 300 + "drop/**/table t"}, False),
        ("search", {"query": "show tables"}, {"query": "call wipe()"}, False),
        ("issue", {"method": "get", "text": "a"}, {"method": "get", "text": "b"}, True),
        ("issue", {"method": "get"}, {"method": "close"}, False),
    ],
)
def test_a_grant_that_expires_covers_no_other_command_or_statement(tmp_path, tool, approved, then, runs):
    found = (decider := Decider(tmp_path, [ASK])).assess(tool, approved)
    grants = [GrantBalance("g", grant_scope(found.call, found.facts, found.decision), NOW + HOUR, 1)]
    assert decider.decide(tool, then, grants=grants).step == (Send("g") if runs else Ask())


@NEEDS_LINKS
def test_an_exact_call_does_not_follow_a_link_that_changed(tmp_path):
    decider, link = Decider(tmp_path), tmp_path / "link"
    grants = always(decider, *(call := ("erase", {"path": str(link)})))
    link.symlink_to(tmp_path / "elsewhere")
    assert decider.decide(*call, grants=grants).step == Ask()


@pytest.mark.parametrize(
    ("rules", "runs"),
    [
        ([{"tools": "t/*", "verdict": "deny"}, ASK | {"reason": "Reworded."}], True),
        ([ASK | {"when": {"body": {"equals": "text"}}}], False),
        ([ASK, {"tools": "s/save", "verdict": "ask"}], False),
        ([ASK | {"verdict": "confirm"}], False),
        ([ASK | {"approvals": 2}], False),
    ],
)
def test_it_answers_the_rule_that_asked_wherever_that_moves_and_no_other(tmp_path, rules, runs):
    grants = always(Decider(tmp_path, [ASK]), *SAVE)
    assert Decider(tmp_path, rules).decide(*SAVE, grants=grants).step == (Send("g") if runs else Ask())


def test_it_passes_no_limit(tmp_path):
    decider = Decider(tmp_path, limits=[{"id": "cap", "tools": "s/save", "calls": 1, "per": "1h", "verdict": "ask"}])
    over = decider.decide(*SAVE, grants=always(decider, *SAVE), limit_use={"cap": Decimal(1)})
    assert over.step == Ask() and "cap" in why_not_always(over)


@pytest.mark.parametrize(
    ("finding", "says"),
    [
        (Finding("preset", Verdict.CONFIRM, ""), "confirmed each time"),
        (Finding("preset", Verdict.ASK, "", managed_file="/etc/m.yaml"), "managed policy"),
        (Finding("flow", Verdict.ASK, "It repeats a passage.", key="copied"), "It repeats a passage."),
    ],
)
def test_why_it_is_not_offered(finding, says):
    assert says in why_not_always(Decision.of(Finding("preset", Verdict.ASK, ""), finding))


def test_a_question_about_one_file_is_answered_for_that_file_alone(tmp_path):
    def scope(path, body):
        found = Decider(tmp_path).assess("save", {"path": path, "body": body})
        decision = found.decision.tightened(Finding("file", Verdict.ASK, "", file=path))
        return always_scope(found.call, found.facts, decision)

    granted = scope("/w/.env", "a")
    assert granted.covers(scope("/w/.env", "b")) and not granted.covers(scope("/w/.env.live", "a"))
    assert "/w/.env" in granted.in_words() and not granted.covers(always(Decider(tmp_path), *SAVE)[0].scope)


def test_a_grant_that_expires_is_never_taken_for_one_that_does_not(tmp_path):
    found = Decider(tmp_path).assess(*SAVE)
    timed = grant_scope(found.call, found.facts, found.decision)
    assert not timed.covers(replace(timed, always="in /w"))

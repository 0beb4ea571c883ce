"""A call has a set of effects. What tightens matches any of them, and what allows has to cover each."""

from decimal import Decimal

import pytest

from holdgate.model.values import Effect
from holdgate.policy.classify import Source
from holdgate.policy.rules import PRESETS

from support.deciding import ALLOW_ALL, Decider

INSERT, DELETE = ("sql", {"query": "INSERT"}), ("sql", {"query": "DELETE"})
SAVED_SHOT, UNKNOWN = ("shot", {"name": "a.png"}), ("unknown", {})


def on(effects, verdict):
    return {"effects": effects.split(), "verdict": verdict}


@pytest.mark.parametrize(
    ("call", "effects", "gravest", "source"),
    [
        (INSERT, {"write"}, "write", Source.PROFILE),
        (DELETE, {"write", "destroy"}, "destroy", Source.PROFILE),
        (("sql", {"query": ["DELETE", "INSERT"]}), {"write", "destroy"}, "destroy", Source.PROFILE),  # doubt counts
        (("shot", {}), {"read"}, "read", Source.PROFILE),
        (SAVED_SHOT, {"read", "write"}, "write", Source.PROFILE),
        (UNKNOWN, set(), None, Source.GUESS),
    ],
)
def test_classify_gives_every_effect_and_its_source(tmp_path, call, effects, gravest, source):
    known = Decider(tmp_path).assess(*call).facts.classification
    assert (known.effects, known.effect, known.source) == (effects, gravest, source)


def test_roles_are_guessed_only_where_there_is_no_profile(tmp_path):
    arguments = {"a": "/etc", "b": "https://x.example", "c": "x@y.example", "d": [1], "issueId": 7, "n": 1, "t": "hi"}
    guessed = Decider(tmp_path).assess("unknown", arguments).facts.classification.roles
    assert guessed == {"a": "path", "b": "url", "c": "email", "d": "object", "issueId": "object"}
    assert Decider(tmp_path).assess("set", {"n": "/etc"}).facts.classification.roles == {"n": "plain"}


@pytest.mark.parametrize(
    ("preset", "rules", "call", "verdict"),
    [
        ("strict", [on("write", "deny")], INSERT, "deny"),
        ("strict", [on("write", "deny")], DELETE, "deny"),
        ("strict", [on("write", "deny"), ALLOW_ALL], DELETE, "deny"),
        ("strict", [on("write", "confirm"), ALLOW_ALL], DELETE, "confirm"),
        ("strict", [on("read", "deny"), ALLOW_ALL], SAVED_SHOT, "deny"),
        ("strict", [on("destroy", "deny"), ALLOW_ALL], INSERT, "allow"),
        ("strict", [on("write", "allow")], INSERT, "allow"),
        ("strict", [on("write", "allow")], DELETE, "ask"),
        ("strict", [on("destroy", "allow")], DELETE, "ask"),
        ("strict", [on("write destroy", "allow")], DELETE, "allow"),
        ("strict", [on("write", "allow"), on("destroy", "allow")], DELETE, "allow"),
        ("strict", [on("write", "allow")], SAVED_SHOT, "allow"),  # the preset allows the read
        ("strict", [on("read", "allow")], SAVED_SHOT, "ask"),
        ("balanced", [], DELETE, "ask"),
        ("balanced", [on("destroy", "allow")], DELETE, "notify"),
        ("balanced", [on("write", "deny"), ALLOW_ALL], UNKNOWN, "deny"),
        ("balanced", [on("write", "allow")], UNKNOWN, "deny"),  # the default
    ],
)
def test_rules_on_effects(tmp_path, preset, rules, call, verdict):
    assert Decider(tmp_path, rules, preset=preset).decide(*call).verdict == verdict


def limit(**keys):
    return {"id": "cap", "per": "1h", **keys}


def at_most(amount, **keys):
    return limit(sum={"argument": "amount", "max": amount}, **keys)


@pytest.mark.parametrize(
    ("cap", "used", "call", "verdict"),
    [
        (limit(effects=["write"], calls=0), 0, INSERT, "deny"),
        (limit(effects=["write"], calls=0), 0, DELETE, "deny"),
        (limit(effects=["write"], calls=0), 0, UNKNOWN, "deny"),
        (limit(effects=["write"], calls=0), 0, ("shot", {}), "allow"),
        (limit(effects=["destroy"], calls=0), 0, INSERT, "allow"),
        (limit(tools=["s/sql"], calls=0), 0, UNKNOWN, "allow"),
        (limit(tools=["s/sql"], calls=2), 1, INSERT, "allow"),
        (limit(tools=["s/sql"], calls=2), 2, INSERT, "deny"),
        (limit(tools=["s/sql"], calls=2, verdict="ask"), 2, INSERT, "ask"),
        (at_most(0.3, effects=["pay"]), "0.2", ("unknown", {"amount": 0.1}), "allow"),  # exact, unlike floats
        (at_most(0.3, effects=["pay"]), "0.2", ("unknown", {"amount": 0.11}), "deny"),
        (at_most(3, effects=["pay"]), 9, UNKNOWN, "allow"),  # it has no amount, so it is not about this limit
    ],
)
def test_limits(tmp_path, cap, used, call, verdict):
    decider = Decider(tmp_path, [ALLOW_ALL], limits=[cap])
    assert decider.decide(*call, limit_use={"cap": Decimal(used)}).verdict == verdict


@pytest.mark.guarantee(8)
@pytest.mark.parametrize(
    "amount", [{"amount": -5}, {"amount": "5"}, {"amount": True}, {"amount": [1, -1]}, {"amount": None}, {}]
)
def test_an_amount_that_cannot_be_counted_is_denied(tmp_path, amount):
    decision = Decider(tmp_path, [ALLOW_ALL], limits=[at_most(3, tools=["s/*"], verdict="ask")]).decide("any", amount)
    assert decision.verdict == "deny" and "not negative" in decision.reason


@pytest.mark.parametrize(
    ("call", "used", "verdict"),
    [
        (DELETE, {"preset-destroy": 199}, "allow"),
        (DELETE, {"preset-destroy": 200}, "ask"),
        (DELETE, {"preset-write": 5000}, "ask"),
        (INSERT, {"preset-destroy": 200}, "allow"),
        (("shot", {}), {"preset-write": 5000}, "allow"),
        (UNKNOWN, {"preset-write": 5000, "preset-pay": 50}, "allow"),
    ],
)
def test_the_presets_limits_count_each_known_effect_but_reading(tmp_path, call, used, verdict):
    assert Decider(tmp_path, [ALLOW_ALL]).decide(*call, limit_use=used).verdict == verdict


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("effect", Effect)
def test_a_preset_gives_its_verdict_in_words_for_every_effect(tmp_path, preset, effect):
    (tmp_path / "one.yaml").write_text(f"tools: {{act: {{effect: {effect}}}}}")
    servers = {"s": {"command": ["x"], "profile": "one.yaml", "sandbox": "none"}}
    decision = Decider(tmp_path, preset=preset, servers=servers).decide("act")
    verb = {"allow": "allows", "notify": "allows", "ask": "asks before", "confirm": "asks you to confirm"}
    assert decision.reason.startswith(f"Your policy ({preset}) {verb[decision.verdict]} ")
    assert decision.reason.endswith("and notifies you.") == (decision.verdict == "notify")

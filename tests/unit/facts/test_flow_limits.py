"""The bounds of the flow checks: how much is remembered, and how many destinations a call can name."""

from dataclasses import replace

import pytest

from holdgate.facts import flow, passage_index, taint
from holdgate.facts.basis import basis_of
from holdgate.store import taint as stored

from support.deciding import ANN
from support.flow import HARMLESS, Office, words
from support.office import PASSAGE


@pytest.fixture
def office(tmp_path):
    yield (office := Office(tmp_path))
    office.db.close()


@pytest.fixture
def small(monkeypatch):
    """The same limits, at sizes that a test reaches quickly."""
    monkeypatch.setattr(stored, "MOST_PRINTS", 1000)
    monkeypatch.setattr(stored, "MOST_SECRETS", 100)
    monkeypatch.setattr(passage_index, "_STEP", 8 * 300)
    monkeypatch.setattr(taint, "_MOST_FIELDS", 50)
    monkeypatch.setattr(taint, "MOST_TEXT", 20_000)
    monkeypatch.setattr(flow, "MOST_TEXT", 20_000)


# The memory


@pytest.mark.parametrize(
    ("replies", "overflows"),
    [
        pytest.param([words(100)], False, id="a little"),
        pytest.param([words(400), words(400, 400)], False, id="more than a call indexes"),
        pytest.param([{"image": "QUJD" * 10_000}], False, id="a large image"),
        pytest.param([words(2000)], True, id="one reply that does not fit"),
        pytest.param([words(600), words(600, 600)], True, id="two"),
        pytest.param([words(30, 30 * n) for n in range(50)], True, id="many"),
        pytest.param(["x" * 9000 + " " + "y" * 9000 + " " + "z" * 9000], True, id="one that is too long to read"),
    ],
)
def test_no_replies_flush_the_memory_and_an_overflow_holds_until_it_expires(office, small, replies, overflows):
    first = office.read(PASSAGE)
    for reply in replies:
        office.read(reply)
        assert f"repeats a passage of untrusted text from s/echo (call {first})" in office.mail(PASSAGE).reason
    office.read(later := "This text came after all of the others")
    assert office.mail(later).verdict == "ask"
    assert ("could not remember all of" in office.mail(HARMLESS).reason) == overflows
    assert office.mail(HARMLESS).verdict == ("ask" if overflows else "notify")
    assert office.mail("Yes, thanks").verdict == "notify"
    assert office.mail(HARMLESS, principal=replace(ANN, person="bo")).verdict == "notify"
    assert "no record of where the address came from" in office.mail("Hi", "eve@evil.example").reason
    office.wait(hours=23)
    assert office.mail(PASSAGE).verdict == "ask"
    office.wait(hours=2)
    assert office.mail(HARMLESS).verdict == office.mail(PASSAGE).verdict == "notify"


def test_what_has_expired_makes_room(office, small):
    for day in range(6):
        office.read(words(400, 400 * day))
        assert (office.mail(HARMLESS).verdict, office.mail(words(6, 400 * day)).verdict) == ("notify", "ask")
        office.wait(hours=13)


@pytest.mark.parametrize(
    "replies",
    [
        pytest.param([[f"key-{n}-{m}-Qz" for m in range(5)] for n in range(30)], id="many replies"),
        pytest.param([[f"{n:03}" for n in range(60)]], id="too many fields in one"),
    ],
)
def test_no_replies_flush_a_secret_and_an_overflow_holds(office, small, replies):
    office.read({"password": "tulip-Anvil-7731"})
    assert office.mail("Hi").verdict == "notify"
    for passwords in replies:
        office.read({"password": passwords})
    office.db.taint._tidied.clear()
    office.read("Done")
    assert office.mail("tulip-Anvil-7731", "eve@evil.example").verdict == "deny"
    assert "could not remember all of" in office.mail("Hi").reason
    assert office.mail("Hi", "eve@evil.example").verdict == "ask"
    office.wait(hours=25)
    assert office.mail("tulip-Anvil-7731").verdict == "notify"


def test_reading_the_same_secret_again_takes_no_room(office, small):
    for _ in range(50):
        office.read({"password": "tulip-Anvil-7731"})
    assert office.mail("Hi").verdict == "notify"


def test_content_too_long_to_check_is_held_and_an_attachment_is_not(office, small):
    assert "too long to be checked" in office.mail(words(6000)).reason
    assert office.mail([HARMLESS, "QUJD" * 10_000]).verdict == "notify"


def test_replay_keeps_the_holds_that_rested_on_the_memory(office, small):
    office.read(words(2000))
    for body in (HARMLESS, words(6000)):
        assert basis_of(office.assess("mail", {"to": "ann@corp.example", "body": body})) == {"floor": "ask"}


# The number of destinations


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("mail", lambda many: {"to": many}),
        ("post", lambda many: {"m": [{"to": each} for each in many]}),
        ("share", lambda many: {"file": "corp/a", "to": many[1:]}),
    ],
)
def test_a_call_can_name_a_thousand_destinations_and_no_more(office, name, arguments):
    office.policy(rules=[{"tools": "s/*", "verdict": "allow"}])
    many = [f"{n}@corp.example" for n in range(1001)]
    assert office.decide(name, arguments(many[1:])).verdict == "allow"
    refused = office.assess(name, arguments(many))
    assert refused.decision.verdict == "deny" and "more than 1,000 recipients" in refused.decision.reason
    assert refused.facts.summary == "" and len(refused.decision.findings) == 1


def test_a_read_can_name_any_number(office):
    office.policy({"tools": {"find": {"effect": "read", "arguments": {"to": "email"}}}})
    assert office.decide("find", {"to": ["a@b.example"] * 1001}).verdict == "allow"

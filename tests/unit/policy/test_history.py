"""What earlier calls mean for a new one."""

import pytest

from holdgate.model.records import FailureStreak, Observed
from holdgate.policy.decision import Ask, Deny, ReplayResult, Send, WaitForTarget

from support.deciding import ALLOW_ALL, MINUTE, NOW, Decider

EVENT, MAIL = ("edit", {"id": "1"}), ("mail", {"to": "a@corp.example"})
SEARCH = ("unknown", {"path": "/w", "q": "x"})


def save(path, body="text"):
    return "save", {"path": path, "body": body}


@pytest.fixture
def decider(tmp_path):
    return Decider(tmp_path, [ALLOW_ALL])


@pytest.mark.parametrize(
    ("unresolved", "call", "step"),
    [
        (EVENT, EVENT, Deny()),
        (EVENT, ("edit", {"id": "1", "n": 2}), Ask()),
        (EVENT, ("edit", {"id": "2"}), Send()),
        (EVENT, ("t/edit", {"id": "1"}), Send()),  # object 1 of another server
        (EVENT, ("rename", {"id": "1"}), Send()),  # file 1 is not event 1
        (EVENT, ("look", {"path": "/w"}), Send()),
        (MAIL, ("t/mail", {"to": "a@corp.example"}), Ask()),  # an address is the same on any server
        (save("/w/a"), ("t/save", {"path": "/w/a", "body": "other"}), Ask()),  # and so is a file
        (save("/w"), save("/w/a"), Ask()),
        (save("/w/a"), save("/w/ab"), Send()),
        (("set", {"n": 1}), ("set", {"n": 1}), Send()),  # its profile says that it is repeatable
        (("sql", {"query": "INSERT 1"}), ("sql", {"query": "INSERT 2"}), Send()),
        (SEARCH, SEARCH, Deny()),
        (SEARCH, ("unknown", {"path": "/w", "q": "y"}), Ask()),
        (SEARCH, save("/w"), Ask()),
        (SEARCH, save("/w/a"), Send()),  # a guessed target has to be equal
        (SEARCH, ("other", {}), Send()),
        (("unknown", {"issue_id": 7}), ("other", {"issue_id": 7}), Ask()),
        (("unknown", {"issue_id": 7}), ("t/other", {"issue_id": 7}), Send()),
    ],
)
def test_after_an_unknown_outcome(decider, unresolved, call, step):
    assert decider.decide(*call, unsettled=[decider.attempt(*unresolved, "unresolved")]).step == step


@pytest.mark.parametrize(
    ("running", "call", "step"),
    [
        (EVENT, EVENT, Deny()),
        (EVENT, ("edit", {"id": "1", "n": 2}), WaitForTarget("earlier")),
        (EVENT, ("t/edit", {"id": "1"}), Send()),
        (save("/w/a"), save("/w/a", "other"), WaitForTarget("earlier")),
        (save("/w/a"), ("look", {"path": "/w/a"}), Send()),
        (SEARCH, ("unknown", {"path": "/w", "q": "y"}), Send()),  # both may be reads
        (SEARCH, save("/w"), Send()),
    ],
)
def test_beside_a_running_call(decider, running, call, step):
    assert decider.decide(*call, unsettled=[decider.attempt(*running, "attempted", in_flight=True)]).step == step


@pytest.mark.parametrize(
    ("call", "state", "finding", "minutes_later", "step"),
    [
        (MAIL, "succeeded", None, 14, Ask()),
        (MAIL, "succeeded", None, 16, Send()),
        (MAIL, "failed", None, 0, Send()),
        (("reply", {"close": True}), "succeeded", None, 0, Ask()),  # it destroys, and also sends
        (EVENT, "succeeded", None, 0, Send()),
        (EVENT, "recovered", Observed.MATCHES, 14, Ask()),
        (EVENT, "recovered", Observed.MATCHES, 16, Send()),
        (EVENT, "recovered", Observed.NO_EFFECT, 0, Send()),
    ],
)
def test_repeating_a_call(decider, call, state, finding, minutes_later, step):
    earlier = decider.attempt(*call, state, finding=finding)
    assert decider.decide(*call, NOW + minutes_later * MINUTE, same_calls=[earlier]).step == step


def test_no_effect_permits_only_one_retry(decider):
    earlier = decider.attempt(*EVENT, "recovered", finding=Observed.NO_EFFECT)
    assert decider.decide(*EVENT, same_calls=[earlier, earlier]).step == Ask()


@pytest.mark.parametrize(
    ("call", "failures", "seconds_later", "step"),
    [
        (EVENT, 1, 0, Send()),
        (EVENT, 2, 3000, Ask()),
        (("shot", {}), 2, 1.9, Deny()),
        (("shot", {}), 2, 2.1, Send()),
        (("shot", {}), 4, 7.9, Deny()),
        (("shot", {}), 4, 8.1, Send()),
        (("shot", {}), 500, 59, Deny()),
        (("shot", {}), 500, 61, Send()),
    ],
)
def test_a_call_that_keeps_failing(decider, call, failures, seconds_later, step):
    assert decider.decide(*call, NOW + seconds_later, streak=FailureStreak(failures, NOW)).step == step


def test_an_approval_does_not_cover_a_doubt_that_arose_after_it(tmp_path):
    decider = Decider(tmp_path)
    hold, lost = decider.hold(*EVENT, "authorized"), decider.attempt("edit", {"id": "1", "n": 2}, "unresolved")
    decision = decider.decide(*EVENT, hold=hold, unsettled=[lost])
    assert decision.step == Deny(voids_approval=True) and "A new warning appeared" in decision.reason


def test_overwriting_a_stale_file_is_denied(decider):
    assert "read it again first" in decider.decide(*save("/w/a"), stale_file="/w/a").reason


def test_a_kept_result_goes_to_the_retry_unless_the_policy_now_denies_it(decider, tmp_path):
    assert decider.decide(*MAIL, kept_result="earlier").step == ReplayResult("earlier")
    denying = Decider(tmp_path, [ALLOW_ALL | {"verdict": "deny"}])
    assert denying.decide(*MAIL, kept_result="earlier").step == Deny()

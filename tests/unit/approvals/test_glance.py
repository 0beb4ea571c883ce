"""The parts of the four-line form that rest on words which were written elsewhere."""

import json

import pytest

from holdgate.approvals.glance import at_a_glance
from holdgate.model.approvals import ApprovalRequest, Card, GrantScope, Highlights, Hold
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.text import Cuts
from holdgate.model.values import Call, Effect, Kind, Principal, Verdict
from holdgate.policy.always import _in_words
from holdgate.store.codecs import decode_request, encode_request

CALL = Call("chat", Kind.TOOL, "post_message", {"channel": "general", "text": "Hello", "thread": "1"})


def lines_of(request):
    ann = Principal("ann", "claude-code", "/policy.yaml", "")
    record = Record("3f9a", 0, 0, ann, CALL, Effect.SEND, "", Verdict.ASK, "", State.INPUT_REQUIRED)
    return at_a_glance(Hold(record, request, 0)).split("\n")


def request_with(scope=(), **more):
    card = Card("Post", list(scope), ["It sends a message."], ["It asks."], [], "No.", [" text: Hello", " to: bo"])
    return ApprovalRequest("digest", card, {}, None, None, [], **more)


@pytest.mark.parametrize(
    ("channel", "says"),
    [
        ("general", 'Always allow: post_message when `channel` is "general"'),
        ("general-announcements-for-europe", 'Always allow: post_message channel "general-announcements-for-europe"'),
    ],
)
def test_what_always_allow_covers_is_shortened_and_keeps_its_bounds(channel, says):
    words = _in_words(GrantScope("subject", exactly={"channel": [json.dumps(channel)]}), CALL, Cuts())
    last = lines_of(request_with(always=[GrantScope("subject", always=words)]))[3]
    assert last.removesuffix(" (holdgate show 3f9a)") == says


def test_highlights_are_stored_with_the_hold():
    request = request_with(highlights=Highlights("New file, 1 line", ["/srv/b"], ["to"]))
    assert decode_request(encode_request(request)) == request


def test_a_hold_of_the_first_release_still_leads_with_its_link_and_its_destination():
    stored = json.loads(encode_request(request_with(["Changes /srv/a, which leads to /srv/b.", 'to: "bo".'])))
    del stored["highlights"]
    assert lines_of(decode_request(json.dumps(stored)))[1] == "Its path leads to /srv/b. │ to: bo │ text: Hello"

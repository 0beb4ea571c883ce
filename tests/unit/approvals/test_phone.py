"""The phone channels' settings, which cards are whole, and what ntfy.sh is asked to push."""

import json
from types import SimpleNamespace

import httpx2
import pytest
from pydantic import ValidationError

from holdgate.adapters.notify.courier import Message, Part
from holdgate.adapters.notify.notice import Undelivered
from holdgate.adapters.notify.ntfy import Ntfy
from holdgate.approvals import impact
from holdgate.approvals.diffs import diff
from holdgate.config.approval_settings import ApprovalSettings
from holdgate.model.text import Cuts

from support.ntfy import TOPIC

SLACK = {"bot_token": "${secret:bot}", "app_token": "${secret:app}", "to": "C0123", "users": {"U0123": "ann"}}
NTFY = {"topic": "${secret:topic}"}


def test_a_block_alone_switches_nothing_on():
    assert ApprovalSettings(slack=SLACK, ntfy=NTFY).phones == {}
    assert list(ApprovalSettings(slack=SLACK, ntfy=NTFY, channels="Ntfy").phones) == ["ntfy"]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"channels": ["slack"]}, "Run `holdgate phone slack`"),
        ({"slack": SLACK | {"bot_token": "xoxb-decoy"}}, "must be a reference"),
        ({"slack": SLACK | {"to": "general"}}, "and not a name"),
        ({"slack": SLACK | {"to": "U0999"}}, "U0999, who is not under `users`"),
        ({"slack": SLACK | {"users": {"ann": "U0123"}}}, "must be a Slack member ID"),
        ({"slack": SLACK | {"users": {"U0123": "*"}}}, "must be one person's name"),
        ({"slack": SLACK | {"users": {"U0123": "group:leads"}}}, "must be one person's name"),
        ({"ntfy": {"topic": TOPIC}}, "must be a reference"),
        ({"ntfy": {"topic": "public-${secret:topic}"}}, "must be a reference"),
        ({"ntfy": NTFY | {"url": "http://ntfy.example"}}, "must start with https://"),
        ({"ntfy": NTFY | {"url": "https://ann:decoy@ntfy.example"}}, "no user, password or secret"),
    ],
)
def test_mistakes_are_named(settings, says):
    with pytest.raises(ValidationError) as raised:
        ApprovalSettings(**settings)
    assert says in str(raised.value)


@pytest.mark.parametrize("topic", ["approvals", "a" * 57, f"{TOPIC}/json", f"{TOPIC},other", f"{TOPIC}\n"])
def test_a_topic_that_could_be_guessed_or_is_more_than_a_name_is_refused(topic):
    with pytest.raises(Undelivered, match="24 to 56"):
        Ntfy("https://ntfy.example", topic, None, pytest.fail)


@pytest.mark.parametrize(
    ("old", "new", "is_whole"),
    [
        ("", "line\n" * 400, True),
        ("", "And more\n@ and more\n@ the rest is not shown\n…(9 more characters)…", True),
        ("", "x" * 2000, True),
        ("", "x" * 2001, False),
        ("", "line\n" * 401, False),
        ("old\n" * 401, "new\n", False),
    ],
    ids=range(6),
)
def test_a_card_is_whole_only_if_nothing_was_cut(old, new, is_whole):
    diff(old, new, cuts := Cuts())
    assert cuts.were_made is not is_whole


@pytest.mark.parametrize(
    ("arguments", "is_whole"),
    [
        ({"text": "…(9 more characters)… END"}, True),
        ({"text": "line\n" * 399 + "END"}, True),
        ({"a\n": "END", "a\\n": "spelled out like the first"}, True),
        ({"text": "line\n" * 400 + "END"}, False),
        ({"text": ("x" * 400 + "\n") * 400 + "END"}, False),
        ({f"{'n' * 40}END{'n' * 40}": 1}, False),
        (dict.fromkeys(map(str, range(40)), 1) | {"text": f"{'x' * 150}END{'x' * 150}"}, False),
        (dict.fromkeys(map(str, range(400)), 1) | {"text": "END"}, False),
    ],
    ids=range(8),
)
def test_arguments_count_as_shown_whole_only_if_they_are(arguments, is_whole):
    unknown = SimpleNamespace(profile=None, effect=None)
    lines = impact.describe(unknown, arguments, {}, str, cuts := Cuts()).diff
    assert (not cuts.were_made, "END" in "".join(lines)) == (is_whole, is_whole)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("text", "is_pushed"), [("x" * 500, True), ("x" * 2000, False), ("<" * 500, False)], ids=range(3)
)
async def test_firebase_never_gets_buttons_beside_a_card_that_it_would_cut(text, is_pushed):
    requests = []
    transport = httpx2.MockTransport(lambda request: requests.append(request) or httpx2.Response(200, json={}))
    ntfy = Ntfy("https://ntfy.sh", TOPIC, None, lambda url: httpx2.AsyncClient(transport=transport))
    await ntfy.send(Message("Holdgate", [Part(text)], {"Approve": "token"}))
    (pushed,) = (json.loads(each.content) for each in requests if "x-firebase" not in each.headers)
    assert ("actions" in pushed) is is_pushed and json.loads(requests[0].content)["message"] == text

"""From a token's claims to a person, and from two people to whether they are the same."""

import getpass
from contextlib import suppress
from dataclasses import replace

import pytest

from holdgate.approvals.reviewers import Reviewer, check_another, grantable, may_approve, still_approvers
from holdgate.config.people import people_warnings
from holdgate.config.serve_settings import OidcSettings
from holdgate.config.team import NotPermitted, TeamRole
from holdgate.model.approvals import GrantScope, Quorum
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.values import Person
from holdgate.policy.people import GROUPS_UNKNOWN
from holdgate.service.claims import InvalidToken, has_scopes, is_id_token, person_in

from support.deciding import ANN, Decider

ISSUER = {"issuer": "https://id.example"}
OPERATOR = getpass.getuser()
PEOPLE = {"ann": ["00u1", "annie"], "bot": [], "olga": ["00u9", OPERATOR]}


def signed(claim="sub", **claims):
    return person_in(OidcSettings(**ISSUER, person_claim=claim), claims)


def config(folder, oidc=None, **settings):
    return Decider(folder, serve={"auth": {"oidc": ISSUER | (oidc or {})}}, **settings).config


def reviewer(person):
    return Reviewer(person.name, "console", claimed_groups=person.claimed_groups)


@pytest.mark.parametrize(
    ("one", "other", "are_two"),
    [
        (signed(sub="a@x", uid="00uA"), signed(sub="00uA"), False),
        (signed(sub="app-1", oid="A"), signed(sub="app-2", oid="A"), False),
        (signed("email", sub="1", email="old@x"), signed("email", sub="1", email="new@x"), False),
        (signed(sub="A@x"), signed(sub="1", email="a@X"), False),
        (signed(sub="a@x"), signed(sub="1", preferred_username="a@x"), False),
        (signed(sub="a@x"), signed(sub="1", upn="a@x"), False),
        (person_in(OidcSettings(**ISSUER), {"sub": "1"}, {"sub": "a@x"}), signed(sub="a@x"), False),
        (signed(sub="1"), Person("unlisted"), False),
        (signed("login", login="a"), Person("unlisted"), False),
        (signed(sub="1"), Person("1"), False),
        (signed(sub="00u1"), Person("annie"), False),
        (signed(sub="00u9"), Person(OPERATOR), False),
        (Person("ann"), Person("annie"), False),
        (Person("Ann"), Person("annie"), False),  # an account's name keeps its capitals
        (signed(sub="1", email=""), signed(sub="2", email=""), True),
        (signed(sub="1", tid="t", name="A"), signed(sub="2", tid="t", name="A"), True),
        (signed(sub="1"), Person("bot"), True),
        (signed(sub="1"), Person("annie"), True),
        (signed(sub="1"), Person(OPERATOR), True),
        (Person("bob"), Person("carol"), True),
    ],
)
def test_who_counts_as_another_person(tmp_path, one, other, are_two):
    decider = Decider(tmp_path, people=PEOPLE, roles={"approve": "*"})
    hold = decider.hold("set", {}, "input_required", quorum=Quorum([], 2, self_approval=False))
    for first, second in ((one, other), (other, one)):
        caller = replace(ANN, person=first.name, claimed_groups=first.claimed_groups)
        own = replace(hold, record=hold.record._replace(principal=caller))
        assert may_approve(decider.config, own, reviewer(second)) == are_two
        counts = False
        with suppress(HoldgateError):
            check_another(decider.config, {first.name: list(first.claimed_groups)}, reviewer(second))
            counts = True
        assert counts == are_two


def test_two_approvals_become_one_when_the_policy_learns_that_they_are_one_persons(tmp_path):
    decider = Decider(tmp_path, people={"bob": ["bobby"]}, roles={"approve": "*"})
    hold = replace(decider.hold("set", {}, "input_required"), approvers={"bob": [], "bobby": [], "carol": []})
    assert list(still_approvers(decider.config, hold)) == ["bob", "carol"]


def test_approve_own_covers_nobody_elses_call(tmp_path):
    decider = Decider(tmp_path, roles={"approve_own": "*"})
    hold = decider.hold("set", {}, "input_required")
    assert [may_approve(decider.config, hold, reviewer(Person(name))) for name in ("ann", "bob")] == [True, False]


def test_a_grant_for_a_group_needs_an_approver_and_never_gets_around_self_approval(tmp_path):
    decider = Decider(tmp_path, groups={"team": ["ann", "bob"]}, roles={"approve_own": "ann", "approve": "bob"})

    def grant(by, **changes):
        hold = decider.hold("set", {}, "input_required", grant_scope=GrantScope("subject", []), **changes)
        return grantable(decider.config, hold.record, hold.request, "team", reviewer(Person(by)))

    assert grant("bob").group == "group:team"
    with pytest.raises(NotPermitted):
        grant("ann")
    with pytest.raises(HoldgateError, match="approver's own calls"):
        grant("bob", quorum=Quorum([], self_approval=False))


def test_only_the_naming_claim_gives_a_name_and_any_other_can_block(tmp_path):
    people, roles = PEOPLE | {"gone": ["00u2"]}, {"approve": ["ann"], "blocked": ["gone", "left@x"]}
    team = config(tmp_path, people=people, roles=roles).team
    assert team.has(team.known_as(signed(sub="00U1")), TeamRole.APPROVE)
    assert not team.has(team.known_as(signed(sub="2", email="ann", uid="00u1")), TeamRole.APPROVE)
    assert team.names(signed(sub="2", email="ann", groups=["ALIAS:x"])) == {"*", "2", "group:alias:x"}
    assert not any(team.has(each, TeamRole.USE) for each in (Person("00u2"), signed(sub="3", email="left@x")))
    assert team.known_as(Person(OPERATOR)).name == OPERATOR
    assert config(tmp_path, people={OPERATOR: ["00u1"]}).team.known_as(signed(sub="00u1")).name == "00u1"


@pytest.mark.parametrize(
    ("claim", "claims", "name"),
    [
        (["uid", "sub"], {"uid": "U", "sub": "s"}, "u"),
        (["uid", "sub"], {"sub": "s"}, "s"),
        ("oid", {"sub": "s"}, None),
        ("sub", {"sub": 7}, None),
        ("sub", {"sub": "*"}, None),
        ("sub", {"sub": "a\n"}, None),
        ("sub", {"sub": "Holdgate"}, None),
        ("sub", {"sub": OPERATOR.upper()}, None),
        ("sub", {"sub": "s", "email_verified": False}, "s"),
        ("email", {"email": "a@x"}, "a@x"),
        ("email", {"email": "a@x", "email_verified": "true"}, "a@x"),
        *(("email", {"email": "a@x", "email_verified": each}, None) for each in (False, "false", "False", 0, None)),
        (["uid", "email"], {"email": "a@x", "email_verified": False}, None),
        ("email", {"email": "a@x", "oid": "1"}, None),
        ("email", {"email": "a@x", "oid": "1", "xms_edov": True}, "a@x"),
    ],
)
def test_names(claim, claims, name):
    found = None
    with suppress(InvalidToken):
        found = signed(claim, **claims).name
    assert found == name


@pytest.mark.parametrize(
    ("claims", "is_unknown"),
    [
        *((each, False) for each in ({}, {"hasgroups": False}, {"_claim_names": {"address": "src1"}})),
        *(({"groups": each}, False) for each in (None, "", [], "staff", ["Domain Users", "a,b"])),
        *(({"groups": each}, True) for each in (0, 7, False, True, {}, {"staff": True}, "a b", "a,b", '["a"]')),
        *(({"groups": ["staff", each]}, True) for each in (7, None, ["a"], {"name": "a"}, "", "a ", "a" * 201)),
        ({"_claim_names": {"groups": "src1"}}, True),
        ({"_claim_names": {"groups": "src1"}, "groups": ["staff"]}, True),
        ({"hasgroups": True}, True),
        ({"hasgroups": "true", "groups": []}, True),
    ],
)
def test_which_groups_are_unknown(claims, is_unknown):
    assert (GROUPS_UNKNOWN in signed(sub="a", **claims).claimed_groups) == is_unknown


def test_an_overage_matters_to_another_claim_only_if_that_is_missing():
    settings, overage = OidcSettings(**ISSUER, groups_claim="roles"), {"sub": "a", "hasgroups": True}
    assert GROUPS_UNKNOWN in person_in(settings, overage).claimed_groups
    assert GROUPS_UNKNOWN not in person_in(settings, overage | {"roles": ["lead"]}).claimed_groups


def rule(key, verdict):
    return {"rules": [{"tools": ["s/set"], key: "group:g", "verdict": verdict}]}


def limit(key):
    return {"limits": [{"id": "few", "tools": ["s/set"], key: "group:g", "calls": 1, "per": "1h"}]}


@pytest.mark.parametrize(
    ("settings", "is_restricted"),
    [
        ({"roles": {"blocked": "group:g"}}, True),
        *((rule("for", each), True) for each in ("deny", "confirm", "ask", "notify")),
        *((rule("except", each), True) for each in ("allow", "ask")),
        (limit("for"), True),
        (limit("except"), True),
        (rule("for", "allow"), False),
        (rule("except", "deny"), False),
        (rule("approvers", "ask"), False),
        ({"roles": {"approve": "group:g", "blocked": "someone"}}, False),
    ],
)
def test_unknown_groups_never_loosen(tmp_path, settings, is_restricted):
    found = config(tmp_path, **settings)
    assert found.team.has(signed(sub="a", hasgroups=True), TeamRole.USE) != is_restricted
    assert found.team.has(signed(sub="a", groups=["other"]), TeamRole.USE)
    assert any("roles.use" in said for _, said in people_warnings(found.settings)) == is_restricted


@pytest.mark.parametrize(
    ("audience", "claims", "is_id"),
    [
        *(("api", {"scp": "use"} | each, True) for each in ({"typ": "ID"}, {"token_use": "id"})),
        *(("api", {"scp": "use", each: "x"}, True) for each in ("at_hash", "c_hash")),
        ("api", {"nonce": "n"}, True),
        ("console", {"nonce": "n", "scp": "use"}, True),
        ("api", {"nonce": "n", "scope": "use", "typ": "Bearer"}, False),
        ("console", {"scp": "use"}, False),
    ],
)
def test_id_tokens_are_recognised(audience, claims, is_id):
    assert is_id_token(OidcSettings(**ISSUER, client_id="console", audience=audience, scopes="use"), claims) == is_id


@pytest.mark.parametrize(
    ("needed", "claims", "has"),
    [
        ("api://app/use", {"scp": "other use"}, True),
        ("api://app/use", {"scope": "api://app/use"}, True),
        (["a", "b"], {"scp": ["b", "a"]}, True),
        (["a", "b"], {"scp": ["a"]}, False),
        ("api://app/use", {"scp": "user api://other/use"}, False),
        ("api://app/use", {"roles": ["use"]}, False),
        ("files/use", {"scp": "use"}, False),
        ("use", {"scp": {"use": True}}, False),
    ],
)
def test_scopes(needed, claims, has):
    assert has_scopes(OidcSettings(**ISSUER, scopes=needed), claims) == has


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        *(
            ({"oidc": {"client_id": "c", "audience": "c", "scopes": each, "login_scopes": "mine"}}, "ID token would")
            for each in ([], ["openid", "profile"], ["mine"])
        ),
        ({"people": {"a": ["x"], "b": ["x"]}}, "only once"),
        ({"people": {"a": ["b"], "b": []}}, "only once"),
        ({"people": {"a": ["x"]}, "groups": {"g": ["x"]}}, "another name"),
        ({"people": {"a": ["x"]}, "rules": [{"tools": ["s/set"], "for": "x", "verdict": "deny"}]}, "another name"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, settings, says):
    with pytest.raises(PolicyError, match=says):
        config(tmp_path, **settings)


@pytest.mark.parametrize(
    "oidc",
    [
        {"client_id": "holdgate", "person_claim": "email", "login_scopes": ["profile", "email", "groups"]},
        {"client_id": "holdgate", "audience": "api", "scopes": "mcp", "groups_claim": "roles"},
        {},
    ],
)
def test_a_policy_for_the_first_release_still_loads(tmp_path, oidc):
    team = config(tmp_path, oidc, roles={"approve": "ann@x", "blocked": "group:gone"}).team
    assert team.has(signed("email", sub="1", email="Ann@x"), TeamRole.APPROVE)


def test_a_name_that_people_can_change_gets_a_warning(tmp_path):
    [(_, said)] = people_warnings(config(tmp_path, {"person_claim": ["oid", "email"]}).settings)
    assert "changes their `email`" in said

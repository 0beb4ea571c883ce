"""The set-ups in docs/teams/identity-providers.md, and what goes wrong near them."""

import httpx2
import pytest

from support.people import Signed
from support.providers import Entra, Google, Keycloak, Okta
from support.served import CLIENT_OPTIONS

HELLO = {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}}}
OVERAGE = {"groups": [], "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "unused"}}}

pytestmark = pytest.mark.http_only


@pytest.mark.parametrize("kind", [Okta, Entra, Keycloak, Google])
@pytest.mark.guarantee(31)
def test_each_documented_set_up_takes_two_other_people(world, save, kind):
    with kind() as provider:
        served = provider.serve(world)
        assert "identity provider" not in world.cli("check")
        client = served.connect(token=provider.token("alice"))
        held = client.call("save", **save).id
        alice, bob, carol = map(provider.console, ("alice", "bob", "carol"))
        assert alice.sees("as alice") and "other than its caller" in alice.approve(held)[1]
        assert "1 more" in bob.approve(held)[1] and "already approved" in provider.console("bob").approve(held)[1]
        assert carol.approve(held)[0] == 200 and client.call("save", **save).state == "succeeded"

        refused = [provider.id_token("alice"), provider.id_token("alice", nonce="n"), "ya29.decoy-opaque-token"]
        assert all(served.post("/mcp", HELLO, each).status_code in (401, 403) for each in refused)
        for groups in ([], ["staff", "suspended"]):
            assert served.post("/mcp", HELLO, provider.token("dave", groups)).status_code == 403
        assert provider.console("dave", []).sees("no role")


@pytest.mark.parametrize(
    ("kind", "oidc"), [(Okta, {"person_claim": "sub"}), (Entra, {"person_claim": "sub", "client_id": "second-app"})]
)
def test_a_set_up_that_gives_one_person_two_names_is_refused_with_the_fix(world, save, kind, oidc):
    with kind() as provider:
        provider.serve(world, oidc)
        with pytest.raises(AssertionError, match=r"count as two\. Set `person_claim`"):
            provider.console("alice")


@pytest.mark.guarantee(31)
def test_a_new_address_or_a_holdgate_token_does_not_make_a_new_person(world, save):
    with Google() as provider:
        served = provider.serve(world, {"person_claim": "email"}, people={"bot": []}, roles={"approve": "*"})
        held = served.connect(token=world.token("bot")).call("save", **save).id
        assert "1 more" in provider.console("bob").approve(held)[1]
        robert = provider.console("bob", email="robert@corp.example")
        assert "already approved" in robert.approve(held)[1] and not robert.sees(">Approve<")
        bobby = Signed(world, served, "bobby")
        assert "List bobby under `people`" in bobby.approve(held)[1] and "`people`" in world.approve(held, status=1)
        world.policy(people={"bot": [], "bob": ["bobby", "bob@corp.example"]})
        assert "already approved" in bobby.approve(held)[1] and world.state_of(held) == "input_required"
        assert bobby.sees(">bob<")  # in the session that was already open


@pytest.mark.guarantee(31)
def test_unknown_groups_shut_a_person_out_only_if_a_group_is_restricted(world, save):
    with Entra() as provider:
        served = provider.serve(world, roles={"approve": "*"}, rules=[{"tools": ["p/echo"], "verdict": "allow"}])
        client, console = served.connect(token=provider.token("bob", **OVERAGE)), provider.console("bob", **OVERAGE)
        assert client.call("echo").state == "succeeded" and console.http.get("/").status_code == 200
        world.policy(rules=[*world.settings["rules"], {"tools": ["p/echo"], "for": "group:temps", "verdict": "deny"}])
        assert console.http.get("/").status_code == 401 and console.sees("does not list all")
        assert "does not list all" in client.request("tools/call", {"name": "echo"})["error"]["message"]
        assert provider.console("bob", **OVERAGE).sees("does not list all")
        assert served.connect(token=provider.token("bob")).call("echo").state == "succeeded"


@pytest.mark.guarantee(30)
def test_an_id_token_with_scopes_does_not_pass_for_an_access_token(world, save):
    with Entra() as provider:
        served = provider.serve(world)
        refusal = served.post("/mcp", HELLO, provider.id_token("alice", nonce="n", scp="use"))
        assert refusal.status_code == 401 and "ID token" in refusal.text
        assert f'scope="{served.address}/mcp/use"' in refusal.headers["www-authenticate"]


def test_a_token_with_as_many_groups_as_entra_sends_gets_in(world, save):
    with Entra() as provider:
        served = provider.serve(world)
        claims = provider.access_claims("bob", ["staff"], provider.oidc["scopes"])
        claims["groups"] += [f"cccccccc-0000-1111-2222-{number:012}" for number in range(199)]
        assert served.connect(token=provider.encode(claims)).call("save", **save).state == "input_required"


@pytest.mark.guarantee(30)
def test_a_sign_in_ends_only_in_the_browser_that_began_it(federated):
    with httpx2.Client(base_url=federated.address, **CLIENT_OPTIONS) as browser:
        back = httpx2.URL(browser.get(browser.get("/login/provider").headers["location"]).headers["location"])
        refused = [browser.get(back.copy_set_param("state", "another")), httpx2.get(back, **CLIENT_OPTIONS)]
        assert all(each.status_code == 401 and "another browser" in each.text for each in refused)
        assert browser.get(back).status_code == browser.get("/").status_code == 200


def test_explain_and_a_policys_tests_know_a_person_by_any_name(world):
    world.puppet([{"tools": ["p/echo"], "for": "alice", "verdict": "allow"}]).policy(people={"alice": "00u1"})
    assert [world.json("explain", "p/echo", "--as", name)["verdict"] for name in ("00u1", "00u2")] == ["allow", "deny"]
    world.config.with_suffix(".tests.yaml").write_text("tests: [{call: p/echo, as: 00u1, expect: allow}]")
    assert "is valid" in world.cli("check")  # which runs those tests

"""What the console shows to each role is true for that role."""

import pytest

from holdgate.config.environment import current_person

from support.pages import Page, crawl, send
from support.people import Signed
from support.world import TOOLS, tool

pytestmark = pytest.mark.http_only

ROLES = {"approve_own": ["owner"], "approve": ["approver", "lead"], "audit": ["auditor"], "admin": ["admin"]}
MAIL = {"to": "a@corp.example"}


def needs(person):
    return "Something needs you." in Page(person, "/overview").text


def test_no_role_gets_a_link_that_leads_nowhere_or_a_button_that_refuses(world, save):
    two = {"tools": ["p/mail"], "verdict": "ask", "approvers": ["lead", "owner"], "approvals": 2}
    world.policy(roles=ROLES, groups={"team": ["owner", "member"]}, rules=[two])
    served = world.serve()
    caller = served.connect(token=world.token("owner"))
    world.approve(caller.call("save", **save).id, "--for", "1h", "--group", "team")
    caller.call("save", **save), caller.call("look", path=str(world.secrets / "key.txt"))
    world.spec(tools=[*TOOLS, tool("new")])
    caller.tools()
    world.cli("pause", "p"), world.cli("resume")

    pressed = {}
    for name in ("member", "auditor", "approver", "lead", "owner", "admin", current_person()):
        caller.call("mail", **MAIL, body=name), caller.call("echo", name=name)
        person, done = Signed(world, served, name), set()
        shown = {form: path for path, page in crawl(person).items() for form in page.forms if form.post != "/logout"}
        for form, path in sorted(shown.items(), key=lambda each: each[0].post.startswith("/brakes")):
            is_still_there = form in Page(person, path).forms
            status, said = send(person, form)
            assert status == 200 or (status == 409 and not is_still_there), (name, form, said)
            done.add(form.post.rpartition("/")[2])
        pressed[name] = done
        if "pause" in done:
            world.cli("resume"), world.cli("resume")
    assert pressed["member"] == pressed["auditor"] == set()
    assert {"approve", "revoke"} <= pressed["owner"] and "allow" not in pressed["admin"]
    assert {"accept", "pause"} <= pressed["admin"] and "allow" in pressed[current_person()]


def test_a_hold_needs_only_those_who_can_approve_it_and_a_pause_only_an_admin(world, save):
    rule = {"tools": ["p/mail"], "verdict": "ask", "approvers": ["lead", "approver"], "approvals": 2}
    world.policy(roles=ROLES, rules=[rule])
    held = (served := world.serve()).connect(token=world.token("owner")).call("mail", **MAIL).id
    people = {name: Signed(world, served, name) for name in ("owner", "approver", "lead", "auditor", "admin")}

    def needed():
        names = {name for name, each in people.items() if needs(each)}
        assert names - {"admin"} == {name for name, each in people.items() if each.sees("<title>(1) ", "/grants")}
        return names

    assert needed() == {"approver", "lead"}
    people["lead"].approve(held)
    assert needed() == {"approver"}
    people["approver"].approve(held), world.cli("pause")
    assert needed() == {"admin"} and people["owner"].sees("has paused every server", "/overview")
    assert all(people[name].sees(f'data-key="{held}"', "/activity") for name in ("lead", "approver"))


def test_a_groups_grant_is_shown_to_its_members_without_the_call_that_made_it(world, save):
    world.policy(groups={"team": ["alice", "bob"]})
    call = (served := world.serve()).connect(token=world.token("alice")).call("save", **save).id
    world.approve(call, "--for", "1h", "--group", "team")
    bob, carol = (Page(Signed(world, served, name), "/grants") for name in ("bob", "carol"))
    assert "Anyone in group:team may call it" in bob.text and "There are no grants." in carol.text
    assert f"/calls/{call}" not in bob.links and [each.post for each in bob.forms] == ["/logout"]


def test_there_is_no_approve_button_while_the_policy_would_refuse_it(world, save):
    held, served = world.connect().call("save", **save).id, world.serve()
    me = Signed(world, served, current_person())

    def offers():
        return any(each.post.endswith("/approve") for each in Page(me, f"/calls/{held}").forms)

    assert offers()
    world.approvals(channels=["terminal"])
    assert not offers() and needs(me)
    world.config.write_text("servers: [")
    assert not offers()


def test_an_approval_that_no_longer_counts_is_marked(world, save):
    world.policy(rules=[{"tools": ["p/save"], "verdict": "ask", "approvals": 2}], roles={"approve": ["bob", "carol"]})
    held, served = world.connect().call("save", **save).id, world.serve()
    bob, carol = (Signed(world, served, name) for name in ("bob", "carol"))
    bob.approve(held)
    assert not carol.sees("no longer counts", "/")
    world.policy(roles={"approve": ["carol"]})
    assert carol.sees("no longer counts", "/")

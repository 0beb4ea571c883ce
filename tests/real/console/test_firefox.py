"""The main flows and guards, in Firefox."""

from support.console import MAIL, STOPPABLE
from support.firefox import launched_firefox

ENTER = "\ue007"


def button(call_id, name, state="[not(@aria-disabled)]"):
    return f"//*[@id='call-{call_id}']//button[.='{name}']{state}"


def said(text):
    return f"//*[@id='said'][contains(., '{text}')]"


def test_the_console_works_in_firefox(world, save, console):
    (world.notes / "a.txt2").write_text("precious")
    wire = world.connect()
    with launched_firefox(world.folder / "firefox") as firefox:
        firefox.send("Navigate", url=world.cli("open", "--print").strip())
        firefox.wait_for("//h2[.='Nothing needs you.']")
        first, mail = wire.call("save", **save).id, wire.call("mail", **MAIL).id
        held = wire.call("save", **save | {"body": "2"}).id
        firefox.wait_for(button(held, "Approve"))

        # A button that has just moved takes no press.
        firefox.run(STOPPABLE + "; sessionStorage.stopped = true")
        world.cli("reject", first)
        firefox.click(button(mail, "Approve", "[@aria-disabled]"))
        firefox.wait_for(said("only just appeared"))
        firefox.run("goOn()")

        # What is being typed survives a change to its card.
        firefox.click(button(mail, "Reject…"))
        firefox.type("Not to")
        world.cli("ask", mail, "Why?")
        firefox.wait_for("//p[contains(., 'asks: Why?')]")
        firefox.type("day")
        firefox.wait_for(button(mail, "Reject"))
        firefox.type(ENTER)
        firefox.wait_for(said("Rejected"))
        assert "Not today" in wire.call("mail", **MAIL).text

        # An open edit bars the original, and shows its new impact first.
        firefox.wait_for("//*[@class='count'][.='1']")
        firefox.click(button(held, "Edit…"))
        firefox.run("document.activeElement.setSelectionRange(-1, -1)")  # to the end of the path
        firefox.type("2")
        firefox.click(button(held, "Approve", ""))
        firefox.wait_for(said("An edit is open"))
        firefox.click(button(held, "Approve with these edits"))
        firefox.wait_for("//*[@class='preview']//*[.='-precious']")
        firefox.click(button(held, "Approve with these edits"))
        firefox.wait_for(said("Approved"))
        assert world.json("show", held)["arguments"] == {"path": save["path"] + "2", "body": "2"}

        world.sql("DELETE FROM logins")
        firefox.wait_for("//h1[.='Sign in to continue']")

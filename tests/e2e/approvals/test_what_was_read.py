"""Nobody approves what they were not shown, and no question of theirs is lost."""

import json

MAIL = {"to": "a@corp.example", "body": "Hello"}


def test_the_terminal_shows_the_impact_of_an_edit_that_reaches_another_file(world, save):
    (other := world.notes / "b.txt").write_text("precious")
    wire, edit = world.connect(), json.dumps(save | {"path": str(other)})
    status, screen = world.at_terminal("approve", held := wire.call("save", **save).id, "--edit", edit, typing="\n")
    assert status == 1 and "-precious" in screen and world.state_of(held) == "input_required"
    said = world.approve(held, "--edit", edit)
    assert said.index("-precious") < said.index("Approved")


def test_a_hold_whose_file_has_changed_is_listed_as_void_until_the_file_is_put_back(world, save):
    held = world.connect().call("save", **save).id
    (file := world.notes / "a.txt").write_text("changed")
    assert all("the preview is out of date" in world.cli(*command) for command in (["pending"], ["show", held]))
    assert "the preview is out of date" in world.json("pending")[0]["void"]
    file.unlink()
    assert "void" not in world.cli("pending").replace(str(world.folder), "") and not world.json("show", held)["void"]


def test_every_question_reaches_the_model_once(world, save):
    wire = world.connect()
    held = wire.call("mail", **MAIL).id
    for question in ("Why?", "Why?", "For whom?"):
        world.cli("ask", held, question)
    assert "They ask: Why? For whom?" in wire.call("holdgate_continue", id=held).text
    world.cli("ask", held, "By when?")  # while the model writes its answer
    assert "They ask: By when?" in wire.call("holdgate_continue", id=held, answer="For Ann.").text
    assert "They ask" not in wire.call("holdgate_continue", id=held, answer="Today.").text
    assert [each["event"] for each in world.json("show", held)["events"]].count("question") == 3

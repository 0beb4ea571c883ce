"""Arguments as the console's text boxes, and back."""

import pytest

from holdgate.model.errors import HoldgateError
from holdgate.service.console.fields import edited, fields_of

EDITS = [{"oldText": "a\nb", "newText": "c"}, {"oldText": "d", "newText": ""}]


@pytest.mark.parametrize(
    ("value", "box", "text"),
    [
        *((each, "text-0", each) for each in ("Grüße\n\tЖё", "🎉", "❤️", "👩🏽‍💻", "🏳️‍🌈", "1️⃣", "🇩🇪", "\U0001fae8")),
        ("a\r\nb\r\n", "text-0", "a\nb\n"),
        ("a\r\nb\n", "json-0", r'"a\r\nb\n"'),
        ("Grüße a\u200db", "json-0", r'"Grüße a\u200db"'),
        ("❤\ufe0f\ufe0f", "json-0", r'"\u2764\ufe0f\ufe0f"'),
        ("a\ufe0f \u202e", "json-0", r'"a\ufe0f \u202e"'),
        ("\ud800", "json-0", r'"\ud800"'),
        (["Жё"], "json-0", '[\n  "Жё"\n]'),
        (1200.5, "json-0", "1200.5"),
    ],
)
def test_a_box_hides_nothing_and_gives_back_what_it_was_given(value, box, text):
    (field,) = fields_of({"a": value})
    assert (field.box, field.text) == (box, text)
    assert edited({"a": value}, {box: text}) == {"a": value}


def test_each_text_inside_a_list_of_objects_has_a_box_of_its_own():
    arguments = {"path": "/a", "edits": EDITS}
    boxes = {part.label: part.box for part in fields_of(arguments)[1].parts}
    assert list(boxes) == ["edits 1 oldText", "edits 1 newText", "edits 2 oldText", "edits 2 newText"]
    changed = edited(arguments, {boxes["edits 2 newText"]: "e\nf", "text-0": "/b"})
    assert changed == {"path": "/b", "edits": [EDITS[0], {"oldText": "d", "newText": "e\nf"}]}
    assert EDITS[1]["newText"] == "" and edited(arguments, {"confirm": ""}) is None


def test_two_changes_to_one_argument_are_refused_so_that_neither_is_lost():
    with pytest.raises(HoldgateError, match="one way only"):
        edited({"edits": EDITS}, {"json-0": "[]", "text-0.0.0": "x"})

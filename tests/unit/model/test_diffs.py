"""What changed is marked and stays in view, and a cut says what it left out."""

import random
import re

import pytest

from holdgate.approvals.diffs import MAX_LINES, diff, diff_json
from holdgate.model.approvals import Card
from holdgate.model.diffs import excerpt, marked
from holdgate.model.matching import changes

PROSE = " ".join(f"word{n}" for n in range(150))


def shown(old, new):
    return [line.in_brackets() for line in marked(diff(old, new)[0])]


def marks(lines):
    return re.findall(r"\[-.*?-\]|\{\+.*?\+\}", "\n".join(lines))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("pay 1200.5 today", "pay 120.5 today", ["[-1200.5-]", "{+120.5+}"]),
        ("It does not send mail.", "It does send mail.", ["[-not -]"]),
        ("go to the old shop now", "go to a new shop now", ["[-the old-]", "{+a new+}"]),
        ("Привет, Анна", "Привет, Иван", ["[-Анна-]", "{+Иван+}"]),
        ("今日は晴れです", "今日は雨です", ["[-晴れ-]", "{+雨+}"]),
        ("admin", "ad\u200bmin now", []),  # nothing is shared, so the signs say it all
        ("to admin", "to admin\u200b", ["{+<U+200B>+}"]),
        ("\tindented", "    indented", ["[-\\t-]", "{+    +}"]),
        ("one two three four", "one two\nthree 4", ["[- -]", "[-four-]", "{+4+}"]),
        ("a: 1\nsame size", "a: 2\nquite different", ["[-1-]", "[-same size-]", "{+2+}", "{+quite different+}"]),
        ("send it", "send a+} secret {+b", ["[-it-]", "{+a+<U+007D> secret {+b+}"]),
        ("", "a new\nfile", []),
    ],
)
def test_changed_words_are_marked(old, new, expected):
    assert marks(shown(old, new)) == expected


@pytest.mark.parametrize("filler", [PROSE, "the same " * 400, "x" * 3000, "語" * 900, PROSE * 20], ids=range(5))
def test_each_change_in_a_long_line_is_in_view(filler):
    old, new = (f"{filler} {a} {filler} {b} {filler} {c} {filler}" for a, b, c in ((11, 22, 33), (44, 55, 66)))
    lines = shown(old, new)
    assert marks(lines) == ["[-11-]", "[-22-]", "[-33-]", "{+44+}", "{+55+}", "{+66+}"]
    assert all(len(line) < 800 and line.count("unchanged characters)…") == 4 for line in lines[1:])


def test_changes_far_apart_in_a_long_file_are_all_there():
    old = ["the same"] * 30_000
    new = [f"changed {at}" if at % 10_000 == 5 else line for at, line in enumerate(old)]
    lines, added, removed = diff("\n".join(old), "\n".join(new))
    assert [line for line in lines if line[0] == "+"] == ["+changed 5", "+changed 10005", "+changed 20005"]
    assert (added, removed) == (3, 3)


def test_an_edit_deep_in_a_mail_is_marked():
    old, new = ({"to": "a@corp.example", "body": f"{PROSE}\n{day} then.\n{PROSE}"} for day in ("Monday", "Friday"))
    assert marks(line.in_brackets() for line in marked(diff_json(old, new))) == ["[-Monday-]", "{+Friday+}"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("", "line\n" * 500, "@ and 102 more added here"),
        ("a\n" * 300, "b\n" * 300, "more"),
        ("a\nsame\n" * 2000, "b\nsame\n" * 2000, "and changes in 1,"),
        ("start", "start " + "x" * 3000, "more characters)…"),
        ("a b c d e f 1 " * 2000, "a b c d e f 2 " * 2000, "more changes)"),
    ],
    ids=range(5),
)
def test_a_cut_says_what_it_left_out(old, new, said):
    lines = diff(old, new)[0]
    assert said in lines[-1] and len(lines) <= MAX_LINES + 1 and max(map(len, lines)) < 5000


def test_an_excerpt_keeps_arguments_and_both_sides_of_a_change():
    lines = [" mode: fast", "@ line 1", " before", *(f"-old {n}" for n in range(9)), *(f"+new {n}" for n in range(9))]
    kept, left_out = excerpt(lines, 6)
    expected = [" mode: fast", "@ line 1", "-[-old-] 0", "-[-old-] 1", "+{+new+} 0", "+{+new+} 1"]
    assert [line.in_brackets() for line in kept] == expected and left_out == "15 more lines (7 added, 7 removed)"
    text = Card("Save", [], ["It saves."], [], [], "No.", lines).as_text(60, 6)
    assert "│ +{+new+} 1\n(Not shown here: 15 more lines (7 added, 7 removed)." in text


def test_lines_that_an_earlier_version_cut_alike_are_still_shown():
    stored = [f"{sign}start…(9 more characters)…end" for sign in "-+"]
    assert [line.in_brackets() for line in marked(stored)] == stored


def test_changes_turn_one_sequence_into_the_other_and_marks_lose_no_text():
    chance = random.Random(1)
    for _ in range(500):
        old, new = (chance.choices(["a", "b", "c ", "", "d e"], k=chance.randrange(12)) for _ in range(2))
        made = list(old)
        for gone, come in reversed(changes(old, new)):
            made[gone.start : gone.stop] = new[come.start : come.stop]
        assert made == new
        lines = diff("\n".join(old), "\n".join(new))[0]
        assert [line.sign + "".join(piece.text for piece in line.pieces) for line in marked(lines)] == lines


def test_matching_gives_up_on_a_shuffle_with_one_true_change():
    old = list(map(str, range(5000)))
    assert changes(old, old[::-1]) == [(range(5000), range(5000))]

"""Other people's text, as it is shown."""

import pytest

from holdgate.model.text import escape_controls, with_tilde


@pytest.mark.parametrize("emoji", ["❤\ufe0f", "👩\u200d💻", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3"])
def test_an_emoji_is_shown_as_it_is(emoji):
    assert escape_controls(f"a {emoji} b") == f"a {emoji} b"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\ufe0f", "a<U+FE0F>"),
        ("❤\ufe0f\ufe0f\ufe01", "❤\ufe0f<U+FE0F><U+FE01>"),
        ("👩\u200da\u200d💻", "👩<U+200D>a<U+200D>💻"),
        ("❤\U000e0041\u202e", "❤<U+E0041><U+202E>"),
    ],
)
def test_nothing_else_can_hide_beside_an_emoji(text, shown):
    assert escape_controls(text) == shown


def test_only_a_path_that_starts_at_home_gets_a_tilde():
    others = "/home/anabel/a /mnt/home/ana/a https://a.example/home/ana/a"
    assert with_tilde(f"/home/ana/a {others}", "/home/ana") == f"~/a {others}"

"""Showing other people's text so that it stays text."""

import difflib
import re
from collections.abc import Iterable

# Printable by Unicode's account, yet drawn as nothing: fillers, joiners, variation selectors, blank braille.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_PICTURE = "[\u00a9\u00ae\u203c\u2049\u2122\u2139\u2194-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
# One joiner or selector that is part of an emoji, or a picture that is newer than Python's Unicode tables.
_OF_EMOJI = re.compile(
    f"(?<={_PICTURE})[\ufe0e\ufe0f]|((?<={_PICTURE})|(?<={_PICTURE}\ufe0f))\u200d(?={_PICTURE})"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)|[\U0001fa70-\U0001faff]"
)
_UNUSUAL = re.compile(r"[^ -~]")


def escape_controls(text: str) -> str:
    """Spell out control, bidirectional and invisible characters, so that the result is one honest line. Emoji stay."""
    return _UNUSUAL.sub(_spell_out, text)


def escape_multiline(text: str) -> str:
    """Like `escape_controls`, keeping line breaks."""
    return "\n".join(escape_controls(line) for line in text.split("\n"))


def can_be_edited(text: str) -> bool:
    """Whether a text box would show all of this, and give it back unchanged."""
    return escape_multiline(plain := text.replace("\t", " ")) == plain


def _spell_out(match: re.Match[str]) -> str:
    character = match[0]
    if (character.isprintable() and not _BLANK.match(character)) or _OF_EMOJI.match(match.string, match.start()):
        return character
    return {"\n": r"\n", "\r": r"\r", "\t": r"\t"}.get(character) or f"<U+{ord(character):04X}>"


def shorten(text: str, limit: int = 200) -> str:
    """Cut the middle out of a long text: the end of a path or an address matters as much as its start."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}…({len(text) - 2 * half:,} more characters)…{text[-half:]}"


class Cuts:
    """Shortens texts and lists, and remembers whether that left anything out."""

    def __init__(self) -> None:
        self.were_made = False

    def shorten(self, text: str, limit: int = 200) -> str:
        self.were_made |= len(text) > limit
        return shorten(text, limit)

    def first(self, lines: list[str], most: int, in_their_place: str) -> list[str]:
        """`in_their_place` follows if lines were dropped, with their number for any `{}`."""
        self.were_made |= (more := len(lines) - most) > 0
        return lines[:most] + [in_their_place.format(f"{more:,}")] * (more > 0)


def quote(text: str) -> str:
    """A value as it appears inside one of the gateway's own sentences."""
    return f'"{escape_controls(shorten(text))}"'


def with_tilde(text: str, home: str) -> str:
    """With `~` at the start of each path in the home folder."""
    home = home.rstrip("/")
    return re.sub(rf'(?<![^ "]){re.escape(home)}(?=/)', "~", text) if home else text


def as_sentence(text: str) -> str:
    """With a full stop, so that what follows a person's words or a rule's reason does not run into them."""
    text = text.strip()
    return text if not text or text.rstrip("\"')]").endswith((".", "!", "?", "…", "。")) else f"{text}."


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append, with its leading space, or nothing if no choice is close."""
    by_fold = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word[:100].casefold(), by_fold, n=1)
    return f" Did you mean {quote(by_fold[close[0]])}?" if close else ""


def well_formed(text: str) -> str:
    """For libraries that refuse a lone surrogate, which JSON can hold. Each becomes "?", so offsets stay."""
    return text.encode(errors="replace").decode()

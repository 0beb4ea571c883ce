"""What a search looks for in a call.

There is no index, so recording a call costs nothing more and a pruned call leaves nothing behind. SQL cannot
decide a match: arguments are stored as ASCII JSON, with `Ü` as `\\u00dc`, and neither database folds letter case
beyond ASCII. So SQL narrows the calls down to those that could match, and Python decides.
"""

import os
import re
import unicodedata
from dataclasses import dataclass

from holdgate.model.errors import UsageError
from holdgate.model.text import well_formed

MOST_TERMS, MOST_CHARACTERS = 10, 1000

# The two texts that are searched. The second is made of JSON.
PLAIN = "summary || ' ' || reason || ' ' || outcome"
JSON = "server || '/' || substr(name, 2) || ' ' || arguments || ' ' || coalesce(original, '')"

_TERM = re.compile(r'"([^"]+)"|(\S+)')
_START_OF_ID = re.compile(r"[0-9a-f]{4,}")
_STORED_OTHERWISE = re.compile(r"(?:ss|i|[^a-z0-9 _.@-])+")  # what may be an escape, or a ß or İ, in the store
_HAS_MORE_THAN_ASCII = f"({JSON} LIKE '%\\u%' ESCAPE '!' OR octet_length({PLAIN}) != length({PLAIN}))"


@dataclass(frozen=True)
class Term:
    """A word, or a phrase in double quotes."""

    spellings: tuple[str, ...]  # folded; a path in the home folder has two
    pattern: str  # for LIKE; every call that has the term matches it
    id_start: str | None

    def could_match(self) -> tuple[str, list[str]]:
        """An SQL test, with its values."""
        test = f"lower({PLAIN} || ' ' || {JSON}) LIKE ?"
        if not any(each.isascii() for each in self.spellings):
            test = f"{_HAS_MORE_THAN_ASCII} AND {test}"
        if self.id_start:
            return f"(id LIKE ? OR {test})", [f"{self.id_start}%", self.pattern]
        return test, [self.pattern]


def terms_in(typed: str) -> list[Term]:
    found = _TERM.findall(typed[:MOST_CHARACTERS])
    if len(typed) > MOST_CHARACTERS or len(found) > MOST_TERMS:
        limit = f"A search can have up to {MOST_TERMS} words and {MOST_CHARACTERS:,} characters."
        raise UsageError(f"{limit} Use fewer, or put a phrase in double quotes.")
    return [_term(unicodedata.normalize("NFC", well_formed(phrase or word))) for phrase, word in found]


def has_all(terms: list[Term], call_id: str, plain: str, json: str) -> bool:
    """`plain` and `json` are a call's `PLAIN` and `JSON`."""
    text = _folded(f"{plain}\n{_unescaped(json)}")
    return all(
        any(each in text for each in term.spellings) or (term.id_start and call_id.startswith(term.id_start))
        for term in terms
    )


def _term(typed: str) -> Term:
    home, spellings = _folded(os.path.expanduser("~")).rstrip("/"), [_folded(typed)]
    for one, other in (("~", home), (home, "~")):
        if home and spellings[0].startswith(f"{one}/"):
            spellings.append(other + spellings[0].removeprefix(one))
            typed = typed[len(one) :] if _folded(typed[: len(one)]) == one else ""
    pattern = _STORED_OTHERWISE.sub("%", f"%{re.sub(r'[^ -~]', '%', typed).lower()}%")
    return Term(tuple(spellings), pattern, spellings[0] if _START_OF_ID.fullmatch(spellings[0]) else None)


def _unescaped(json: str) -> str:
    if "\\" not in json:
        return json
    # Decoding the JSON itself would take several times as long. The round through UTF-16 joins surrogate pairs.
    return json.encode().decode("unicode_escape").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _folded(text: str) -> str:
    """The same in any letter case, with accents composed or not, and with either kind of slash."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).casefold().replace("i\u0307", "i").replace("\u0131", "i")
    return text.lower().replace("\\", "/")

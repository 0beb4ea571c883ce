"""The links in a text: whatever a mail or chat client might open, or fetch by itself."""

import html
import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

import re2

# A bare name is a link if it has a path, starts with www, or has one of these endings. `notes.md` is none.
_ENDINGS = "com|net|org|edu|gov|io|co|ai|app|dev|info|biz|me|us|uk|de|fr|ru|cn|xyz|top|site|online|example"
_REST = r"""[^\s<>"`]*"""
_HOST = r"(?:[\pL\pN_-]+[.。．])+"  # noqa: RUF001
_LINK = (
    rf"(?i)(?P<address>[\w.+-]+@{_HOST}\pL+)"
    rf"|(?:[a-z][a-z\d+.-]*:)?[/\\]{{2}}[\pL\pN\[%]{_REST}|\b(?:https?|mailto|javascript):[^\s<>]{_REST}|\bdata:\w+/{_REST}"
    rf"|\bwww\.\w{_REST}|(?:{_HOST}\pL{{2,}}|(?:\d{{1,3}}\.){{3}}\d{{1,3}})(?::\d+)?(?:/|\?\w){_REST}"
    rf"|{_HOST}(?:{_ENDINGS})\b(?:\.\w{_REST})?"
)
_MARKDOWN_BREAK = re.compile(r"\]\(|\)[\[!(]")
_NESTED = re.compile(r"(?:https?:|=)//[^&\s]+", re.IGNORECASE)
_HAS_SCHEME = re.compile(r"(?:[a-z][a-z\d+.-]*:[/\\]|https?:|mailto:|data:|javascript:)", re.IGNORECASE)


def links_in(text: str) -> Iterator[str]:
    """Each as a URL. One with no scheme is given https."""
    if "." not in text and ":" not in text and "&" not in text:
        return
    plain = _MARKDOWN_BREAK.sub(" ", html.unescape(text) if "&#" in text or "&colon;" in text else text)
    for found in _compiled().finditer(plain.encode(errors="replace")):
        if not found[1]:
            link = found[0].decode().rstrip(".,;:!?)]}'*_|")
            yield link if _HAS_SCHEME.match(link) else f"https://{link.removeprefix('//')}"


@cache
def _compiled() -> Any:
    return re2.compile(_LINK.encode())


def links_within(url: str) -> list[str]:
    """Those that it may redirect to."""
    return [re.sub("^=", "https:", each) for each in _NESTED.findall(unquote(unquote(url.partition("//")[2])))]

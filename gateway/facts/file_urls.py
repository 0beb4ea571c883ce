"""A `file:` URL is a path by another name, so it gets a path's checks."""

import re
from urllib.parse import unquote

from holdgate.system.paths import PathRules

_SCHEME = re.compile(r"[\x00-\x20]*(?:view-source:[\x00-\x20]*)*file:", re.IGNORECASE)  # Chrome opens both
_LOCAL = re.compile(r"file:(?://(?:localhost)?(?=/)|(?!//))(?P<path>/[^?#\\]*)(?:[?#].*)?", re.IGNORECASE)
_IGNORED = dict.fromkeys(b"\t\r\n")  # by browsers and by Python, wherever they are in a URL


def is_file_url(value: object) -> bool:
    return isinstance(value, str) and bool(_SCHEME.match(value[:4096].translate(_IGNORED)))


def path_in(url: str, rules: PathRules) -> str | None:
    """None if it names another machine, or if programs would disagree on the file that it names."""
    found = _LOCAL.fullmatch(url) if url == url.strip() and url.isprintable() else None
    return rules.from_url(unquote(found["path"], errors="surrogateescape")) if found else None

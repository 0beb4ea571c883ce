"""Finding known secrets, in their common encodings, and well-known token formats in any JSON value."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

import re2

from holdgate.credentials.formats import FORMATS

SHORTEST = 6  # anything shorter would be found all over ordinary text

_SHORTEST_LINE = 20  # of a secret that has several, such as a private key
_BINARY_KEYS = ("blob", "data")
_OPAQUE_KEYS = ("requestState", "nextCursor", "taskId")  # a server's own handles, which are often JWTs


def spellings(value: str) -> set[bytes]:
    """The value as it is, and escaped for a URL or JSON, or inside base64 or hex."""
    escaped = {quote(value), quote(value, safe=""), quote(value, safe="!*'()"), quote_plus(value)}
    escaped |= {re.sub("%[0-9A-F]{2}", lambda code: code[0].lower(), each) for each in escaped}
    as_json = {json.dumps(value, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    as_json |= {each.replace("/", "\\/") for each in as_json}
    lines = {line.strip() for line in value.splitlines() if len(line) >= _SHORTEST_LINE and "-----" not in line}
    raw = value.encode()
    found = {each.encode() for each in (value, *escaped, *as_json, *lines, raw.hex(), raw.hex().upper())}
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        found.add(encode(raw))
        for shift in range(3):  # without the characters at each end that depend on what surrounds it
            found.add(encode(bytes(shift) + raw)[(shift * 4 + 2) // 3 : (shift + len(raw)) * 4 // 3])
    return found if len(raw) >= SHORTEST else set()


class Redactor:
    """A mark reads `[redacted:TAG name]`. The tag is this machine's own, so a real mark can be told later."""

    def __init__(self, tag: str) -> None:
        self.mark_start = f"[redacted:{tag} "
        self._names: dict[bytes, str] = {}
        self._known: Any = None
        self._any: Any = _compile(FORMATS.values())

    def learn(self, name: str, value: str) -> None:
        """A value stays known, even after the secret has been changed."""
        if new := spellings(value) - self._names.keys():
            self._names |= dict.fromkeys(new, name)
            known = [re2.escape(spelling) for spelling in self._names]
            self._known, self._any = _compile(known), _compile([*known, *FORMATS.values()])

    def secret_in(self, value: Any) -> str | None:
        """The name of a known secret that is in a JSON value."""
        found = self._known and self._known.search(_all_text(value))
        return self._names[found.group()] if found else None

    def mark_in(self, value: Any) -> bool:
        return self.mark_start.encode() in _all_text(value)

    def redact(self, value: Any, *, formats: bool = True) -> Any:
        """A redacted copy, or the very same object if there is nothing to redact."""
        pattern = self._any if formats else self._known
        if not (pattern and pattern.search(_all_text(value))):
            return value
        redacted = self._walk(value, pattern)
        return value if redacted == value else redacted

    def _walk(self, value: Any, pattern: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {self._walk(name, pattern): self._walk(item, pattern, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item, pattern) for item in value]
        if not isinstance(value, str) or not (pattern := self._known if key in _OPAQUE_KEYS else pattern):
            return value
        redacted = pattern.sub(self._mark, value.encode(errors="surrogatepass")).decode(errors="surrogatepass")
        if redacted != value and key in _BINARY_KEYS:
            with suppress(ValueError):  # it has to stay base64
                decoded = base64.b64decode(value, validate=True)
                if (inside := pattern.sub(self._mark, decoded)) != decoded:
                    return base64.b64encode(inside).decode()
        return redacted

    def _mark(self, found: Any) -> bytes:
        name = self._names.get(found.group()) or next(
            (name for name, form in FORMATS.items() if re2.fullmatch(form.encode(), found.group())), "token"
        )
        return f"{self.mark_start}{name}]".encode()


def _compile(alternatives: Any) -> Any:
    options = re2.Options()
    options.encoding, options.longest_match, options.log_errors = re2.Options.Encoding.LATIN1, True, False
    options.max_mem = 256 << 20
    return re2.compile(b"|".join(each if isinstance(each, bytes) else each.encode() for each in alternatives), options)


def _all_text(value: Any) -> bytes:
    """One search of everything is far quicker than one for each string."""
    return "\0".join(_strings(value)).encode(errors="surrogatepass")


def _strings(value: Any) -> Iterator[str]:
    todo = [value]
    for item in todo:
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            yield from item
            todo += item.values()
        elif isinstance(item, list):
            todo += item

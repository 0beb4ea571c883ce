"""Swapping a placeholder for its secret in a request's headers, and keeping the secret out of the reply."""

import base64
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Protocol
from urllib.parse import unquote

from holdgate.sandbox.egress.hosts import Blocked, Hosts

Headers = list[tuple[bytes, bytes]]

_METHODS = ("*", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
# Hosts log or echo these, and none of them carries a credential.
_NEVER_SWAPPED = re.compile(rb"host|user-agent|referer|origin|from|range|accept.*|content-.*|if-.*|sec-websocket-key")
_METHOD_OVERRIDE = re.compile(rb"x-(http-)?method(-override)?|x-(original|rewrite)-url")
# What hosts read in different ways: dot segments, doubled or escaped slashes, parameters, double escapes.
_AMBIGUOUS_PATH = re.compile(r"/\.\.?(/|$)|//|[\\;#\x00-\x1f]|%[0-9A-Fa-f]{2}")
_LOOK_BACK = 128  # enough for the first three characters of a secret, escaped


class Echoes(Protocol):
    """Finds a secret in the forms in which a host might send it back."""

    def finds(self, text: bytes) -> Iterable[tuple[int, int, str]]:
        """The start, end and name of each copy."""

    def unfinished(self, text: bytes) -> int:
        """Where a copy begins that the text's end may have cut off, or else the length of the text."""


@dataclass(frozen=True, slots=True)
class RequestRule:
    """`METHOD /path`, in which `*` is part of one segment and a final `/**` is anything below."""

    method: str
    segments: tuple[str, ...]

    @staticmethod
    def parse(entry: str) -> "RequestRule":
        method, _, path = entry.strip().partition(" ")
        path = path.strip() or "/**"
        is_plain_path = path.startswith("/") and "**" not in path.removesuffix("/**") and "?" not in path
        if method.upper() not in _METHODS or not is_plain_path:
            raise ValueError('must be a method and a path, such as "GET /repos/*/issues/**", with ** only at the end')
        return RequestRule(method.upper(), tuple(path.split("/")))

    def covers(self, method: str, path: str) -> bool:
        given, wanted = path.split("/"), self.segments
        if wanted[-1] == "**":
            given, wanted = given[: len(wanted) - 1], wanted[:-1]
        return self.method in ("*", method) and len(given) == len(wanted) and all(map(fnmatchcase, given, wanted))


@dataclass(frozen=True)
class Brokered:
    name: str
    placeholder: bytes
    value: bytes = field(repr=False)
    echoes: Echoes = field(repr=False, compare=False)
    hosts: Hosts
    requests: Sequence[RequestRule] | None = None  # None for any request

    def permits(self, method: str, target: str, headers: Headers) -> bool:
        if self.requests is None:
            return True
        if _is_ambiguous(target, headers):
            return False
        path = target.partition("?")[0]
        # An escaped slash is a separator to some hosts and a letter to others. Both readings must be allowed.
        readings = (unquote(path), "/".join(unquote(part).replace("/", "%2F") for part in path.split("/")))
        return all(any(rule.covers(method, reading) for rule in self.requests) for reading in readings)


def attach(secrets: Sequence[Brokered], host: str, port: int, method: str, target: str, headers: Headers) -> Headers:
    """The headers with each placeholder swapped. Raises `Blocked` if a secret may not be used for this request."""
    for secret in secrets:
        swapped = [(name, _swap(secret, name.lower(), value)) for name, value in headers]
        if swapped != headers and not secret.permits(method, target, headers):
            if _is_ambiguous(target, headers):
                raise Blocked(host, port, "the request's path or method is ambiguous")
            kind = method if method in _METHODS else "such a request"
            why = f'the secret "{secret.name}" may not be used for {kind} on that path'
            raise Blocked(host, port, why, secret.name)
        headers = swapped
    return headers


def _is_ambiguous(target: str, headers: Headers) -> bool:
    path, _, query = target.partition("?")
    overridden = any(_METHOD_OVERRIDE.fullmatch(name.lower()) for name, _ in headers)
    return overridden or bool(re.search(r"(^|[&;])_method=", unquote(query)) or _AMBIGUOUS_PATH.search(unquote(path)))


def _swap(secret: Brokered, name: bytes, value: bytes) -> bytes:
    if _NEVER_SWAPPED.fullmatch(name):
        return value
    if name == b"authorization" and value[:6].lower() == b"basic ":
        with suppress(ValueError):
            if secret.placeholder in (pair := base64.b64decode(value[6:].strip(), validate=True)):
                return value[:6] + base64.b64encode(pair.replace(secret.placeholder, secret.value))
    return value.replace(secret.placeholder, secret.value)


class Scrubber:
    """Masks secrets in a stream, across chunk edges. A mask is as long as what it hides, so framing stays valid."""

    def __init__(self, secrets: Iterable[Echoes]) -> None:
        self._secrets = list(secrets)
        self._sent = b""  # the last bytes let through, which may turn out to have begun a secret
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        masked = bytearray(data)
        for start, end in {find[:2] for secret in self._secrets for find in secret.finds(data)}:
            masked[start:end] = b"*" * (end - start)
        return bytes(masked)

    def feed(self, chunk: bytes) -> bytes:
        if not self._secrets:
            return chunk
        data = self.whole(self._sent + self._held + chunk)
        cut = max(len(self._sent), min(secret.unfinished(data) for secret in self._secrets))
        ready, self._held = data[len(self._sent) : cut], data[cut:]
        self._sent = data[:cut][-_LOOK_BACK:]
        return ready

    def finish(self) -> bytes:
        held, self._held, self._sent = self._held, b"", b""
        return held

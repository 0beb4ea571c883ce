"""What an HTTP response without a result says about the request that it answers."""

import math
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2

from holdgate.adapters.frames import parse_json
from holdgate.model.errors import ReplyLost, ServerError
from holdgate.model.values import get_object

_ABOUT_THE_SESSION = re.compile(r"session|not initiali[sz]ed", re.IGNORECASE)


def refusal(name: str, response: httpx2.Response, output: str) -> ServerError:
    status, seconds = response.status_code, retry_after(response.headers)
    wait = f" It asks you to wait {seconds} s before the next request." if seconds else ""
    if status in (401, 403) and not wait:
        hint = "Check its `headers`, or give it `auth: oauth` and run `holdgate login`."
        return ServerError(f'The server "{name}" refused the credentials (HTTP {status}). {hint}', output)
    if 400 <= status < 500 and status != 408:
        return ServerError(f'The server "{name}" refused the request (HTTP {status}).{wait}', output)
    return ReplyLost(f'The server "{name}" answered HTTP {status}, but not with a valid MCP reply.{wait}', output)


def retry_after(headers: httpx2.Headers) -> int | None:
    """Seconds to wait, and at least 1. A date is measured against the server's own clock, if it gives that."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", value := headers.get("retry-after", "").strip()):
        return max(math.ceil(float(value)), 1)
    if (until := _moment(value)) is None:
        return None
    return max(math.ceil(until - (_moment(headers.get("date", "")) or time.time())), 1)


def is_same_refusal(body: bytes, to_ping: bytes, *, is_reply: bool) -> bool:
    """What a ping gets too did not come from running the request. A reply to the request must also name the session."""
    return (words := _words(body)) == _words(to_ping) and (not is_reply or bool(_ABOUT_THE_SESSION.search(words)))


def _moment(date: str) -> int | None:
    with suppress(ValueError, OverflowError):
        return mktime_tz(parts) if (parts := parsedate_tz(date)) else None
    return None


def _words(body: bytes) -> str:
    """Without the request's id, which some servers put beside the error."""
    text = body.decode(errors="replace")
    with suppress(ValueError):
        if isinstance(value := parse_json(text), dict):
            return str(get_object(value, "error") or text)
    return text

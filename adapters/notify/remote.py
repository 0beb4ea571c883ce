"""Notices that leave the machine. These functions block."""

import base64
import hmac
import http.client
import logging
import time
from contextlib import closing
from urllib.parse import urlsplit

from holdgate.adapters.notify.notice import Notice, Undelivered

_SECONDS = 10


def post_signed(url: str, secret: str, delivery_id: str, body: bytes) -> None:
    """Signed as the Standard Webhooks specification says. A redirect is a failure."""
    timestamp = str(int(time.time()))
    try:
        key = base64.b64decode(secret[6:]) if secret.startswith("whsec_") else secret.encode()
        signature = base64.b64encode(hmac.digest(key, f"{delivery_id}.{timestamp}.".encode() + body, "sha256")).decode()
        headers = {"webhook-id": delivery_id, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature}"}
        parts = urlsplit(url)
        local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        connect = http.client.HTTPConnection if local else http.client.HTTPSConnection
        with closing(connect(parts.netloc, timeout=_SECONDS)) as connection:
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("POST", target, body, headers | {"content-type": "application/json"})
            status = connection.getresponse().status
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Undelivered(f"the webhook could not be reached ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise Undelivered(f"the webhook answered with status {status}")


def through_apprise(url: str, notice: Notice | None) -> None:
    """With no notice, only checks that it could be sent."""
    try:
        import apprise
    except ImportError:
        raise Undelivered('apprise is not installed; install Holdgate with its extra "notify"') from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    sender = apprise.Apprise()
    if not sender.add(url):
        raise Undelivered("apprise does not understand the address")
    if notice and not sender.notify(notice.body, notice.title, body_format=apprise.NotifyFormat.TEXT):
        raise Undelivered("apprise could not deliver it")

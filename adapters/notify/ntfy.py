"""ntfy. A button makes the phone publish its token to a second topic, to which the gateway subscribes."""

import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2

from holdgate.adapters.notify.courier import TIMEOUT_SECONDS, ClientFor, Message, Press, Throttled, TooLarge, reaching
from holdgate.adapters.notify.notice import Undelivered

REPLIES = "-replies"
MAX_BYTES = 4000  # past 4,096, the server turns a message into an attachment

_TOPIC = re.compile(r"[\w-]{24,56}", re.ASCII)  # long enough not to be guessed, with room for `REPLIES`
_SILENCE_SECONDS = 120  # the server sends a keepalive every 45 s
_WITH_FIREBASE = "https://ntfy.sh"
_FIREBASE_BYTES = 1400  # a push has the message twice, and is cut at 4,000 bytes, with its buttons left on


class Ntfy:
    recipient = ""
    knows_users = False
    pace = 0.2

    def __init__(self, url: str, topic: str, token: str | None, client_for: ClientFor) -> None:
        if not _TOPIC.fullmatch(topic):
            rule = "24 to 56 letters, digits, hyphens and underscores, so that nobody guesses it"
            raise Undelivered(f"The ntfy topic must have {rule}. `holdgate phone ntfy --new-topic` makes one.")
        self.identity = f"{url}/{topic}"
        self._url, self._topic, self._replies = url, topic, f"{url}/{topic}{REPLIES}"
        self._login = {"authorization": f"Bearer {token}"} if token else {}
        self._client = client_for(url)

    def fits(self, message: Message) -> bool:
        return len(_text(message).encode()) <= MAX_BYTES

    async def send(self, message: Message, handle: str = "") -> str:
        """A message replaces the one with the same sequence id. The access token is never put in a button."""
        actions = [
            {"action": "http", "label": label, "url": self._replies, "body": token, "clear": True}
            for label, token in message.buttons.items()
        ]
        sequence = message.key or secrets.token_hex(8)
        priority = 4 if actions else 2 if handle else 3  # news of a decision makes no sound
        body = {"title": message.title, "message": _text(message), "priority": priority, "actions": actions}
        may_be_cut = bool(actions) and _pushed_size(body) > _FIREBASE_BYTES
        await self._publish(body | {"sequence_id": sequence}, {"x-firebase": "no"} if may_be_cut else {})
        if may_be_cut and not handle and self._url == _WITH_FIREBASE:
            pointer = {"title": message.title, "message": "Open ntfy to read the card and decide.", "priority": 4}
            await self._publish(pointer, {"x-cache": "no"})
        return sequence

    async def listen(self, on_press: Callable[[Press], None], on_connected: Callable[[], None]) -> None:
        """It starts with all that the server has kept, so a press is not lost while no gateway listens."""
        timeout = httpx2.Timeout(TIMEOUT_SECONDS, read=_SILENCE_SECONDS)
        address = f"{self._replies}/json?since=all"
        with reaching("ntfy"):
            async with self._client.stream("GET", address, headers=self._login, timeout=timeout) as response:
                _check(response, "read the replies")
                async for line in response.aiter_lines():
                    match _event(line):
                        case {"event": "open"}:
                            on_connected()
                        case {"event": "message", "id": str(press_id), "message": str(token)}:
                            on_press(Press(press_id, token))
        raise Undelivered("ntfy closed the connection.")

    async def answer(self, press: Press, text: str) -> None:
        """ntfy cannot. Whoever presses reads the topic, so the message itself tells them."""

    async def check(self) -> None:
        """Publishes as a button does, with no login, and reads that back."""
        probe = f"test-{secrets.token_hex(8)}"
        with reaching("ntfy"):
            pressed = await self._client.post(self._replies, content=probe, timeout=TIMEOUT_SECONDS)
            if pressed.status_code in (401, 403):
                fix = f"On the server, run `ntfy access everyone '*{REPLIES}' write-only`"
                raise Undelivered(f"ntfy would refuse button presses, because they are sent with no login. {fix}.")
            _check(pressed, "publish")
            address = f"{self._replies}/json?poll=1&message={probe}"
            _check(await self._client.get(address, headers=self._login, timeout=TIMEOUT_SECONDS), "read the replies")

    async def close(self) -> None:
        await self._client.aclose()

    async def _publish(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        with reaching("ntfy"):
            response = await self._client.post(
                f"{self._url}/",
                json=body | {"topic": self._topic},
                headers=self._login | headers,
                timeout=TIMEOUT_SECONDS,
            )
            # A server with a lower limit makes an attachment of the text, or refuses it if it takes none.
            if response.status_code in (400, 413):
                raise TooLarge(f"ntfy refused the message (HTTP {response.status_code}).")
            _check(response, "publish")
            if "attachment" in response.json():
                raise TooLarge("ntfy turned the message into an attachment.")


def _event(line: str) -> object:
    """A line that cannot be read is passed over. It would come again with each connection, ahead of later presses."""
    with suppress(ValueError):
        return json.loads(line)
    return None


def _text(message: Message) -> str:
    """The apps make a link of an address, and a tap on it could send the very request that is held."""
    lines = []
    for part in message.parts:
        label = part.label and f"{part.label}: "
        lines += [f"│ {line}" for line in part.text.split("\n")] if part.is_code else [label + part.text]
    return "\n".join(lines).replace("://", "[:]//")


def _pushed_size(body: dict[str, Any]) -> int:
    """As the server's JSON spells it."""
    text = json.dumps(body)
    return len(text) + 5 * sum(map(text.count, "<>&"))


def _check(response: httpx2.Response, doing: str) -> None:
    if response.status_code == 429:
        raise Throttled("ntfy", response)
    if response.status_code in (401, 403):
        fix = "Give it an access token with `holdgate phone ntfy --token`"
        raise Undelivered(f"ntfy does not let Holdgate {doing} (HTTP {response.status_code}). {fix}.")
    if response.status_code != 200:
        raise Undelivered(f"ntfy answered with HTTP {response.status_code}.")

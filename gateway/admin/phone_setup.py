"""Switching Slack or ntfy on in the policy, and trying it out."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from holdgate.adapters.notify.notice import Undelivered
from holdgate.config import policy_text
from holdgate.config.approval_settings import DEFAULT_CHANNELS
from holdgate.config.policy_change import PolicyChange
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.references import REFERENCE
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json
from holdgate.service.startup import require_own_tests
from holdgate.store.database import Database

if TYPE_CHECKING:
    from holdgate.adapters.notify.courier import Courier

SLACK_MANIFEST = {
    "display_information": {"name": "Holdgate", "description": "Approve or reject an assistant's held calls"},
    "features": {
        "bot_user": {"display_name": "Holdgate"},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
    },
    "oauth_config": {"scopes": {"bot": ["chat:write"]}},
    "settings": {"socket_mode_enabled": True, "interactivity": {"is_enabled": True}},
}

_TEST = "Held calls will come here, each with its card and its buttons."
_LONGEST_WAIT_SECONDS = 10


def plan(config: ConfigSnapshot, channel: str, settings: Json) -> tuple[PolicyChange, ConfigSnapshot]:
    """The change that gives the channel these settings and lists it, and the policy as it would then be."""
    path, drafts = config.path, list[ConfigSnapshot]()

    def assign(place: tuple[str, ...], value: object) -> Callable[[str], str]:
        return lambda text: policy_text.assign(path, text, place, value)

    def list_channel(text: str) -> str:
        place, listed = ("approvals", "channels"), policy_text.data_of(path, text)["approvals"].get("channels")
        if listed is None:
            return policy_text.assign(path, text, place, [*DEFAULT_CHANNELS, channel])
        is_listed = channel in [each.lower() for each in (listed if isinstance(listed, list) else [listed])]
        return text if is_listed else policy_text.append(path, text, place, channel)

    def vet(draft: ConfigSnapshot) -> None:
        if channel in draft.banned_phones:
            raise HoldgateError(f"The managed policy does not allow {channel} at that address. Nothing was changed.")
        require_own_tests(draft)
        drafts.append(draft)

    edits = [assign(place, value) for place, value in _leaves(("approvals", channel), settings)]
    return PolicyChange(config, [*edits, list_channel], vet), drafts[0]


def _leaves(place: tuple[str, ...], settings: Json) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _leaves((*place, key), value)
        elif value is not None:
            yield (*place, key), value


async def try_out(
    config: ConfigSnapshot,
    db: Database,
    channel: str,
    *,
    sends: bool,
    resolver: SecretResolver | None = None,
    new_secrets: Mapping[str, str] = {},
) -> None:
    """Raises unless a press could get back. With `sends`, the person also gets a message, and a fault is cleared."""
    from holdgate.approvals.phone.couriers import courier_for

    secrets = resolver or SecretResolver(config.environment, db.redactor)

    def connect() -> "Courier":
        def fill(reference: str) -> str:
            return new_secrets.get(REFERENCE.findall(reference)[0]) or secrets.fill(config, reference)

        return courier_for(config.settings.approvals.phones[channel], fill, secrets.route(config))

    try:
        async with AsyncExitStack() as stack:
            courier = await asyncio.to_thread(connect)
            stack.push_async_callback(courier.close)
            await courier.check()
            if sends:
                await _send_test(courier)
    except Undelivered as error:
        raise HoldgateError(db.redactor.redact(str(error))) from None
    if sends:
        await db.write(db.phone_workers.report, str(config.path), channel, "sending", "")
        await db.write(db.phone_workers.report, str(config.path), channel, "listening", "")


async def _send_test(courier: "Courier") -> None:
    """A running gateway may just have used up the service's rate limit, so a short wait that it asks for is kept."""
    from holdgate.adapters.notify.courier import Message, Part, Throttled

    message = Message("Holdgate: This is a test", [Part(_TEST)])
    try:
        await courier.send(message)
    except Throttled as error:
        if error.seconds > _LONGEST_WAIT_SECONDS:
            raise
        await asyncio.sleep(error.seconds)
        await courier.send(message)

"""The policy's `approvals` and `notifications` blocks."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    StrictInt,
    model_validator,
)

from holdgate.config.phones import PHONES, NtfySettings, SlackSettings
from holdgate.model.settings import AnyCase, Duration, OneOrMany, Settings, Text

Channel = Literal["terminal", "console", "desktop", "client", "slack", "ntfy"]

DEFAULT_CHANNELS: list[Channel] = ["terminal", "console", "desktop", "client"]


class ApprovalSettings(Settings):
    wait: Duration = 45.0
    """How long the client's request waits for a decision. Default: as long as a known client allows, or else 45s."""
    expire: Duration = 24 * 3600.0
    """How long a held call can still be decided."""
    valid: Duration = 3600.0
    """How long an approval lasts if the call has not run yet."""
    remember: Annotated[Duration, Field(le=90 * 86400)] = 7 * 86400.0
    """How long a destination that you approved needs no new approval, up to `90d`. `0` asks every time."""
    scripted: StrictBool = False
    """Lets `approve --yes`, `resume`, `open` and the like work without a terminal, and so from any script."""
    channels: Annotated[list[Annotated[Channel, AnyCase]], Field(min_length=1), OneOrMany] = DEFAULT_CHANNELS
    """Where an approval counts. The terminal and the console can always reject."""
    max_pending: Annotated[StrictInt, Field(ge=1)] = 100
    """The most calls that can be held for one person and server. Further ones are denied."""
    slack: SlackSettings | None = None
    """For approving in Slack. `holdgate phone slack` writes this block."""
    ntfy: NtfySettings | None = None
    """For approving in the ntfy app. `holdgate phone ntfy` writes this block."""

    @property
    def phones(self) -> dict[str, SlackSettings | NtfySettings]:
        """The phone channels that are on."""
        return {name: getattr(self, name) for name in PHONES if name in self.channels}

    @property
    def phone_secrets(self) -> set[str]:
        """Also those of a channel that is off, as it may be switched on again."""
        return {name for block in (self.slack, self.ntfy) if block for name in block.secrets}

    @model_validator(mode="after")
    def _phones_are_set_up(self) -> Self:
        for name in (name for name, block in self.phones.items() if not block):
            raise ValueError(f"lists the channel {name}, but has no block `{name}`. Run `holdgate phone {name}`")
        return self


def _webhook_url(url: str) -> str:
    if not re.match(r"https://|\$\{secret:|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", url):
        raise ValueError("must start with https://, unless it is on this machine")
    return url


class WebhookSettings(Settings):
    url: Annotated[Text, AfterValidator(_webhook_url)]
    """Where each notification is posted. It must be HTTPS, or on this machine."""
    secret: Annotated[Text, Field(min_length=1)]
    """The key that signs each delivery, such as `${secret:webhook}`."""


class NotificationSettings(Settings):
    desktop: StrictBool = True
    """Shows notifications on this machine."""
    webhook: WebhookSettings | None = None
    """Posts each notification to a program of yours."""
    apprise: Annotated[list[Text], OneOrMany] = []
    """Apprise addresses, for mail and chat services. They need the `notify` extra."""
    arguments: StrictBool = False
    """Sends the card to Apprise and the webhook, which otherwise get no arguments. Slack and ntfy always get it."""

    @property
    def channels(self) -> list[str]:
        chosen = ["desktop"] * self.desktop + ["webhook"] * bool(self.webhook)
        return chosen + [f"apprise {position + 1}" for position in range(len(self.apprise))]

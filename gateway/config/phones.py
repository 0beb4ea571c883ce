"""The blocks `approvals.slack` and `approvals.ntfy`."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from holdgate.config.document import Place
from holdgate.config.environment import current_person
from holdgate.credentials.references import REFERENCE
from holdgate.credentials.settings import NAME
from holdgate.model.settings import Settings, Text
from holdgate.model.urls import private_url
from holdgate.policy.people import person_name

PHONES = ("slack", "ntfy")


def service_url(url: str) -> str:
    if "?" in url or "$" in url:
        raise ValueError("must be the address of the server alone, such as https://ntfy.example")
    return private_url(url).rstrip("/")


def _reference(text: str) -> str:
    if not re.fullmatch(rf"\$\{{secret:{NAME}\}}", text):
        raise ValueError("must be a reference such as ${secret:NAME}. Store the value with `holdgate secret set NAME`")
    return text


def _person(name: str) -> str:
    return name if name == current_person() else person_name(name)


def _member_id(text: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]{2,30}", text.upper()):
        raise ValueError('must be a Slack member ID such as U012AB3CD, from "Copy member ID" in their profile')
    return text.upper()


def _conversation_id(text: str) -> str:
    if not re.fullmatch(r"[CGUW](?=.*\d)[A-Z0-9]{2,30}", text.upper()):
        raise ValueError("must be the ID of a Slack channel or member, such as C012AB3CD or U012AB3CD, and not a name")
    return text.upper()


Reference = Annotated[Text, AfterValidator(_reference)]
PersonName = Annotated[Text, AfterValidator(_person)]
ServiceUrl = Annotated[Text, AfterValidator(service_url)]


class SlackSettings(Settings):
    bot_token: Reference
    """The secret, as `${secret:NAME}`, with which messages are posted and updated."""
    app_token: Reference
    """The secret, as `${secret:NAME}`, that opens the connection on which button presses arrive."""
    to: Annotated[Text, AfterValidator(_conversation_id)]
    """Where held calls are posted: the ID of a channel, or of a member who is under `users`."""
    users: Annotated[dict[Annotated[Text, AfterValidator(_member_id)], PersonName], Field(min_length=1)]
    """The person that each Slack member ID stands for. Nobody else's press counts."""
    url: ServiceUrl = "https://slack.com/api"
    """The address of Slack's Web API, such as GovSlack's."""

    @property
    def secrets(self) -> set[str]:
        return set(REFERENCE.findall(self.bot_token + self.app_token))

    @property
    def reader(self) -> str | None:
        """The one person who gets the messages. None for a channel."""
        return self.users.get(self.to)

    def person_for(self, user: str) -> str | None:
        return self.users.get(user)

    @model_validator(mode="after")
    def _recipient_is_listed(self) -> Self:
        if self.to[0] in "UW" and not self.reader:
            raise ValueError(f"sends its messages to {self.to}, who is not under `users`")
        return self


class NtfySettings(Settings):
    topic: Reference
    """The secret, as `${secret:NAME}`, that holds the topic's name. Whoever knows that name can approve."""
    url: ServiceUrl = "https://ntfy.sh"
    """The ntfy server. It must be HTTPS, or on this machine."""
    token: Reference | None = None
    """The secret, as `${secret:NAME}`, with an access token for a server that needs one."""
    person: PersonName = Field(default_factory=current_person)
    """Whose decision a button press is. Default: the account that runs the gateway."""

    @property
    def secrets(self) -> set[str]:
        return set(REFERENCE.findall(f"{self.topic}{self.token}"))

    @property
    def reader(self) -> str:
        return self.person

    def person_for(self, user: str) -> str:
        """ntfy does not say who pressed."""
        return self.person


def leaked_secrets(texts: Mapping[Place, str], phone_secrets: set[str]) -> Iterator[tuple[Place, str]]:
    """`texts` are the settings of one server."""
    for place, text in texts.items():
        for name in phone_secrets.intersection(REFERENCE.findall(text)):
            risk = "so a server that had it could approve or rewrite its own calls"
            yield place, f'the secret "{name}" belongs to an approval channel, {risk}. Give the server another one.'

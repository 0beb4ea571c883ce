"""Turning a press into a decision, at most once, in whichever process it arrives."""

import hmac
from dataclasses import replace
from pathlib import Path
from typing import cast

from holdgate.adapters.notify.courier import Press
from holdgate.approvals import reviewers
from holdgate.approvals.phone.messages import REJECT
from holdgate.approvals.reviewers import Reviewer
from holdgate.approvals.service import Approval, ApprovalService
from holdgate.config.approval_settings import Channel
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import NotPermitted
from holdgate.model.approvals import ALWAYS
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.values import Person
from holdgate.store.database import Database
from holdgate.store.phones import PhoneMessage

UNKNOWN = (
    "That button does nothing: its call was decided or changed, or belongs to another Holdgate that shares this app."
)


def reviewer(config: ConfigSnapshot, channel: str, name: str) -> Reviewer:
    return Reviewer(config.team.known_as(Person(name)).name, cast(Channel, channel))


class Presses:
    """`service` is as in `PhoneMessage`."""

    def __init__(
        self, config: ConfigSnapshot, db: Database, approvals: ApprovalService, channel: str, service: str
    ) -> None:
        self._environment = config.environment.in_folder("")
        self._db = db
        self._messages = db.phone_messages
        self._approvals = approvals
        self._channel = channel
        self._service = service

    def find(self, press: Press) -> tuple[PhoneMessage, str] | None:
        """The message that has this button, and the button's label. Only reads."""
        call_id = press.token.partition(".")[0]
        message = self._messages.get(call_id, self._channel) if press.token.isascii() and call_id.isalnum() else None
        if message and message.service == self._service:
            for label, token in message.buttons.items():
                if hmac.compare_digest(token, press.token):
                    return message, label
        return None

    def act(self, press: Press, *, single_use: bool) -> str:
        """Gives what to tell the person, if anything. With `single_use`, a press spends all of its message's tokens.

        The press is spent before it is acted on, so a crash can lose it but cannot make it count twice.
        """
        with self._db.transaction():
            if not (found := self.find(press)):
                return UNKNOWN
            message, label = found
            if press.id in message.presses:
                return ""
            buttons = {} if single_use else message.buttons
            self._messages.update(replace(message, presses=[*message.presses, press.id], buttons=buttons, note=""))
            self._messages.make_due(message.call_id, self._channel)
        try:
            self._decide(message, label, press.user)
        except StoreError:
            raise
        except HoldgateError as error:
            refusal = self._db.redactor.redact(str(error))
            with self._db.transaction(durable=False):
                if single_use and (current := self._messages.get(message.call_id, self._channel)):
                    self._messages.update(replace(current, note=refusal))
                    self._messages.make_due(message.call_id, self._channel)
            return refusal
        return ""

    def _decide(self, message: PhoneMessage, label: str, user: str) -> None:
        """Under the call's own policy, as it is at this moment."""
        record = self._approvals.undecided(message.call_id).record
        config = ConfigSnapshot(Path(record.principal.policy), self._environment)
        if not (settings := config.settings.approvals.phones.get(self._channel)):
            raise HoldgateError(f"The policy takes no decisions through {self._channel}. The call is still held.")
        if not (name := settings.person_for(user)):
            raise NotPermitted(f"You cannot decide calls: your ID, {user}, is not under `approvals.slack.users`.")
        by = reviewer(config, self._channel, name)
        reviewers.check_decider(config, record, by)
        if label == REJECT:
            self._approvals.reject(record.id, by, "")
        else:
            self._approvals.approve(record.id, by, Approval(shown=message.version, always=label == ALWAYS))

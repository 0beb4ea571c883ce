"""What an argument is, by its profile's word."""

from enum import StrEnum


class Role(StrEnum):
    PATH = "path"
    CONTENT = "content"
    AMOUNT = "amount"
    PLAIN = "plain"
    URL = "url"
    EMAIL = "email"
    ACCOUNT = "account"
    USER = "user"
    CHANNEL = "channel"
    OBJECT = "object"

    @property
    def is_destination(self) -> bool:
        return self not in (Role.PATH, Role.CONTENT, Role.AMOUNT, Role.PLAIN)

"""The paths, destinations and content that one call seems to have. Each only adds a check.

The description plays no part, so a server cannot talk a check away.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from holdgate.model.values import Call, Effect, Json, get_object
from holdgate.policy.addresses import Address, addresses_in
from holdgate.policy.guess.names import Evidence, of_name
from holdgate.policy.guess.schemas import OUTPUT_WORDS, PLACE_WORDS, URL_WORDS
from holdgate.policy.guess.words import words_of
from holdgate.policy.roles import Role
from holdgate.system.paths import NATIVE, PathRules

_LONGEST = 4096
_HOSTS = {
    *URL_WORDS,
    "uri",
    "uris",
    "link",
    "links",
    "endpoint",
    "host",
    "hostname",
    "domain",
    "domains",
    "site",
    "dsn",
}
_HOST = re.compile(
    r"\s*(?P<scheme>[\w+]{1,20}://)?(?:[^\s/@]{1,300}@)?(?:[\w-]{1,63}\.){1,120}[\w-]{1,63}\.?(?:[:/?#]|\s*$)"
)
_LINK = re.compile(r"https?://[^\s\"'<>]+", re.IGNORECASE)
_NOT_A_SITE = re.compile(r"/(?![/\\])|file:|about:blank$", re.IGNORECASE)
_MAIL = {"to", "cc", "bcc", "recipient", "email", "attendee", "invitee"}
_RECEIVERS = {
    Role.CHANNEL: {"channel", "chat", "room", "conversation"},
    Role.ACCOUNT: {"iban", "account", "payee", "wallet"},
    Role.USER: {*_MAIL, "user", "username", "phone"},
}
_PLACES = {*PLACE_WORDS, "files", "cwd", "root", "source", "src", "destination", "dest", "attachment", "attachments"}
_ONLY_READ = {"source", "src", "input", "from", "cwd", "attachment", "attachments", "template"}
_WRITES_FILES = {"write", "edit", "create", "save", "append", "move", "rename", "delete", "remove", "mkdir", "rm", "mv"}
_GIVES_OUT = (Effect.SEND, Effect.SHARE, Effect.PAY)


class GuessedPath(NamedTuple):
    value: str
    is_named: bool  # its argument's name says that it is a path
    is_written: bool


class Guessed(NamedTuple):
    paths: list[GuessedPath]
    destinations: list[Address]
    content: list[str]  # the arguments whose text other people may read


def guess_arguments(call: Call, schema: Json, rules: PathRules = NATIVE, *, is_read: bool) -> Guessed:
    """`is_read` says that a person has accepted the call as a read."""
    name = Evidence() if is_read else _of_name(call.name)
    is_read = is_read or bool(name.read and not name.may_change)
    properties = get_object(schema, "properties")
    defaults = {key: given for key in properties if (given := get_object(properties, key).get("default"))}
    paths, destinations, content = [], [], []
    for argument, value in (defaults | call.arguments).items():
        for words, text in _texts(argument, value):
            if found := [*_destinations(words, text, name, is_read=is_read)]:
                destinations += found
            elif path := _path(words, text, name, rules, is_read=is_read):
                paths.append(path)
            elif argument in call.arguments:
                content.append(argument)
    is_stored = name.change is Effect.WRITE and not any(each.is_named for each in paths)  # somewhere, and not in a file
    is_given_out = not is_read and (destinations or is_stored or name.change in _GIVES_OUT)
    return Guessed([*dict.fromkeys(paths)], [*dict.fromkeys(destinations)], [*{*content}] if is_given_out else [])


_of_name = lru_cache(maxsize=4096)(of_name)


@lru_cache(maxsize=4096)
def _words(key: str) -> list[str]:
    return words_of(key) or [""]


def _texts(argument: str, value: Any) -> Iterator[tuple[list[str], str]]:
    """Each string at any depth, with the words of the key that it is under."""
    todo = [(argument, value)]
    while todo:
        key, item = todo.pop()
        if isinstance(item, dict):
            todo += reversed(item.items())
        elif isinstance(item, list):
            todo += ((key, each) for each in reversed(item))
        elif isinstance(item, str) and item:
            yield _words(key[:300]), item


def _destinations(words: list[str], text: str, name: Evidence, *, is_read: bool) -> Iterator[Address]:
    plain = next(addresses_in("", {"": text.lstrip()[:_LONGEST]}, (), takes_urls=False), None)
    noun = (words[-2] if len(words) > 1 and words[-1] in ("id", "ids", "address") else words[-1]).removesuffix("s")
    if plain and plain[0] is Role.URL:
        if words[-1] in _HOSTS or is_read or len(text.split(None, 1)) == 1:  # otherwise it is text, with a link first
            yield Role.URL, text
    elif words[-1] in _HOSTS and not _NOT_A_SITE.match(text) and (host := _HOST.match(text[:_LONGEST])):
        yield Role.URL, text if host["scheme"] else f"https://{text.strip()}"
    elif words[-1] in URL_WORDS and not _NOT_A_SITE.match(text):
        yield Role.URL, text
    elif is_read:  # it has no content to search for links, yet may open one in a question or a list
        yield from ((Role.URL, link) for link in _LINK.findall(text))
    elif "@" in text[1:] and (noun in _MAIL or (plain and name.change in _GIVES_OUT and noun != "from")):
        yield from ((Role.EMAIL, each.strip()) for each in text.split(","))
    elif name.change in _GIVES_OUT:
        yield from ((role, text) for role, nouns in _RECEIVERS.items() if noun in nouns)


def _path(words: list[str], text: str, name: Evidence, rules: PathRules, *, is_read: bool) -> GuessedPath | None:
    is_named = words[-1] in _PLACES or words[-2:] == ["file", "name"]
    looks_like_one = rules.looks_like_path(text) or text[:5].lower() == "file:"
    if len(text) > _LONGEST or not (is_named or looks_like_one):
        return None
    if not (text.isprintable() or rules.plain(rules.fold(text)).isprintable()):  # the system may read that part away
        return None
    is_target = name.word in _WRITES_FILES and not _ONLY_READ.intersection(words)
    return GuessedPath(text, is_named, is_named and not is_read and (is_target or bool(OUTPUT_WORDS & {*words})))

"""What a word stands for. A part that cannot be known, such as `$(date)`, stays as it was written."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, product

from tree_sitter import Node

from holdgate.system.paths.disk import Disk

MOST_VALUES = 1000  # of one word
_LONGEST = 100_000
_BRACES = re.compile(r"(?<!\$)\{([^{},]*,[^{}]*)\}")
_VARIABLE = re.compile(r"\$\{?(?P<name>\w+)(?::?[-=](?P<default>[^}]*)|:?\?[^}]*)?\}?")
_ONE_NAME = re.compile(r"(?:\$\(|`)\s*(?:which|command -v|type -[pP]|echo|realpath|readlink -f)\s([^()`|;&]+)[)`]")

Variables = Mapping[str, Sequence[str]]  # a loop's variable has several values


class TooComplex(Exception):
    """Past one of the limits that keep reading quick."""


@dataclass
class Command:
    """One simple command. One that only redirects, as in `> file`, has no words."""

    words: list[str]
    folders: tuple[str, ...]  # where it may run, the likeliest first
    disk: Disk
    inputs: list[str] = field(default_factory=list)  # files that are redirected into it
    outputs: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)  # what an interpreter gets on its standard input
    is_wrapper: bool = False  # the command that it runs is listed too

    @property
    def program(self) -> str:
        return self.disk.rules.program(self.words[0]) if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def names_a_folder(self, word: str) -> bool:
        return self.disk.is_folder(self.disk.from_shell(word, self.folders[0]))

    def has_option(self, letters: str, *long: str) -> bool:
        short = (word[1:] for word in self.arguments if re.match(r"-[A-Za-z]", word))
        is_long = any(word.partition("=")[0] in long for word in self.arguments)
        return is_long or any(set(letters) & set(re.split(r"[^A-Za-z]", each)[0]) for each in short)

    def values_of(self, *options: str) -> Iterator[str]:
        """Given as `-o x`, `-so x`, `-ox` or `--output=x`."""
        for word, following in zip(self.arguments, [*self.arguments[1:], ""], strict=False):
            for option in options:
                is_short = len(option) == 2
                if word == option or (is_short and re.fullmatch(f"-[A-Za-z]+{option[1]}", word)):
                    yield following
                elif word.startswith(start := option if is_short else f"{option}="):
                    yield word.removeprefix(start)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_known(word: str) -> bool:
    return "$" not in word and "`" not in word


def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def expand(node: Node, variables: Variables) -> list[str]:
    values = values_of(node, variables)
    if node.type in ("simple_expansion", "expansion", "command_substitution"):
        return [word for value in values for word in (value.split() if is_known(value) else [value])]
    if node.type == "concatenation" and any(child.text == b"{" for child in node.children):
        return _limited(word for value in values for word in _without_braces(value))
    return values


def values_of(node: Node, variables: Variables) -> list[str]:
    text = source(node)
    match node.type:
        case "word":
            return [re.sub(r"\\(.)", r"\1", text)]
        case "raw_string":
            return [text[1:-1]]
        case "ansi_c_string":
            with suppress(UnicodeError):
                return [codecs.decode(text[2:-1].encode("latin-1", "backslashreplace"), "unicode_escape")]
        case "string":
            return _joined(_in_quotes(node, variables))
        case "concatenation" | "command_name" | "translated_string":
            return _joined([values_of(child, variables) for child in node.children])
        case "array":
            return [value for child in node.named_children for value in values_of(child, variables)]
        case "simple_expansion" | "expansion" if found := _VARIABLE.fullmatch(text.replace("[@]", "").strip()):
            default = [fill(found["default"], variables)] if found["default"] else [text]
            return list(variables.get(found["name"]) or default)
        case "command_substitution" if text in ("$(pwd)", "`pwd`"):
            return list(variables["PWD"])
        case "command_substitution" if found := _ONE_NAME.fullmatch(text):
            return [fill(found[1].strip("\"' "), variables)]
    return [text]


def fill(text: str, variables: Variables) -> str:
    return _VARIABLE.sub(lambda found: next(iter(variables.get(found["name"], ())), found[0]), text)


def _in_quotes(node: Node, variables: Variables) -> list[list[str]]:
    whole, at, pieces = node.text or b"", 1, []
    for child in (each for each in node.named_children if each.type != "string_content"):
        start = child.start_byte - node.start_byte + len(child.text or b"") - len((child.text or b"").lstrip())
        pieces += [[_unescaped(whole[at:start])], values_of(child, variables)]
        at = child.end_byte - node.start_byte
    return [*pieces, [_unescaped(whole[at:-1])]]


def _unescaped(text: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", text.decode(errors="replace"))


def _joined(pieces: list[list[str]]) -> list[str]:
    if len(pieces) > 1 and sum(max(map(len, each), default=0) for each in pieces) > 10 * _LONGEST:
        raise TooComplex
    return _limited(map("".join, product(*pieces)))


def _without_braces(word: str) -> Iterator[str]:
    if len(word) > _LONGEST or not (found := _BRACES.search(word)):
        yield word
        return
    for choice in found[1].split(","):
        yield from _without_braces(word[: found.start()] + choice + word[found.end() :])


def _limited(values: Iterator[str]) -> list[str]:
    if len(some := list(islice(values, MOST_VALUES + 1))) > MOST_VALUES:
        raise TooComplex
    return some

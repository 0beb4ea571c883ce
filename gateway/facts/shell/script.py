"""Every simple command in a command line, as tree-sitter's grammar for Bash parses it."""

import re
from collections.abc import Mapping
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from holdgate.facts.shell import windows, wrappers
from holdgate.facts.shell.words import Command, TooComplex, expand, fill, is_known, source, values_of
from holdgate.system.paths import WINDOWS
from holdgate.system.paths.disk import Disk

LONGEST, MOST_COMMANDS = 1_000_000, 2000
_DEEPEST, _MOST_FOLDERS, _MOST_WORDS = 150, 8, 20_000
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_SEQUENCES = ("program", "compound_statement", "do_group")
_VERBATIM = ("comment", "raw_string", "heredoc_body", "heredoc_content")
_PLAIN_CD = re.compile(r"cd [^|&;\n]*(?:&&|$|\|\| *exit)")
_BACKTICKS = re.compile(r"(?<!\\)`([^`]+)`")


def commands_in(text: str, folder: str, variables: Mapping[str, str], disk: Disk) -> list[Command]:
    """Raises `TooComplex`."""
    found = _Reader(folder, variables, disk).commands_in(text)
    if disk.rules is WINDOWS and (translated := windows.as_bash(text)) != text:  # the shell is not known
        known = set(map(repr, found))
        found += (each for each in _Reader(folder, variables, disk).commands_in(translated) if repr(each) not in known)
    return found


class _Reader:
    def __init__(self, folder: str, variables: Mapping[str, str], disk: Disk) -> None:
        self.commands: list[Command] = []
        self._disk = disk
        self._folders: tuple[str, ...] = (folder,)
        self._variables = {name: [value] for name, value in variables.items()} | {"PWD": [folder]}
        self._piped: list[str] = []  # text that is printed or put on standard input, which a later command may run
        self._size = self._depth = self._words = 0

    def commands_in(self, text: str) -> list[Command]:
        self.read(text)
        self.feed_pipes()
        return self.commands

    def read(self, text: str, *, mends: bool = True) -> None:
        self._size += len(text)
        if self._size > LONGEST:
            raise TooComplex
        data = _without_continuations(text.encode(errors="replace"))
        root = Parser(_bash()).parse(data).root_node
        self._visit(root)
        if root.has_error and mends:  # the shell may run what the grammar cannot parse, so read that piece by piece
            lines = data.decode().split("\n")
            for row in sorted(_rows_with_errors(root)):
                for piece in re.split(r"[;|&()`]+", lines[row]):
                    self.read(piece, mends=False)

    def feed_pipes(self) -> None:
        """Which text reaches which reader is not followed. Each gets all of it."""
        done = 0
        while done < len(self._piped):
            texts, done = self._piped[done:], len(self._piped)
            readers = list(filter(wrappers.reads_its_script, self.commands))
            interpreters = (each for each in readers if wrappers.is_interpreter(each))
            for command in (*interpreters, *filter(wrappers.applies_a_patch, self.commands)):
                command.code += texts
            if shell := next((each for each in readers if each.program in wrappers.SCRIPT_READERS), None):
                self._folders = shell.folders
                for text in texts:
                    self.read(text)

    def _visit(self, node: Node) -> None:
        self._deeper()
        before = self._folders
        if node.type == "command":
            self._command(node, [])
        elif node.type == "redirected_statement":
            self._redirected(node)
        elif node.type == "for_statement":
            self._assign(node.child_by_field_name("variable"), node.children_by_field_name("value"))
        if node.type not in ("command", "redirected_statement"):
            for child in node.named_children:
                (self._statement if node.type in _SEQUENCES else self._visit)(child)
        if node.type == "variable_assignment":
            self._assign(node.child_by_field_name("name"), node.children_by_field_name("value"))
        elif node.type == "file_redirect" and node.parent and node.parent.type in _SUBSHELLS:  # as in $(< file)
            self._redirect(self._add([]), node)
        elif node.type in _SUBSHELLS:
            self._move_to(before)
        self._depth -= 1

    def _statement(self, node: Node) -> None:
        """A `cd` that may fail, or may not be reached, leaves the old folder possible."""
        before = self._folders
        self._visit(node)
        if self._folders != before and not (_PLAIN_CD.match(source(node)) and self._disk.is_folder(self._folders[0])):
            self._move_to((*self._folders, *before))

    def _redirected(self, node: Node) -> None:
        body, first = node.child_by_field_name("body"), len(self.commands)
        redirects = [child for child in node.named_children if child != body]
        if body and body.type == "command":
            self._command(body, redirects)
            return
        if body:
            self._visit(body)
        command = self._add([])
        for redirect in redirects:
            self._redirect(command, redirect)
        if (late := self._late_words(redirects)) and len(self.commands) > first + 1:
            self._run([*self.commands[self.commands.index(command) - 1].words, *late])

    def _command(self, node: Node, redirects: list[Node]) -> None:
        nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        redirects = [*node.children_by_field_name("redirect"), *redirects]
        for child in (each for each in node.named_children if each not in redirects):
            self._visit(child)
        words = [word for each in nodes for word in expand(_unnamed(each), self._variables)]
        command = self._run([*words, *self._late_words(redirects)])
        for redirect in redirects:
            self._redirect(command, redirect)

    def _late_words(self, redirects: list[Node]) -> list[str]:
        """In `rm > log file`, the grammar gives `file` to the redirection."""
        late = (each for redirect in redirects for each in redirect.children_by_field_name("destination")[1:])
        return [word for each in late for word in expand(each, self._variables)]

    def _redirect(self, command: Command, node: Node) -> None:
        if node.type == "herestring_redirect":
            self._piped += values_of(node.named_children[-1], self._variables)
        for target in node.children_by_field_name("destination")[:1]:
            operator = next(source(each) for each in node.children if not each.is_named)
            if target.type != "process_substitution" and not (operator.endswith("&") and target.type == "number"):
                (command.outputs if ">" in operator else command.inputs).extend(expand(target, self._variables))
        is_quoted = any(each.type == "heredoc_start" and re.search(r"['\"\\]", source(each)) for each in node.children)
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(command, child)
                continue
            if child.type == "heredoc_body":
                self._piped.append(source(child))
                for inner in () if is_quoted else _BACKTICKS.findall(source(child)):  # the grammar leaves these out
                    self.read(inner)
            self._visit(child)

    def _run(self, words: list[str]) -> Command:
        self._deeper()
        command, before = self._add(words), self._folders
        if (twin := windows.twin_of(command)) and twin.program == "cd":
            self._change_folder(next(iter(twin.operands), "~"))
        elif command.program in ("cd", "pushd", "popd"):
            target = "-" if command.program == "popd" else next(iter(command.operands or command.arguments), "~")
            self._change_folder(target)
        elif command.program in ("echo", "printf"):
            self._piped.append(" ".join(command.arguments).removeprefix("-e ").replace("\\n", "\n"))
        if folder := wrappers.folder_of(command):
            self._change_folder(folder)
            command.folders = self._folders
        for inner in filter(None, wrappers.inner_commands(command)):
            command.is_wrapper = command.program != "find"
            self._run([*inner, *self._fed_to(command)])
        for script in wrappers.inner_scripts(command):
            command.is_wrapper = True
            if command.program in wrappers.SHELLS and script in command.words:
                given = command.words[command.words.index(script) + 1 :]
                self._variables |= {str(at): [word] for at, word in enumerate(given)}
            self.read(script)
        if script := windows.inner_script(command):  # it is no wrapper, as only part of that language is understood
            self.read(script)
        if folder or script or command.program in wrappers.SHELLS:
            self._move_to(before)
        self._depth -= 1
        return command

    def _fed_to(self, command: Command) -> list[str]:
        """What `xargs` may add: the words that were printed, and the files that the command before it listed."""
        if command.program not in ("xargs", "parallel"):
            return []
        listed = [
            f"{word}/$input" if each.names_a_folder(word) else word
            for each in self.commands[-3:]
            if each.program in ("ls", "find", "realpath", "grep", "rg")
            for word in each.operands[each.program in ("grep", "rg") :]
        ]
        return [*" ".join(self._piped[-1:]).split(), *listed, "$input"]

    def _add(self, words: list[str]) -> Command:
        self._words += len(words)
        if len(self.commands) >= MOST_COMMANDS or self._words > _MOST_WORDS:
            raise TooComplex
        self.commands.append(command := Command(words, self._folders, self._disk))
        return command

    def _assign(self, name: Node | None, values: list[Node]) -> None:
        found = [value for each in values for value in values_of(each, self._variables)]
        if name and found:
            self._variables[source(name)] = [fill(each, {"HOME": self._variables.get("HOME", [])}) for each in found]

    def _change_folder(self, target: str) -> None:
        if target == "-":
            self._move_to(tuple(self._variables.get("OLDPWD", self._folders)))
            return
        self._variables["OLDPWD"] = list(self._folders)
        moved = tuple(self._disk.rules.plain(self._disk.from_shell(target, each)) for each in self._folders)
        self._move_to(moved if is_known(target) else (*moved, *self._folders))

    def _move_to(self, folders: tuple[str, ...]) -> None:
        distinct = tuple(dict.fromkeys(folders))
        self._folders = distinct if len(distinct) <= _MOST_FOLDERS else (*distinct[: _MOST_FOLDERS - 1], distinct[-1])
        self._variables["PWD"] = [self._folders[0]]

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise TooComplex


def _without_continuations(data: bytes) -> bytes:
    """A backslash at the end of a line joins it to the next, except in a comment or other verbatim text."""
    if b"\\\n" not in data:
        return data
    root = Parser(_bash()).parse(data).root_node

    def kept(escape: re.Match[bytes]) -> bytes:
        node = root.descendant_for_byte_range(escape.start(), escape.start() + 1)
        return b"" if escape[0] == b"\\\n" and not (node and node.type in _VERBATIM) else escape[0]

    return re.sub(rb"\\[\\\n]", kept, data)


def _unnamed(node: Node) -> Node:
    return node.children[0] if node.type == "command_name" and node.child_count == 1 else node


def _rows_with_errors(root: Node) -> set[int]:
    rows, todo = set[int](), [root]
    for node in todo:
        if node.is_error or node.is_missing:
            rows.update(range(node.start_point[0], node.end_point[0] + 1))
        else:
            todo += (child for child in node.children if child.has_error)
    return rows


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())

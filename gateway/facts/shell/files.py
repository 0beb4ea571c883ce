"""Which files a command reads or changes. A program that is not listed here may change any file that it names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from holdgate.facts.shell.windows import twin_of
from holdgate.facts.shell.words import Command, names
from holdgate.facts.shell.wrappers import is_interpreter, plain_words


class Use(Enum):
    READ = auto()
    NAME = auto()  # given to a program that may do anything with it
    WRITE = auto()
    REPLACE = auto()  # changed or removed along with all that is in it


class Touch(NamedTuple):
    word: str
    use: Use
    only: str = ""  # a pattern for the names that it affects inside a folder


NO_FILES = names("""
    echo printf cd pushd popd pwd true false test [ sleep which type export unset set exit return kill date basename
    dirname realpath readlink ls stat tree du df file command alias tr seq
""")
READERS = names("""
    cat tac head tail less more bat nl wc cut diff cmp comm column od xxd hexdump strings base64 md5sum sha1sum
    sha256sum shasum cksum sort uniq paste rev fold zcat jq yq sed grep egrep fgrep rg ag source . json.tool
    yamllint
""")
_PATTERN_FIRST = names("grep egrep fgrep rg ag sed jq yq")
_WRITERS = names("tee touch truncate mkdir sponge install patch ed ex vi vim nvim nano emacs mkfifo")
_REMOVERS = names("rm rmdir unlink shred trash trash-put rimraf")
_COPIERS = names("cp mv ln install rsync scp")
_PERMISSIONS = names("chmod chown chgrp chattr setfacl")
_GIT_READS = names("""
    add diff log show status blame grep ls-files ls-tree check-ignore commit cat-file tag branch rev-parse reset
""")  # they leave the files that they name as they are
_GIT_REPLACES = names("rm mv checkout restore clean clone")
_OUTPUT_OPTIONS = {
    "curl": ("-o", "--output", "--output-dir", "-D", "--dump-header", "-c", "--cookie-jar"),
    "wget": ("-O", "--output-document", "-P", "--directory-prefix", "-o", "-a"),
    "sort": ("-o", "--output"),
    "tree": ("-o",),
    "base64": ("-o", "--output"),
    "git": ("--output",),
    "find": ("-fprint", "-fprintf", "-fprint0", "-fls"),
    "time": ("-o",),
    "strace": ("-o",),
}
_UNPACKS_INTO = {"tar": ("-C", "--directory"), "unzip": ("-d",)}
_HIDDEN_FOLDER = re.compile(r"(^|/)\.\w+/?$")  # such as ~/.config or .claude
_JOINED_IN_CODE = re.compile(r"""['"]\s*[/,]\s*['"]""")  # as in home / ".claude" / "settings.json"
_DIFFED = re.compile(r"^(?:---|\+\+\+) (?:[ab]/)?([^\t\r\n]+)", re.MULTILINE)
_PATH_IN_CODE = re.compile(r"[\w~$./{}-]*[./][\w./-]+")
_SED_WRITES = re.compile(r"(?:^|[;/\d$}\s])[gip]*[wW] +(\S+)")
_PATCHED = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)", re.MULTILINE)


def patched_files(patch: str) -> list[str]:
    """Those that a patch in Codex's `apply_patch` format names."""
    return list(dict.fromkeys(filter(None, map(str.strip, _PATCHED.findall(patch)))))


def touches(command: Command) -> Iterator[Touch]:
    """A Windows command that changes files is also read as it stands, in case its twin has left a path out."""
    if twin := twin_of(command):
        yield from _touches(twin)
    is_harmless = twin and (twin.program in NO_FILES or twin.program in READERS)
    if not is_harmless or "/" in command.disk.rules.slashed(command.words[0]):  # which is some other program
        yield from _touches(command)


def _touches(command: Command) -> Iterator[Touch]:
    command = _without_exclusions(command)
    program, operands = command.program, command.operands
    yield from (Touch(word, Use.READ) for word in command.inputs)
    outputs = (*command.outputs, *command.values_of(*_OUTPUT_OPTIONS.get(program, ())))
    yield from (Touch(word, Use.WRITE) for word in outputs if word != "-")
    if "/" in command.disk.rules.slashed("".join(command.words[:1])):
        yield Touch(command.words[0], Use.READ)
    if command.is_wrapper or program in NO_FILES:
        return
    if program in ("patch", "git"):
        yield from (Touch(path, Use.WRITE) for text in command.code for path in _DIFFED.findall(text))
    if program in READERS:
        yield from _by_reader(command)
    elif program in _COPIERS and operands:
        yield from _by_copier(command)
    elif program in _WRITERS:
        yield from (Touch(word, Use.WRITE) for word in operands)
    elif program in _REMOVERS or program in _PERMISSIONS:
        has_mode = program in _PERMISSIONS and not command.has_option("rwxia", "--reference")  # `-x` is a mode itself
        yield from (Touch(word, Use.REPLACE) for word in operands[has_mode:])
    elif program.endswith("awk") and operands and not command.has_option("if"):
        scripts = [word for word in operands if re.search(r"[{}=]|^/.*/$", word)]
        yield from (Touch(word, Use.READ) for word in operands if word not in scripts)
        yield from _in_code(scripts)
    elif program == "find":
        yield from _by_find(command)
    elif program == "git":
        yield from _by_git(command)
    elif program == "holdgate":  # only those of its commands that look get any further
        yield from (Touch(word, Use.READ) for word in operands)
    elif program in ("apply_patch", "applypatch"):
        yield from (Touch(path, Use.WRITE) for text in (*operands, *command.code) for path in patched_files(text))
    else:
        yield from _by_another(command)


def _without_exclusions(command: Command) -> Command:
    pairs = zip(["", *command.words], command.words, strict=False)
    kept = [word for before, word in pairs if before != "--exclude" and not word.startswith("--exclude=")]
    return replace(command, words=kept)


def _by_git(command: Command) -> Iterator[Touch]:
    action = "".join(plain_words(command)[1:2])
    is_index_only = command.has_option("", "--cached", "--staged") and not command.has_option("W", "--worktree")
    if action in _GIT_READS or (action in ("rm", "restore") and is_index_only):
        return
    yield from _by_another(command)
    if action in _GIT_REPLACES:
        yield from (Touch(word, Use.REPLACE) for word in command.operands if _HIDDEN_FOLDER.search(word))


def _by_reader(command: Command) -> Iterator[Touch]:
    program, operands = command.program, command.operands
    is_given = any(word.startswith(("-e", "--reg", "--expression")) for word in command.arguments)
    given = command.values_of("-e", "--regexp", "--expression")
    patterns = [*operands[: not is_given], *given] if program in _PATTERN_FIRST else []
    in_place = program in ("sed", "yq") and command.has_option("iI", "--in-place", "--inplace")
    for at, word in enumerate(each for each in operands if each not in patterns):
        is_output = at == 1 and program in ("uniq", "xxd", "json.tool")
        yield Touch(word, Use.WRITE if in_place or is_output else Use.READ)
    if program == "sed":
        yield from (Touch(path, Use.NAME) for script in patterns for path in _SED_WRITES.findall(script))


def _by_copier(command: Command) -> Iterator[Touch]:
    program, operands, rules = command.program, command.operands, command.disk.rules
    given = command.values_of("-t", "--target-directory") if program not in ("rsync", "scp") else iter(())
    target = next(given, operands[-1] if len(operands) > 1 else ".")
    sources = [word for word in operands if word != target]
    is_link = program == "ln" or (program == "cp" and command.has_option("ls", "--link", "--symbolic-link"))
    use = Use.REPLACE if program == "mv" else Use.NAME if is_link else Use.READ  # a link is a way to change its source
    yield from (Touch(word, use) for word in sources)
    merges = any(word.endswith("/." if program == "cp" else "/") for word in sources) and program in ("cp", "rsync")
    is_folder = command.names_a_folder(target) or target.endswith("/")
    if merges or not is_folder or command.has_option("Tn" if program == "ln" else "T", "--no-target-directory"):
        yield Touch(target, Use.REPLACE)
    else:
        yield from (Touch(rules.join(target, rules.name(word.rstrip("/"))), Use.REPLACE) for word in sources)


def _by_find(command: Command) -> Iterator[Touch]:
    arguments = command.arguments
    runs = {command.disk.rules.name(word) for word in command.values_of("-exec", "-execdir", "-ok")}
    edits = "sed" in runs and any(word.startswith("-i") and word != "-iname" for word in arguments)
    if "-delete" in arguments or edits or runs - READERS - NO_FILES:
        end = next((at for at, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
        is_negated = not {"!", "-not"}.isdisjoint(arguments)
        for pattern in ([] if is_negated else [*command.values_of("-name", "-iname")]) or [""]:
            yield from (Touch(word, Use.REPLACE, pattern) for word in arguments[:end] or ["."])


def _by_another(command: Command) -> Iterator[Touch]:
    for word in command.arguments:
        value = word.rpartition("=")[2] if not word.startswith(("/", "~", ".")) else word
        if value.startswith(("@", "<")):  # as `curl` names a file to send
            yield Touch(value[1:].partition(";")[0], Use.READ)
        elif word.startswith(("of=", "if=")):
            yield Touch(value, Use.WRITE if word[0] == "o" else Use.READ)
        elif re.match(r"-[A-Za-z]+@", value):
            yield Touch(value.partition("@")[2], Use.READ)
        elif "://" not in value:
            yield Touch(re.sub(r"^-[A-Za-z](?=[/~.])", "", value), Use.NAME)
        elif value.startswith("file://"):
            yield Touch(command.disk.rules.from_url(value.removeprefix("file://")), Use.NAME)
    uploads = {"curl": ("-T", "--upload-file"), "wget": ("--post-file", "--body-file")}.get(command.program, ())
    yield from (Touch(word, Use.READ) for word in command.values_of(*uploads))
    for folder in command.values_of(*_UNPACKS_INTO.get(command.program, ())):
        yield from [Touch(folder, Use.REPLACE)] * bool(_HIDDEN_FOLDER.search(folder))
    if _saves_under_its_name(command):
        urls = (word.partition("?")[0] for word in command.operands if "://" in word)
        yield from (Touch(url.rpartition("/")[2], Use.WRITE) for url in urls)
    if is_interpreter(command):
        yield from _in_code([*map(command.disk.rules.slashed, (*command.arguments, *command.code))])


def _saves_under_its_name(command: Command) -> bool:
    if command.program == "wget":
        return not command.has_option("OP", "--output-document", "--directory-prefix", "--spider")
    return command.program == "curl" and command.has_option("O", "--remote-name")


def _in_code(texts: list[str]) -> Iterator[Touch]:
    text = "\n".join(texts)
    words = (word for word in f"{text} {_JOINED_IN_CODE.sub('/', text)}".split() if len(word) < 500)
    paths = dict.fromkeys(each for word in words for each in _PATH_IN_CODE.findall(word))
    yield from (Touch(path, Use.NAME) for path in paths)
    if "home" in text.lower():
        yield from (Touch(f"~/{path.lstrip('/')}", Use.NAME) for path in paths if path.startswith((".", "/.")))

"""The command that another one runs."""

import re
from collections.abc import Iterator
from itertools import takewhile

from holdgate.facts.shell.words import Command, names

SHELLS = names("sh bash zsh dash ksh ash fish csh tcsh")
SCRIPT_READERS = SHELLS | names("source . at batch")
_INTERPRETER = re.compile(
    r"(?:python|pypy|perl|ruby|php|lua)[\d.]*|node(?:js)?|deno|bun|[gm]?awk|osascript|expect|pwsh|powershell|sqlite3"
)

# Each wrapper's options that take a value, and how many operands of its own come before the command.
_WRAPPERS: dict[str, tuple[str, int]] = {
    **dict.fromkeys(names("command builtin nohup setsid busybox unbuffer chronic coproc torsocks noglob"), ("", 0)),
    **dict.fromkeys(("sudo", "doas", "pkexec"), ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0)),
    **dict.fromkeys(("timeout", "gtimeout"), ("-s -k --signal --kill-after", 1)),
    **dict.fromkeys(("xargs", "parallel"), ("-I -n -P -L -d -E -s -a -j --max-args --max-procs --delimiter", 0)),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx"), ("-p --package", 0)),
    **dict.fromkeys(("uvx", "uv run", "uv tool run"), ("--from --with --python -p --project --directory --extra", 0)),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "pipx run"), ("--spec", 0)),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), ("-n -p --name --prefix", 0)),
    **dict.fromkeys(("strace", "ltrace"), ("-o -e -p -s", 0)),
    **dict.fromkeys(("taskset", "chrt", "chroot", "direnv exec"), ("", 1)),
    **dict.fromkeys(("proxychains", "proxychains4"), ("-f", 0)),
    "env": ("-u -C --unset --chdir", 0),
    "exec": ("-a", 0),
    "time": ("-f -o", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "caffeinate": ("-t -w", 0),
    "flock": ("-w -E", 1),
    "watch": ("-n --interval", 0),
    "sshpass": ("-p -f", 0),
    "script": ("", 1),
    "unshare": ("", 0),
    "systemd-run": ("-u -p --unit", 0),
}
_GIT_OPTIONS = names("-C -c --git-dir --work-tree --namespace")
_FIND_RUNS = names("-exec -execdir -ok -okdir")


def is_interpreter(command: Command) -> bool:
    return bool(_INTERPRETER.fullmatch(command.program))


def inner_commands(command: Command) -> Iterator[list[str]]:
    program, arguments = command.program, command.arguments
    if program == "find":
        for at in (at for at, word in enumerate(arguments) if word in _FIND_RUNS):
            yield list(takewhile(lambda word: word not in (";", "+"), arguments[at + 1 :]))
    elif program.startswith(("python", "pypy")):
        for module in list(command.values_of("-m"))[:1]:
            at = next(at for at, word in enumerate(arguments) if word.endswith(module))
            yield [module, *arguments[at + 1 :]]
    elif not (program == "command" and arguments[:1] in (["-v"], ["-V"])):
        for length in range(3):
            if wrapper := _WRAPPERS.get(" ".join([program, *arguments[:length]])):
                rest = _after_options(arguments[length:], names(wrapper[0]))[wrapper[1] :]
                yield _after_options(rest, frozenset())
                return


def inner_scripts(command: Command) -> Iterator[str]:
    """The shell text that it runs, now or later."""
    program, operands = command.program, command.operands
    if program in SHELLS and command.has_option("c", "--command"):
        yield from _script_and_its_words(command)[:1]
    elif program in ("su", "runuser", "script", "flock", "npx"):
        yield from command.values_of("-c", "--command")
    elif program == "env":
        yield from command.values_of("-S", "--split-string")
    elif program == "eval":
        yield " ".join(command.arguments)
    elif program in ("trap", "watch", "parallel", "tmux", "screen"):
        yield from (each for each in operands if " " in each)
    elif program == "alias":
        yield from (each.partition("=")[2] for each in operands)


def reads_its_script(command: Command) -> bool:
    """Whether it runs what comes on its standard input, or from `<(...)`."""
    if command.arguments in (["--version"], ["-V"]) or (command.program, *command.arguments) == ("node", "-v"):
        return False
    first = next(iter(_script_and_its_words(command)), "/dev/stdin")
    is_piped = first == "/dev/stdin" or first.startswith("<(") or "-" in command.arguments or "-s" in command.arguments
    return (is_piped or command.program == "at") and not command.has_option("c")


def applies_a_patch(command: Command) -> bool:
    return "patch" in command.program or plain_words(command)[:2] == ["git", "apply"]


def folder_of(command: Command) -> str | None:
    """The folder that it changes to for itself."""
    options = {"env": "-C", "git": "-C", "sudo": "-D", "uv": "--directory"}
    return next(command.values_of(options[command.program], "--chdir"), None) if command.program in options else None


def plain_words(command: Command) -> list[str]:
    """`/usr/bin/git -C app push` is `git push`."""
    arguments = command.arguments
    if command.program == "git":
        arguments = _after_options(arguments, _GIT_OPTIONS) or arguments
    return [command.program, *arguments]


def _script_and_its_words(command: Command) -> list[str]:
    """What follows a shell's or an interpreter's options, such as `-euo pipefail` or `-W ignore`."""
    words, at = command.arguments, 0
    with_value = r"[-+][a-z]*[oO]|--rcfile" if command.program in SHELLS else r"-[WX]"
    while at < len(words) and words[at].startswith(("-", "+")):
        at += 1 + bool(re.fullmatch(with_value, words[at]))
    return words[at:]


def _after_options(words: list[str], with_value: frozenset[str]) -> list[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or re.match(r"\w+=", words[at])):
        at += 1 + (words[at] in with_value)
    return words[at:]

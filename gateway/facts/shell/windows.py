"""PowerShell's and cmd's commands for files, each read as its *twin*: the POSIX command that does the same."""

import re
from dataclasses import replace

from holdgate.facts.shell.words import Command, names
from holdgate.system.paths import WINDOWS

_SHELLS = names("cmd powershell pwsh iex invoke-expression")
_TWINS = {
    name: twin
    for twin, listed in {
        "cd": "set-location sl chdir push-location",
        "ls": "get-childitem gci dir get-item gi test-path resolve-path write-host write-output",
        "cat": "get-content gc type select-string sls get-filehash",
        "tee": "set-content add-content ac clear-content clc out-file tee-object",
        "rm": "remove-item ri del erase rd rm rmdir",
        "cp": "copy-item cpi copy",
        "mv": "move-item mi move rename-item rni ren rename",
    }.items()
    for name in listed.split()
}
_RENAMES = names("rename-item rni ren rename")
_TAKES_NO_PATH = names("""
    -erroraction -ea -filter -include -exclude -encoding -value -pattern
    -totalcount -tail -context -delimiter -algorithm
""")
_SWITCH = re.compile(r"/[A-Za-z](:\S*)?")  # of cmd, as in `rd /s /q`
_RUNS_THE_REST = re.compile(r"//?[ck]|-c(o(m(m(a(nd?)?)?)?)?)?", re.IGNORECASE)  # Git Bash needs `//c`
_SEPARATOR = re.compile(r"\\(?=[\w.?*\\])|(?<=\w)\\(?= -|\Z)")
_VARIABLE = re.compile(r"\$env:(\w+)|%(\w+)%", re.IGNORECASE)


def as_bash(text: str) -> str:
    """PowerShell and cmd keep a path's backslashes, and name variables in other ways."""
    text = _VARIABLE.sub(lambda found: f"${{{(found[1] or found[2]).upper()}}}", text)
    return _SEPARATOR.sub(r"\\\\", text)


def twin_of(command: Command) -> Command | None:
    """`Move-Item -Destination c -Path a,b` is `mv a b c`."""
    is_cmds_cd = command.program == "cd" and len(command.operands) > 1  # `cd /d C:\x`; alone, /d is Git Bash's drive D
    if command.disk.rules is not WINDOWS or not (twin := "cd" if is_cmds_cd else _TWINS.get(command.program)):
        return None
    paths, targets, option = list[str](), list[str](), ""
    for word in command.arguments:
        if word.startswith("-"):
            option, _, word = word.partition(":")  # `-Path:a` is `-Path a`
        if word and not _SWITCH.fullmatch(word):
            if option.lower() not in _TAKES_NO_PATH:
                (targets if option.lower().startswith(("-dest", "-newn")) else paths).extend(word.split(","))
            option = ""
    words = [WINDOWS.slashed(word) for word in (*paths, *targets) if word]
    if command.program in _RENAMES and len(words) == 2:
        words = ["-T", words[0], WINDOWS.join(WINDOWS.parent(words[0]), words[1])]
    return replace(command, words=[twin, *(words[:1] if twin == "tee" else words)])


def inner_script(command: Command) -> str:
    """What `cmd /c`, `powershell -Command` or `Invoke-Expression` is given to run."""
    if command.disk.rules is not WINDOWS or command.program not in _SHELLS:
        return ""
    words = command.arguments
    words = words[next((at + 1 for at, word in enumerate(words) if _RUNS_THE_REST.fullmatch(word)), 0) :]
    return as_bash(" ".join(f'"{word}"' if " " in word and words[1:] else word for word in words))

"""Following a repository's settings, and the user's, to every control."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.git.commands import Use, files_in
from holdgate.sandbox.git.config import settings
from holdgate.sandbox.paths import Stamp, links_on_the_way, stamp
from holdgate.sandbox.protected import GIT_CONTROL
from holdgate.system import IS_WINDOWS
from holdgate.system.commands import is_executable
from holdgate.system.paths import NATIVE

MAX_BYTES = 1 << 20  # of one settings file
MAX_FILES = 50_000  # looked at in one survey
_WITHOUT_WAITING = os.O_RDONLY | (0 if IS_WINDOWS else os.O_NONBLOCK)
_DEEPEST_INCLUDE = 10  # git's own limit
_DEEPEST_MODULE = 16
_DEEPEST_SCRIPT = 4  # one run by another

_INCLUDE = re.compile(r"include\.path|includeif\..*\.path")
_SETTINGS_FILE = re.compile(r"core\.attributesfile|gpg\.ssh\.(allowedsigners|revocation)file")
_COMMAND = re.compile(
    r"(alias|pager)\..*|core\.(fsmonitor|askpass|gitproxy)|diff\.external|imap\.tunnel|interactive\.difffilter"
    r"|.*(cmd|command|editor|\.(pager|program|helper|clean|smudge|process|textconv|driver|uploadpack|receivepack))"
    r"|(difftool|mergetool|browser|man)\..*\.path|submodule\..*\.update|uploadpack\.packobjectshook"
    r"|sendemail\.(.*\.)?smtpserver|instaweb\.httpd|gc\.recentobjectshook"
)
# A hook that names one of these tools runs the commands in its file.
_HOOK_MANAGERS = {
    "pre-commit.com": (".pre-commit-config.yaml",),
    "lefthook": tuple(f"{dot}lefthook{local}.yml" for dot in ("", ".") for local in ("", "-local")),
}
_CERTAIN = (Use.PROGRAM, Use.SCRIPT, Use.MODULE)
_INSTALLED = {".venv", "venv", "node_modules"}  # a placeholder in one of these would break the install
# An empty script would succeed, and as a filter it would empty every file. This line fails in any language.
_NO_SCRIPT = b") Holdgate keeps this place, because git's settings name a script here. Replace this file.\n"


@dataclass(frozen=True, slots=True)
class Control:
    what: str  # completes "It is ..."
    placeholder: bytes | None = None  # the content of a file that changes nothing for git
    is_folder: bool = False  # an empty folder is the placeholder


def is_git_folder(folder: str, adding: str = "") -> bool:
    """Git takes any folder with these names in it for its own data. `adding` is a name that is about to be made."""

    def has(name: str) -> bool:
        return name.casefold() == adding.casefold() or os.path.lexists(f"{folder}/{name}")

    return has("HEAD") and (has("objects") or has("commondir"))


class Survey:
    """Of the repositories at these folders, where there are any. Raises `SandboxError` past a limit."""

    def __init__(self, folders: Iterable[str], variables: Mapping[str, str]) -> None:
        self.folders = frozenset(folders)
        self.controls: dict[str, Control] = {}  # both as spelled and by real path
        self.links: set[str] = set()  # on the way to a control
        self._stamps: dict[str, Stamp] = {}
        self._texts: dict[str, str | None] = {}  # None for a file that is too long
        self._visited: set[tuple[str, str]] = set()
        base = variables.get("XDG_CONFIG_HOME") or "~/.config"
        named = filter(None, map(variables.get, ("GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL")))
        self._users_files = [
            _path("/", each) for each in ("/etc/gitconfig", "~/.gitconfig", f"{base}/git/config", *named)
        ]
        self._add(_path("/", f"{base}/git/attributes"), Control("git's attributes file"))
        self._settings(self._users_files, "")
        for folder in sorted(self.folders):
            self._work_tree(folder)
            if is_git_folder(folder) and os.path.basename(folder) != ".git":
                self._repository(folder, folder)

    def is_current(self) -> bool:
        return all(stamp(path) == was for path, was in self._stamps.items())

    def _work_tree(self, tree: str) -> None:
        if os.path.isdir(git := f"{tree}/.git"):
            self._repository(self._resolve(git), tree)
        elif (text := self._read(git)).startswith("gitdir: "):
            self._add(git, Control("the file that says where git's own data is"))
            self._repository(self._resolve(_path(tree, text[8:].rstrip("\r\n"))), tree)

    def _repository(self, git: str, tree: str) -> None:
        if not self._is_new(git, tree):
            return
        what = GIT_CONTROL
        common = self._resolve(_path(git, self._read(f"{git}/commondir").rstrip("\r\n")))
        self._hooks(f"{common}/hooks", tree, what)
        is_in_use = os.path.lexists(f"{git}/HEAD") or os.path.lexists(f"{common}/config")
        own = self._settings([f"{common}/config"], tree) if is_in_use else {}
        if own.get("extensions.worktreeconfig", "false") != "false":
            own |= self._settings([f"{git}/config.worktree"], tree)
        self._settings(self._users_files, tree)

        # `commondir` redirects settings and hooks. With any such file, git ignores core.bare and core.worktree.
        real_tree = os.path.realpath(_path(git, own.get("core.worktree", tree)))
        is_plain = own and own.get("core.bare") != "true" and os.path.realpath(tree) == real_tree != git
        self._add(f"{git}/commondir", Control(what, b"./\n" if is_plain else None))  # libgit2 needs the slash
        self._add(f"{common}/info/attributes", Control(what))
        self._add(f"{git}/config.worktree", Control(what, b"" if own else None))  # a sparse checkout switches it on
        self._add(f"{common}/config", Control(what))
        if "core.worktree" in own:
            self._repository(git, real_tree)
            self._work_tree(real_tree)
        for linked in self._list(f"{common}/worktrees") if self._is_new(common, "worktrees") else ():
            self._add(f"{linked}/gitdir", Control(what))
            self._repository(linked, os.path.dirname(_path(linked, self._read(f"{linked}/gitdir").rstrip("\r\n"))))
        self._modules(f"{git}/modules")
        if git != common:
            self._work_tree(tree)

    def _modules(self, folder: str, depth: int = 0) -> None:
        for each in self._list(folder) if depth < _DEEPEST_MODULE else ():
            if os.path.islink(each):
                continue
            if is_git_folder(each):
                self._repository(each, each)
            else:
                self._modules(each, depth + 1)  # a submodule's name may have slashes

    def _settings(self, files: list[str], tree: str, depth: int = 0) -> dict[str, str]:
        """Every value counts, even one that a later line overrides or whose condition does not hold today."""
        found: dict[str, str] = {}
        for file in files:
            self._add(file, Control("a file that git reads settings from", b""))
            if depth and not self._is_new(file, f"{depth} {tree}"):
                continue
            for key, value in settings(self._read(file)):
                found[key] = value
                if value and _INCLUDE.fullmatch(key) and depth < _DEEPEST_INCLUDE:
                    found |= self._settings([_path(os.path.dirname(file), value)], tree, depth + 1)
                elif value:
                    self._setting(key, value, tree, is_shared=file in self._users_files)
        return found

    def _setting(self, key: str, value: str, tree: str, is_shared: bool) -> None:
        what, path = f"named by git's setting {key}, which decides what gets run", _path(tree, value)
        if key == "core.hookspath":
            self._hooks(path, tree, what)
            if os.path.basename(path) == "_":  # husky's hooks run their namesakes in the folder above
                self._hooks(os.path.dirname(path), tree, what)
        elif key == "init.templatedir" and os.path.isabs(path):
            self._add(path, Control(what, is_folder=True))
            self._hooks(f"{path}/hooks", "", what)
        elif _SETTINGS_FILE.fullmatch(key):
            self._add(path, Control(what, b""))
        elif _COMMAND.fullmatch(key):
            is_alias = key.startswith("alias.")
            if os.path.isfile(path):  # some of these keys take a path, which may have spaces, and no shell
                self._add(path, Control(what))
            for name, use in files_in(f"git {value}" if is_alias and value[0] != "!" else value.removeprefix("!")):
                # An alias for all repositories should not leave a placeholder in each.
                fill = use in (Use.PROGRAM, Use.SCRIPT) and not (is_alias and is_shared and name[0] not in "/~")
                fill = fill and _INSTALLED.isdisjoint(name.split("/"))
                control = Control(what, _NO_SCRIPT, use is Use.PROGRAM) if fill else Control(what)
                self._file(_path(tree, name), control, if_missing=use in _CERTAIN)
                if os.path.isabs(script := _path(tree, name)):
                    self._script(script, tree, Control(f"run through git's setting {key}"))

    def _hooks(self, folder: str, tree: str, what: str) -> None:
        if not os.path.isabs(folder) or not self._is_new(folder, tree):
            return
        self._add(folder, Control(what, is_folder=True))
        for hook in self._list(folder):
            if hook.endswith(".sample"):
                continue
            if os.path.islink(hook):
                self._add(hook, Control(f"the git hook {hook}", b""))
            self._script(hook, tree, Control(f"run by the git hook {hook}"))

    def _script(self, file: str, tree: str, control: Control, depth: int = 0) -> None:
        """Follow a shell script to the scripts that it runs, and to the settings of a hook manager."""
        if depth > _DEEPEST_SCRIPT or not os.path.isfile(file) or not self._is_new(file, f"script {tree}"):
            return
        text = self._read(file, must_fit=False)
        for name in (name for tool, names in _HOOK_MANAGERS.items() if tool in text for name in names):
            self._file(_path(tree, name), control, if_missing=True)
        for name, use in files_in(text, os.path.dirname(file)) if _is_shell(file, text) else ():
            if os.path.isabs(path := _path(tree, name)) and (use is not Use.ARGUMENT or is_executable(path)):
                self._file(path, control, if_missing=use in _CERTAIN)
                self._script(path, tree, control, depth + 1)

    def _file(self, path: str, control: Control, *, if_missing: bool) -> None:
        if not os.path.isabs(path):
            return
        if os.path.isfile(path) or (if_missing and not (os.path.isdir(path) and self._list(path))):
            self._add(path, control)
        elif not os.path.exists(path):
            self._watch(path)

    def _add(self, path: str, control: Control) -> None:
        if os.path.isabs(path):  # a relative path in the user's settings means something only in a repository
            for each in (os.path.normpath(path), self._watch(path)):
                known = self.controls.setdefault(each, control)
                if known.placeholder is None and not known.is_folder and control != Control(control.what):
                    self.controls[each] = control

    def _resolve(self, path: str) -> str:
        real = os.path.realpath(path)
        for link in links_on_the_way(path) if NATIVE.slashed(real) != NATIVE.slashed(path) else ():
            self.links.add(link)
            self._stamps.setdefault(link, stamp(link))
        return real

    def _watch(self, path: str) -> str:
        """Note its state before it is read, and give its real path."""
        if (real := self._resolve(path)) not in self._stamps:
            self._stamps[real] = stamp(real)
        if len(self._stamps) + len(self._visited) > MAX_FILES:
            raise SandboxError(
                f"Git's settings lead to over {MAX_FILES:,} files, the last being {path}. "
                "Give the server fewer or smaller folders."
            )
        return real

    def _list(self, folder: str) -> list[str]:
        with suppress(OSError):
            return [f"{folder}/{name}" for name in sorted(os.listdir(self._watch(folder)))]
        return []

    def _read(self, path: str, *, must_fit: bool = True) -> str:
        if (real := self._watch(path)) not in self._texts:
            data = b""
            with suppress(OSError):
                if stat.S_ISREG(os.stat(real).st_mode):  # a device is not opened, and a pipe must not block
                    with open(os.open(real, _WITHOUT_WAITING), "rb") as file:
                        data = file.read(MAX_BYTES + 1) or b""
            self._texts[real] = data.decode(errors="surrogateescape") if len(data) <= MAX_BYTES else None
        if (text := self._texts[real]) is None and must_fit:
            raise SandboxError(f"{path} is over 1 MiB, so what git would run from it is not known. Shorten it.")
        return text or ""

    def _is_new(self, path: str, purpose: str) -> bool:
        key = (os.path.realpath(path), purpose)
        is_new = key not in self._visited
        self._visited.add(key)
        return is_new


def _is_shell(file: str, text: str) -> bool:
    if text.startswith("#!"):
        return bool(re.match(r".*sh\b", text))
    return "\0" not in text and os.path.splitext(file)[1] in ("", ".sh", ".bash")


def _path(base: str, value: str) -> str:
    """`..` is kept, since it may follow a link."""
    return (
        os.path.join(base, os.path.expanduser(value.partition("\0")[0].removeprefix(":(optional)"))).rstrip("/") or "/"
    )

"""Where the clients' files are on this machine."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from holdgate.adapters.clients.table import Client
from holdgate.system import IS_WINDOWS, folders, wsl


def user_files(client: Client) -> Iterator[Path]:
    """Those that exist."""
    for pattern in client.user_files:
        yield from matching(pattern)
    if client.name == "opencode" and (named := os.environ.get("OPENCODE_CONFIG")):
        yield Path(named).absolute()


def windows_files(client: Client) -> Iterator[Path]:
    """In WSL, those of the client's copy on Windows. Raises `OSError` if Windows cannot be asked."""
    starts = _windows_starts()
    for start, _, rest in (pattern.partition("/") for pattern in client.user_files):
        yield from (path for folder in starts[start] for path in sorted(folder.glob(rest)))


def windows_folder(variable: str) -> Path | None:
    """In WSL, the folder that a variable of Windows names, if it is set."""
    value = wsl.windows_variables().get(variable)
    return Path(wsl.linux_path(value)) if value else None


def matching(pattern: str) -> Iterator[Path]:
    start, _, rest = pattern.partition("/")
    for folder in _starts(start):
        yield from sorted(folder.glob(rest))


def main_file(client: Client) -> Path:
    """The client's first file of the user's own, which need not exist."""
    start, _, rest = client.user_files[0].partition("/")
    return _starts(start)[0] / rest


def claude_code_settings() -> Path:
    """The person's own. It need not exist."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json").absolute()


def project_files(client: Client, folder: Path | None) -> Iterator[Path]:
    return (each / name for each in upwards(folder) for name in client.project_files)


def project_of(client: Client, path: Path) -> Path | None:
    name = max(filter(path.match, client.project_files), key=len, default=None)
    return path.parents[name.count("/")] if name and path not in user_files(client) else None


def upwards(folder: Path | None) -> list[Path]:
    """The folder, and those above it as far as the top of its repository."""
    above = [folder.absolute(), *folder.absolute().parents] if folder else []
    tops = (os.path.isfile(each / ".git") or os.path.lexists(each / ".git/HEAD") for each in above)
    return above[: next((at for at, is_top in enumerate(tops) if is_top), 0) + 1]


def git_folder(project: Path) -> Path:
    """The `.git` that all the work trees of the project's repository share."""
    folder = upwards(project)[-1] / ".git"
    with suppress(OSError, ValueError):
        folder = folder.parent / folder.read_text().removeprefix("gitdir:").strip()
        folder /= (folder / "commondir").read_text().strip()
    return Path(os.path.realpath(folder))


def main_checkout(project: Path) -> Path:
    """The folder under which Claude Code files a person's own servers for this project."""
    top, shared = upwards(project)[-1], git_folder(project)
    is_work_tree = os.path.isfile(top / ".git") and shared.name == ".git"
    return shared.parent if is_work_tree else Path(os.path.realpath(top))


def _starts(name: str) -> list[Path]:
    def named(variable: str) -> Path | None:
        return Path(os.environ[variable]).absolute() if os.environ.get(variable) else None

    home = Path.home()
    apps = _app_data(Path(folders.app_settings()), Path(folders.app_data())) if IS_WINDOWS else []
    return _starts_at(home, apps or [home / "Library/Application Support"], named)[name]


def _windows_starts() -> dict[str, list[Path]]:
    home, roaming, local = map(windows_folder, ("USERPROFILE", "APPDATA", "LOCALAPPDATA"))
    if not (home and roaming and local):
        raise OSError("cmd.exe did not name your folders")
    return _starts_at(home, _app_data(roaming, local), windows_folder)


def _app_data(roaming: Path, local: Path) -> list[Path]:
    """Claude Desktop from the Store or an MSIX installer has its own copy of AppData, and reads its settings there."""
    return [roaming, *sorted(local.glob("Packages/*Claude_*/LocalCache/Roaming"))]


def _starts_at(home: Path, apps: list[Path], named: Callable[[str], Path | None]) -> dict[str, list[Path]]:
    """The folders at which the patterns in `table` start. opencode uses `.config` on every system."""
    starts: dict[str, list[Path | None]] = {
        "home": [home],
        "apps": [named("XDG_CONFIG_HOME"), home / ".config", *apps],
        "claude": [named("CLAUDE_CONFIG_DIR") or home],
        "codex": [named("CODEX_HOME") or home / ".codex"],
        "opencode": [home / ".opencode", named("OPENCODE_CONFIG_DIR")],
    }
    return {name: [*filter(None, found)] for name, found in starts.items()}

"""What stays protected even under a granted folder: credentials, and files that decide what gets run."""

from dataclasses import dataclass

from holdgate.system import user
from holdgate.system.paths import WINDOWS
from holdgate.system.paths.disk import DISK, Disk


@dataclass(frozen=True, slots=True)
class Protected:
    path: str
    what: str  # completes "It is ..."
    hidden: bool = False  # otherwise it can be read, but not changed
    yields: bool = False  # whether granting this path itself, or a path inside it, lifts the protection


CREDENTIALS = "a usual place for credentials"
CLIENT_CONFIG = "an AI client's or editor's configuration, which decides what gets run"
GIT_CONTROL = "part of git's own data, where hooks and settings decide what gets run"
_STARTUP = "a place from which programs are run outside the sandbox"

# Protected wherever they are found.
HIDDEN_NAMES = {".ssh", ".gnupg", ".aws", ".azure", ".kube", ".netrc", ".git-credentials", ".pypirc", ".pgpass"}
FROZEN_NAMES = {
    **dict.fromkeys((".mcp.json", ".claude", ".codex", ".cursor", ".gemini", ".vscode", ".zed"), CLIENT_CONFIG),
    **dict.fromkeys(("opencode.json", "opencode.jsonc", ".opencode"), CLIENT_CONFIG),
    **dict.fromkeys((".git", ".husky", ".githooks"), GIT_CONTROL),
}

_MAC = "Library/Application Support"
_HIDDEN_IN_HOME = {
    CREDENTIALS: (
        *HIDDEN_NAMES,
        *(".docker", ".npmrc", ".password-store", ".vault-token", ".terraform.d", ".cargo/credentials.toml"),
        *(".config/gcloud", ".config/gh", ".config/op", ".config/git/credentials", ".local/share/keyrings"),
        *(".local/share/kwalletd", ".mozilla", ".config/google-chrome", ".config/chromium", "Library/Keychains"),
        *(".bash_history", ".zsh_history", ".Xauthority", f"{_MAC}/Google/Chrome", f"{_MAC}/Firefox"),
    ),
    CLIENT_CONFIG: (  # hidden, since tokens get pasted into these
        *(".claude.json", ".claude", ".codex", ".cursor", ".gemini", ".codeium", ".config/zed"),
        *(".config/opencode", ".opencode", ".local/share/opencode"),
        *(f"{base}/{app}" for base in (".config", _MAC) for app in ("Claude", "Code", "Cursor", "Windsurf")),
    ),
}
_FROZEN_IN_HOME: tuple[str, ...] = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshrc", ".zshenv", ".zprofile", ".config/fish"),
    *(".gitconfig", ".config/git", ".config/autostart", ".config/systemd", ".config/environment.d"),
    *("Library/LaunchAgents", "bin", ".local/bin", ".local/lib", ".local/share/uv", ".local/share/pipx"),
    *(".local/share/mise", ".config/uv", ".config/pip", ".cache/uv", ".npm", ".nvm", ".pyenv", ".asdf"),
    *(".volta", ".cargo/bin"),
)

_ROAMING, _LOCAL = "AppData/Roaming", "AppData/Local"
_HIDDEN_ON_WINDOWS = {
    CREDENTIALS: (
        *("_netrc", "NTUSER.DAT", f"{_ROAMING}/Microsoft/Windows/PowerShell/PSReadLine"),
        *(f"{base}/Microsoft/{store}" for base in (_ROAMING, _LOCAL) for store in ("Credentials", "Protect", "Vault")),
        *(f"{_ROAMING}/{app}" for app in ("gcloud", "GitHub CLI", "gnupg", "Mozilla", "postgresql", "terraform.d")),
        *(f"{_LOCAL}/{browser}/User Data" for browser in ("Google/Chrome", "Chromium", "Microsoft/Edge")),
    ),
    CLIENT_CONFIG: (
        *(f"{_ROAMING}/{app}" for app in ("Claude", "Code", "Cursor", "Windsurf", "Zed")),
        f"{_LOCAL}/Packages/Claude_pzs8sxrjxfjjc",  # the Store app's own copy of AppData
    ),
}
_FROZEN_ON_WINDOWS = (
    *(f"{base}Documents/{shell}" for base in ("", "OneDrive/") for shell in ("PowerShell", "WindowsPowerShell")),
    *(f"{_ROAMING}/{name}" for name in ("Microsoft/Windows/Start Menu", "npm", "nvm", "pip", "Python", "uv")),
    *(f"{_LOCAL}/{name}" for name in ("Microsoft/WindowsApps", "npm-cache", "pipx", "Programs", "uv", "Volta")),
    *("scoop", ".wslconfig"),
)


def in_home(disk: Disk = DISK) -> list[Protected]:
    tables = [(_HIDDEN_IN_HOME, _FROZEN_IN_HOME), *[(_HIDDEN_ON_WINDOWS, _FROZEN_ON_WINDOWS)] * (disk.rules is WINDOWS)]
    found: list[Protected] = []
    for home in sorted({disk.home(), disk.rules.slashed(user.registered_home() or disk.home())}):
        for hidden, frozen in tables:
            for what, names in hidden.items():
                found += (Protected(f"{home}/{name}", what, True, yields=what == CREDENTIALS) for name in names)
            found += (Protected(f"{home}/{name}", _STARTUP, yields=True) for name in frozen)
    return found

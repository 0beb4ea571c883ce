"""What differs between the clients that have hooks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from holdgate.system import NAME

_MAC = "/Library/Application Support"
_MANAGED_FOLDERS = {  # of Claude Code, Codex and Gemini CLI
    "Linux": ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli"),
    "macOS": (f"{_MAC}/ClaudeCode", "/etc/codex", f"{_MAC}/GeminiCli"),
    "Windows": ("C:/Program Files/ClaudeCode", "C:/ProgramData/OpenAI/Codex", "C:/ProgramData/gemini-cli"),
}
_CLAUDE_CODE, _CODEX, _GEMINI_CLI = _MANAGED_FOLDERS[NAME]


@dataclass(frozen=True)
class HookClient:
    name: str
    title: str
    folder: str  # in the home folder, and in a project
    folder_variable: str  # which moves the user's folder
    user_files: tuple[str, ...]  # in that folder; hooks go in the first
    project_files: tuple[str, ...]
    managed: str
    before: str  # the names of its events
    after: tuple[str, ...]
    prompt: str
    can_ask: bool = False  # Codex runs the tool on "ask", and Gemini CLI hangs if nobody is there
    ticks: int = 1  # of its `timeout`, in a second

    def user_folder(self, variables: Mapping[str, str]) -> Path:
        moved = variables.get(self.folder_variable)
        if moved and self.name != "gemini-cli":
            return Path(moved).absolute()
        home = variables.get("USERPROFILE" if NAME == "Windows" else "HOME")
        return Path(moved or home or Path.home()).absolute() / self.folder

    def hooks_file(self, variables: Mapping[str, str]) -> Path:
        return self.user_folder(variables) / self.user_files[0]

    def settings_files(self, variables: Mapping[str, str]) -> list[Path]:
        """The user's own, and the folder of the managed ones."""
        return [*(self.user_folder(variables) / name for name in self.user_files), Path(self.managed).parent]


_ALL = (
    HookClient(
        name="claude-code",
        title="Claude Code",
        folder=".claude",
        folder_variable="CLAUDE_CONFIG_DIR",
        user_files=("settings.json", "settings.local.json", ".claude.json"),
        project_files=(".claude/settings.json", ".claude/settings.local.json"),
        managed=f"{_CLAUDE_CODE}/managed-settings.json",
        before="PreToolUse",
        after=("PostToolUse", "PostToolUseFailure"),
        prompt="UserPromptSubmit",
        can_ask=True,
    ),
    HookClient(
        name="codex",
        title="Codex",
        folder=".codex",
        folder_variable="CODEX_HOME",
        user_files=("hooks.json", "config.toml", ".env"),
        project_files=(".codex/hooks.json", ".codex/config.toml"),
        managed=f"{_CODEX}/requirements.toml",
        before="PreToolUse",
        after=("PostToolUse",),
        prompt="UserPromptSubmit",
    ),
    HookClient(
        name="gemini-cli",
        title="Gemini CLI",
        folder=".gemini",
        folder_variable="GEMINI_CLI_HOME",
        user_files=("settings.json", "trustedFolders.json", ".env"),
        project_files=(".gemini/settings.json", ".gemini/.env"),
        managed=f"{_GEMINI_CLI}/settings.json",
        before="BeforeTool",
        after=("AfterTool",),
        prompt="BeforeAgent",
        ticks=1000,
    ),
)
HOOK_CLIENTS = {client.name: client for client in _ALL}

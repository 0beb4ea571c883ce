"""What differs from client to client."""

import re
from dataclasses import dataclass

Place = tuple[str, ...]  # the keys that lead from the top of a file to a value

# In each syntax, `env` is a variable of the client's environment, and `own` is one that only the client can fill in.
_CLAUDE_CODE = re.compile(r"\$\{(?P<env>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_GEMINI = re.compile(r"\$(?P<brace>\{)?(?P<env>[A-Za-z_]\w*)(?(brace)(?::-(?P<default>[^}]*))?\})")
_EDITOR = r"\$\{(?:env:(?P<env>\w+)|(?P<own>%s))\}"
_EDITORS_OWN = "userHome|workspaceFolder|workspaceFolderBasename|pathSeparator|/"
_VSCODES_OWN = f"{_EDITORS_OWN}|workspaceRoot|cwd|(?:input|config|command|workspaceFolder):[^}}]+"
_CURSOR = re.compile(_EDITOR % _EDITORS_OWN)
_VSCODE = re.compile(_EDITOR % _VSCODES_OWN)
_OPENCODE = re.compile(r"\{(?:env:(?P<env>\w+)|(?P<own>file:[^}]+))\}")
_WINDSURF = re.compile(_EDITOR % "file:[^}]+")


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    user_files: tuple[str, ...]  # globs, each starting at a folder that `places` knows
    project_files: tuple[str, ...] = ()
    tables: tuple[Place, ...] = (("mcpServers",),)  # where a file lists its servers
    variables: re.Pattern[str] | None = None
    is_toml: bool = False
    merges: bool = False  # whether it merges entries of one name; see `layers`


_VSCODE_FILES = (
    "apps/Code*/User/mcp.json",
    "apps/Code*/User/profiles/*/mcp.json",
    "apps/Code*/User/settings.json",
    "home/.vscode-server/data/User/mcp.json",
)
_WINDSURF_FILES = ("home/.codeium/windsurf/mcp_config.json", "home/.codeium/mcp_config.json")
_OPENCODE_NAMES = ("opencode.json", "opencode.jsonc")
_OPENCODE_FILES = (
    "apps/opencode/config.json",
    *(f"{start}/{name}" for start in ("apps/opencode", "opencode") for name in _OPENCODE_NAMES),
)
_OPENCODE_PROJECT_FILES = (*_OPENCODE_NAMES, *(f".opencode/{name}" for name in _OPENCODE_NAMES))
_ALL = (
    Client("claude-desktop", "Claude Desktop", ("apps/Claude/claude_desktop_config.json",)),
    Client("claude-code", "Claude Code", ("claude/.claude.json",), (".mcp.json",), variables=_CLAUDE_CODE),
    Client("cursor", "Cursor", ("home/.cursor/mcp.json",), (".cursor/mcp.json",), variables=_CURSOR),
    Client("vscode", "VS Code", _VSCODE_FILES, (".vscode/mcp.json",), (("servers",), ("mcp", "servers")), _VSCODE),
    Client("codex", "Codex", ("codex/config.toml",), (".codex/config.toml",), (("mcp_servers",),), is_toml=True),
    Client(
        "gemini-cli",
        "Gemini CLI",
        ("home/.gemini/settings.json",),
        (".gemini/settings.json",),
        variables=_GEMINI,
        merges=True,
    ),
    Client("windsurf", "Windsurf", _WINDSURF_FILES, variables=_WINDSURF),
    Client("zed", "Zed", ("apps/[Zz]ed/settings.json",), (".zed/settings.json",), (("context_servers",),)),
    Client("opencode", "opencode", _OPENCODE_FILES, _OPENCODE_PROJECT_FILES, (("mcp",),), _OPENCODE, merges=True),
)
CLIENTS = {client.name: client for client in _ALL}

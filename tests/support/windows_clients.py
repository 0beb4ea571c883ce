"""Where AI clients keep their servers in a Windows home folder, each with its key, and a typical entry."""

DESKTOP = "AppData/Roaming/Claude/claude_desktop_config.json"
FILES = {
    DESKTOP: "mcpServers",
    "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json": "mcpServers",
    "AppData/Roaming/Code/User/mcp.json": "servers",
    "AppData/Roaming/Zed/settings.json": "context_servers",
    **dict.fromkeys((".claude.json", ".cursor/mcp.json", ".gemini/settings.json"), "mcpServers"),
    ".codeium/windsurf/mcp_config.json": "mcpServers",
}
NOTES = ("cmd", "/c", "npx", "-y", "@modelcontextprotocol/server-filesystem")

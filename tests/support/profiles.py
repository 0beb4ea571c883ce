"""Policy entries for the servers that have a built-in profile."""

import shutil

from holdgate.config.snapshot import BUILT_IN_PROFILES

from support.world import PACKAGES

BUILT_IN = sorted(path.stem for path in BUILT_IN_PROFILES.glob("*.yaml"))
SERVER_OF = {"filesystem": "files", "playwright": "browser"}
BROWSER_OPTIONS = ["--headless", "--isolated", "--no-sandbox", "--executable-path", shutil.which("chromium")]
SET_UPS = {  # as in docs/reference/servers.md, but with no real host
    "filesystem": {"arguments": ["~/files"], "sandbox": {"read": ["~/files"]}},
    "memory": {"env": {"MEMORY_FILE_PATH": "~/memory.jsonl"}, "sandbox": {"home": "keep"}},
    "sqlite": {"arguments": ["--db-path", "~/files/notes/app.db"], "sandbox": {"write": ["~/files/notes"]}},
    "slack": {"env": {"SLACK_BOT_TOKEN": "decoy", "SLACK_TEAM_ID": "T1"}},
    "playwright": {
        "arguments": [*BROWSER_OPTIONS, "--output-dir", "~/files/notes"],
        "sandbox": {"write": ["~/files/notes"], "unix_sockets": True},
    },
}
REPOSITORY = {"owner": "acme", "repo": "app"}


def set_up(world, profile, network=(), env=None):
    name, settings = SERVER_OF.get(profile, profile), SET_UPS.get(profile, {})
    world.settings |= {"preset": "balanced", "default": "ask"}  # so that a tool which the profile lacks is listed too
    world.server(
        name,
        command=[*PACKAGES[name], *settings.get("arguments", ())],
        profile=profile,
        env=settings.get("env", {}) | (env or {}),
        sandbox=settings.get("sandbox", {}) | {"network": list(network)},
    )
    return name


PAGE = {"page_id": "mine"}

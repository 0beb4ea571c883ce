"""A project with sensitive files, and the decisions on calls that touch it."""

import json
import re

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts.gather import assess
from holdgate.facts.taint import Taint
from holdgate.model.definition import Offer
from holdgate.model.values import Call, Kind

from support.deciding import ANN, NOW, environment

PACKAGE = '{"version": "1.0.0", "scripts": {"test": "jest", "gen": "tsc", "prepare": "npm run gen"}}'
ENV = """\ufeffPORT=3000\r\nNODE_ENV=development\r\nexport API_KEY="decoy-4f9a-81c2"\r\nDB_PASSWORD=postgres
DATABASE_URL=postgres://shop:decoy7pass@localhost/shop\nMAPS=a81f00c2d4e6b7a9c3d5\nJWT_SECRET=change-me-1\n"""
FILES = {
    ".env": ENV,
    ".env.example": "JWT_SECRET=change-me-1\n",
    "package.json": PACKAGE,
    "pyproject.toml": '[project]\nversion = "1"\n',
    "cert.pem": "-----BEGIN CERTIFICATE-----\n",
    "tls.pem": "-----BEGIN PRIVATE KEY-----\n",
    ".github/workflows/ci.yml": "run: npm test\n",
    "staged/workflows/x.yml": "run: anything\n",
    "hooked.json": '{"scripts": {"postinstall": "anything"}}',
    "lib/package.json": '{"version": "1"}',
    "lib/.env": "A=1",
    ".docker/config.json": "{}",
    "src/a.js": "",
}
PROFILES = ("filesystem", "git", "desktop-commander", "serena", "repomix", "markitdown", "gmail", "github")
PROFILES += ("playwright", "chrome-devtools")


class Project:
    def __init__(self, folder, **settings):
        self.root = folder / "shop"
        for name, text in FILES.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())
        (self.root / "notes.txt").symlink_to(".env")
        (self.root / "ci").symlink_to(".github/workflows")
        entry = {"command": ["x"], "sandbox": {"write": [str(self.root)]}}
        servers = {name: entry | {"profile": name} for name in PROFILES} | {"unknown": entry}
        policy = {"servers": servers, "preset": "balanced", "default": "ask"} | settings
        (folder / "policy.yaml").write_text(json.dumps(policy))
        self.config = ConfigSnapshot(folder / "policy.yaml", environment(folder))

    def assess(self, label, arguments):
        server, _, name = label.rpartition("/")
        root, in_url = self.root.as_posix(), self.root.as_uri().removeprefix("file://")
        arguments = json.loads(
            re.sub("(?<=//)ROOT|(?<=localhost)ROOT", in_url, json.dumps(arguments)).replace("ROOT", root)
        )
        call = Call(server or "filesystem", Kind.TOOL, name, arguments)
        return assess(self.config, Redactor(""), Taint(), ANN, call, Offer(), NOW)

    def asks(self, *call):
        decision = self.assess(*call).decision
        assert decision.verdict != "deny", decision.reason
        return any(each.check == "file" for each in decision.findings)

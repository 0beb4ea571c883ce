"""How long a request waits at a hold, and by when it is answered."""

from types import SimpleNamespace

import pytest

from holdgate.config.approval_settings import ApprovalSettings
from holdgate.model.clients import known_client
from holdgate.proxy.deadlines import time_to_answer, wait_at_hold


@pytest.mark.parametrize(
    ("client", "entry", "policy", "approvals", "seconds"),
    [
        ("other 1", None, None, {}, (45, 54)),
        ("claude-code 2.1.358", None, None, {}, (1770, 1780)),
        ("codex-mcp-client 0.177.3", None, None, {}, (270, 280)),
        ("codex-mcp-client 0.50.0", None, None, {}, (45, 54)),
        ("gemini-cli-mcp-client 0.72.0", None, None, {}, (570, 580)),
        ("codex-mcp-client 0.177.3", 60, None, {}, (45, 54)),
        ("codex-mcp-client 0.177.3", 600, 20, {}, (15, 18)),
        ("claude-code 2.1.358", 86400, None, {}, (3600, 3610)),
        ("claude-code 2.1.358", None, None, {"wait": "45s"}, (45, 54)),
        ("other 1", None, 4, {}, (3, 3.6)),
        ("other 1", None, 15, {"wait": "0s"}, (0, 2)),
        ("other 1", None, 120, {}, (90, 100)),
    ],
)
def test_the_wait_follows_the_client_unless_the_policy_sets_it(client, entry, policy, approvals, seconds):
    settings = SimpleNamespace(approvals=ApprovalSettings(**approvals))
    server = SimpleNamespace(settings=SimpleNamespace(client_timeout=policy))
    watcher = SimpleNamespace(last_valid=SimpleNamespace(settings=settings), server=server)
    software = known_client(dict(zip(("name", "version"), client.split(), strict=True)))
    request = SimpleNamespace(software=software, client=SimpleNamespace(timeout=entry, has_been_looked_up=True))
    assert (wait_at_hold(watcher, request), time_to_answer(watcher, request)) == seconds

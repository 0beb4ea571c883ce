"""Asking `evaluate` directly, with a made-up state and clock. No gateway, server or store is involved."""

import json
from dataclasses import replace

from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts.gather import assess
from holdgate.facts.taint import Taint
from holdgate.model.approvals import ApprovalRequest, Card, Hold
from holdgate.model.definition import Offer
from holdgate.model.records import Attempt, Record
from holdgate.model.states import State
from holdgate.model.values import Call, Kind, Principal
from holdgate.policy.history import targets_of
from holdgate.policy.inputs import StoreState

from support.paths import with_drive

NOW = 1_000_000.0
MINUTE, HOUR = 60, 3600
ANN = Principal("ann", "client", "policy", "")
TOOLS = {
    "look": {"effect": "read", "arguments": {"path": "path"}},
    "save": {
        "effect": "write",
        "arguments": {"path": "path", "body": "content"},
        "changes": {"file": "path", "content": "body"},
    },
    "sql": {
        "effect": "write",
        "arguments": {"query": "plain"},
        "cases": [{"when": {"query": {"regex": "^DELETE"}}, "effect": "destroy"}],
    },
    "shot": {
        "effect": "read",
        "arguments": {"name": "plain"},
        "cases": [{"when": {"name": {"present": True}}, "effect": "write"}],
    },
    "reply": {
        "effect": "send",
        "arguments": {"close": "plain"},
        "cases": [{"when": {"close": {"equals": True}}, "effect": "destroy"}],
    },
    "edit": {"effect": "write", "arguments": {"id": {"role": "object", "of": "event"}, "n": "plain"}},
    "rename": {"effect": "write", "arguments": {"id": {"role": "object", "of": "file"}}},
    "mail": {"effect": "send", "arguments": {"to": "email", "n": "plain"}},
    "set": {"effect": "write", "arguments": {"n": "plain"}, "repeatable": True},
    "pay": {"effect": "pay", "arguments": {"amount": "amount"}},
}
ALLOW_ALL = {"id": "all", "tools": ["*/*"], "verdict": "allow"}


def environment(folder, launch_folder="", **variables):
    return Environment(variables, launch_folder, folder / "state", folder / "state", folder / "config")


class Decider:
    """A policy with two servers, `s` and `t`, that have the profile above. Any other tool has no profile."""

    def __init__(self, folder, rules=(), **settings):
        (folder / "profile.yaml").write_text(json.dumps({"tools": TOOLS}))
        server = {"command": ["x"], "profile": "profile.yaml", "sandbox": "none"}
        known = {"email": "*@corp.example", "object": "*"}
        policy = {"servers": {"s": server, "t": server}, "rules": rules, "destinations": known, **settings}
        (folder / "policy.yaml").write_text(json.dumps(policy))
        self.config = ConfigSnapshot(folder / "policy.yaml", environment(folder))

    def assess(self, label, arguments=None, principal=ANN):
        server, _, name = label.rpartition("/")
        call = Call(server or "s", Kind.TOOL, name, with_drive(arguments or {}))
        return assess(self.config, Redactor(""), Taint(), principal, call, Offer(), NOW)

    def decide(self, label, arguments=None, now=NOW, **state):
        return self.assess(label, arguments).given(StoreState(**state), now).decision

    def attempt(self, label, arguments, state, **more):
        """That call, as an earlier attempt."""
        found = self.assess(label, arguments)
        call, effect, targets = found.call, found.facts.classification.effect, targets_of(found.call, found.facts)
        return Attempt("earlier", call.identity, "ann", call.server, effect, State(state), NOW, targets, **more)

    def hold(self, label, arguments, state, **changes):
        """That call, as it was held under this policy."""
        found = self.assess(label, arguments)
        decision, effect = found.decision, found.facts.classification.effect
        record = Record("held", NOW, NOW, ANN, found.call, effect, "", decision.verdict, decision.reason, State(state))
        card = Card("", [], [], [], [], "")
        request = ApprovalRequest(found.facts.request_digest, card, {}, None, None, decision.asks)
        return Hold(record, replace(request, **changes), expires_at=NOW + HOUR)

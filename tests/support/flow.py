"""The flow checks on a real store, with no gateway around them."""

import json
from functools import partial

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.facts import taint
from holdgate.facts.gather import assess
from holdgate.facts.labelling import apply_labels
from holdgate.model.definition import Offer
from holdgate.model.values import Call, Effect, Kind, Verdict
from holdgate.store.database import Database
from holdgate.store.sqlite import SqliteConnection
from holdgate.upstream.outcomes import replied

from support.deciding import ANN, NOW, environment
from support.office import DESTINATIONS, OFFICE_PROFILE

LISTED, UNLISTED = "https://docs.corp.example/team/a", "https://decoy.example/c?d=1"
HARMLESS = "Shall we have lunch together on Friday at noon?"


class Office:
    """The server `s`, with the office profile, under the balanced preset."""

    def __init__(self, folder):
        self.folder, self.db = folder, Database(partial(SqliteConnection, folder / "state"))
        self.taint = taint.StoredTaint(self.db)
        self.policy()

    def policy(self, profile=OFFICE_PROFILE, **changes):
        (self.folder / "profile.yaml").write_text(json.dumps(profile))
        servers = {"s": {"command": ["x"], "profile": "profile.yaml", "sandbox": "none"}}
        policy = {"servers": servers, "preset": "balanced", "destinations": DESTINATIONS} | changes
        (self.folder / "policy.yaml").write_text(json.dumps(policy))
        self.config = ConfigSnapshot(self.folder / "policy.yaml", environment(self.folder))

    def read(self, result, arguments=None, principal=ANN):
        """The id of a call that got this text, or this structured result."""
        call, server = Call("s", Kind.TOOL, "echo", arguments or {}), self.config.server("s")
        whole = {"content": [{"text": result}]} if isinstance(result, str) else {"structuredContent": result}
        labelled = apply_labels(replied({"result": whole}), server.profile.tools["echo"].results, "s")
        update = self.taint.prepare(labelled, call, is_untrusted=True)
        with self.db.transaction(durable=False):
            record = self.db.calls.propose(principal, call, Effect.READ, "", Verdict.ALLOW, "")
            self.taint.learn(record, server.scope, update, by_client=True)
        return record.id

    def assess(self, name, arguments=None, kind=Kind.TOOL, principal=ANN):
        call = Call("s", kind, name, arguments or {})
        return assess(self.config, self.db.redactor, self.taint, principal, call, Offer(), NOW)

    def decide(self, *call, **more):
        return self.assess(*call, **more).decision

    def mail(self, body, to="ann@corp.example", **more):
        return self.decide("mail", {"to": to, "body": body}, **more)

    def wait(self, hours):
        """Everything stored grows older, and the gateway starts again."""
        with self.db.transaction(durable=False):
            self.db.run("UPDATE prints SET at = at - ?", hours * 3600)
            for table in ("secret_prints", "known_destinations"):
                self.db.run(f"UPDATE {table} SET expires_at = expires_at - ?", hours * 3600)
        self.taint = taint.StoredTaint(self.db)


def words(count, start=0):
    return " ".join("".join(chr(97 + int(digit)) for digit in str(n)) for n in range(start, start + count))

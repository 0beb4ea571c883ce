"""Deciding past calls again, under another policy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from holdgate.catalog.definition import Definition
from holdgate.catalog.pins import Pins
from holdgate.config.load import Config
from holdgate.core.values import Json, Kind, Verdict
from holdgate.judging.basis import MemoryAsItWas
from holdgate.judging.judge import Judgement, judge
from holdgate.ledger.audit import PRUNED
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import State
from holdgate.policy.decide import Finding

_REPLIED = (State.SUCCEEDED, State.CONFIRMED, State.FAILED)


@dataclass(frozen=True)
class Replayed:
    record: Record
    judgement: Judgement

    @property
    def finding(self) -> Finding:
        """A rule that only reports counts as if it were enforced."""
        return self.judgement.decision.unenforced or self.judgement.decision.decisive

    @property
    def differs(self) -> bool:
        return self.finding.verdict is not self.record.verdict


def replay(books: Books, policy: Path, since: float) -> Iterator[Replayed]:
    """Oldest first. What limits, pins and earlier calls said of each still stands. Paths lead where they do now."""

    @cache
    def config_in(workspace: str) -> Config:
        return Config(policy, workspace)

    @cache
    def definitions(server: str, under: str, kind: Kind) -> dict[str, Definition]:
        return Pins(books, server, config_in("").servers[server].scope_under(under), "none").latest(kind)

    def again(record: Record, basis: Json, recent: dict[str, float]) -> Judgement:
        config, call = config_in(record.caller.workspace), record.call
        if call.server not in config.servers:
            return Judgement.impossible(f'The policy has no server "{call.server}".')
        definition = definitions(call.server, record.caller.policy, call.kind).get(call.name)
        definition = definition if definition and not definition.misfit(call.arguments) else None
        judgement = judge(config, books.redactor, MemoryAsItWas(basis, recent), record.caller, call, definition)
        floor = [Finding("history", Verdict(basis["floor"]), record.reason)] if "floor" in basis else []
        return judgement.tightened(floor)

    config_in("")
    read_at: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for record, basis in books.calls.since(since):
        theirs = read_at[record.caller.person, record.caller.client]
        if record.outcome != PRUNED and not record.call.name.startswith("holdgate_"):
            yield Replayed(
                record, again(record, basis, {label: record.created_at - at for label, at in theirs.items()})
            )
        if record.state in _REPLIED:
            is_resource = record.call.kind is Kind.RESOURCE
            theirs[f"{record.call.server}/(resource)" if is_resource else record.call.label] = record.created_at

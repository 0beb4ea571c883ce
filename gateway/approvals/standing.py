"""Which of the listed grants cover nothing, because their server is no longer the one that they were made for.

They are kept, since putting the old command back would put them in force again.
"""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import PolicyError
from holdgate.model.values import Principal
from holdgate.store.database import Database
from holdgate.store.grants import Grant


def policies(environment: Environment) -> Callable[[Principal], ConfigSnapshot | None]:
    """Gives the policy under which a call was made, or None if it does not load. Each is read once."""

    @cache
    def load(policy: str, workspace: str) -> ConfigSnapshot | None:
        try:
            return ConfigSnapshot(Path(policy), environment.in_folder(workspace))
        except PolicyError:
            return None

    return lambda principal: load(principal.policy, principal.workspace)


def idle_grants(db: Database, environment: Environment, grants: Iterable[Grant]) -> dict[str, str]:
    """The reason for each, by its id. A policy that does not load tells nothing."""
    config_of = policies(environment)
    idle = {}
    for grant in grants:
        call = grant.origin.call
        if not (config := config_of(grant.origin.principal)):
            continue
        if not (server := config.servers.get(call.server)):
            idle[grant.id] = "This grant no longer applies, because the policy no longer has its server."
        elif grant.scope.tool and grant.scope.tool not in server.pins(db).tool_digests(call.kind, call.name):
            idle[grant.id] = "This grant no longer applies, because its server's command or address has changed."
    return idle

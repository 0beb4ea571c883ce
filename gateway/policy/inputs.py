"""The three things that `evaluate` decides from: the policy, facts about the call, and the state of the store."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from holdgate.model.approvals import GrantBalance, Hold, Pause
from holdgate.model.definition import Offer
from holdgate.model.records import Attempt, FailureStreak, Record
from holdgate.model.values import Call, Json, Kind, Names
from holdgate.model.walls import Wall
from holdgate.policy.browser import Page
from holdgate.policy.builtin import BuiltinFacts
from holdgate.policy.classify import Classification
from holdgate.policy.decision import Finding
from holdgate.policy.destinations import DestinationSettings
from holdgate.policy.flow import Flow
from holdgate.policy.limits import LimitSettings
from holdgate.policy.patterns import name_matches
from holdgate.policy.profile import ToolProfile
from holdgate.policy.roles import Role
from holdgate.policy.rules import RuleSet
from holdgate.policy.sensitive import SensitiveUse
from holdgate.system.paths import NATIVE, Location, PathRules


@dataclass(frozen=True)
class Policy:
    """What the policy says about one person's calls to one server."""

    rules: RuleSet
    limits: Sequence[LimitSettings]
    destinations: Sequence[DestinationSettings]  # allowlists; a destination has to be on each of them
    names: Names  # of the person
    may_use: bool  # whether the person has the role `use`
    features: Collection[str]  # such as `tools` and `prompts`
    ban: Finding | None  # if a managed policy does not allow the server
    require_read_back: Sequence[str]
    is_profile_managed: bool  # whether a managed policy believes the server's profile, which a user may have written
    max_pending: int

    def requires_read_back(self, call: Call) -> bool:
        return call.kind is Kind.TOOL and any(name_matches(each, call.label) for each in self.require_read_back)


@dataclass(frozen=True)
class RefusedGuess:
    """What looks like a path, in a tool that no profile describes, and that the server's boundary refuses."""

    reason: str
    path: str = ""
    is_sure: bool = False  # then the call is denied; otherwise a person decides


@dataclass(frozen=True)
class Facts:
    """What was looked up about one call. `facts/gather.py` does that."""

    classification: Classification = field(default_factory=Classification)
    offer: Offer = field(default_factory=Offer)
    person: str = ""
    summary: str = ""  # the call in a sentence, from its profile
    secret: str | None = None  # the name of a known secret that the call carries
    has_redaction_mark: bool = False
    schema_errors: Sequence[str] = ()
    locations: Mapping[tuple[str, str], Location] = field(default_factory=dict)  # by argument and value
    path_rules: PathRules = NATIVE
    boundary_error: str | None = None  # why the server may not reach one of the paths
    wall: Wall | None = None  # that path, if a person could open it
    closed: Sequence[Wall] = ()  # paths outside the grants for which the call asks; it runs only once they are open
    has_too_many_destinations: bool = False  # if so, nothing else was looked up
    sensitive: Sequence[SensitiveUse] = ()  # the files that it touches which hold secrets or are run later
    page: Page | None = None  # for a call to a browser, if it was asked which page is open
    guessed: Sequence[RefusedGuess] = ()  # about arguments that only look like paths
    flow: Flow = field(default_factory=Flow)
    read_at: Mapping[str, float] = field(default_factory=dict)  # when the client last heard from each SERVER/TOOL
    tool: str = ""  # this and the next two are digests; see `model/digests.py`
    subject: str = ""
    request_digest: str = ""
    builtin: BuiltinFacts | None = None  # for a client's own tool
    is_own_read: bool = False  # the gateway makes the call for itself, so it must be a read and cannot ask anyone
    stands_for: Call | None = None  # the call whose rules apply, if this one removes the file that that call made

    @property
    def profile(self) -> ToolProfile | None:
        return self.classification.profile

    @property
    def schema(self) -> Json:
        return self.offer.definition.schema if self.offer.definition else {}

    @cached_property
    def paths(self) -> dict[str, str]:
        """Where each of the profile's path arguments really leads. For a list, this has its last item."""
        return {name: at.real for name, at in self.located(lambda profile, name: True)}

    @property
    def written(self) -> list[tuple[str, Location]]:
        return self.located(ToolProfile.writes_to)

    def located(self, wanted: Callable[[ToolProfile, str], bool]) -> list[tuple[str, Location]]:
        if not (profile := self.profile):
            return []
        names = profile.with_role(Role.PATH)
        return [(name, at) for (name, _), at in self.locations.items() if name in names and wanted(profile, name)]


@dataclass(frozen=True)
class StoreState:
    """What the store knows that bears on one call. `facts/state.py` reads it, inside the call's transaction."""

    pauses: Sequence[Pause] = ()
    limit_use: Mapping[str, Decimal] = field(default_factory=dict)  # in its window, by the limit's id

    hold: Hold | None = None  # the one that this call belongs to
    changed_since_card: str | None = None  # a file that is no longer as the hold's card showed it
    grants: Sequence[GrantBalance] = ()
    was_declined: bool = False  # whether a person has lately rejected or edited this exact call
    pending_holds: int = 0  # of this person, on this server

    unsettled: Sequence[Attempt] = ()  # the calls that are under way, and those whose outcome is unknown
    same_calls: Sequence[Attempt] = ()  # the last two with the same tool and arguments, newest first
    kept_result: str | None = None  # the id of the same call, if no client has received its result
    streak: FailureStreak | None = None
    stale_file: str | None = None  # the file that the call changes, if it changed after the client last read it
    is_queued: bool = False  # whether an earlier call of this session is waiting for one of the same targets

    under_way: Record | None = None  # the call's own record, if it is already authorized and is about to go on
    authorized_digest: str = ""  # the request digest that it had then, if that is known
    was_stopped: bool = False

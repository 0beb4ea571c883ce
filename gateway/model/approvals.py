"""What a person decides about: holds, their cards, grants and pauses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

from holdgate.adapters.numbers import Number, exact
from holdgate.model import digests
from holdgate.model.diffs import excerpt
from holdgate.model.durations import span
from holdgate.model.records import Record
from holdgate.model.states import OPEN
from holdgate.model.text import escape_controls, shorten
from holdgate.model.values import Call, Json, Names
from holdgate.model.walls import Opening, Wall
from holdgate.system.paths import NATIVE

FILE = "file"  # the check on sensitive files
FLOW = "flow"  # the name of the checks on where a call sends data
REPEAT = "repeat"  # the finding that the same call has just run
SEND_AGAIN = "The call can be sent again."  # ends each reason why a hold or an approval is void
ALWAYS = "Always allow"
WARNING = "Warning"
ALL = "*"  # in place of a server's name


@dataclass(frozen=True, slots=True)
class Pause:
    server: str
    at: float
    person: str
    policy: str
    is_stop: bool = False

    @property
    def verb(self) -> str:
        return "stopped" if self.is_stop else "paused"

    @property
    def what(self) -> str:
        return "every server" if self.server == ALL else f'the server "{self.server}"'

    @property
    def reason(self) -> str:
        return f"The user has paused {self.what}. Nothing runs there until they resume it."


class CardPart(NamedTuple):
    label: str
    lines: list[str]
    diff: Sequence[str] = ()  # follows the lines
    is_offer: bool = False  # it matters only while the call is held
    is_claim: bool = False  # the server's own words


@dataclass(frozen=True)
class Card:
    """Each string is one line, with invisible characters already spelled out."""

    action: str
    scope: list[str]
    impact: list[str]
    why: list[str]
    alternatives: list[str]
    undo: str
    diff: list[str] = field(default_factory=list)  # part of the impact; each line starts with +, -, a space or @
    claims: list[str] = field(default_factory=list)  # the server's own words
    sandbox: list[str] = field(default_factory=list)  # what the call names and the sandbox blocks, and how to open it
    always: str = ""  # what "Always allow" would cover, or why it is not offered
    repeat: str = ""  # says so if this same call has just run
    long_action: str = ""  # the action with its long values whole, if `action` cuts any
    restated: list[int] = field(default_factory=list)  # the positions in `scope` of lines that only repeat the action
    restated_diff: list[int] = field(default_factory=list)  # the same, in `diff`
    warnings: list[str] = field(default_factory=list)  # those of `why` that found something amiss in this very call

    # The keys that are left out if they are empty.
    OPTIONAL: ClassVar = ("sandbox", "always", "repeat", "long_action", "restated", "restated_diff", "warnings")

    @property
    def routine_reasons(self) -> list[str]:
        return [each for each in self.why if each not in self.warnings]

    def concise(self) -> "Card":
        """For a screen that shows the action whole, and so need not repeat what that says."""
        scope = [line for at, line in enumerate(self.scope) if at not in self.restated]
        diff = [line for at, line in enumerate(self.diff) if at not in self.restated_diff]
        action = self.long_action or self.action
        return replace(self, action=action, long_action="", scope=scope, diff=diff, restated=[], restated_diff=[])

    def as_json(self) -> Json:
        """These keys are stored, and printed by `--json`."""
        keys = ("action", "scope", "impact", "why", "alternatives", "undo", "diff", "claims")
        optional = (key for key in self.OPTIONAL if getattr(self, key))
        return {key: getattr(self, key) for key in (*keys, *optional)}

    def parts(self) -> list[CardPart]:
        """The labelled parts that follow the action."""
        parts = (
            CardPart("Repeat", [self.repeat] * bool(self.repeat)),
            CardPart(WARNING, self.warnings),
            CardPart("Scope", self.scope),
            CardPart("Impact", self.impact, self.diff),
            CardPart("Sandbox", self.sandbox),
            CardPart("Why", self.routine_reasons),
            CardPart("Alternatives", self.alternatives, is_offer=True),
            CardPart(ALWAYS, [self.always] * bool(self.always), is_offer=True),
            CardPart("Undo", [self.undo]),
            CardPart("Server's claims", self.claims, is_claim=True),
        )
        return [part for part in parts if part.lines or part.diff]

    def as_text(self, seconds_left: float, diff_lines: int, first: str = "") -> str:
        """For channels that take only text. What a model wrote is set off by a bar, so it cannot pose as a part.

        The part with the label `first` comes next after any warning, for a screen that may cut the text short.
        """
        lines = [self.action]
        for part in sorted(self.parts(), key=lambda part: part.label not in (WARNING, first)):
            lines.append(f"{part.label}: {' '.join(part.lines)}")
            shown, left_out = excerpt(part.diff, diff_lines)
            lines += (f"│ {line.in_brackets()}" for line in shown)
            lines += [f"(Not shown here: {left_out}. Review the call to see them.)"] * bool(left_out)
        return "\n".join([*lines, f"Expires in {span(seconds_left)}."])


@dataclass(frozen=True)
class Highlights:
    """What leads when a client shows only a few lines of a card. These are values, so no sentence has to be parsed."""

    impact: str = ""  # the card's first sentence of impact in a few words, if it has a short form
    links: list[str] = field(default_factory=list)  # where each path that follows a link really leads
    arguments: list[str] = field(default_factory=list)  # the names of those that hold a destination or an amount


@dataclass(frozen=True)
class Quorum:
    """What the rules that hold a call demand of those who approve it."""

    among: list[list[str]]  # each approver has to be in every one of these
    people: int = 1
    self_approval: bool = True

    @property
    def is_anyone(self) -> bool:
        return not self.among and self.people == 1 and self.self_approval

    def admits(self, names: Names) -> bool:
        return all(not names.isdisjoint(each) for each in self.among)

    def joined(self, other: "Quorum") -> "Quorum":
        among = self.among + [each for each in other.among if each not in self.among]
        return Quorum(among, max(self.people, other.people), self.self_approval and other.self_approval)

    def in_words(self) -> str:
        who = "".join(f", from {' or '.join(each)}" for each in self.among)
        count = f"{self.people} people" if self.people > 1 else "one person"
        return f"It needs the approval of {count}{who}{'' if self.self_approval else ', other than its caller'}."


ANYONE = Quorum([])


@dataclass(frozen=True)
class GrantScope:
    """The folders, destinations and amounts that a call names. A grant covers calls that stay within its scope."""

    subject: str  # a digest of the principal, the server and the tool's definition
    asks: list[str] = field(default_factory=list)  # the rules, preset or default that asked, and any extra effects
    folders: dict[str, list[str]] = field(default_factory=dict)  # by argument, like the next two
    exactly: dict[str, list[str]] = field(default_factory=dict)  # destinations, as JSON
    at_most: dict[str, Number] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # of the arguments that were given, if no profile describes them
    tool: str = ""  # a digest of the server and the tool's definition
    group: str = ""  # `group:NAME`, if the grant is for a whole group
    destination: str = ""  # in words, if the grant only approves that destination
    always: str = ""  # what it covers, in words, if the grant has no end
    words: str = ""  # what any other grant covers, if `exactly` has a digest that would tell a person nothing

    def for_group(self, group: str) -> "GrantScope":
        return replace(self, subject=digests.group_subject(group, self.tool), group=group)

    def covers(self, other: "GrantScope") -> bool:
        # Leaving an argument out often means "everything", so both have to give the same arguments.
        mine, theirs = ([each.folders.keys(), each.exactly.keys(), each.at_most.keys()] for each in (self, other))
        same_arguments = mine == theirs
        return (
            self.subject == other.subject
            and bool(self.always) == bool(other.always)
            and same_arguments
            and set(other.asks) <= set(self.asks)
            and set(other.names) <= set(self.names)
            and all(NATIVE.deepest(path, self.folders[name]) for name, each in other.folders.items() for path in each)
            and all(set(values) <= set(self.exactly[name]) for name, values in other.exactly.items())
            and all(0 <= exact(amount) <= exact(self.at_most[name]) for name, amount in other.at_most.items())
        )

    def in_words(self) -> str:
        if self.always or self.words:
            return self.always or self.words
        limits = [f"in {folder}" for folder in dict.fromkeys(f for each in self.folders.values() for f in each)]
        limits += (f"with {name} {', '.join(values)}" for name, values in self.exactly.items())
        limits += (f"with {name} up to {amount}" for name, amount in self.at_most.items())
        return escape_controls(shorten(", ".join(limits), 400)) or "with any arguments"


class GrantBalance(NamedTuple):
    """What is left of a grant."""

    id: str
    scope: GrantScope
    expires_at: float
    uses_left: int


@dataclass(frozen=True)
class ApprovalRequest:
    """All that any process needs in order to show a held call to a person."""

    digest: str  # of the call; see `digests.request`
    card: Card
    targets: dict[str, str]  # a fingerprint of each file that the call would change, as the card showed it
    grant_scope: GrantScope | None  # None if no grant could cover this call
    definition: Json | None  # the tool's, for checking an edit
    asks: list[str]  # the limits, earlier calls and flow checks that the card names
    quorum: Quorum = ANYONE
    destinations: dict[str, str] = field(default_factory=dict)  # those that approving it also approves, by subject
    walls: list[Wall] = field(default_factory=list)  # as the card shows them
    always: list[GrantScope] = field(default_factory=list)  # the grants that "Always allow" makes, if it is offered
    is_card_whole: bool = False  # whether the card leaves out nothing of the call; not known for a hold of 0.1.0
    is_always_whole: bool = False  # the same, for what it says "Always allow" would cover
    highlights: Highlights = field(default_factory=Highlights)

    @property
    def openings(self) -> list[Opening]:
        return list(dict.fromkeys(wall.opening for wall in self.walls if wall.opening))

    @property
    def would_fail(self) -> bool:
        """Whether the sandbox has to be opened before the call can be approved."""
        return any(wall.is_sure for wall in self.walls)

    @property
    def version(self) -> str:
        """A digest that changes when the call is edited or its card is rewritten."""
        return digests.card(self.digest, self.card.as_json())

    @property
    def other_asks(self) -> list[str]:
        """The asks that an edit of the arguments cannot remove, such as those of limits."""
        return [each for each in self.asks if not each.startswith(f"{FLOW} ")]


@dataclass(frozen=True, slots=True)
class Hold:
    """A call that waits for a person's decision, or whose decision has not reached its client yet."""

    record: Record
    request: ApprovalRequest
    expires_at: float
    questions: list[str] = field(default_factory=list)  # from the person, and not yet answered by the model
    approvers: dict[str, list[str]] = field(default_factory=dict)  # who has approved so far, with their groups

    def replaces(self, call: Call) -> bool:
        """Whether a person has edited the held call, so that other arguments would run in place of this call's."""
        record = self.record
        return record.original is not None and record.state in OPEN and call.identity != record.call.identity


def pause_on(server: str, pauses: Iterable[Pause]) -> Pause | None:
    return next((pause for pause in pauses if pause.server in (ALL, server)), None)

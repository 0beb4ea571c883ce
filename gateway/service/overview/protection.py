"""What stands between each server and the rest of the machine, and what does not."""

from dataclasses import dataclass, field
from functools import partial

from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.errors import SecretError
from holdgate.credentials.sources import PASSPHRASE_VARIABLE, passphrase_from
from holdgate.credentials.stored import Stored
from holdgate.model.values import Kind, Person, Verdict
from holdgate.policy.arguments import Truth
from holdgate.policy.profile import ToolProfile
from holdgate.policy.rule_checks import can_ever_run
from holdgate.policy.rules import RuleSet
from holdgate.sandbox.enforcement import why_missing
from holdgate.store.database import Database

_FATES = {
    "run": ("runs without asking", "run without asking"),
    "ask": ("needs approval", "need approval"),
    "depend": ("may need approval, depending on the call", "may need approval, depending on the call"),
    "denied": ("is denied", "are denied"),
}


@dataclass(frozen=True)
class Protection:
    name: str
    confinement: str  # sandboxed, remote, unconfined or banned
    boundary: str
    profile: str | None
    withheld: int  # definitions that wait for review
    tools: dict[str, list[str]] = field(default_factory=dict)  # those that run, ask, depend or are denied
    gaps: list[str] = field(default_factory=list)
    obstacle: str | None = None  # why it cannot start, and what to do

    @property
    def in_words(self) -> str:
        sizes = {fate: len(self.tools.get(fate, ())) for fate in _FATES}
        counts = [f"{size} {_FATES[fate][size > 1]}" for fate, size in sizes.items() if size]
        if counts:
            return f"Tools: {'; '.join(counts)}."
        return "All of its tools are waiting for your review." if self.withheld else "It has not listed its tools yet."


def protection_of(config: ConfigSnapshot, db: Database, server: Server, person: Person) -> Protection:
    pins, policy = server.pins(db), config.rules_for(person)
    pins.refresh()
    listed, stored = pins.offered(Kind.TOOL), {each.digest: each.profile for each in db.accepted_tools.of(server.scope)}
    usable = [name for name, each in listed.items() if pins.accepts(each)]
    tools: dict[str, list[str]] = {}
    for name in usable if listed or not server.profile else server.profile.tools:
        accepted = stored.get(listed[name].digest) if listed else None
        fate = _fate(policy, server, name, ToolProfile.model_validate_json(accepted) if accepted else None)
        tools.setdefault(fate, []).append(name)
    gaps = [] if server.profile else ["It has no profile, so its paths and destinations are only guessed."]
    gaps += (
        f'It sees the real value of the secret "{name}".'
        for name in sorted(server.secrets)
        if config.secrets[name].expose
    )
    gaps += ["Changes to its tools are not noticed."] * (server.settings.pins == "none")
    gaps += server.hindrances
    boundary = server.ban.message if server.ban else server.boundary_in_words()
    kind, obstacle = _confinement(server), _obstacle(config, server)
    gaps += [f"It cannot start. {obstacle}"] * bool(obstacle and not server.ban)
    return Protection(server.name, kind, boundary, server.settings.profile, len(pins.changes()), tools, gaps, obstacle)


def not_enforced(config: ConfigSnapshot) -> str | None:
    if not config.rules.enforces:
        return (
            "The policy is not enforced. Its verdicts are only recorded. "
            "Sandboxes, secrets, tool reviews and limits still apply."
        )
    rules = [rule.id for layer in config.rules.layers for rule in layer.own if not rule.settings.enforce]
    return f"These rules are not enforced, so their verdicts are only recorded: {', '.join(rules)}." if rules else None


def _confinement(server: Server) -> str:
    if server.ban:
        return "banned"
    return "remote" if server.settings.url else "sandboxed" if server.confined else "unconfined"


def _obstacle(config: ConfigSnapshot, server: Server) -> str | None:
    """No secret is read, so no keyring asks anything."""
    if server.ban:
        return "A managed policy bans it. Run `holdgate check`."
    if server.confined and server.settings.command and not server.enforcement:
        return why_missing(server.sandbox.backend)
    shared = (name for name in sorted(server.secrets) if not config.secrets[name].per)
    variables = config.environment.variables
    stored = Stored(config.environment.state_folder, partial(passphrase_from, variables), 0)
    try:
        for name in (name for name in shared if config.secrets[name].origin == "stored"):
            if not (place := stored.places().get(name)):
                return f'The secret "{name}" is not set. Run `holdgate secret set {name}`.'
            if place == "vault" and not (stored.vault.is_unlocked or variables.get(PASSPHRASE_VARIABLE)):
                return "The vault is locked. Run `holdgate secret unlock`."
    except SecretError as error:
        return str(error)
    return None


def _fate(policy: RuleSet, server: Server, name: str, accepted: ToolProfile | None) -> str:
    label, profile = f"{server.name}/{name}", server.tool(Kind.TOOL, name) or accepted
    known, mildest = server.effect(Kind.TOOL, name), profile.effect if profile else None
    managed_effect = known if server.is_profile_managed else None
    if server.ban or not can_ever_run(policy, Kind.TOOL, label, known or mildest, managed_effect):
        return "denied"
    asks = False
    names_places = profile and any(each.role.is_destination for each in profile.arguments.values())
    depends = bool(names_places or (profile and len(profile.possible_effects) > 1))
    for layer in (each for each in policy.layers if each.enforces):
        effect = managed_effect if layer.managed_file else mildest
        about = (rule for rule, _ in layer.rules_about(Kind.TOOL, label))
        about = (rule for rule in about if known or not (accepted and rule.is_default_for(server.name)))
        rules = [rule for rule in about if rule.settings.enforce and rule.covers(effect)]
        unconditional = (rule for rule in rules if not (rule.arguments or rule.settings.after))
        always = [rule for rule in unconditional if rule.covers(effect) is Truth.TRUE]
        verdicts = [rule.verdict for rule in always] or [layer.fallback(effect)]
        usual = any(each.rank >= Verdict.ASK.rank for each in verdicts)
        sometimes = (rule.verdict for rule in rules if rule not in always)
        others = [each.rank >= Verdict.ASK.rank for each in sometimes if each is not Verdict.DENY]
        is_lifted = usual and not always and False in others
        asks, depends = asks or (usual and not is_lifted), depends or is_lifted or True in others
    return "ask" if asks else "depend" if depends and policy.enforces else "run"

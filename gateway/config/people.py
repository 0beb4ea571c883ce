"""Mistakes in how a policy names people. A rule for a misspelt group would apply to nobody."""

from collections.abc import Iterator

from holdgate.config.document import Place
from holdgate.config.environment import current_person
from holdgate.config.schema import PolicySettings
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Verdict
from holdgate.policy.people import EVERYONE, GROUP

_CHANGEABLE = ("email", "preferred_username", "upn", "unique_name", "name", "nickname")


def people_errors(settings: PolicySettings) -> Iterator[tuple[Place, str]]:
    """An identity provider can claim groups that the policy does not define."""
    yield from _ambiguous_names(settings)
    for place, name in _named(settings):
        group = name.removeprefix(GROUP)
        if name.startswith("groups:") or name in settings.groups:
            yield place, f'{quote(name)} is read as one person. For the group, write "{GROUP}{name.split(":")[-1]}".'
        elif name != group and group not in settings.groups and not settings.serve.auth.oidc:
            yield place, f"there is no group {quote(group)} under `groups`.{did_you_mean(group, settings.groups)}"


def _ambiguous_names(settings: PolicySettings) -> Iterator[tuple[Place, str]]:
    """People are known by their main name, so a rule for one of their other names would apply to nobody."""
    main_names = {main: main for main in settings.people}
    for main, others in settings.people.items():
        for name in others:
            if (first := main_names.setdefault(name, main)) != main:
                yield ("people", main), f"{quote(name)} already stands for {quote(first)}. List it only once."
    members = ((("groups", group), name) for group, names in settings.groups.items() for name in names)
    for place, name in (*_named(settings), *members):
        main = main_names.get(name, name)
        if main != name and current_person() not in (main, name):
            yield place, f"{quote(name)} is another name for {quote(main)} under `people`. Write {quote(main)} here."


def people_warnings(settings: PolicySettings) -> Iterator[tuple[Place, str]]:
    groups = {*settings.groups, *(n.removeprefix(GROUP) for place, n in _named(settings) if place[0] == "roles")}
    for place, name in _named(settings):
        group = name.removeprefix(GROUP)
        if name != group and group not in groups and (hint := did_you_mean(group, groups)):
            yield place, f"the group {quote(group)} has to come from the identity provider.{hint}"
    for at, rule in enumerate(settings.rules):
        is_open = EVERYONE in rule.approvers or (settings.serve.auth.oidc and GROUP in "".join(rule.approvers))
        people = {one for each in rule.approvers for one in settings.groups.get(each.removeprefix(GROUP), [each])}
        if rule.approvers and not is_open and len(people) < rule.approvals:
            yield ("rules", at, "approvers"), f"{rule.approvals} have to approve, and this names only {len(people)}."
    if oidc := settings.serve.auth.oidc:
        for claim in (each for each in oidc.person_claim if each in _CHANGEABLE):
            fix = "Unless only administrators can, use `sub` or `oid`, and give people readable names under `people`."
            yield ("serve", "auth", "oidc", "person_claim"), f"whoever changes their `{claim}` gets a new name. {fix}"
        for place, group in restricted(settings) if EVERYONE in settings.roles.use else ():
            if group not in settings.groups:
                fix = "Give `roles.use` to a group, so that such a token is refused."
                yield place, f"a token with no `{oidc.groups_claim}` claim is not in the group {quote(group)}. {fix}"


def restricted(settings: PolicySettings) -> Iterator[tuple[Place, str]]:
    """The groups that it can cost a person something to be in. Not knowing of any other group only takes away."""
    harmless = {"for": Verdict.ALLOW, "except": Verdict.DENY}
    gains = {
        ("rules", at, key)
        for at, rule in enumerate(settings.rules)
        for key in ("for", "except", "approvers")
        if harmless.get(key, rule.verdict) is rule.verdict
    }
    for place, name in _named(settings):
        if name.startswith(GROUP) and place not in gains and (place[0] != "roles" or place[1] == "blocked"):
            yield place, name.removeprefix(GROUP)


def _named(settings: PolicySettings) -> Iterator[tuple[Place, str]]:
    lists: dict[Place, list[str]] = {("roles", role): names for role, names in settings.roles}
    for key, entries in (("rules", settings.rules), ("limits", settings.limits)):
        for at, entry in enumerate(entries):
            lists |= {(key, at, "for"): entry.people, (key, at, "except"): entry.exempt}
    lists |= {("rules", at, "approvers"): rule.approvers for at, rule in enumerate(settings.rules)}
    return ((place, name) for place, names in lists.items() for name in names)

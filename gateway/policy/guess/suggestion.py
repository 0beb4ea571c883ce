"""The profile that a person is offered for one tool.

A read needs two witnesses, or a name that leaves no doubt. One sign of a change, anywhere, rules a read out.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from holdgate.model.definition import Definition
from holdgate.model.text import quote
from holdgate.model.values import Effect, Json, get_object
from holdgate.policy.guess.descriptions import MOST_CHARACTERS, of_description
from holdgate.policy.guess.names import Evidence, Strength, of_name
from holdgate.policy.guess.schemas import MOST_ARGUMENTS, Parameter, parameters
from holdgate.policy.guess.words import CHANGE_VERBS, READ_VERBS, words_of
from holdgate.policy.roles import Role

_PLAIN_NAME = re.compile(r"[ -~]{1,200}")
_CREDENTIAL = re.compile(
    r"\b(?:secrets?|passwords?|credentials?|cookies?|kubeconfig|mnemonic|totp|connection (?:strings?|uri)"
    r"|(?:api|access|private|signing|service|account|storage|encryption|recovery) keys?"
    r"|(?:access|api|auth|oauth|bearer|refresh|session|login|trigger) tokens?"
    r"|(?:env|environment|config|ci|cd|pipeline|schedule) (?:vars?|variables?))\b"
    r"|\b(?:get|read|fetch) (?:env$|token(?:$| for\b))"
)
_OBJECT_END = re.compile(r"[.(\n;]|,(?![\w ,]{0,40}\band (?:password|secret))| (?:with|using|without|by|including) ")
_THE_WEB = re.compile(r"\b(?:web search|search(?:es)? the (?:web|internet))\b")
# What makes "check", "parse" or "analyze" more than a read.
_WORK = re.compile(
    r"\b(?:checkbox|radio button|upload|zip|archive|auto-?fix|(?:starts?|queues?|submits?) (?:an?|the) )"
)
_DISPATCHERS = ("manage", "execute", "exec", "run", "call", "request")  # which leave the deed to an argument


@dataclass(frozen=True)
class ToolSuggestion:
    effect: Effect  # the gravest that it seems to have; `execute` if nothing tells
    why: str
    profile: Json | None = None  # if some calls to it look like reads
    only: str = ""  # which calls those are, if not all


_ABOUT_CREDENTIALS = ToolSuggestion(
    Effect.CREDENTIAL, "It seems to be about credentials, which even a read would give away."
)


def suggest(tools: Collection[Definition]) -> dict[str, ToolSuggestion]:
    """A server's hints count only if they tell its tools apart, and none calls a plain change read-only."""
    claimed = [each for each in tools if _hints(each).get("readOnlyHint") is True]
    is_credible = not any(of_name(each.name).word in CHANGE_VERBS for each in claimed)
    found = {each.name: _suggest(each, _claim(each, is_credible) if claimed else None) for each in tools}
    # If `list_triggers` says that it lists tokens, `get_trigger` gives one too, whatever it says.
    secret = {_thing_read(name) for name, each in found.items() if each is _ABOUT_CREDENTIALS} - {()}
    return {name: _ABOUT_CREDENTIALS if _thing_read(name) in secret else each for name, each in found.items()}


def _thing_read(name: str) -> tuple[str, ...]:
    """The same for `get_trigger` and `list_triggers`, and empty for a name with no verb that reads."""
    words = words_of(name)
    thing = tuple(word.removesuffix("s") for word in words if word not in READ_VERBS)
    return thing if len(thing) < len(words) else ()


def _hints(tool: Definition) -> Json:
    return get_object(tool.body, "annotations")


def _claim(tool: Definition, is_credible: bool) -> bool | None:
    """Whether the server says that it only reads."""
    hints = _hints(tool)
    if hints.get("readOnlyHint") is True:
        return True if is_credible else None
    return False if hints.get("readOnlyHint") is False or hints.get("destructiveHint") is True else None


@lru_cache(maxsize=4096)
def _suggest(tool: Definition, claim: bool | None) -> ToolSuggestion:
    text = given if isinstance(given := tool.body.get("description"), str) else ""
    arguments, words = parameters(tool.schema), words_of(tool.name)
    if not _PLAIN_NAME.fullmatch(tool.name) or len(text) > MOST_CHARACTERS or len(arguments) > MOST_ARGUMENTS:
        return ToolSuggestion(Effect.EXECUTE, "Its name is not plain ASCII, or its definition is too long to check.")
    name, said = of_name(tool.name), of_description(text, words)
    if _is_credential(tool.name) or _is_credential(_OBJECT_END.split(text[:100])[0]):
        return _ABOUT_CREDENTIALS
    # With such a name, as in `pull_request` or `manage_labels`, an argument can say what is done.
    is_open = not name.change or name.word in _DISPATCHERS or (name.word not in CHANGE_VERBS and name.word != words[0])
    is_named_read = name.read is Strength.STRONG
    if is_open and not is_named_read and any(map(_only_reads, arguments)):
        name = Evidence(Strength.STRONG)
    refusal = _refusal(name, said, claim, arguments, text)
    text = f"{' '.join(words)}. {text}"
    chooser = _chooser(arguments, text, is_read=is_named_read and not refusal, may_read=not refusal)
    if refusal and not (chooser and is_open):
        return refusal
    why = "What it does depends on an argument." if refusal else _witnesses(name, said, claim)
    effect = Effect.FETCH if _THE_WEB.search(text[:300].lower()) else Effect.READ
    return _with_arguments(effect, why, arguments, text, chooser)


def _refusal(
    name: Evidence, said: Evidence, claim: bool | None, arguments: list[Parameter], text: str
) -> ToolSuggestion | None:
    """Why the tool as a whole is not taken for a read, if it is not."""
    if name.change:
        return ToolSuggestion(name.change, f'Its name suggests "{name.word}".')
    if said.change:
        return ToolSuggestion(said.change, f'Its description says "{said.word}".')
    if claim is False:
        return ToolSuggestion(Effect.WRITE, "The server says that it changes something.")
    guard = next((each for each in arguments if "".join(each.words) in ("dryrun", "confirm")), None)
    if guard and name.word != "validate":
        return ToolSuggestion(Effect.WRITE, f"It has the argument {quote(guard.name)}, which only a change needs.")
    is_sure = name.read is said.read is Strength.STRONG
    is_weak = Strength.STRONG not in (name.read, said.read)
    has_payload = any(each.is_payload for each in arguments) or (is_weak and _WORK.search(text.lower()))
    if not _is_read(name, said, claim, has_text=bool(text.strip())) or (has_payload and not is_sure):
        alone = " The server says that it only reads, which is not enough." * bool(claim)
        return ToolSuggestion(Effect.EXECUTE, f"Its name and description do not show that it only reads.{alone}")
    return None


def _is_read(name: Evidence, said: Evidence, claim: bool | None, *, has_text: bool) -> bool:
    if name.may_change:
        return (
            bool(said.read) if name.read is Strength.STRONG else said.read is Strength.STRONG and said.word != "return"
        )
    if said.may_change:  # it starts with a verb that is not known
        return name.read is Strength.STRONG and name.word in ("get", "retrieve", "describe")
    if name.word == "read" and has_text and not said.read:  # which can also mean "mark as read"
        return False
    if name.read is Strength.STRONG or (name.read and said.read):
        return True
    if said.read is Strength.STRONG and said.word != "return":  # a change returns something too
        return True
    return bool(claim and has_text and (name.read or said.read is Strength.WEAK))


def _witnesses(name: Evidence, said: Evidence, claim: bool | None) -> str:
    found = [f'its name suggests "{name.word}"' if name.word else "its actions all read"] * bool(name.read)
    found += [f'its description says "{said.word}"'] * bool(said.read)
    found += ["the server says that it only reads"] * bool(claim)
    return f"I{', and '.join(found)[1:]}."


def _chooser(arguments: list[Parameter], text: str, *, is_read: bool, may_read: bool = True) -> Parameter | None:
    """The argument that decides between reading and changing: a piece of SQL, or an action from a list.

    If the tool's name `is_read`, a value that names no change, such as `summary`, reads too.
    """
    for each in arguments:
        if each.is_sql(text):
            return each
        if each.is_selector and not is_read:
            if (reads := _reading_choices(each)) != each.choices and (reads or may_read):
                return each
        elif each.may_select and any(_does_more(each, value) for value in each.choices[:MOST_ARGUMENTS]):
            return each
    return None


def _does_more(selector: Parameter, value: str) -> bool:
    """A `mode` often names a thing, such as `branch`, so there only a word that is surely a verb counts."""
    found = of_name(value)
    return bool(found.change and (selector.is_selector or found.word in CHANGE_VERBS)) or _is_credential(value)


def _reading_choices(selector: Parameter) -> list[str]:
    named = {value: of_name(value) for value in selector.choices[:MOST_ARGUMENTS] if _PLAIN_NAME.fullmatch(value)}
    reads = (value for value, each in named.items() if each.read and (not each.may_change or _starts_to_read(value)))
    return [value for value in reads if not _is_credential(value)]


def _starts_to_read(value: str) -> bool:
    return words_of(value)[0] in READ_VERBS


def _only_reads(each: Parameter) -> bool:
    is_required = each.is_selector and each.is_required and bool(each.choices)
    return is_required and _reading_choices(each) == each.choices and all(map(_starts_to_read, each.choices))


def _is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(" ".join(words_of(name))))


def _with_arguments(
    effect: Effect, why: str, arguments: list[Parameter], text: str, chooser: Parameter | None
) -> ToolSuggestion:
    """Each argument that may do more than read becomes a case, so a call that has it is no read."""
    cases, effects, limits = [], [effect], []
    for each in (each for each in arguments if each is not chooser):
        is_second_chooser = chooser and _chooser([each], text, is_read=not each.is_selector)
        further = Effect.EXECUTE if is_second_chooser else each.further_effect(text)
        if further and ((each.is_always_given and not each.is_switch) or each.name.startswith("$")):
            return ToolSuggestion(further, f"Its argument {quote(each.name)} may make it {further}.")
        if further:
            test = {"unless": {each.name: {"equals": False}}} if each.is_switch else {}
            cases.append({"when": {each.name: {"present": True}}, "effect": further} | test)
            effects.append(further)
            limits.append(f"with {quote(each.name)} off" if each.is_switch else f"without {quote(each.name)}")
    roles = {each.name: Role.URL if each.is_url else Role.PLAIN for each in arguments}
    if urls := [each for each in arguments if each.is_url]:
        effects.append(Effect.FETCH)
        why += f" It may send a request to the address in {quote(urls[0].name)}."
        effect = Effect.FETCH if any(each.is_always_given for each in urls) else effect
    profile: Json = {"effect": effect, "arguments": roles} | ({"cases": cases} if cases else {})
    if chooser and chooser.is_sql(text):
        profile["sql"] = {"argument": chooser.name}
        effects.append(Effect.EXECUTE)
        limits.insert(0, f"with a plain SQL query in {quote(chooser.name)}")
    elif chooser:
        reads = _reading_choices(chooser)
        effects += (
            of_name(value).change or Effect.EXECUTE for value in chooser.choices[:MOST_ARGUMENTS] if value not in reads
        )
        variant = {key: profile.pop(key) for key in ("cases",) if key in profile} | {"effect": effect}
        profile |= {"by": chooser.name, "variants": dict.fromkeys(reads, variant)}
        limits.insert(0, f"with {quote(chooser.name)} set to {' or '.join(map(quote, reads))}")
        if not reads:
            return ToolSuggestion(
                Effect.EXECUTE, f"Its argument {quote(chooser.name)} can select actions that make changes."
            )
    gravest, only = max(effects, key=lambda each: each.gravity), ", and ".join(limits)
    return ToolSuggestion(gravest, f"{why} It reads only {only}." if only else why, profile, only)

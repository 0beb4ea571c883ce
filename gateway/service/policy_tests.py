"""A policy's own tests: the verdicts that its authors expect.

They are evaluated with no store and no server, so they give the same result in CI as on a laptop.
"""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from holdgate.config.document import Document, Problem, read
from holdgate.config.environment import current_person, expand
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.validation import validate
from holdgate.credentials.redaction import Redactor
from holdgate.facts.basis import PastTaint
from holdgate.facts.gather import assess
from holdgate.model.definition import Offer
from holdgate.model.errors import PolicyError
from holdgate.model.settings import AnyCase, Exact, OneOrMany, OrEmpty, Settings, Text
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Call, Kind, Person, Principal, Verdict
from holdgate.policy.people import person_name, plain_name


class Expectation(Settings):
    name: Text = ""
    """What the test is called when it fails."""
    call: Text
    """The tool, as `SERVER/TOOL`."""
    kind: Annotated[Literal["tool", "resource", "prompt"], AnyCase] = "tool"
    """Whether `call` names a tool, a resource or a prompt."""
    arguments: Annotated[dict[str, Annotated[JsonValue, Exact]], OrEmpty] = {}
    """The call's arguments."""
    person: Annotated[Text, AfterValidator(person_name)] | None = Field(None, alias="as")
    """Who makes the call. Default: you."""
    groups: Annotated[list[Annotated[Text, AfterValidator(plain_name)]], OneOrMany] = []
    """The groups that the identity provider claims for that person."""
    workspace: Text = ""
    """The folder in which the client was started."""
    after: Annotated[list[Text], OneOrMany] = []
    """What the client has just read, as `SERVER/TOOL`."""
    expect: Annotated[Verdict, AnyCase]
    """The verdict that the call should get."""
    rule: Text = ""
    """The id of the rule that has to give that verdict."""


class Expectations(Settings):
    tests: Annotated[list[Expectation], OneOrMany] = []
    """Calls, each with the verdict that it should get."""


@dataclass(frozen=True)
class TestResult:
    name: str
    line: int
    expected: Verdict
    verdict: Verdict | None
    problem: Problem | None


def run_tests(config: ConfigSnapshot, file: Path | None = None, *, with_managed: bool = False) -> list[TestResult]:
    """A managed policy is left out unless it is asked for, or tightening one would switch off its users' gateways."""
    if (source := read(file) if file else config.sources[config.tests]) is None:
        raise PolicyError(f"There are no tests at {config.tests}. Write expected verdicts there, under `tests`.")
    document = Document(file or config.tests, source)

    @cache
    def config_in(workspace: str) -> ConfigSnapshot:
        folder = workspace and os.path.realpath(expand(workspace, config.places.base))
        environment = config.environment.in_folder(folder)
        return ConfigSnapshot(config.path, environment, alone=not with_managed, draft=config.draft)

    outcomes = []
    for at, test in enumerate(validate(Expectations, document).tests):
        verdict, why = _try(config_in(test.workspace), test)
        name, place = test.name or test.call, ("tests", at)
        problem = document.problem(place, f"the test {quote(name)} fails: {why}") if why else None
        outcomes.append(TestResult(name, document.line(place), test.expect, verdict, problem))
    return outcomes


def _try(config: ConfigSnapshot, test: Expectation) -> tuple[Verdict | None, str]:
    """A rule that only reports counts as if it were enforced."""
    server, _, name = test.call.partition("/")
    if not (name and (server in config.servers or config.is_builtin(server))):
        return None, f"{quote(test.call)} is not SERVER/NAME for a server here.{did_you_mean(server, config.servers)}"
    person = config.team.known_as(Person(test.person or current_person())).name
    principal = Principal(person, "", str(config.path), config.places.workspace, tuple(test.groups))
    taint = PastTaint({}, {each if "/" in each else f"{each}/": 0.0 for each in test.after})
    call = Call(server, Kind(test.kind), name, test.arguments)
    decision = assess(config, Redactor(""), taint, principal, call, Offer(), now=0.0).decision
    decisive = decision.unenforced or decision.decisive
    if decisive.verdict is not test.expect:
        return decisive.verdict, f'it expects "{test.expect}" and gets "{decisive.verdict}". {decisive.reason}'
    agreeing = [each.rule.id for each in (decisive, *decision.findings) if each.rule and each.verdict is test.expect]
    is_met = not test.rule or test.rule in agreeing
    return decisive.verdict, "" if is_met else f"the rule {quote(test.rule)} does not decide it. {decisive.reason}"

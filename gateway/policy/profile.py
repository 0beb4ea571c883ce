"""A profile is the operator's account of what a server's tools really do. Annotations play no part."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictBool, model_validator

from holdgate.model.settings import AnyCase, Duration, OneOrMany, OrEmpty, Settings
from holdgate.model.values import Effect, Json, objects
from holdgate.policy import patterns, templates
from holdgate.policy.browser import Browser
from holdgate.policy.conditions import Conditional
from holdgate.policy.labels import Labels
from holdgate.policy.matchers import Regex
from holdgate.policy.needs import Needs
from holdgate.policy.rewrites import Rewrite
from holdgate.policy.roles import Role
from holdgate.policy.sql import SQL_EFFECTS, Dialect
from holdgate.policy.variants import with_reads_filled_in, with_variants_filled_in
from holdgate.sandbox.settings import Network

FIRST_FOLDER = "first-folder"  # relative paths start at the first folder that the server's command names

Template = Annotated[JsonValue, AfterValidator(templates.checked)]
TextTemplate = Annotated[str, AfterValidator(templates.checked)]


class Argument(Settings):
    role: Annotated[Role, AnyCase]
    """What the argument is: a file, text that others may read, an amount, a kind of destination, or `plain`."""
    base: str | None = None
    """The path argument from which a relative path starts."""
    access: Annotated[Literal["list", "read", "write"] | None, AnyCase] = None
    """The access that a path needs. `list` reads names and no content. Default: as the effect implies."""
    worktree: StrictBool = False
    """`true` for a path in which git is run. A folder that is laid out as git's own data is denied."""
    output: StrictBool | Literal["folder"] = False
    """`true` for a file to save, or `folder` for a folder to save in. Outside the sandbox, it asks."""
    endings: Annotated[list[str], OneOrMany] = []
    """For an output: the file endings that the server keeps. It replaces any other with the first."""
    never: Regex | None = None
    """An RE2 expression. A value that contains a match is denied."""
    of: str = ""
    """The sort of an `object`, such as `file` or `event`, since two sorts can have the same ids."""
    spelled: TextTemplate = ""
    """A destination that is made of several arguments, such as `"{owner}/{repo}"`."""

    @model_validator(mode="before")
    @classmethod
    def _role_alone(cls, value: Any) -> Any:
        return {"role": value} if isinstance(value, str) else value


class Changes(Settings):
    """How a tool changes one file. Each value is the name of an argument."""

    file: str
    """The argument with the file's path."""
    content: str | None = None
    """The argument with the file's whole new text."""
    edits: str | None = None
    """The argument with a list of replacements."""
    old: str = "old"
    """The key of a replacement's old text."""
    new: str = "new"
    """The key of a replacement's new text."""
    moves_to: str | None = None
    """The argument with the path that the file moves to."""
    folder: StrictBool = False
    """`true` if the tool makes a folder."""
    unless: str | None = None
    """An argument that, when true, means that nothing is changed, such as `dryRun`."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.content, self.edits, self.moves_to, self.folder))) != 1:
            raise ValueError("needs one of content, edits, moves_to and folder")
        return self

    def after_edits(self, arguments: Json, text: str) -> str | None:
        """None if an edit's old text is not there exactly. Some servers would then match it loosely."""
        for edit in objects(arguments.get(self.edits or "")):
            old, new = edit.get(self.old), edit.get(self.new)
            if not (isinstance(old, str) and isinstance(new, str) and old in text):
                return None
            text = text.replace(old, new, 1)
        return text


class ReadBack(Settings):
    """A read tool and what its text should be afterwards, or one of the gateway's own checks of a repository."""

    tool: str | None = None
    """A tool of the same profile that reads."""
    arguments: dict[str, Template] = {}
    """Its arguments, in which slots such as `{path}` are filled in."""
    contains: TextTemplate | None = None
    """Text that its result should contain."""
    equals: TextTemplate | None = None
    """Text that its result should be."""
    lacks: TextTemplate | None = None
    """Text that its result should not contain."""
    within: Annotated[Duration, Field(le=30)] = 0.0
    """How long to keep trying, up to `30s`."""
    git: Literal["add", "commit", "branch", "checkout"] | None = None
    """In place of `tool`, the step that the gateway looks for in the repository."""
    of: str | None = None
    """For `git`: the argument with the files, the message or the branch."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.tool and self.expectations()) == bool(self.git and self.of):
            raise ValueError("needs a tool with one of contains, equals and lacks, or git with of")
        return self

    def expectations(self) -> dict[str, str]:
        return self.model_dump(include={"contains", "equals", "lacks"}, exclude_none=True)


def _or_none(value: Any) -> Any:
    return value or None


class ToolCall(Settings):
    tool: str
    """The tool to call."""
    arguments: dict[str, Template] = {}
    """Its arguments, in which slots such as `{path}` are filled in."""


class Case(Conditional):
    """A graver effect, for some arguments."""

    effect: Annotated[Effect, AnyCase]
    """The effect that such a call has too."""
    says: TextTemplate = ""
    """The sentence that people see for such a call."""
    anywhere: Regex | None = None
    """Applies only if some text in the arguments, at any depth, contains a match for this RE2 expression."""

    def may_apply(self, arguments: Json, schema: Json) -> bool:
        if self.anywhere and not any(map(patterns.regex(self.anywhere).found_in, _texts(arguments))):
            return False
        return bool(self.holds_for(arguments, schema))


class Sql(Settings):
    """The argument that holds SQL, whose effects the call also has."""

    argument: str
    """The argument's name."""
    dialect: Annotated[Dialect, AnyCase] = "any"
    """The database's dialect of SQL. `any` covers the other three, and SQL Server."""


class ToolProfile(Settings):
    effect: Annotated[Effect, AnyCase]
    """The kind of thing that the tool does. If that varies, give the mildest."""
    says: TextTemplate = ""
    """The sentence that people see for a call, such as `Send "{subject}" to {to}`."""
    arguments: Annotated[dict[str, Argument], OrEmpty] = {}
    """Each argument's role. Unless the tool only reads, a call with an unlisted argument asks."""
    cases: Annotated[list[Case], OneOrMany] = []
    """Graver effects, for some arguments."""
    by: str | None = None
    """The argument whose value chooses one of the `variants`, such as `method`."""
    variants: dict[str, "ToolProfile"] = {}
    """For each value of that argument, an effect, or a block like this tool's."""
    sql: Sql | None = None
    """The argument that holds SQL. The call also has the effects of that SQL."""
    page: Annotated[Literal["input", "read"] | None, AnyCase] = None
    """What the tool does with a browser's open page. An `input` is judged by that page's site."""
    local: StrictBool = False
    """`true` if the server only saves the content in a file of its own, which no argument names."""
    results: Labels = {}
    """Labels for the fields of a result. A field with no label is untrusted."""
    changes: Changes | None = None
    """How the tool changes a file. It gives the card a diff, and gives the call read-back and undo."""
    rewrites: Rewrite | None = None
    """For a tool with no `changes`: its old and new text, so that an ordinary edit of a manifest does not ask."""
    shows: str | None = None
    """The path argument whose file's content the result holds."""
    read_back: Annotated[ReadBack | None, BeforeValidator(_or_none)] = None
    """How to check afterwards that the change happened. `false` switches off the check that `changes` implies."""
    undo: ToolCall | None = None
    """A call that reverses this one. `{result.a.b}` is a field of the result's `structuredContent`."""
    dry_run: str | None = None
    """An argument that, when true, makes the tool only preview. The call is then not listed as a change, and its
    verdict stays the same."""
    repeatable: StrictBool = False
    """`true` if doing it twice is the same as doing it once."""
    idempotency_key: str | None = None
    """An argument that the gateway fills in, and repeats in a retry after an unknown outcome."""
    harmless_errors: Annotated[list[Regex], OneOrMany] = []
    """RE2 expressions for errors which show that nothing was done."""

    @property
    def checks_files(self) -> bool:
        """`changes` implies a read-back, unless `read_back` is given, even as false."""
        return self.changes is not None and "read_back" not in self.model_fields_set

    @model_validator(mode="before")
    @classmethod
    def _fill_in_variants(cls, value: Any) -> Any:
        return with_variants_filled_in(value)

    @model_validator(mode="after")
    def _paths_are_paths(self) -> Self:
        for name in filter(None, (self.changes.file, self.changes.moves_to) if self.changes else ()):
            if name not in self.with_role(Role.PATH):
                raise ValueError(f'changes "{name}", which is not an argument with the role `path`')
        for name, argument in self.arguments.items():
            base = self.arguments.get(argument.base or "")
            if argument.base and not (base and base.role is Role.PATH and not base.base):
                raise ValueError(
                    f'gives "{name}" the base "{argument.base}", which is not an absolute path on this system'
                )
        return self

    @model_validator(mode="after")
    def _cases_are_graver(self) -> Self:
        if any(case.effect.gravity <= self.effect.gravity for case in self.cases):
            raise ValueError(f"needs its mildest effect first, and riskier ones in `cases`: {' < '.join(Effect)}")
        if any(variant.effect.gravity < self.effect.gravity for variant in self.variants.values()):
            raise ValueError(f"needs the mildest of its variants' effects as its own: {' < '.join(Effect)}")
        return self

    @model_validator(mode="after")
    def _sql_has_a_role(self) -> Self:
        if self.sql and self.sql.argument not in self.arguments:
            raise ValueError(f'has its SQL in "{self.sql.argument}", which is not among its arguments')
        return self

    @property
    def possible_effects(self) -> list[Effect]:
        """Those that some call to it has, from the mildest."""
        found = {self.effect, *(case.effect for case in self.cases), *(SQL_EFFECTS[1:] if self.sql else ())}
        found.update((Effect.WRITE, Effect.SEND) if self.page == "input" else ())
        found.update(effect for variant in self.variants.values() for effect in variant.possible_effects)
        return sorted(found, key=lambda each: each.gravity)

    @property
    def gravest_effect(self) -> Effect:
        return self.possible_effects[-1]

    @property
    def outputs(self) -> list[str]:
        return [name for name, each in self.arguments.items() if each.output and each.role is Role.PATH]

    def with_role(self, role: str) -> list[str]:
        return self.by_role[role]

    @cached_property
    def by_role(self) -> dict[str, list[str]]:
        return {role: [name for name, each in self.arguments.items() if each.role is role] for role in Role}

    def writes_to(self, name: str) -> bool:
        access = self.arguments[name].access
        return access == "write" if access else self.effect not in (Effect.READ, Effect.FETCH)

    def sentence(self, arguments: Json) -> str:
        """`says`, with each `{argument}` filled in."""
        return "Dry run: " * self.is_dry_run(arguments) + templates.sentence(self.says, arguments)

    def is_dry_run(self, arguments: Json) -> bool:
        name = self.dry_run or (self.changes.unless if self.changes else None)
        return name is not None and arguments.get(name) is True


class LaunchHabits(Settings):
    """How a server has to be started in its sandbox. Neither lets it reach more."""

    proxy: StrictBool = False
    """The default for the server's `sandbox.proxy`."""
    own_path_only: StrictBool = False
    """Leaves only the folder of the server's own program on its `PATH`."""


class Profile(Settings):
    relative_to: Annotated[str, Field(pattern=f"^({FIRST_FOLDER}|--?[\\w-]+)$")] | None = None
    """Where the server starts a relative path: `first-folder`, or an option such as `--output-dir`."""
    git_identity: StrictBool = False
    """Gives the server your git name and address, and no other git settings."""
    launch: LaunchHabits | None = None
    """How the server has to be started in its sandbox."""
    keeps_state: StrictBool = True
    """`false` if the server remembers nothing between calls, so that it can be stopped while idle."""
    lists_ignore_roots: StrictBool = False
    """`true` if the server asks for the client's roots, but lists the same tools whatever they are."""
    packages: Annotated[list[str], OneOrMany] = []
    """The server's npm or PyPI names. `init` picks a built-in profile by this key and the next three."""
    images: Annotated[list[str], OneOrMany] = []
    """Its container images, with no registry or tag."""
    programs: Annotated[list[str], OneOrMany] = []
    """Its programs' file names."""
    urls: Annotated[list[str], OneOrMany] = []
    """The addresses at which it is hosted. An address covers the paths below it."""
    hosts: Network = []
    """The hosts that the server needs. Only the policy's `sandbox.network` can allow them."""
    background: Network = []
    """Hosts that it calls by itself, as for telemetry. A blocked connection to one is only recorded."""
    needs: Needs = Field(default_factory=Needs)
    """What `init` writes into the policy for this server. A profile grants nothing by itself."""
    browser: Browser | None = None
    """For a server that drives a browser: how to find out which site it is on."""
    error_text: Annotated[list[Regex], OneOrMany] = []
    """RE2 expressions. A change whose result matches one counts as failed, though the server says otherwise."""
    contacts: Annotated[list[ToolCall], OneOrMany] = []
    """Reads whose results list your usual recipients. They run only under `learn_contacts: true`."""
    reads: list[str] = []
    """Names of tools that only read. Each is short for an entry under `tools` with `effect: read`."""
    tools: Annotated[dict[str, ToolProfile], OrEmpty] = {}
    """What each tool does. A tool that is not listed gets the policy's `default`."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in_reads(cls, value: Any) -> Any:
        return with_reads_filled_in(value)

    @model_validator(mode="after")
    def _names_its_own_tools(self) -> Self:
        for each in self.contacts:
            if each.tool not in self.tools or self.tools[each.tool].effect is not Effect.READ:
                raise ValueError(
                    f'learns contacts from "{each.tool}", which does not have the effect `read` in this profile'
                )
        for name, tool in ((name, each) for name, top in self.tools.items() for each in (top, *top.variants.values())):
            reader = self.tools.get(tool.read_back.tool or "") if tool.read_back else None
            if tool.read_back and tool.read_back.tool and not (reader and reader.effect is Effect.READ):
                raise ValueError(
                    f'reads "{name}" back with "{tool.read_back.tool}", which does not have the effect `read` '
                    "in this profile"
                )
            if tool.undo and tool.undo.tool not in self.tools:
                raise ValueError(f'undoes "{name}" with "{tool.undo.tool}", which is not in this profile')
        return self

    @model_validator(mode="after")
    def _can_ask_its_browser(self) -> Self:
        if self.browser is None:
            if name := next((name for name, tool in self.tools.items() if tool.page), None):
                raise ValueError(f'gives "{name}" a `page`, which needs a `browser` block')
        elif not (lister := self.tools.get(self.browser.pages.tool)) or lister.effect is not Effect.READ or lister.page:
            raise ValueError(f'lists pages with "{self.browser.pages.tool}", which has to be a read with no `page`')
        return self


def _texts(arguments: Json) -> Iterator[str]:
    todo: list[Any] = [arguments]
    while todo:
        if isinstance(value := todo.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            todo += value.values() if isinstance(value, dict) else value

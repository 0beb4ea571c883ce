"""A path argument that has been looked up."""

from dataclasses import dataclass, field
from functools import cached_property

from holdgate.system.paths.rules import PathRules


@dataclass(frozen=True)
class Location:
    """Where a path argument leads."""

    rules: PathRules
    spelled: str  # plain and absolute, with `..` removed as text
    real: str
    is_folder: bool = False
    also: tuple[str, ...] = ()  # other places that a program might take it for
    doubt: str = ""  # why nobody can tell where it leads, in which case `real` is a guess; completes "The path ..."
    looked_up: str = field(default="", compare=False)  # what gave `real`, with its `..`; empty if no disk was asked

    @cached_property
    def folded(self) -> set[str]:
        """All that a refusal has to be tried against."""
        paths, rules = {self.spelled, self.real, *self.also}, self.rules
        return {each for path in paths for each in (rules.fold_names(path), *rules.aliases(path))}

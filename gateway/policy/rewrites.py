"""How a tool that has no `changes` makes a file's new text."""

from holdgate.policy.conditions import Conditional


class Rewrite(Conditional):
    """Each value is the name of an argument. It only serves to tell an ordinary edit of a manifest from another."""

    new: str
    """The argument with the new text."""
    old: str | None = None
    """The argument with the text that is replaced. Default: the whole file is replaced."""

"""A change to the policy file that has been checked, and is not written yet."""

import codecs
import os
from collections.abc import Callable, Sequence

from holdgate.config import files
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import HoldgateError, PolicyError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}

Vet = Callable[[ConfigSnapshot], None]  # raises `PolicyError` if a policy fails its own tests


class PolicyChange:
    """Each edit takes the file's text and gives the new text. Every other byte stays as it is."""

    def __init__(self, config: ConfigSnapshot, edits: Sequence[Callable[[str], str]], vet: Vet) -> None:
        self.path = config.path
        self._before = self._after = config.document.source
        mark = next(filter(self._before.startswith, _MARKS))
        self.old_text = self.new_text = self._before.removeprefix(mark).decode(_MARKS[mark])
        if not edits:
            return
        if not os.access(self.path, os.W_OK):
            raise HoldgateError(f"{self.path} is read-only. Nothing was changed.")
        try:
            for edit in edits:
                self.new_text = edit(self.new_text)
            self._after = mark + self.new_text.encode(_MARKS[mark])
            vet(ConfigSnapshot(self.path, config.environment, draft=self._after))
        except PolicyError as error:
            raise HoldgateError(f"This change would make the policy invalid, so nothing was changed. {error}") from None

    def write(self) -> None:
        files.replace(self.path, self._before, self._after)

"""Replacing the policy, or a client's file, safely."""

import os
import tempfile
from pathlib import Path

from holdgate.model.errors import HoldgateError
from holdgate.system import files, private


def replace(path: Path, was: bytes | None, content: bytes) -> None:
    """Replace the file atomically, following symlinks, if its content is still `was` (None: there was no file)."""
    real = Path(os.path.realpath(path))
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=f".{real.name}.") as folder:
            with open(draft := Path(folder, "new"), "wb") as file:
                private.set_access(draft, like=None if was is None else real)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if (real.read_bytes() if real.exists() else None) != was:
                raise HoldgateError(f"{path} changed after it was read, so it was not written. Run this again.")
            files.replace(draft, real)
    except OSError as error:
        raise HoldgateError(f"{path} cannot be written: {error.strerror}.") from None

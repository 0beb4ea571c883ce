import os
import tempfile
from pathlib import Path

from holdgate.system import files


def write_whole(path: Path, text: str) -> None:
    """Replace a private file in one step, so that a crash leaves the old one or the new."""
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", dir=path.parent, prefix=f".{path.name}.", delete=False
    ) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    files.replace(file.name, path)

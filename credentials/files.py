import os
import tempfile
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """Replace a private file in one step, so that a crash leaves the old one or the new."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)

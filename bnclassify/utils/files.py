"""Writing a file so that a failure leaves the old one intact."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

type PathLike = str | os.PathLike[str]


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` only if the block succeeds."""
    destination = Path(os.path.realpath(Path(path).expanduser()))
    if not destination.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {str(path)!r}: its directory does not exist.")
    temporary = destination.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary.touch()
        if destination.exists():
            shutil.copymode(destination, temporary)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        os.replace(temporary, destination)
    finally:
        temporary.unlink(missing_ok=True)

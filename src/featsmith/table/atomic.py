"""Outputs appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featsmith.errors import FeatsmithError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block finishes."""
    destination = Path(path).expanduser().resolve()
    # In a folder of its own: an interrupted query may still go on to create its file, unless the folder is gone.
    folder = destination.with_name(f".{os.urandom(6).hex()}.partial")
    temporary = folder / f"output{destination.suffix}"
    try:
        if destination.exists() and not (destination.is_file() or destination.is_dir()):
            raise FeatsmithError(f"Cannot write {path}: it is a pipe or a device. Name a file.")
        folder.mkdir()
    except OSError as error:
        raise FeatsmithError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        yield temporary
        # A file that was kept private stays so, where the file system has permissions.
        with suppress(OSError):
            if destination.is_file():
                shutil.copymode(destination, temporary)
        temporary.replace(destination)
    except OSError as error:
        raise FeatsmithError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        # Twice, for a file that appears while the first is at work.
        for _ in range(2):
            shutil.rmtree(folder, ignore_errors=True)

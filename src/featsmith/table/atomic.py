"""Outputs appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from featsmith.errors import FeatsmithError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block finishes."""
    destination = Path(path).resolve()
    temporary = destination.with_name(f".{os.urandom(6).hex()}.partial{destination.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise FeatsmithError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        yield temporary
        temporary.replace(destination)
    except OSError as error:
        raise FeatsmithError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        temporary.unlink(missing_ok=True)

"""A job never writes over its input, and one that fails leaves earlier output as it was."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from pathlib import Path

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.jobs.inputs import Table
from featsmith.progress import announce
from featsmith.table.write import write


def check_destinations(outputs: Iterable[Path], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any long work, an output that cannot be written or that is an input under whatever name."""
    for output in outputs:
        if output.is_dir():
            raise FeatsmithError(f"Cannot write {output}: it is a folder. Choose another --out.")
        if not output.parent.is_dir():
            raise FeatsmithError(f"Cannot write {output}: there is no folder {output.parent}. Make it first.")
        for given in (path.expanduser() for path in inputs if path):
            if output.exists() and given.exists() and output.samefile(given):
                raise FeatsmithError(f"Writing {output} would overwrite the input {given}. Choose another --out.")


@contextmanager
def together(folder: Path, names: Sequence[str], inputs: Sequence[Path | None] = ()) -> Iterator[Path]:
    """Yield a place to write these files, from where all of them move into `folder` if the block finishes."""
    with ExitStack() as undo:
        try:
            for level in reversed([folder, *folder.parents]):
                if not level.is_dir():
                    level.mkdir()
                    undo.callback(_remove_if_empty, level)
            check_destinations([folder / name for name in names], inputs)
            with tempfile.TemporaryDirectory(".partial", ".", folder) as staging:
                yield Path(staging)
                _move_all(Path(staging), folder, names)
        except FileExistsError as error:
            raise FeatsmithError(
                f"{error.filename} is a file, where a folder is needed. Choose another --out."
            ) from None
        except OSError as error:
            raise FeatsmithError(f"Cannot write in {folder}: {error.strerror or error}.") from None
        undo.pop_all()


def write_rows(table: Table, path: Path, rows: int) -> None:
    """As `write`, announcing how many of the `rows` of a stream have gone by."""
    activity, context, batches = f"Writing {path.name}", copy_context(), list[int]()

    def counted(batch: pl.Series) -> pl.Series:
        batches.append(len(batch))
        # Polars calls this from its own threads, which know of no listener.
        context.copy().run(announce, activity, sum(batches), rows)
        return batch

    announce(activity)
    if isinstance(table, pl.LazyFrame):
        table = table.with_columns(pl.first().map_batches(counted, pl.self_dtype(), is_elementwise=True))
    write(table, path)


def _move_all(staging: Path, folder: Path, names: Sequence[str]) -> None:
    with ExitStack() as undo:
        for name in names:
            destination, earlier = folder / name, staging / f"earlier {name}"
            if destination.exists():
                destination.replace(earlier)
                undo.callback(earlier.replace, destination)
            else:
                undo.callback(destination.unlink, missing_ok=True)
            (staging / name).replace(destination)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

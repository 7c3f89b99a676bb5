"""The command line: arguments, progress and exit codes. The work is in `featsmith.jobs`."""

import os
import sys
from collections.abc import Sequence

from featsmith.cli.commands import app
from featsmith.cli.stopping import interrupted_by_sigterm
from featsmith.cli.terminal import showing_notes, tell
from featsmith.errors import FeatsmithError


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 1 for bad input or a closed pipe, 2 for bad arguments, 130 on Ctrl-C, 143 on SIGTERM."""
    # Polars would read up to 512 row groups of Parquet ahead, so that memory grew with the file.
    os.environ.setdefault("POLARS_ROW_GROUP_PREFETCH_SIZE", str(max(8, 2 * (os.cpu_count() or 1))))
    try:
        with interrupted_by_sigterm(), showing_notes():
            app(arguments, prog_name="featsmith")
    except FeatsmithError as error:
        # Polars appends its own expression to an error that is raised within a stream.
        tell("Error: " + str(error).partition("\n\n")[0])
    except MemoryError:
        tell("Error: This needs more memory than the machine has. Try fewer columns (drop=) or a sample of the rows.")
    except OSError as error:
        tell(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
    sys.exit(1)

"""Finding the columns that a recipe needs under the names that a table has. Pure Python."""

import unicodedata
from collections.abc import Iterable, Sequence

from featsmith.errors import FeatsmithError, suggest


def respellings(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is absent, the one column that differs only in case or spaces, as {present: wanted}."""
    wanted = dict.fromkeys(wanted)
    spare: dict[str, list[str]] = {}
    for name in present:
        if name not in wanted:
            spare.setdefault(_folded(name), []).append(name)
    absent = wanted.keys() - present
    claims = [(spare.get(_folded(name), []), name) for name in absent]
    found = {matches[0]: name for matches, name in claims if len(matches) == 1}
    # A column that two wanted names could claim is neither's.
    return {column: name for column, name in found.items() if sum(matches == [column] for matches, _ in claims) == 1}


def lacking(absent: Sequence[str], present: Sequence[str]) -> FeatsmithError:
    listed = ", ".join(map(repr, absent[:10])) + (f" and {len(absent) - 10:,} more" if len(absent) > 10 else "")
    hint = suggest(absent[0], present)
    hint = hint if hint.startswith("Did") else "Add them, or fit again without them."
    return FeatsmithError(f"The recipe needs the column(s) {listed}, which the table lacks. {hint}")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())

"""Finding the columns that a recipe or an option names, under the names that a table has. Pure Python."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from featsmith.errors import FeatsmithError, suggest
from featsmith.phrases import listed


def respellings(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is absent, the one column that differs only in case or spaces, as {present: wanted}."""
    wanted = dict.fromkeys(wanted)
    spare: dict[str, list[str]] = {}
    for name in present:
        if name not in wanted:
            spare.setdefault(_folded(name), []).append(name)
    absent = wanted.keys() - present
    claims = [(spare.get(_folded(name), []), name) for name in absent]
    sure = [(matches[0], name) for matches, name in claims if len(matches) == 1]
    # A column that two wanted names could claim is neither's.
    claimants = Counter(column for column, _ in sure)
    return {column: name for column, name in sure if claimants[column] == 1}


def lacking(absent: Sequence[str], present: Sequence[str]) -> FeatsmithError:
    columns, them = ("column", "it") if len(absent) == 1 else ("columns", "them")
    names = listed([repr(name) for name in absent], 11)
    hint = suggest(absent[0], present, f"Add {them}, or fit again without {them}.")
    return FeatsmithError(f"The recipe needs the {columns} {names}, which the table lacks. {hint}")


def check_named(option: str, names: Iterable[str], columns: Collection[str], of: str = "") -> None:
    """Refuse an option that names something other than one of `columns`, which are those `of` a file."""
    known = set(columns)
    for name in names:
        if name not in known:
            where, hint = of and f" of {of}", suggest(str(name), columns)
            raise FeatsmithError(f"{option} names {name!r}, which is not a column{where}. {hint}")


def as_names(names: str | Iterable[str] | None) -> list[str]:
    """An option that takes one column's name or several."""
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_stored_index(name: str) -> bool:
    """Whether this is the unnamed index that pandas adds to an Arrow table or a Parquet file. It is no data."""
    return name.startswith("__index_level_") and name.endswith("__")

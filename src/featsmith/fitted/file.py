"""The recipe file: versioned JSON, validated on load and written atomically."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from featsmith.backends.program import Program
from featsmith.errors import FeatsmithError
from featsmith.fitted import validation
from featsmith.formula.nodes import plain
from featsmith.table.atomic import replacing
from featsmith.table.novelty import Seen

FORMAT = 1
MAX_BYTES = 512 * 2**20

_TOO_LARGE = f"is larger than a recipe file may be, {MAX_BYTES // 2**20} MiB"
_TOO_DEEP = f"it nests more than {validation.MAX_DEPTH} deep"

Task = Literal["binary", "multiclass", "regression"]


class Target(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    task: Task
    name: str | None = None
    # Sorted. A class is known by its position here, and the last of two is the positive one.
    classes: tuple[bool | int | float | str, ...] = ()


class Fingerprint(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    rows: int
    digest: str
    # For a table that was never in memory, the number of its first rows that the digest covers.
    head: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0


class StoredStep(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    step: str
    params: dict[str, Any]


class RecipeFile(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    featsmith_format: int = msgspec.field()
    # The steps and the recipe's own options are what it takes to fit again; the program alone transforms.
    steps: tuple[StoredStep, ...]
    options: dict[str, Any] = {}
    target: Target | None = None
    # Present where the recipe encodes the target, unless it was fitted on Spark.
    fingerprint: Fingerprint | None = None
    # Every column offered at fit, in order: it names the columns of an array.
    columns: tuple[str, ...]
    # What training saw in each input, against which later data can be checked.
    seen: tuple[Seen, ...] = ()
    program: Program


class _Header(msgspec.Struct):
    featsmith_format: Annotated[int, msgspec.Meta(ge=1)]


def write(content: RecipeFile, path: str | Path) -> None:
    """Nothing is written that `read` would refuse."""
    try:
        raw = _encode(content)
        if len(raw) <= MAX_BYTES:
            _decode(raw)
    except RecursionError:
        raise FeatsmithError(f"Cannot save the recipe: {_TOO_DEEP}. Split that formula into several.") from None
    except (msgspec.MsgspecError, ValueError, TypeError) as error:
        raise FeatsmithError(f"Cannot save the recipe, as it would not load again: {error!s:.200}.") from None
    if len(raw) > MAX_BYTES:
        raise FeatsmithError(f"Cannot save the recipe: it {_TOO_LARGE}. Encode fewer levels, for example by LumpRare.")
    with replacing(path) as temporary:
        temporary.write_bytes(raw)


def read(path: str | Path) -> RecipeFile:
    try:
        with Path(path).expanduser().open("rb") as stream:
            # A pipe has no size to ask for.
            size = os.fstat(stream.fileno()).st_size
            raw = b"" if size > MAX_BYTES else stream.read(size or MAX_BYTES + 1)
    except OSError as error:
        raise FeatsmithError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    if max(size, len(raw)) > MAX_BYTES:
        raise FeatsmithError(f"{path} {_TOO_LARGE}. Check that it is the file that `save` wrote.")
    try:
        # An editor or a shell may have added a byte order mark, or changed to UTF-16.
        text = raw.decode(json.detect_encoding(raw))
        version = msgspec.json.decode(text, type=_Header).featsmith_format
        if version <= FORMAT:
            return _decode(text)
    except RecursionError:
        raise FeatsmithError(f"{path} is damaged or is not a recipe file ({_TOO_DEEP}).") from None
    except (msgspec.MsgspecError, ValueError) as error:
        cause = str(error).rstrip(".")[:200] if raw.strip() else "it is empty"
        raise FeatsmithError(f"{path} is damaged or is not a recipe file ({cause}). Save the recipe again.") from None
    raise FeatsmithError(f"{path} has format {version}, and this featsmith reads up to {FORMAT}. Upgrade featsmith.")


def _encode(content: RecipeFile) -> bytes:
    """With a line for each step, column and assignment, so that a diff shows what changed."""

    def lines(entries: Iterable[Any]) -> Any:
        return [msgspec.Raw(b"\n" + msgspec.json.encode(entry, enc_hook=_storable)) for entry in entries]

    program = Program(*map(lines, msgspec.structs.astuple(content.program)))
    laid_out = msgspec.structs.replace(content, steps=lines(content.steps), program=program)
    return msgspec.json.encode(laid_out, enc_hook=_storable) + b"\n"


def _storable(value: Any) -> Any:
    if (data := plain(value)) is value:
        raise TypeError(f"a {type(value).__name__} is not data")
    return data


def _decode(raw: bytes | str) -> RecipeFile:
    content = msgspec.json.decode(raw, type=RecipeFile)
    validation.check_nesting([content.options, *(step.params for step in content.steps)])
    validation.check_unique("column", content.columns)
    validation.check_program(content.program)
    return content

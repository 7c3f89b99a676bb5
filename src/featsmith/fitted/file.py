"""The recipe file: versioned JSON, validated on load and written atomically."""

import math
from pathlib import Path
from typing import Any, Literal

import msgspec

from featsmith.backends.program import Program
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Call, Constant, plain, walk
from featsmith.formula.operations import OPERATIONS
from featsmith.table.atomic import replacing

FORMAT = 1

Task = Literal["binary", "multiclass", "regression"]


class Target(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    task: Task
    name: str | None = None
    # Sorted. A class is known by its position here, and the last of two is the positive one.
    classes: tuple[bool | int | float | str, ...] = ()


class Fingerprint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rows: int
    digest: str


class StoredStep(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    step: str
    params: dict[str, Any]


class RecipeFile(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    featsmith_format: int = msgspec.field()
    # The steps and the recipe's own options are what it takes to fit again; the program alone transforms.
    steps: tuple[StoredStep, ...]
    options: dict[str, Any] = {}
    target: Target | None = None
    # Present where the recipe encodes the target and was fitted in memory.
    fingerprint: Fingerprint | None = None
    # Every column offered at fit, in order: it names the columns of an array.
    columns: tuple[str, ...]
    program: Program


class _Header(msgspec.Struct):
    featsmith_format: int


def write(content: RecipeFile, path: str | Path) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(msgspec.json.encode(content, enc_hook=plain) + b"\n")


def read(path: str | Path) -> RecipeFile:
    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise FeatsmithError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    try:
        version = msgspec.json.decode(raw, type=_Header).featsmith_format
        if version <= FORMAT:
            content = msgspec.json.decode(raw, type=RecipeFile)
            _validate(content.program)
            return content
    except (msgspec.MsgspecError, ValueError, KeyError, RecursionError) as error:
        raise FeatsmithError(f"{path} is damaged or is not a recipe file ({error}). Save the recipe again.") from None
    raise FeatsmithError(f"{path} has format {version}, and this featsmith reads up to {FORMAT}. Upgrade featsmith.")


def _validate(program: Program) -> None:
    types = program.types()
    if len(types) != len(program.inputs) + len(program.assignments):
        raise ValueError("an id is used twice")
    for output in program.outputs:
        if types[output.id] != output.field.value_type:
            raise ValueError(f"the feature {output.name!r} is not of its stated kind")
    for node in (node for assignment in program.assignments for node in walk(assignment.formula)):
        if isinstance(node, Constant) and isinstance(node.value, float) and not math.isfinite(node.value):
            raise ValueError("a constant is not finite")
        if isinstance(node, Call):
            operation = OPERATIONS[node.op]
            if node.params.keys() != operation.params.keys():
                raise ValueError(f"{node.op} has the wrong parameters")
            for name, expected in operation.params.items():
                node.params[name] = msgspec.convert(node.params[name], expected)
            if operation.consistent and not operation.consistent(len(node.args), node.params):
                raise ValueError(f"the parameters of {node.op} do not fit together")

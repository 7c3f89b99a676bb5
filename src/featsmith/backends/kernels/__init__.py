"""Operations written once in Python and shared by the Polars and record back ends."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from featsmith.formula.nodes import Call
from featsmith.formula.operations import OPERATIONS

if TYPE_CHECKING:
    import polars as pl


class Kernel(Protocol):
    """Built from the call's parameters as keywords. Missing values arrive as they are: None, or null."""

    def one(self, *values: Any) -> Any:
        """The result for one row. A vector is a sequence of floats and Nones."""

    def batch(self, *columns: pl.Series) -> pl.Series:
        """The result for many rows. A vector is a struct of Float64 fields named "0", "1" and so on."""


def build_kernel(node: Call) -> Kernel:
    module, _, name = str(OPERATIONS[node.op].kernel).partition(".")
    kernel: Kernel = getattr(import_module(f"{__name__}.{module}"), name)(**node.params)
    return kernel

"""Numba, set up the same way for every loop that needs it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compiled on first use and cached on disk. It releases the GIL, and divides by zero as NumPy does."""
    try:
        return cast("_Function", numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:
        # No folder is writable, as in many containers: compile in each process.
        return cast("_Function", numba.njit(function, nogil=True, error_model="numpy"))

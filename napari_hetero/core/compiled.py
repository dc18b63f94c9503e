"""How voxel loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use and cache on disk; the result releases the GIL."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """A helper that is pasted into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))

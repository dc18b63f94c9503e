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


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def reinterpret(_context: Any, value: Any, kind: Any) -> Any:
    """In a kernel, `reinterpret(value, kind)` reads a scalar's bits as another type of its size."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return kind.instance_type(value, kind), generate

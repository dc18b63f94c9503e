"""How voxel loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir

F = TypeVar("F", bound=Callable[..., Any])

# numba checks only a kernel's own file, and would keep stale helpers and constants from others.
_SOURCE_CHECKSUM = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
)


def kernel(function: F) -> F:
    """Compile on first use and cache on disk; the result releases the GIL."""
    function.__qualname__ += f"_{_SOURCE_CHECKSUM:08x}"  # which names the cache file
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """A helper that is pasted into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _reinterpret(_context: Any, value: Any, kind: Any) -> Any:
    """In a kernel, `reinterpret(value, kind)` reads a scalar's bits as another type of its size."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return kind.instance_type(value, kind), generate


def _prefetch(_context: Any, address: Any) -> Any:
    """In a kernel, `prefetch(address)` starts loading memory that is needed soon. Never faults."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))
        read, second_level, data = (context.get_constant(numba.int32, n) for n in (0, 2, 1))
        operands = [pointer, read, second_level, data]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), operands)
        return context.get_dummy_value()

    return numba.types.void(address), generate


prefetch: Any = numba.extending.intrinsic(_prefetch)
reinterpret: Any = numba.extending.intrinsic(_reinterpret)

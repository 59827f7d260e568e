"""Two processor instructions that Numba does not emit by itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

LANES = 16


def aligned_zeros(size: int, kind: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector in it lies across two."""
    padded = np.zeros(size + 64, kind)
    return padded[-padded.ctypes.data % 64 // padded.itemsize :][:size]


_intrinsic: Callable[[Callable[..., Any]], Callable[..., None]] = intrinsic


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@_intrinsic
def prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Starts loading `array[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        word, pointer = cgutils.int32_t, cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, signature.args[0], *values), pointer)
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, keep, as data

    return types.void(array, types.uint64), emit


@_intrinsic
def add_lanes(_typing: Any, into: Any, _at: Any, source: Any, _start: Any, _factor: Any) -> Any:
    """`into[at:][:LANES] += factor * source[start:][:LANES]`, as one vector operation."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(values[4].type, LANES)
        target, origin = (
            builder.bitcast(
                _address(context, builder, signature.args[n], *values[n : n + 2]),
                vector.as_pointer(),
            )
            for n in (0, 2)
        )
        factors = ir.Constant(vector, None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, values[4], cgutils.int32_t(lane))
        product = builder.fmul(factors, builder.load(origin, align=4))
        builder.store(builder.fadd(builder.load(target, align=4), product), target, align=4)

    return types.void(into, types.uint64, source, types.uint64, into.dtype), emit

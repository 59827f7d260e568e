"""Things that the processor does well, and that Numba does not emit by itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

LANES = 16
WINDOW = 32  # elements that `within` looks at


def aligned_zeros(size: int, kind: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector in it lies across two."""
    padded = np.zeros(size + 64, kind)
    return padded[-padded.ctypes.data % 64 // padded.itemsize :][:size]


_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
trailing_zeros: Any = numbers.trailing_zeros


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
def within(_typing: Any, array: Any, _at: Any, _low: Any, _high: Any) -> Any:
    """Bit `i` is `low <= array[at + i] <= high`, for WINDOW elements, which must all exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(array.dtype), WINDOW)
        address = _address(context, builder, signature.args[0], *values[:2])
        loaded = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        first, zeros = cgutils.int32_t(0), ir.VectorType(cgutils.int32_t, WINDOW)(None)
        low, high = (
            builder.shuffle_vector(
                builder.insert_element(vector(None), each, first), vector(None), zeros
            )
            for each in values[2:]
        )
        inside = builder.icmp_unsigned("<=", builder.sub(loaded, low), builder.sub(high, low))
        return builder.zext(builder.bitcast(inside, ir.IntType(WINDOW)), ir.IntType(64))

    return types.int64(array, types.uint64, array.dtype, array.dtype), emit


@_intrinsic
def scratch(_typing: Any) -> Any:
    """Room on the stack for LANES 64-bit words."""

    def emit(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), LANES)

    return types.CPointer(types.uint64)(), emit


@_intrinsic
def sum_rows(
    _typing: Any, into: Any, _at: Any, source: Any, starts: Any, factors: Any, _count: Any
) -> Any:
    """Sums LANES columns in vector registers, in double precision:

    into[at:][:LANES] = sum(factors[i] * source[starts[i] + at :][:LANES] for i in range(count))
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, index: Any) -> Any:
            return _address(context, builder, signature.args[argument], values[argument], index)

        at, count = values[1], values[5]
        stored = ir.VectorType(context.get_value_type(source.dtype), LANES)
        summed = ir.VectorType(ir.DoubleType(), LANES)
        total = cgutils.alloca_once_value(builder, ir.Constant(summed, None))
        with cgutils.for_range(builder, count) as loop:
            start, factor = (builder.load(address(n, loop.index)) for n in (3, 4))
            place = builder.bitcast(address(2, builder.add(start, at)), stored.as_pointer())
            row, spread = (
                builder.fpext(builder.load(place, align=4), summed),
                ir.Constant(summed, None),
            )
            for lane in range(LANES):
                spread = builder.insert_element(spread, factor, cgutils.int32_t(lane))
            product = builder.fmul(spread, row, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.store(
            builder.load(total), builder.bitcast(address(0, at), summed.as_pointer()), align=8
        )

    return types.void(into, types.uint64, source, starts, factors, types.uint64), emit

"""512-bit vectors for kernels. LLVM maps them to AVX-512, AVX2, NEON or plain words, whichever is there.

A vector has the element type of the array that it was loaded from, and takes `+`, `-` and `*`.
Vectors of integers take `&` and `|` too; the only other kind is of float32.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

BITS = 512
WORDS = BITS // 64


def aligned(shape: tuple[int, ...], dtype: type) -> NDArray:
    """Return an empty array that starts on a cache line, as a vector across two lines loads slowly."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + BITS // 8, np.uint8)
    start = -room.ctypes.data % (BITS // 8)
    return room[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = BITS // dtype.bitwidth
        self.real = dtype == types.float32
        self.llvm = ir.VectorType(ir.FloatType() if self.real else ir.IntType(dtype.bitwidth), self.lanes)
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, llvm: Any = None) -> Any:
    """Emit the address of the vector that begins `start` elements into a flattened contiguous array."""
    assert kind.layout == "C"
    llvm, array = llvm or Vector(kind.dtype).llvm, context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        from numba.core import cgutils  # private, and needed only under NUMBA_BOUNDSCHECK

        for index in start, builder.add(start, start.type(llvm.count - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), llvm.as_pointer())


def _call(builder: Any, name: str, returns: Any, vector: Any) -> Any:
    signature = ir.FunctionType(returns, [vector.type])
    name = f"llvm.{name}.v{vector.type.count}i{vector.type.element.width}"
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), [vector])


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Load the vector at `array.flat[start:]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def load_widened(_: Any, array: Any, start: Any) -> Any:
    """Load sixteen int16 from `array.flat[start:]` as a vector of int32."""
    assert array.dtype == types.int16
    vector = Vector(types.int32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(
            context, builder, array, args[0], args[1], ir.VectorType(ir.IntType(16), vector.lanes)
        )
        return builder.sext(builder.load(address, align=1), vector.llvm)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector to `array.flat[start:]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def full(_: Any, value: Any) -> Any:
    """Broadcast `value` to every lane of a vector of its type."""
    vector = Vector(value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(vector.llvm(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.lanes)(None))

    return vector(value), emit


@intrinsic
def where(_: Any, bits: Any, vector: Any) -> Any:
    """Keep the lanes whose bit is set in the integer `bits`, and zero the others."""
    assert bits.bitwidth == vector.lanes

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), vector.lanes))
        return builder.select(chosen, args[1], vector.llvm(None))

    return vector(bits, vector), emit


@intrinsic
def if_below(_: Any, vector: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """Select the lanes of `then` where `vector < limit` (signed), and those of `otherwise` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *args[:2]), *args[2:])

    return vector(vector, vector, vector, vector), emit


@intrinsic
def popcount(_: Any, vector: Any) -> Any:
    """Count the set bits in each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "ctpop", vector.llvm, args[0])

    return vector(vector), emit


@intrinsic
def ones(_: Any, word: Any) -> Any:
    """Count the set bits in one 64-bit word."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def lowest_one(_: Any, word: Any) -> Any:
    """Count a word's trailing zeros: the place of its lowest set bit, or 64 if it has none."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.cttz(
        args[0], ir.IntType(1)(0)
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Sum the lanes as signed integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = ir.IntType(max(32, vector.dtype.bitwidth))
        wide = builder.sext(args[0], ir.VectorType(lane, vector.lanes))
        return builder.sext(_call(builder, "vector.reduce.add", lane, wide), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def real_total(_: Any, vector: Any) -> Any:
    """Sum a float32 vector's lanes pairwise, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while (count := sums.type.count // 2) > 0:
            halves = (ir.VectorType(ir.IntType(32), count)(list(range(at, at + count))) for at in (0, count))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(vector), emit


def _define(operation: Any, instruction: str) -> None:
    """Overload a Python operator for two vectors with an LLVM instruction."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        name, flags = (f"f{instruction}", ("contract",)) if left.real else (instruction, ())
        return left(left, right), lambda context, builder, _, args: getattr(builder, name)(*args, flags=flags)

    @overload(operation)
    def implement(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:

            def lane_by_lane(left: Any, right: Any) -> Any:
                return apply(left, right)

            return lane_by_lane
        return None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")

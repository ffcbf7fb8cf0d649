"""Lanes to and from arrays."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.lanes.arithmetic import (
    COMPLEX,
    LANES,
    REAL,
    VECTOR,
    Parts,
    kind_of,
    operation,
    packed,
    repeated,
    shuffled,
    unpacked,
)

_INT = ir.IntType(64)
_ALIGNMENT = 4  # bytes, which is all that an array promises
_CACHE_LINE = 64


def _is(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


def _zipped(builder: Any, a: Any, b: Any) -> list[Any]:
    places = [lane + LANES * side for lane in range(LANES) for side in (0, 1)]
    return [shuffled(builder, a, b, places[:LANES]), shuffled(builder, a, b, places[LANES:])]


def _transfer(context: Any, builder: Any, signature: Any, values: Any, vectors: list[Any] | None = None) -> list[Any]:
    """Read, or else write, the vectors of floats that hold 16 items of an array. Those outside it are masked."""
    array, floats = (
        context.make_array(signature.args[0])(context, builder, values[0]),
        signature.args[0].dtype.bitwidth // 32,
    )
    at = builder.mul(context.cast(builder, values[1], signature.args[1], types.int64), _INT(floats))
    size, data = builder.mul(array.nitems, _INT(floats)), builder.bitcast(array.data, ir.FloatType().as_pointer())
    starts = [builder.add(at, _INT(LANES * part)) for part in range(floats)]
    places = [builder.bitcast(builder.gep(data, [start]), VECTOR.as_pointer()) for start in starts]
    results = [cgutils.alloca_once(builder, VECTOR) for _ in places]
    room = builder.sub(builder.sub(size, at), _INT(LANES * floats))
    with builder.if_else(builder.icmp_signed(">=", builder.or_(at, room), _INT(0)), likely=True) as (whole, partial):
        with whole:
            for part, place in enumerate(places):
                if vectors:
                    builder.store(vectors[part], place, _ALIGNMENT)
                else:
                    builder.store(builder.load(place, align=_ALIGNMENT), results[part])
        with partial:
            for part, place in enumerate(places):
                numbers = builder.add(repeated(builder, starts[part]), ir.VectorType(_INT, LANES)(list(range(LANES))))
                where = [
                    place,
                    ir.IntType(32)(_ALIGNMENT),
                    builder.icmp_unsigned("<", numbers, repeated(builder, size)),
                ]
                if vectors:
                    _masked(builder, "store", ir.VoidType(), vectors[part], *where)
                else:
                    builder.store(_masked(builder, "load", VECTOR, *where, VECTOR(None)), results[part])
    return [builder.load(result) for result in results]


def _masked(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.{name}.v{LANES}f32.p0")
    return builder.call(function, arguments)


@intrinsic  # type: ignore[untyped-decorator]
def take(_: Any, array: Any, at: Any) -> Any:
    """array.flat[at : at + 16] of contiguous float32 or complex64, with zeros where that leaves the array."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = _transfer(context, builder, signature, values)
        if len(vectors) == 2:
            vectors = [shuffled(builder, vectors[0], vectors[1], range(part, 2 * LANES, 2)) for part in (0, 1)]
        return packed(builder, Parts(*vectors))

    return (kind_of(array.dtype)(array, at), write) if _is(array, types.float32, types.complex64) else None


@intrinsic  # type: ignore[untyped-decorator]
def give(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Write array.flat[at : at + 16], as far as that lies in the array."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = unpacked(context, builder, values[2], value)
        _transfer(context, builder, signature, values, _zipped(builder, *parts) if parts.imag else [parts.real])

    fits = _is(array, types.complex64 if value == COMPLEX else types.float32) and array.mutable
    return (types.none(array, at, value), write) if fits else None


def _reader(copies: int) -> Any:
    def read(_: Any, array: Any, at: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data, count = context.make_array(array)(context, builder, values[0]).data, LANES // copies
            place = builder.gep(data, [context.cast(builder, values[1], at, types.int64)])
            place = builder.bitcast(place, ir.VectorType(ir.FloatType(), count).as_pointer())
            vector = builder.load(place, align=_ALIGNMENT)
            return shuffled(builder, vector, vector, (lane // copies for lane in range(LANES)))

        return (REAL(array, at), write) if _is(array, types.float32) else None

    return intrinsic(read)


# `take` of float32 with no check of the bounds; and the same of 8 values, each into two lanes.
take_unchecked, take_doubled = _reader(1), _reader(2)


@compiled
def new_rows(count: int, length: int) -> Floats:
    """Return [row, place, (real lanes, imaginary lanes)] for `load` and `store`, aligned and not yet filled in."""
    size = count * length * 2 * LANES
    memory = np.empty(size + _CACHE_LINE // 4, np.float32)
    first = -np.int64(memory.ctypes.data) % _CACHE_LINE // 4
    return memory[first : first + size].reshape(count, length, 2 * LANES)


@compiled
def across_lanes(values: Samples) -> Floats:
    """[item, place] to rows that each hold 16 items side by side. The last is filled out with zeros."""
    rows = new_rows(-(-len(values) // LANES), values.shape[1])
    rows[-1] = 0
    for item in range(len(values)):
        row, lane = np.uint64(item // LANES), np.uint64(item % LANES)
        for place in range(values.shape[1]):
            value = values[item, place]
            rows[row, place, lane], rows[row, place, lane + np.uint64(LANES)] = value.real, value.imag
    return rows


def _places(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    rows = context.make_array(signature.args[0])(context, builder, values[0])
    row, place = (context.cast(builder, values[n], signature.args[n], types.int64) for n in (1, 2))
    at = builder.shl(builder.add(builder.mul(row, builder.extract_value(rows.shape, 1)), place), _INT(1))
    first = builder.gep(builder.bitcast(rows.data, VECTOR.as_pointer()), [at])
    return [first, builder.gep(first, [_INT(1)])]


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, rows: Any, row: Any, place: Any) -> Any:
    """The complex lanes at rows[row, place]. Neither index is checked, or may be negative."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _places(context, builder, signature, values)
        return packed(builder, Parts(*(builder.load(one, align=_ALIGNMENT) for one in places)))

    return (COMPLEX(rows, row, place), write) if _is(rows, types.float32) else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, rows: Any, row: Any, place: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = unpacked(context, builder, values[3], value)
        for part, one in zip(parts, _places(context, builder, signature, values), strict=True):
            builder.store(part or VECTOR(None), one, _ALIGNMENT)

    return (types.none(rows, row, place, value), write) if _is(rows, types.float32) else None


@operation(lambda *_: types.UniTuple(REAL, 2))
def interleaved(builder: Any, a: Parts, b: Parts) -> Any:
    """a0, b0, a1, b1... of real lanes, as two values."""
    return cgutils.pack_array(builder, _zipped(builder, a.real, b.real))


@operation(lambda *_: REAL)
def neighbour_sums(builder: Any, a: Parts, b: Parts) -> Parts:
    """Take real lanes as pairs. Return the sum of each two neighbouring pairs: those of `a`, and then of `b`."""
    even = [lane for lane in range(2 * LANES) if lane % 4 < 2]
    return Parts(builder.fadd(*(shuffled(builder, a.real, b.real, (at + odd for at in even)) for odd in (0, 2))))

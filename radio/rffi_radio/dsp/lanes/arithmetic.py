"""The lanes' types, and their arithmetic as LLVM instructions."""

import operator
from collections.abc import Callable, Iterable
from functools import wraps
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.extending import intrinsic, lower_builtin, overload_attribute, register_model, type_callable

Lanes = Any  # in annotations: they exist only in compiled code
LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)
_COUNTING = VECTOR(list(map(float, range(LANES))))
_PAIR = ir.LiteralStructType([VECTOR, VECTOR])


class LaneType(types.Type):  # type: ignore[misc]
    pass


REAL, COMPLEX = LaneType("real lanes"), LaneType("complex lanes")


@register_model(LaneType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LaneType) -> None:
        super().__init__(manager, kind, _PAIR if kind == COMPLEX else VECTOR)


class Parts(NamedTuple):
    """A value while its code is being written."""

    real: Any
    imag: Any = None


def kind_of(*kinds: Any) -> LaneType:
    return COMPLEX if any(kind == COMPLEX or isinstance(kind, types.Complex) for kind in kinds) else REAL


def shuffled(builder: Any, first: Any, second: Any, places: Iterable[int]) -> Any:
    """places: for each lane of the result, a lane of `first` and `second` laid end to end."""
    places = list(places)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places))


def repeated(builder: Any, number: Any, count: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, count)(None), number, ir.IntType(32)(0))
    return shuffled(builder, vector, vector, [0] * count)


def unpacked(context: Any, builder: Any, value: Any, kind: Any) -> Parts:
    if isinstance(kind, types.Complex):
        value = context.cast(builder, value, kind, types.complex64)
        return Parts(*(repeated(builder, builder.extract_value(value, part)) for part in (0, 1)))
    if isinstance(kind, LaneType):
        return Parts(*(builder.extract_value(value, part) for part in (0, 1))) if kind == COMPLEX else Parts(value)
    return Parts(repeated(builder, context.cast(builder, value, kind, types.float32)))


def packed(builder: Any, parts: Parts) -> Any:
    return parts.real if parts.imag is None else cgutils.make_anonymous_struct(builder, parts)


def _lowered(write: Callable[..., Any]) -> Callable[..., Any]:
    """write: takes a builder and each argument's `Parts`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = write(builder, *(unpacked(context, builder, *one) for one in zip(values, signature.args, strict=True)))
        return packed(builder, result) if isinstance(result, Parts) else result

    return lower


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for compiled code from one that writes its instructions. result: gives its type from theirs."""

    def register(write: Callable[..., Any]) -> Any:
        @wraps(write)
        def function(*values: Any) -> Any:
            raise TypeError(f"{write.__name__} is only for compiled code")

        _define(function, write, write.__code__.co_argcount - 1, result, (LaneType, types.Number))
        return function

    return register


def _define(function: Any, write: Callable[..., Any], count: int, result: Callable[..., Any], kinds: Any) -> None:
    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}
    type_callable(function)(lambda context: typers[count])
    for arguments in product(kinds, repeat=count):
        if LaneType in arguments or function.__module__ != "_operator":
            lower_builtin(function, *arguments)(_lowered(write))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), vectors)


def _add(builder: Any, a: Parts, b: Parts) -> Parts:
    return Parts(builder.fadd(a.real, b.real), builder.fadd(a.imag, b.imag) if a.imag and b.imag else a.imag or b.imag)


def _subtract(builder: Any, a: Parts, b: Parts) -> Parts:
    return _add(builder, a, Parts(*(part and builder.fneg(part) for part in b)))


def _multiply_add(builder: Any, base: Parts, a: Parts, b: Parts) -> Parts:
    def plus(sum_: Any, x: Any, y: Any) -> Any:
        return sum_ if not (x and y) else _call(builder, "fmuladd", x, y, sum_) if sum_ else builder.fmul(x, y)

    real = plus(plus(base.real, a.real, b.real), a.imag and builder.fneg(a.imag), b.imag)
    return Parts(real, plus(plus(base.imag, a.real, b.imag), a.imag, b.real))


def _multiply(builder: Any, a: Parts, b: Parts) -> Parts:
    return _multiply_add(builder, Parts(None), a, b)


def _divide(builder: Any, a: Parts, b: Parts) -> Parts:
    if b.imag:
        raise TypeError("lanes can be divided only by real numbers")
    return Parts(*(part and builder.fdiv(part, b.real) for part in a))


def _of_operator(*kinds: Any) -> LaneType | None:
    """None leaves the operator to numba's own types."""
    known = all(isinstance(kind, LaneType | types.Number) for kind in kinds)
    return kind_of(*kinds) if known and any(isinstance(kind, LaneType) for kind in kinds) else None


for _name, _write in {"add": _add, "sub": _subtract, "mul": _multiply, "truediv": _divide}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, _write, 2, _of_operator, (LaneType, types.Number))

_real = operation(lambda _: REAL)(lambda builder, value: Parts(value.real))
_imag = operation(lambda _: REAL)(lambda builder, value: Parts(value.imag))
overload_attribute(LaneType, "real", inline="always")(lambda value: lambda value: _real(value))
overload_attribute(LaneType, "imag", inline="always")(lambda value: lambda value: _imag(value))


@operation(kind_of)
def spread(builder: Any, number: Parts) -> Parts:
    """That number in every lane."""
    return number


@intrinsic  # type: ignore[untyped-decorator]
def counting(_: Any) -> Any:
    """0, 1, ... 15."""
    return REAL(), lambda *_: _COUNTING


@operation(lambda _: REAL)
def first_lanes(builder: Any, count: Parts) -> Parts:
    """1 in that many lanes, and 0 in the rest."""
    return Parts(builder.uitofp(builder.fcmp_ordered("<", _COUNTING, count.real), VECTOR))


@operation(lambda *_: COMPLEX)
def complex_of(builder: Any, real: Parts, imag: Parts) -> Parts:
    return Parts(real.real, imag.real)


@operation(kind_of)
def conj(builder: Any, value: Parts) -> Parts:
    return Parts(value.real, value.imag and builder.fneg(value.imag))


@operation(kind_of)
def add_product(builder: Any, base: Parts, a: Parts, b: Parts) -> Parts:
    """base + a b, in fused steps."""
    return _multiply_add(builder, base, a, b)


@operation(lambda _: REAL)
def power(builder: Any, value: Parts) -> Parts:
    """|value|^2 of complex lanes."""
    return Parts(_call(builder, "fmuladd", value.imag, value.imag, builder.fmul(value.real, value.real)))


@operation(lambda _: REAL)
def rounded(builder: Any, value: Parts) -> Parts:
    return Parts(_call(builder, "rint", value.real))


@operation(lambda *_: REAL)
def larger(builder: Any, a: Parts, b: Parts) -> Parts:
    return Parts(builder.select(builder.fcmp_ordered(">", a.real, b.real), a.real, b.real))


@operation(lambda *_: types.uint64)
def greater(builder: Any, a: Parts, b: Parts) -> Any:
    """A bit for each lane where a > b, the first lane lowest."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">", a.real, b.real), ir.IntType(LANES)), ir.IntType(64))


@operation(lambda kind: types.complex64 if kind == COMPLEX else types.float32)
def total(builder: Any, value: Parts) -> Any:
    """The sum of the lanes."""
    sums = []
    for vector in filter(None, value):
        while (half := vector.type.count // 2) > 0:
            vector = builder.fadd(*(shuffled(builder, vector, vector, range(at, at + half)) for at in (0, half)))
        sums.append(builder.extract_element(vector, ir.IntType(32)(0)))
    return cgutils.make_anonymous_struct(builder, sums) if value.imag else sums[0]


@operation(kind_of)
def running_total(builder: Any, value: Parts) -> Parts:
    """In each lane, the sum of the lanes up to it and of its own."""
    for shift in (1, 2, 4, 8):
        later = range(LANES - shift, 2 * LANES - shift)
        value = _add(builder, value, Parts(*(part and shuffled(builder, VECTOR(None), part, later) for part in value)))
    return value

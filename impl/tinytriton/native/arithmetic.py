"""The exact elementwise ops, as `numerics/arithmetic.py` defines them. None traps."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from tinytriton.ir.tile_ops import COMPARISONS
from tinytriton.ir.types import F32, F64, I64, U64, Scalar
from tinytriton.native.casts import bits_of, cast, is_narrow, widen
from tinytriton.native.vectors import Vector


def in_f32(function: Callable[..., Vector]) -> Callable[..., Vector]:
    """Narrow floats are widened, and the result is rounded back."""

    def widened(*operands: Vector, **options: bool) -> Vector:
        result = function(*map(widen, operands), **options)
        return cast(result, operands[0].element) if result.element is F32 else result

    return widened


def _safe_divisor(a: Vector, b: Vector) -> Vector:
    """1 in place of a divisor that would trap, even in a lane whose result nothing uses."""
    traps = b.equals(0)
    if b.is_signed:
        traps |= b.equals(-1) & a.equals(1 << a.element.bits - 1)
    return traps.select(1, b)


def divide(a: Vector, b: Vector) -> Vector:
    if a.element.kind == "float":
        return a / b
    return b.equals(0).select(0, a / _safe_divisor(a, b))


def remainder(a: Vector, b: Vector) -> Vector:
    return a % (b if a.element.kind == "float" else _safe_divisor(a, b))


def multiply_high(a: Vector, b: Vector) -> Vector:
    double = Scalar("double-width", "uint", 2 * a.element.bits)
    return (a.resize(double) * b.resize(double) >> a.element.bits).resize(a.element)


def fused_multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    if a.element.kind != "float":
        return a * b + c
    if not is_narrow(a.element):
        return a.intrinsic("fma", b, c)
    # The product is exact in fp64. The sum is rounded to odd, so that it can be rounded again.
    product, addend = cast(a, F64) * cast(b, F64), cast(c, F64)
    total = product + addend
    part = total - product
    error = (product - (total - part)) + (addend - part)
    inexact = error.intrinsic("fabs") > 0
    overshot = inexact & ((error < 0) ^ (total < 0))
    odd = total.view(U64) - overshot.resize(U64) | inexact.resize(U64)
    return cast(odd.view(F64), a.element)


def negate(a: Vector) -> Vector:
    return a ^ -0.0 if is_narrow(a.element) else -a


def absolute(a: Vector) -> Vector:
    if is_narrow(a.element):
        return a & ~a.like(-0.0)
    if a.element.kind == "float":
        return a.intrinsic("fabs")
    return a.intrinsic("abs", flag=False) if a.is_signed else a


def _extreme(name: str, a: Vector, b: Vector, nan: bool = False) -> Vector:
    if a.element.kind != "float":
        return a.intrinsic(f"{'s' if a.is_signed else 'u'}{name}", b)
    # The two choices differ only at NaN, and between the two zeros, whose signs then merge.
    beats = operator.lt if name == "min" else operator.gt
    merge = operator.or_ if name == "min" else operator.and_
    first, second = beats(a, b).select(a, b), beats(b, a).select(b, a)
    result = merge(bits_of(first), bits_of(second)).view(a.element)
    if nan:
        return (a.is_nan() | b.is_nan()).select(a + b, result)
    return a.is_nan().select(b, b.is_nan().select(a, result))


minimum, maximum = in_f32(partial(_extreme, "min")), in_f32(partial(_extreme, "max"))


def shift_left(a: Vector, count: Vector) -> Vector:
    return (bits_of(count) < a.element.bits).select(a << count, 0)


def shift_right(a: Vector, count: Vector) -> Vector:
    if a.is_signed:
        return a >> count.intrinsic("umin", a.element.bits - 1)
    return (bits_of(count) < a.element.bits).select(a >> count, 0)


def move_pointer(pointer: Vector, offset: Vector) -> Vector:
    assert not isinstance(pointer.element, Scalar)
    return pointer + offset.resize(I64) * pointer.element.pointee.bytes


def _compare(relation: str, a: Vector, b: Vector) -> Vector:
    return widen(a).compare(relation, widen(b))


PLAIN_OPS: dict[str, Callable[..., Vector]] = {
    **{name: in_f32(getattr(operator, name)) for name in ("add", "sub", "mul")},
    **dict.fromkeys(("div", "div_approx"), in_f32(divide)),
    **{name: partial(_compare, name) for name in COMPARISONS},
    "rem": in_f32(remainder),
    "mulhi": multiply_high,
    "fma": fused_multiply_add,
    "neg": negate,
    "abs": absolute,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": shift_left,
    "shr": shift_right,
    "select": Vector.select,
    "addptr": move_pointer,
}

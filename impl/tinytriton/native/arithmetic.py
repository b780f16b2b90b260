"""The exact elementwise ops, as `numerics/arithmetic.py` defines them. None traps."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from tinytriton.ir.tile_ops import COMPARISONS
from tinytriton.ir.types import F32, F64, I32, I64, Scalar
from tinytriton.native.casts import bits_of, cast, is_narrow, widen
from tinytriton.native.vectors import Vector


def in_f32(function: Callable[..., Vector]) -> Callable[..., Vector]:
    """Narrow floats are widened, and the result is rounded back."""

    def widened(*operands: Vector, **options: bool) -> Vector:
        result = function(*map(widen, operands), **options)
        return cast(result, operands[0].element) if result.element is F32 else result

    return widened


def divide(a: Vector, b: Vector, non_negative: bool = False) -> Vector:
    if a.element.kind == "float":
        return a / b
    return _quotient(a, b, non_negative) * _traps(b).select(b, 1)


def remainder(a: Vector, b: Vector, non_negative: bool = False) -> Vector:
    if a.element.kind == "float":
        return a % b
    return a - _quotient(a, b, non_negative) * _traps(b).select(1, b)


def _traps(b: Vector) -> Vector:
    return b.equals(0) | b.equals(-1) if b.is_signed else b.equals(0)


def _quotient(a: Vector, b: Vector, non_negative: bool) -> Vector:
    """Divides by 1 in place of what could trap, even in a lane whose result nothing uses."""
    safe = _traps(b).select(1, b)
    if b.is_constant and non_negative:
        return (bits_of(a) / bits_of(safe)).view(a.element)
    # LLVM multiplies in place of a constant. Otherwise it would divide lane by lane.
    return a / safe if b.is_constant or a.width == b.width == 1 else _through_floats(a, safe)


def _through_floats(a: Vector, b: Vector) -> Vector:
    if a.element.bits == 64:
        return a.code.either(
            (bits_of(a | b) < 1 << 31).frozen().all(),
            lambda: [_through_floats(a.resize(I32), b.resize(I32)).resize(a.element)],
            lambda: [a / b],
            likely=True,
        )[0]
    # The excess lifts a whole quotient past the rounding errors, and no other to a whole number.
    real, excess = (F64, 2.0**-40) if a.element.bits == 32 else (F32, 2.0**-20)
    quotient = cast(a, real) * ((1 + excess) / cast(b, real))
    return quotient.convert("fptosi" if a.is_signed else "fptoui", a.element)


def multiply_high(a: Vector, b: Vector) -> Vector:
    double = Scalar("double-width", "uint", 2 * a.element.bits)
    return (a.resize(double) * b.resize(double) >> a.element.bits).resize(a.element)


def fused_multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    if a.element.kind != "float":
        return a * b + c
    if not is_narrow(a.element):
        return a.intrinsic("fma", b, c)
    # The product is exact in fp32, wherever the sum can be near a tie. The sum is rounded to
    # odd, so that it can be rounded again.
    x, y, addend = widen(a), widen(b), widen(c)
    product, total = x * y, x.intrinsic("fma", y, addend)
    part = total - product
    error = (product - (total - part)) + (addend - part)
    odd = total.view(I32) + ((total.view(I32) ^ error.view(I32)) >> 31) | 1
    return cast((error.intrinsic("fabs") > 0).select(odd.view(F32), total), a.element)


def negate(a: Vector) -> Vector:
    return a ^ -0.0 if is_narrow(a.element) else -a


def absolute(a: Vector) -> Vector:
    if is_narrow(a.element):
        return (bits_of(a) & (1 << a.element.bits - 1) - 1).view(a.element)
    if a.element.kind == "float":
        return a.intrinsic("fabs")
    return a.intrinsic("abs", flag=False) if a.is_signed else a


def _extreme(name: str, a: Vector, b: Vector, nan: bool = False) -> Vector:
    if a.element.kind != "float":
        return a.intrinsic(f"{'s' if a.is_signed else 'u'}{name}", b)
    if a.is_constant:
        a, b = b, a
    usual = (a < b if name == "min" else a > b).select(a, b)  # x86's: `b` at a tie or NaN
    if b.is_constant:  # LLVM reduces this form to one instruction
        negative = bits_of(b) >= 1 << b.element.bits - 1
        ordered = (a.equals(b) & (~negative if name == "min" else negative)).select(a, usual)
    else:
        merged = bits_of(a) | bits_of(b) if name == "min" else bits_of(a) & bits_of(b)
        ordered = a.equals(b).select(merged.view(a.element), usual)
    return (a if nan else b).is_nan().select(a, ordered)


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

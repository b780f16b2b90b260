"""Integer division, and the approximate division of f32."""

from __future__ import annotations

from collections import Counter

from tinytriton.codegen.casts import float_literal
from tinytriton.codegen.emitter import Emitter
from tinytriton.codegen.packing import Registers
from tinytriton.codegen.writer import Register
from tinytriton.ir.core import Value, constant_of

_ONE = float_literal(1.0)
# The hardware's reciprocal needs a normal operand and result, so extreme divisors are scaled.
_SHRINK, _GROW = float_literal(0.25), float_literal(2.0**24)


def quotient(e: Emitter, a: Register, b: Register, width: int, signed: bool) -> Register:
    integers = e.integers
    signed = signed and not (integers.is_natural(a, width) and integers.is_natural(b, width))
    if b == 0 or (signed and b == -1):
        return integers.mul(a, b, width)
    if isinstance(b, int):
        if signed:
            return e.writer.pure(f"sdiv i{width} {a}, {b}")
        if b > 0 and not b & b - 1:
            return integers.shr(a, b.bit_length() - 1, width, False)
        bits = (1 << integers.bits(a, width).bit_length()) - 1
        return integers.know(e.writer.pure(f"udiv i{width} {a}, {b}"), bits)
    # From its own division, LLVM would conclude that the divisor is not 0, even in masked lanes.
    wide = max(width, 32)
    a, b = (integers.resize(x, width, wide, signed) for x in (a, b))
    text = f"div.{'s' if signed else 'u'}{wide} $0, $1, $2;"
    return integers.resize(e.writer.pure_asm(text, f"i{wide}", f"i{wide}", a, b), wide, width)


def remainder(e: Emitter, a: Register, b: Register, width: int, signed: bool) -> Register:
    integers = e.integers
    if isinstance(b, int) and b > 0 and (not signed or integers.is_natural(a, width)):
        if not b & b - 1:
            return integers.and_(a, b - 1, width)
        return integers.know(e.writer.pure(f"urem i{width} {a}, {b}"), (1 << b.bit_length()) - 1)
    return integers.sub(a, integers.mul(quotient(e, a, b, width, signed), b, width), width)


def approximate_quotients(e: Emitter, xs: Registers, ys: Registers, divisor: Value) -> Registers:
    """`div.full.f32`, or its own steps where some can be shared or left out."""
    uses, quotients = Counter(ys), Registers()
    for x, y in zip(xs, ys, strict=True):
        if x == _ONE:
            scale = (
                _SHRINK if _is_at_least_one(divisor) else _choose(e, y, "ogt", 1, _SHRINK, _GROW)
            )
            quotients.append(_times(e, _reciprocal(e, _times(e, y, scale)), scale))
        elif uses[y] > 1 and str(y).startswith("%"):
            scale = _choose(e, y, "olt", 2.0**-126, _GROW, _ONE)
            scale = _choose(e, y, "ogt", 2.0**126, _SHRINK, scale)
            quotients.append(_times(e, _times(e, x, scale), _reciprocal(e, _times(e, y, scale))))
        else:
            quotients.append(
                e.writer.call("float", "llvm.nvvm.div.full", ("float", x), ("float", y))
            )
    return quotients


def _times(e: Emitter, x: Register, y: Register) -> Register:
    return e.writer.pure(f"fmul float {x}, {y}")


def _reciprocal(e: Emitter, x: Register) -> Register:
    return e.writer.call("float", "llvm.nvvm.rcp.approx.ftz.f", ("float", x))


def _choose(e: Emitter, x: Register, test: str, limit: float, a: Register, b: Register) -> Register:
    size = e.writer.call("float", "llvm.fabs.f32", ("float", x))
    return e.select(
        "float", e.writer.pure(f"fcmp {test} float {size}, {float_literal(limit)}"), a, b
    )


def _is_at_least_one(value: Value) -> bool:
    """Or NaN. It is so for 1 + exp(x)."""
    if value.op is None or value.op.name != "add":
        return False
    functions = [x.op.attrs.get("function") for x in value.op.operands if x.op]
    return 1 in map(constant_of, value.op.operands) and not {"exp", "exp2"}.isdisjoint(functions)

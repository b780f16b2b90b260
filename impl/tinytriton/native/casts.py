"""Conversions between numbers. Each rounds once, as `numerics/casts.py` defines."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.ir.types import (
    BF16,
    F8E4,
    F8E5,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    SCALARS,
    U32,
    U64,
    Element,
)
from tinytriton.native.vectors import Vector, llvm_type, mangled


class _Format(NamedTuple):
    mantissa: int  # bits
    bias: int
    overflow: int  # the bits that too large a magnitude becomes: infinity, or the greatest number
    special: int  # the least magnitude, as bits, that is infinite or NaN


_FORMATS: dict[Element, _Format] = {
    F16: _Format(10, 15, 0x7C00, 0x7C00),
    F8E5: _Format(2, 15, 0x7B, 0x7C),
    F8E4: _Format(3, 7, 0x7E, 0x7F),
}
_SIGN, _INFINITY = 0x80000000, 0x7F800000


def is_narrow(element: Element) -> bool:
    return element.kind == "float" and element.bits < 32


def bits_of(x: Vector) -> Vector:
    return x.view(SCALARS[f"u{x.element.bits}"])


def cast(x: Vector, target: Element, rounding: str | None = None) -> Vector:
    """`rounding` is 'rtz' to round a float toward zero; otherwise it is to even."""
    if x.element == target:
        return x
    x = widen(x)
    if target is I1:
        return x.differs(0)
    if target.kind != "float":
        return _saturated(x, target) if x.element.kind == "float" else x.resize(target)
    if x.element.kind != "float":
        if target.bits >= 32 and rounding != "rtz":
            return _from_integer(x, target)
        x = _from_integer(x, F32) if x.element.bits <= 16 else _integer_to_odd_f64(x)
    if rounding == "rtz":
        return _toward_zero(x, cast(x, target))
    if not is_narrow(target):
        opcode = "fpext" if target is F64 else "fptrunc"
        return x if x.element is target else x.convert(opcode, target)
    return _narrowed(_to_odd_f32(x) if x.element is F64 else x, target)


def widen(x: Vector) -> Vector:
    """A float narrower than fp32 as fp32, which is exact. Anything else is unchanged."""
    if not is_narrow(x.element):
        return x
    if x.element.bits == 8 and x.code.processor.converts_fp16:
        return _widened_through_f16(x)
    if x.element is F16 and x.code.processor.converts_fp16:
        half = x.code.pure(f"bitcast {x} to {_halves(x)}")
        return x.derive(f"fpext {_halves(x)} {half} to {llvm_type(F32, x.width)}", F32)
    word = bits_of(x).resize(U32)
    if x.element is BF16:
        return (word << 16).view(F32)
    format, sign = _FORMATS[x.element], 1 << x.element.bits - 1
    magnitude = word & sign - 1
    moved = magnitude << 23 - format.mantissa
    normal = moved + (127 - format.bias << 23)
    # Scaling the moved bits would serve for subnormals too, but slowly on many CPUs.
    tiny = magnitude.convert("sitofp", F32) * 2.0 ** (1 - format.bias - format.mantissa)
    finite = (magnitude < 1 << format.mantissa).select(tiny.view(U32), normal)
    result = (magnitude < format.special).select(finite, moved | _INFINITY)
    return (result | (word & sign) << 32 - x.element.bits).view(F32)


def _widened_through_f16(x: Vector) -> Vector:
    word = x.view(I8).resize(I16)
    if x.element is F8E5:
        return widen((word << 8).view(F16))
    half = (word & 0x7F).equals(0x7F).select(-1, word << 7 & ~0x4000)
    return widen(half.view(F16)) * 2.0 ** (_FORMATS[F16].bias - _FORMATS[F8E4].bias)


def _halves(x: Vector) -> str:
    return "half" if x.width == 1 else f"<{x.width} x half>"


def _narrowed(x: Vector, target: Element) -> Vector:
    if target is F16 and x.code.processor.converts_fp16:
        half = x.code.pure(f"fptrunc {x} to {_halves(x)}")
        return x.derive(f"bitcast {_halves(x)} {half} to {llvm_type(F16, x.width)}", F16)
    word = x.view(U32)
    if target is BF16:
        return x.is_nan().select(0x7FFF, _shifted_to_even(word, 16)).resize(BF16)
    format, magnitude = _FORMATS[target], word & _SIGN - 1
    normal = _shifted_to_even(magnitude - (127 - format.bias << 23), 23 - format.mantissa)
    # Adding a number whose last place is the least subnormal makes the hardware round.
    anchor = x.like(2.0 ** (24 - format.bias - format.mantissa))
    tiny = (magnitude.view(F32) + anchor).view(U32) - anchor.view(U32)
    result = (magnitude < 128 - format.bias << 23).select(tiny, normal)
    result = result.intrinsic("umin", format.overflow)
    result = x.is_nan().select((1 << target.bits - 1) - 1, result)
    return (result | (word & _SIGN) >> 32 - target.bits).resize(target)


def _shifted_to_even(word: Vector, count: int) -> Vector:
    return word + ((1 << count - 1) - 1) + (word >> count & 1) >> count


def _from_integer(x: Vector, target: Element) -> Vector:
    return x.convert("sitofp" if x.is_signed else "uitofp", target)


def _saturated(x: Vector, target: Element) -> Vector:
    """Truncates. What does not fit saturates, and NaN gives 0."""
    signed = target.kind == "int"
    end = 2.0 ** (target.bits - signed)
    least = -end if signed else 0.0
    if x.width == 1:
        name = f"llvm.fpto{'s' if signed else 'u'}i.sat.i{target.bits}.{mangled(x.element, 1)}"
        return x.code.external(name, target, x)
    # LLVM would take that intrinsic lane by lane.
    opcode, x = "fptosi" if signed else "fptoui", x.is_nan().select(0, x) if signed else x
    x = (x > least).select(x, least)
    if target.bits < x.element.bits:  # the float holds the greatest integer
        return (x < end - 1).select(x, end - 1).convert(opcode, target)
    return (x >= end).select(int(end) - 1, x.convert(opcode, target))


def _toward_zero(exact: Vector, nearest: Vector) -> Vector:
    overshot = cast(nearest, exact.element).intrinsic("fabs") > exact.intrinsic("fabs")
    bits = bits_of(nearest)
    return (bits - overshot.resize(bits.element)).view(nearest.element)


# Rounding to odd keeps "something was lost" in the last bit, for a second rounding to see.


def _to_odd_f32(x: Vector) -> Vector:
    truncated = cast(x, F32, "rtz")
    return (truncated.view(U32) | cast(truncated, F64).differs(x).resize(U32)).view(F32)


def _integer_to_odd_f64(x: Vector) -> Vector:
    if x.element.bits < 64:
        return _from_integer(x, F64)
    magnitude = (x.intrinsic("abs", flag=False) if x.is_signed else x).view(U64)
    shortened = (magnitude | (magnitude & 0x7FF) + 0x7FF) & ~0x7FF
    result = _from_integer((magnitude < 1 << 53).select(magnitude, shortened), F64)
    return (x < 0).select(-result, result) if x.is_signed else result

"""Functions of fp32 vectors, without calls: a reduced argument, and a polynomial in it.

Coefficients are minimax fits, lowest power first.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tinytriton.ir.types import F32, F64, I32
from tinytriton.native.casts import cast
from tinytriton.native.vectors import Operand, Vector

_EXP2_SHORT = (0.69315296, 0.24014732, 0.055854585, 0.008948714, 0.0018964107)
_EXP2 = (0.693147, 0.24022998, 0.05548187, 0.009682803, 0.0012396895, 0.00021865444)
_LOG = (
    -0.4999999,
    0.33333948,
    -0.25001782,
    0.19962151,
    -0.16570109,
    0.14916925,
    -0.1430936,
    0.087394305,
)
_LOG2 = (
    -0.7213474,
    0.48090896,
    -0.36070058,
    0.2879535,
    -0.23901485,
    0.21548076,
    -0.2067875,
    0.1258435,
)

_LN2, _LOG2E = math.log(2), 1 / math.log(2)


def _fma(a: Vector, b: Operand, c: Operand) -> Vector:
    if a.code.processor.is_arm or a.code.processor.has("fma") or a.element is F64:
        return a.intrinsic("fmuladd", b, c)
    x, y, z = (cast(a.like(each), F64) for each in (a, b, c))
    return cast(x * y + z, F32)  # the product is exact


def _horner(x: Vector, coefficients: Sequence[Operand]) -> Vector:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = _fma(total, x, coefficient)
    return total


def _clamped(x: Vector, low: float, high: float) -> Vector:
    """NaN stays."""
    if x.code.processor.is_arm:
        return x.intrinsic("maximum", low).intrinsic("minimum", high)
    x = (x < low).select(low, x)
    return (x > high).select(high, x)


def _power_of_two(n: Vector) -> Vector:
    """Of a whole number from -127, which gives 0, to 128, which gives infinity."""
    return ((n + (2**23 + 127)).view(I32) << 23).view(F32)


def _exp2(x: Vector) -> Vector:
    """The polynomial is at least 1, so the product is never subnormal, which can be slow."""
    x = _clamped(x, -127, 128)
    whole = x.intrinsic("floor")
    return _horner(x - whole, (1, *_EXP2_SHORT)) * _power_of_two(whole)


def _exp(x: Vector) -> Vector:
    x = _clamped(x, -88, 89)
    whole = (x * _LOG2E).intrinsic("floor")
    return _horner(_fma(x, _LOG2E, -whole), (1, *_EXP2_SHORT)) * _power_of_two(whole)


def _split(x: Vector) -> tuple[Vector, Vector]:
    """A positive number as 2**e * (1 + f), with 1 + f within a factor of sqrt(2) of 1."""
    bits = x.view(I32)
    subnormal = bits < 1 << 23
    bits = subnormal.select(cast(bits, F32).view(I32), bits)
    exponent = bits - x.like(0.5**0.5).view(I32) >> 23
    fraction = (bits - (exponent << 23)).view(F32) - 1
    return cast(exponent - subnormal.select(bits.like(149), 0), F32), fraction


def _logarithm(x: Vector, result: Vector) -> Vector:
    """`result` where `x` is positive and finite."""
    outside = x.equals(0).select(x.like(-np.inf), np.nan)
    return (x > 0).select((x < np.inf).select(result, x), outside)


def _log(x: Vector) -> Vector:
    e, f = _split(x)
    return _logarithm(x, _fma(e, _LN2, _fma(f * f, _horner(f, _LOG), f)))


def _log2(x: Vector) -> Vector:
    e, f = _split(x)
    return _logarithm(x, e + _fma(f, _LOG2E, f * f * _horner(f, _LOG2)))


POLYNOMIALS: dict[str, Callable[..., Vector]] = {
    "exp": _exp,
    "exp2": _exp2,
    "log": _log,
    "log2": _log2,
}

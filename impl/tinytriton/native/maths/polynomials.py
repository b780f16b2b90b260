"""Functions of fp32 vectors, without calls: a reduced argument, and a polynomial in it.

Each `P` below is a minimax fit of the error in the function's result, lowest power first.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from math import inf, nan

import numpy as np

from tinytriton.ir.types import F32, F64, I32, I64
from tinytriton.native.casts import cast
from tinytriton.native.maths.library import c_function
from tinytriton.native.vectors import Operand, Vector

# fmt: off
# 2**x = 1 + x P(x), from 0 to 1. Each adds up to 1, so that no power of a negative x exceeds 1.
_EXP2_SHORT = (0.69315296, 0.24014732, 0.055854585, 0.008948714, 0.0018964107)
_EXP2 = (0.693147, 0.24022998, 0.05548187, 0.009682803, 0.0012396895, 0.00021865444)
# expm1(x) = x + x² P(x), within 0.41 of 0
_EXPM1 = (0.5, 0.16666666, 0.041666307, 0.0083335005, 0.001395097, 0.0001981791)
# log(1 + x) = x + x² P(x) and log2(1 + x) = x log2(e) + x² P(x), from sqrt(1/2) - 1 to sqrt(2) - 1
_LOG = (-0.4999999, 0.33333948, -0.25001782, 0.19962151,
        -0.16570109, 0.14916925, -0.1430936, 0.087394305)
_LOG2 = (-0.7213474, 0.48090896, -0.36070058, 0.2879535,
         -0.23901485, 0.21548076, -0.2067875, 0.1258435)
# sin(x) = x + x³ P(x²) and cos(x) = 1 + x² P(x²), up to 0.83
_SIN = (-0.1666665, 0.008331838, -0.00019473334)
_COS = (-0.5, 0.041666638, -0.0013886951, 2.4392228e-05)
# tanh(x) = x + x³ P(x²), up to 0.625
_TANH = (-0.3333328, 0.13331406, -0.053736515, 0.020628167, -0.005692296)
# erf(x) = x + x P(x²) up to 0.92, and 1 - 2**(x P(x)) from there to 4
_ERF = (0.12837915, -0.376125, 0.11281877, -0.026768582, 0.004995859, -0.0006003842)
_ERF_TAIL = (-1.6280968, -0.91716605, -0.15183572, 0.033006743, -0.004632931, 0.00030806314)
# fmt: on

_LN2, _LOG2E = math.log(2), 1 / math.log(2)
_ROUNDER = 1.5 * 2**23  # adding this rounds to a whole number, and leaves it in the low bits
_LARGE_ANGLE = 2.0**20


def _fma(a: Vector, b: Operand, c: Operand) -> Vector:
    if a.code.processor.is_arm or a.code.processor.has("fma"):
        return a.intrinsic("fma", b, c)
    x, y, z = (cast(a.like(each), F64) for each in (a, b, c))
    return cast(x * y + z, a.element)  # the product of two fp32 is exact


def _horner(x: Vector, coefficients: Sequence[float]) -> Vector:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = _fma(total, x, coefficient)
    return total


def _add_multiple(x: Vector, factor: Vector, constant: float, terms: int) -> Vector:
    """`x + factor * constant`, with the constant as the sum of several fp32."""
    for _ in range(terms):
        x = _fma(factor, constant, x)
        constant -= float(np.float32(constant))
    return x


def _at_most(x: Vector, high: float) -> Vector:
    """NaN stays."""
    return x.intrinsic("minimum", high) if x.code.processor.is_arm else (x > high).select(high, x)


def _clamped(x: Vector, low: float, high: float) -> Vector:
    x = x.intrinsic("maximum", low) if x.code.processor.is_arm else (x < low).select(low, x)
    return _at_most(x, high)


def _power_of_two(n: Vector) -> Vector:
    """Of a whole number. In fp32 that is from -127, which gives 0, to 128, which gives infinity."""
    mantissa, bias, word = (23, 127, I32) if n.element is F32 else (52, 1023, I64)
    return ((n + ((1 << mantissa) + bias)).view(word) << mantissa).view(n.element)


def _exponential(base: float, x: Vector, precise: bool = False) -> Vector:
    """The polynomial is at least 1, so a result is 0 rather than subnormal, which can be slow."""
    scale = math.log2(base)
    x = _clamped(x, -126.5 / scale, 128.5 / scale)
    whole = (x * scale).intrinsic("floor")
    fraction = x - whole if base == 2 else _add_multiple(-whole, x, scale, 1 + precise)
    return _horner(fraction, (1, *(_EXP2 if precise else _EXP2_SHORT))) * _power_of_two(whole)


def _expm1(x: Vector) -> Vector:
    held, size = _clamped(x, -20, 89), x.intrinsic("fabs")
    whole = (size < 0.41).select(0, (held * _LOG2E).intrinsic("rint"))
    r = _add_multiple(held, whole, -_LN2, 2)
    half = _power_of_two(whole - 1)  # 2**128 would overflow before the result does
    result = _fma(half, _fma(r * r, _horner(r, _EXPM1), r), half - 0.5) * 2
    return (size < 2.0**-25).select(x, result)


def _tanh(x: Vector) -> Vector:
    size = _at_most(x.intrinsic("fabs"), 10)
    near = _fma(size * size * _horner(size * size, _TANH), size, size)
    far = 1 - 2 / (_exponential(math.e**2, size) + 1)
    return (size < 0.625).select(near, far).intrinsic("copysign", x)


def _erf(x: Vector) -> Vector:
    size = _at_most(x.intrinsic("fabs"), 4)
    near = _fma(_horner(size * size, _ERF), size, size)
    far = 1 - _exponential(2, size * _horner(size, _ERF_TAIL))
    return (size < 0.92).select(near, far).intrinsic("copysign", x)


def _split(x: Vector) -> tuple[Vector, Vector]:
    """A positive number as 2**e * (1 + f), with 1 + f within a factor of sqrt(2) of 1."""
    bits = x.view(I32)
    subnormal = bits < 1 << 23
    bits = subnormal.select(cast(bits, F32).view(I32), bits)
    exponent = bits - x.like(0.5**0.5).view(I32) >> 23
    fraction = (bits - (exponent << 23)).view(F32) - 1
    return cast(exponent - subnormal.select(bits.like(149), 0), F32), fraction


def _where_positive(x: Vector, logarithm: Vector) -> Vector:
    """Puts right a logarithm that holds only for a positive, finite `x`."""
    outside = x.equals(0).select(x.like(-inf), nan)
    return (x > 0).select((x < inf).select(logarithm, x), outside)


def _log(x: Vector, base: float = math.e) -> Vector:
    e, f = _split(x)
    part = _fma(f * f, _horner(f, _LOG), f) * (1 / math.log(base))
    return _where_positive(x, _fma(e, math.log(2, base), part))


def _log2(x: Vector) -> Vector:
    e, f = _split(x)
    return _where_positive(x, e + _fma(f, _LOG2E, f * f * _horner(f, _LOG2)))


def _log1p(x: Vector) -> Vector:
    total = 1 + x
    e, f = _split(total)
    lost = (x - (total - 1)) / total
    result = _where_positive(total, _fma(e, _LN2, f + _fma(f * f, _horner(f, _LOG), lost)))
    return x.equals(0).select(x, result)


def _pow(x: Vector, y: Vector) -> Vector:
    """In fp64, by the series of atanh and exp, so that `pow(3, 2)` is exactly 9."""
    size, y = x.intrinsic("fabs"), cast(y, F64)
    e, f = (cast(part, F64) for part in _split(size))
    s = f / (f + 2)
    series = _horner(s * s, [2 * _LOG2E / (2 * n + 1) for n in range(7)])
    log2 = _where_positive(cast(size, F64), _fma(s, series, e))
    power = (y.equals(0) | size.equals(1)).select(0, _clamped(y * log2, -200, 200))
    whole = power.intrinsic("rint")
    series = _horner(power - whole, [_LN2**n / math.factorial(n) for n in range(10)])
    result = cast(series * _power_of_two(whole), F32)
    fractional, not_even = (z.intrinsic("floor").differs(z) for z in (y, y * 0.5))
    result = (not_even & ~fractional).select(result.intrinsic("copysign", x), result)
    return (fractional & (x < 0) & (x > -inf)).select(nan, result)


def _circular(name: str, x: Vector) -> Vector:
    """`name` is sin, cos or tan. Those of one angle share most of their instructions."""
    size = x.intrinsic("fabs")
    shifted = _fma(size, 2 / math.pi, _ROUNDER)
    quadrant, turns = shifted.view(I32), shifted - _ROUNDER
    r = size
    for part in (1.5707964, -4.371139e-08, -1.7151245e-15):  # pi / 2, beyond fp64's precision
        r = _fma(turns, -part, r)
    sine, cosine = _fma(r * r * _horner(r * r, _SIN), r, r), _horner(r * r, (1, *_COS))

    def ahead(quarters: int) -> Vector:
        turned = quadrant + quarters
        chosen = (turned << 31 < 0).select(cosine, sine)
        return (chosen.view(I32) ^ (turned & 2) << 30).view(F32)

    result = ahead(1) if name == "cos" else ahead(0) if name == "sin" else ahead(0) / ahead(1)
    if name != "cos":
        result = (result.view(I32) ^ x.view(I32) & 1 << 31).view(F32)
    large = size > _LARGE_ANGLE
    return x.code.either(
        ~large.frozen().any(),
        lambda: [result],
        lambda: [large.select(c_function(name, x), result)],
        likely=True,
    )[0]


_ALSO_FAST: dict[str, Callable[..., Vector]] = {
    **{name: partial(_circular, name) for name in ("sin", "cos", "tan")},
    "log": _log,
    "log2": _log2,
    "log10": partial(_log, base=10),
}
# By the `math` op's function.
POLYNOMIALS: dict[str, Callable[..., Vector]] = {
    **{name: _ALSO_FAST[name] for name in ("sin", "cos", "log", "log2")},
    **{f"__nv_{fast}{name}f": f for name, f in _ALSO_FAST.items() for fast in ("", "fast_")},
    **dict.fromkeys(("exp", "__nv_fast_expf"), partial(_exponential, math.e)),
    **dict.fromkeys(("exp2", "__nv_exp2f"), partial(_exponential, 2)),
    **dict.fromkeys(("erf", "__nv_erff"), _erf),
    **dict.fromkeys(("__nv_powf", "__nv_powif"), _pow),
    "__nv_expf": partial(_exponential, math.e, precise=True),
    "__nv_exp10f": partial(_exponential, 10, precise=True),
    "__nv_expm1f": _expm1,
    "__nv_fast_exp10f": partial(_exponential, 10),
    "__nv_fast_powf": lambda x, y: _exponential(2, y * _log2(x)),
    "__nv_log1pf": _log1p,
    "__nv_tanhf": _tanh,
}

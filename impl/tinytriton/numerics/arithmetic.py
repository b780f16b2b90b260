"""The arithmetic that NumPy lacks, or defines differently from the GPU."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from tinytriton.numerics.casts import Array, bits_of, cast, element_of, is_float, widen


def divide(a: Array, b: Array) -> Any:
    if is_float(a):
        return np.divide(a, b)
    return (a - np.fmod(a, b)) // b


def negate(a: Array) -> Any:
    if not is_float(a):
        return np.negative(a)
    return np.asarray(bits_of(a) ^ _sign_bit(a)).view(a.dtype)


def _sign_bit(a: Array) -> int:
    return 1 << (8 * a.dtype.itemsize - 1)


def minimum(a: Array, b: Array, nan: bool = False) -> Any:
    return _extreme(np.minimum if nan else np.fmin, np.bitwise_or, a, b)


def maximum(a: Array, b: Array, nan: bool = False) -> Any:
    return _extreme(np.maximum if nan else np.fmax, np.bitwise_and, a, b)


def _extreme(choose: np.ufunc, merge_signs: np.ufunc, a: Array, b: Array) -> Any:
    if not is_float(a):
        return choose(a, b)
    x, y = widen(a), widen(b)
    result = choose(x, y)
    if np.isnan(result).any() and choose in (np.fmin, np.fmax):  # C does not skip a signalling NaN
        result = np.where(np.isnan(x), y, np.where(np.isnan(y), x, result))
    if not result.all():  # NumPy takes either of two zeros
        merged = np.asarray(merge_signs(bits_of(x), bits_of(y))).view(x.dtype)
        result = np.where(x == y, merged, result)
    return result.astype(a.dtype, copy=False)


def multiply_high(a: Array, b: Array) -> Any:
    """The high half of the double-width product."""
    size, kind = a.dtype.itemsize, a.dtype.kind
    if size < 8:
        return (np.multiply(a, b, dtype=f"{kind}8") >> (8 * size)).astype(a.dtype)
    x, y, half = bits_of(a), bits_of(b), 0xFFFFFFFF
    middle = (x >> 32) * (y & half) + ((x & half) * (y & half) >> 32)
    carry = ((x & half) * (y >> 32) + (middle & half)) >> 32
    high = ((x >> 32) * (y >> 32) + (middle >> 32) + carry).astype(a.dtype)
    return high - np.where(a < 0, b, 0) - np.where(b < 0, a, 0)


def fused_multiply_add(a: Array, b: Array, c: Array) -> Any:
    if not is_float(a):
        return a * b + c
    if a.dtype == np.float64:
        return _fused_f64(*np.broadcast_arrays(a, b, c))
    product = np.multiply(widen(a), widen(b), dtype=np.float64)  # exact
    return cast(add_to_odd(product, widen(c).astype(np.float64)), element_of(a))


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum and its exact error (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def add_to_odd(a: Array, b: Array) -> Array:
    """An f64 sum whose last bit is set if it is inexact, so that it can be rounded again."""
    total, error = _two_sum(a, b)
    inexact = np.abs(error) > 0
    if not inexact.any():
        return np.asarray(total)
    overshot = inexact & ((error < 0) != (total < 0))
    return np.asarray((bits_of(total) - overshot) | inexact).view(np.float64)


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _fused_f64(a: Array, b: Array, c: Array) -> Array:
    """Dekker's exact product, then Boldo and Melquiond's sum of three."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    tail = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, error = _two_sum(c, product)
    result = total + add_to_odd(error, tail)

    finite_factors = np.isfinite(a) & np.isfinite(b)
    ordinary = finite_factors & np.isfinite(c) & (a != 0) & (b != 0)
    result = np.where(ordinary, result, np.where(finite_factors & np.isinf(c), c, product + c))
    # The error terms are exact only when nothing overflows or underflows.
    extreme = ordinary & (~np.isfinite(result) | (np.abs(product) < 2.0**-900))
    for index in np.flatnonzero(extreme):
        exact = Fraction(a.flat[index]) * Fraction(b.flat[index]) + Fraction(c.flat[index])
        result.flat[index] = nearest_f64(exact)
    return result


def nearest_f64(exact: Fraction) -> float:
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf

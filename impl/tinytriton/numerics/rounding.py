"""Arithmetic and conversions in each IEEE rounding mode: 'rn', 'rz', 'rd' (down) or 'ru' (up)."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from tinytriton.ir.types import Element
from tinytriton.numerics.arithmetic import fused_multiply_add, negate
from tinytriton.numerics.casts import Array, bits_of, cast, is_float, numpy_dtype, widen
from tinytriton.numerics.functions import Function

MODES = ("rn", "rz", "rd", "ru")
TO_INTEGRAL: dict[str, Function] = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}

# Each operation rounded to nearest, and a number with the sign of (exact result - r).
_OPERATIONS: dict[str, tuple[Function, Function]] = {
    "add": (np.add, lambda r, a, b: a + b - r),
    "sub": (np.subtract, lambda r, a, b: a - b - r),
    "mul": (np.multiply, lambda r, a, b: a * b - r),
    "div": (np.divide, lambda r, a, b: a / b - r if b else 0),
    "rcp": (np.reciprocal, lambda r, a: 1 / a - r if a else 0),
    "sqrt": (np.sqrt, lambda r, a: a - r * r),
    "fma": (fused_multiply_add, lambda r, a, b, c: a * b + c - r),
}


def rounded(operation: str, mode: str, *operands: Array) -> Array:
    nearest, error = _OPERATIONS[operation]
    result = np.asarray(nearest(*operands))
    if mode == "rn":
        return result
    if mode == "rd" and operation in ("add", "sub", "fma"):  # here alone, x - x is -0.0
        mirrored = [negate(x) for x in operands]
        if operation == "fma":
            mirrored[0] = operands[0]
        return np.asarray(negate(rounded(operation, "ru", *mirrored)))
    return _redirected(result, mode, error, operands)


def converted(array: Array, target: Element, mode: str) -> Array:
    """A number as another type. Floats saturate at the ends of an integer type."""
    if target.kind != "float":
        return cast(TO_INTEGRAL[mode](widen(array)) if is_float(array) else array, target)
    result = np.asarray(cast(array, target), numpy_dtype(target))
    return result if mode == "rn" else _redirected(result, mode, lambda r, a: a - r, (array,))


def _redirected(nearest: Array, mode: str, error: Function, operands: tuple[Array, ...]) -> Array:
    """Steps to the neighbouring float wherever rounding to nearest went the wrong way."""

    def error_sign(result: float, *given: Any) -> int:
        if result != result or not all(abs(x) < np.inf for x in given):
            return 0
        # An overflow stands for a number beyond every exact result.
        r = Fraction(result) if abs(result) < np.inf else Fraction(2**4096) * int(np.sign(result))
        difference = error(r, *map(Fraction, given))
        return int(difference > 0) - int(difference < 0)

    arrays = [widen(np.asarray(x)) for x in (nearest, *operands)]
    sign = np.asarray(np.frompyfunc(error_sign, len(arrays), 1)(*arrays), np.int8)
    negative = np.signbit(arrays[0])
    outward = np.where(negative, -sign, sign)  # positive if the exact result is further from 0
    away = {"rz": np.zeros_like(negative), "rd": negative, "ru": ~negative}[mode]
    bits = bits_of(nearest) + (away & (outward > 0)) - (~away & (outward < 0))
    return np.asarray(bits).view(nearest.dtype)

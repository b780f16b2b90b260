"""NumPy's form of each type, and conversions that round once."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from tinytriton.ir.types import BF16, F8E4, F8E5, I1, SCALARS, Element, Scalar

Array = np.ndarray[Any, np.dtype[Any]]

_NOT_IN_NUMPY: dict[Element, str] = {BF16: "bfloat16", F8E4: "float8_e4m3fn", F8E5: "float8_e5m2"}
_ADDRESS = np.dtype(np.int64)
_SATURATES_AT: dict[Element, float] = {F8E4: 448.0, F8E5: 57344.0}


@cache
def numpy_dtype(element: Element) -> np.dtype[Any]:
    """A pointer is an int64 address."""
    if not isinstance(element, Scalar):
        return _ADDRESS
    if element in _NOT_IN_NUMPY:
        import ml_dtypes  # which takes a second, and most compilations do without

        scalar: type[np.generic] = getattr(ml_dtypes, _NOT_IN_NUMPY[element])
        return np.dtype(scalar)
    return np.dtype(_dtype_name(element))


def element_of(array: Array) -> Element:
    return _element_of(array.dtype)


@cache
def _element_of(dtype: np.dtype[Any]) -> Element:
    return {_dtype_name(each): each for each in SCALARS.values()}[dtype.name]


def _dtype_name(element: Scalar) -> str:
    return "bool" if element is I1 else _NOT_IN_NUMPY.get(element, f"{element.kind}{element.bits}")


def is_float(array: Array) -> bool:
    return array.dtype.kind not in "biu"


def bits_of(array: Array) -> Array:
    """The same memory as unsigned integers."""
    return np.asarray(array).view(f"u{array.dtype.itemsize}")


def widen(array: Array) -> Array:
    """A float narrower than f32 as f32, which is exact. Anything else is unchanged."""
    if array.dtype.itemsize >= 4 or not is_float(array):
        return array
    if array.size < 4096 or element_of(array) is BF16:
        return array.astype(np.float32)
    return _widening_table(array.dtype).take(bits_of(array), mode="wrap")


@cache
def _widening_table(dtype: np.dtype[Any]) -> Array:
    """Looking a value up is faster than NumPy's conversion, which is done in software."""
    every_value = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    with np.errstate(all="ignore"):
        return every_value.astype(np.float32)


def convert(array: Array, source: Element, target: Element, rounding: str | None = None) -> Array:
    """The `cast` op. `rounding` is 'rtz' to round a float toward zero; otherwise it is to even."""
    with np.errstate(all="ignore"):
        return np.asarray(cast(np.asarray(array, numpy_dtype(source)), target, rounding))


def cast(array: Array, target: Element, rounding: str | None = None) -> Array:
    """`convert`, for callers that have already silenced NumPy's warnings."""
    dtype = numpy_dtype(target)
    if array.dtype == dtype:
        return array
    array = widen(array)
    if target is I1:
        return np.asarray(array != 0)
    if target.kind != "float":
        return saturate_to_integer(array, dtype) if is_float(array) else array.astype(dtype)
    if not is_float(array):
        if target.bits >= 32 and rounding != "rtz":
            return array.astype(dtype)
        array = _integer_to_odd_f64(array)
    if limit := _SATURATES_AT.get(target):
        array = np.asarray(np.clip(array, -limit, limit))
    if rounding == "rtz":
        return _toward_zero(array, cast(array, target))
    if array.dtype == np.float64 and target.bits < 32:
        array = _to_odd_f32(array)
    return array.astype(dtype, copy=False)


def saturate_to_integer(array: Array, dtype: np.dtype[Any]) -> Array:
    """Truncates. Undefined inputs do what the hardware does: they saturate, and NaN gives 0."""
    limits = np.iinfo(dtype)
    too_high, too_low = array >= float(limits.max + 1), array <= float(limits.min)
    result = np.where(too_high | too_low | np.isnan(array), 0, array).astype(dtype)
    result[too_high], result[too_low] = limits.max, limits.min
    return result


def _toward_zero(exact: Array, nearest: Array) -> Array:
    overshot = np.abs(nearest.astype(exact.dtype)) > np.abs(exact)
    return np.asarray(bits_of(nearest) - overshot).view(nearest.dtype)


# Rounding to odd keeps "something was lost" in the last bit, so that rounding again to a type
# at least two bits shorter gives what a single rounding would have.


def _to_odd_f32(array: Array) -> Array:
    truncated = _toward_zero(array, array.astype(np.float32))
    return np.asarray(bits_of(truncated) | (truncated != array)).view(np.float32)


def _integer_to_odd_f64(array: Array) -> Array:
    if array.dtype.itemsize < 8:
        return array.astype(np.float64)
    magnitude = bits_of(np.abs(array))
    lost = magnitude & np.uint64(0x7FF)
    shortened = (magnitude - lost) | np.where(lost != 0, np.uint64(0x800), np.uint64(0))
    result = np.where(magnitude >> np.uint64(53), shortened, magnitude).astype(np.float64)
    return np.where(array < 0, -result, result)

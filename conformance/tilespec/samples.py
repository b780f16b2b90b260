"""Values that break arithmetic, for use in a case's expressions."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

from tilespec.dtypes import Array, as_dtype, cast, is_float


def edge_values(dtype: Any) -> Array:
    """32 values of a type: zeros, extremes, ties, and for floats NaN, infinities and subnormals."""
    dtype = as_dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(np.arange(32) % 3 == 1)
    return cast(_float_edges(dtype) if is_float(dtype) else _integer_edges(dtype), dtype)


def all_values(dtype: Any) -> Array:
    """Every bit pattern of an 8- or 16-bit type."""
    dtype = as_dtype(dtype)
    if dtype.itemsize > 2 or dtype.kind == "b":
        raise ValueError(f"all_values takes an 8- or 16-bit type, not {dtype.name}")
    return np.asarray(np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype))


def _float_edges(dtype: np.dtype[Any]) -> list[float]:
    info = ml_dtypes.finfo(dtype)
    eps, normal, tiny = float(info.eps), float(info.smallest_normal), float(info.smallest_subnormal)
    both_signs = [0.0, 1.0, np.inf, float(info.max), normal, tiny, 0.5, 1.5, 2.5, 3.0, 7.0]
    others = [np.nan, normal - tiny, eps, 1 + eps, 1 - eps / 2, 2.0, 0.1, 1 / 3, 100.75, -255.5]
    return [sign * value for value in both_signs for sign in (1, -1)] + others


def _integer_edges(dtype: np.dtype[Any]) -> list[int]:
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    small = [0, 1, 2, 3, 7, 8, 16, 31, 100, -1, -2, -3, -7]
    extreme = [low, low + 1, high, high - 1, high // 2, high // 2 + 1, 2**64 // 3, 2**65 // 3]
    narrower_limits = [
        127,
        128,
        255,
        256,
        -128,
        -129,
        2**15 - 1,
        2**16,
        2**24 + 1,
        2**31,
        2**32 + 1,
    ]
    return small + extreme + narrower_limits

"""Matrix products. The order of summation is the BLAS library's."""

from __future__ import annotations

import numpy as np

from tinytriton.numerics.casts import Array, bits_of, is_float, widen


def truncate_to_tf32(array: Array) -> Array:
    """Drops the 13 mantissa bits of an f32 that tensor cores ignore."""
    return np.asarray(bits_of(array) & np.uint32(0xFFFFE000)).view(np.float32)


def dot(a: Array, b: Array, acc: Array, precision: str | None = None) -> Array:
    """acc + a @ b over the last two axes; the others broadcast."""
    with np.errstate(all="ignore"):
        if not is_float(a):  # BLAS has no integers, and f64 holds these sums exactly
            product = np.matmul(a.astype(np.float64), b.astype(np.float64))
            return np.asarray(acc + product.astype(np.int64).astype(acc.dtype))
        if precision == "tf32" and a.dtype == np.float32:
            a, b = truncate_to_tf32(a), truncate_to_tf32(b)
        return np.asarray(acc + np.matmul(widen(a), widen(b), dtype=acc.dtype))

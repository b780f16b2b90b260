"""`tl.float8e4b15`, which no GPU has: a float16 cut to 4 exponent bits and 3 of mantissa.

Libraries keep caches in it on GPUs without fp8, so it is cast and bitcast, and no more.
"""

from __future__ import annotations

from typing import Any

from tinytriton.language import conversion, dtypes
from tinytriton.language.checks import as_dtype, as_flag
from tinytriton.language.conversion import to_tensor
from tinytriton.language.operators import where
from tinytriton.language.tiles import Composite, tensor
from tinytriton.language.tracing import error

_LARGEST = 0x3F00  # 1.75, as a float16


class Encoded(Composite):
    """A tile of that type."""

    dtype = dtypes.float8e4b15

    def __init__(self, codes: tensor) -> None:
        self.codes, self.shape = codes, codes.shape

    def to(self, dtype: Any, fp_downcast_rounding: Any = None, bitcast: Any = False) -> Any:
        if as_dtype(dtype, "the type to cast to") == self.dtype:
            return self
        if as_flag(bitcast, "bitcast"):
            return conversion.cast(self.codes, dtype, bitcast=True)
        words = conversion.cast(self.codes, dtypes.uint16)
        half = conversion.bitcast((words & 0x80) << 8 | (words & 0x7F) << 7, dtypes.float16)
        return conversion.cast(half, dtype)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def _encode(x: tensor) -> Encoded:
    if x.dtype not in (dtypes.float16, dtypes.bfloat16, dtypes.float32):
        raise error("type", f"{x.dtype} cannot be cast to fp8e4b15", "cast.e4b15")
    if x.dtype != dtypes.float16:
        x = conversion.cast(conversion.cast(x, dtypes.float32), dtypes.float16, "rtz")
    words = conversion.bitcast(x, dtypes.uint16)
    size = where((words & 0x7FFF) < _LARGEST, words & 0x7FFF, _LARGEST)
    return Encoded(conversion.cast(words >> 8 & 0x80 | (size + 0x40) >> 7, dtypes.uint8))


def cast(
    input: Any,
    dtype: Any,
    fp_downcast_rounding: Any = None,
    bitcast: Any = False,
    _semantic: Any = None,
) -> Any:
    """Converts each element to `dtype`, or with `bitcast` reads its bits as one."""
    if isinstance(input, Encoded):
        return input.to(dtype, fp_downcast_rounding, bitcast)
    if as_dtype(dtype, "the type to cast to") != Encoded.dtype:
        return conversion.cast(input, dtype, fp_downcast_rounding, bitcast)
    if as_flag(bitcast, "bitcast"):
        return Encoded(conversion.bitcast(to_tensor(input), dtypes.uint8))
    return _encode(to_tensor(input))

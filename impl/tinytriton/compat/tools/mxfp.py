"""PyTorch tensors of the microscaling formats: fp4 (e2m1) values, and e8m0 scales."""

from __future__ import annotations

import math
from typing import Any, Self

import torch

__all__ = ["MXFP4Tensor", "MXScaleTensor", "fp8e8m0_to_float32"]

_FP4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)  # by code; bit 3 is the sign
_BIAS, _NAN = 127, 255


class _Codes:
    """`data` holds one code per byte: those of `data`, or after `random`, `size` of them."""

    def __init__(self, data: Any = None, size: Any = None, device: Any = None) -> None:
        if data is None and size is None:
            raise ValueError(f"{type(self).__name__} needs either `data` or `size`")
        if data is None:
            self.size, self.device = size if isinstance(size, tuple) else (size,), device
        else:
            self.size, self.device, self.data = tuple(data.shape), data.device, self._encode(data)

    def _encode(self, values: Any) -> Any:
        raise NotImplementedError

    def _draw(self, lowest: int, highest: int) -> Self:
        self.data = torch.randint(
            lowest, highest + 1, self.size, dtype=torch.uint8, device=self.device
        )
        return self


class MXFP4Tensor(_Codes):
    def random(self) -> Self:
        return self._draw(0, 15)

    def to(self, dtype: Any) -> Any:
        values = [*_FP4_MAGNITUDES, *(-each for each in _FP4_MAGNITUDES)]
        return torch.tensor(values, dtype=dtype, device=self.data.device)[self.data.long() & 15]

    def to_packed_tensor(self, dim: int) -> Any:
        """Two codes to a byte along `dim`, the first in the low bits."""
        codes = self.data.movedim(dim, -1)
        codes = torch.nn.functional.pad(codes, (0, codes.shape[-1] % 2))
        return (codes[..., ::2] | codes[..., 1::2] << 4).movedim(-1, dim).contiguous()

    def unpack_packed_tensor(self, packed_tensor: Any, dim: int, original_shape: Any) -> Any:
        pairs = packed_tensor.movedim(dim, -1)
        codes = torch.stack((pairs & 15, pairs >> 4 & 15), -1).flatten(-2)
        return codes[..., : original_shape[dim]].movedim(-1, dim).to(torch.uint8).contiguous()

    def _encode(self, values: Any) -> Any:
        """To the nearest, ties to even. NaN and what is too large become 6, with their sign."""
        magnitudes, codes = values.abs().nan_to_num(math.inf), values.signbit().to(torch.uint8) << 3
        for code in range(1, len(_FP4_MAGNITUDES)):
            middle = (_FP4_MAGNITUDES[code - 1] + _FP4_MAGNITUDES[code]) / 2
            codes += magnitudes > middle if code % 2 else magnitudes >= middle
        return codes


class MXScaleTensor(_Codes):
    def random(self, low: float | None = None, high: float | None = None) -> Self:
        """Powers of two between those two, each taken to a whole exponent towards zero."""

        def code(bound: float) -> int:
            return min(max(int(math.log2(bound)) + _BIAS, 0), _NAN - 1)

        return self._draw(0 if low is None else code(low), _NAN - 1 if high is None else code(high))

    def to(self, dtype: Any) -> Any:
        return fp8e8m0_to_float32(self.data).to(dtype)

    def _encode(self, values: Any) -> Any:
        """The power of two at or below each. What is not positive and finite becomes NaN."""
        codes = (torch.frexp(values).exponent - 1 + _BIAS).clamp(0, _NAN - 1)
        return codes.where(values.isfinite() & (values > 0), _NAN).to(torch.uint8)


def fp8e8m0_to_float32(scale: Any) -> Any:
    return scale.view(torch.float8_e8m0fnu).to(torch.float32)

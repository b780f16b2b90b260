"""A strided array and a block shape, made on the host and passed as one argument."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tinytriton.ir.types import F32
from tinytriton.runtime.arrays import describe
from tinytriton.runtime.errors import launch_error

__all__ = ["TensorDescriptor"]


@dataclass
class TensorDescriptor:
    """Strides count elements. An autotuner's `pre_hook` may replace `block_shape`."""

    base: Any
    shape: Sequence[int]
    strides: Sequence[int]
    block_shape: Sequence[int]
    padding: str = "zero"
    round_f32_to_tf32: bool = False

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise launch_error(f"a tensor descriptor {problem}", None)

    @staticmethod
    def from_tensor(
        tensor: Any,
        block_shape: Sequence[int],
        padding: str = "zero",
        round_f32_to_tf32: bool = False,
    ) -> TensorDescriptor:
        if hasattr(tensor, "stride"):
            strides = tensor.stride()
        else:
            strides = [stride // tensor.itemsize for stride in tensor.strides]
        return TensorDescriptor(
            tensor, tensor.shape, strides, block_shape, padding, round_f32_to_tf32
        )

    def _problem(self) -> str | None:
        array, rank = describe(self.base), len(self.shape)
        if array is None:
            return f"describes an array, not a {type(self.base).__name__}"
        if not 1 <= rank <= 5 or len(self.strides) != rank or len(self.block_shape) != rank:
            given = f"{list(self.shape)}, {list(self.strides)} and {list(self.block_shape)}"
            return f"needs a shape, strides and a block shape of one rank, 1 to 5, not {given}"
        if any(size < 1 or size & (size - 1) for size in self.block_shape):
            return f"needs a block shape of powers of two, not {list(self.block_shape)}"
        if self.strides[-1] != 1:
            return f"needs a last stride of 1, not {self.strides[-1]}"
        if array.address % 16 or any(s * array.element.bytes % 16 for s in self.strides[:-1]):
            return f"needs its base and strides {list(self.strides[:-1])} aligned to 16 bytes"
        if self.padding != "zero" and (self.padding, array.element.kind) != ("nan", "float"):
            return f"pads with 'zero', or with 'nan' if it holds floats, not {self.padding!r}"
        if self.round_f32_to_tf32 and array.element is not F32:
            return "rounds to tf32 only if it holds float32"
        return None

"""A tensor descriptor that is made on the host, as a case's input."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tilespec.dtypes import Array


@dataclass(frozen=True)
class Descriptor:
    base: Array
    shape: list[int]
    strides: list[int]
    block_shape: list[int]
    padding: str
    round_f32_to_tf32: bool = False

    def for_implementation(self, implementation: str) -> Any:
        """Unchecked, as its base is still to be moved to the backend's memory."""
        module = importlib.import_module(f"{implementation}.tools.tensor_descriptor")
        made = object.__new__(module.TensorDescriptor)
        vars(made).update(vars(self))
        return made


def descriptor(
    base: Array,
    block_shape: Sequence[int],
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    padding: str = "zero",
    round_f32_to_tf32: bool = False,
) -> Descriptor:
    strides = strides or [stride // base.itemsize for stride in base.strides]
    shape = [*(shape or base.shape)]
    return Descriptor(base, shape, [*strides], [*block_shape], padding, round_f32_to_tf32)

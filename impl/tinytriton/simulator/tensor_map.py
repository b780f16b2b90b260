"""A tensor map, held to the limits of `cuTensorMapEncodeTiled` and of the copy engine."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tinytriton.ir.tensor_maps import ArrayShape, TensorMapSpec
from tinytriton.simulator.ordering import Array, FaultError

CHUNK = 16


class TensorMap:
    def __init__(self, spec: TensorMapSpec, shape: ArrayShape, pointer: int) -> None:
        self.base, self.element = pointer + shape.offset, spec.array.element.bytes
        self.box, self.swizzle, self.extents = spec.box, spec.swizzle, shape.extents
        self.strides = (self.element, *shape.strides)
        self.bytes = math.prod(self.box) * self.element
        row = self.box[0] * self.element
        rules = {
            "a rank from 1 to 5": 1 <= len(self.box) == len(self.extents) == len(self.strides) <= 5,
            "a base aligned to 16 bytes": self.base % CHUNK == 0,
            "extents from 1 to 2**32": all(1 <= n <= 2**32 for n in self.extents),
            "strides that are multiples of 16 below 2**40": all(
                0 <= stride < 2**40 and stride % CHUNK == 0 for stride in shape.strides
            ),
            "box sides from 1 to 256": all(1 <= n <= 256 for n in self.box),
            "box rows of a multiple of 16 bytes": row % CHUNK == 0,
            "box rows as wide as its swizzle": self.swizzle in (0, row) and self.swizzle <= 128,
        }
        for rule, holds in rules.items():
            if not holds:
                raise FaultError(f"a tensor map needs {rule}: box {self.box}, {shape}")

    def elements(self, corner: Sequence[int], storing: bool) -> tuple[Array, Array]:
        """The pointer to each element of a box, and whether it lies inside the array."""
        if len(corner) != len(self.box):
            raise FaultError(f"{len(corner)} coordinates for a map of rank {len(self.box)}")
        if corner[0] * self.element % CHUNK:
            raise FaultError(f"the box at {corner} does not start on a 16-byte boundary")
        if storing and min(corner) < 0:
            raise FaultError(f"a bulk store cannot start at {corner}")
        ragged = self.extents[0] * self.element % CHUNK
        if storing and ragged and corner[0] < self.extents[0] < corner[0] + self.box[0]:
            raise FaultError("a bulk store would overrun rows that end off a 16-byte boundary")
        pointers, inside = np.array(self.base), np.ones((), bool)
        for axis in reversed(range(len(corner))):
            index = corner[axis] + np.arange(self.box[axis])
            pointers = pointers[..., None] + index * self.strides[axis]
            inside = inside[..., None] & (index >= 0) & (index < self.extents[axis])
        return pointers.ravel(), inside.ravel()

"""Where each element of a tile lies in shared memory."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from tinytriton.ir.records import record
from tinytriton.layout.linear import (
    LANE_BITS,
    Layout,
    Shape,
    axis_bits,
    blocked,
    dealt,
    log2,
    without,
)

CHUNK_BYTES = 16  # the widest access
BANK_ROW_BYTES = 128  # one word from each of the 32 banks
SWIZZLE_PERIOD = 1024


@record
@dataclass(frozen=True)
class SharedLayout:
    """The arrangement that ldmatrix, wgmma and bulk copies all understand.

    The contiguous axis is cut into panels `width` bytes wide, which are stored one after another,
    row by row. The 16-byte chunks of a row are permuted by XOR with the row's number, so that a
    column lies in different banks.
    """

    shape: Shape
    element_bytes: int
    order: tuple[int, ...]  # axes, the contiguous one first
    width: int

    @classmethod
    def along(cls, shape: Shape, element_bytes: int, axis: int, swizzle: bool) -> SharedLayout:
        others = [other for other in reversed(range(len(shape))) if other != axis]
        width = min(shape[axis] * element_bytes, BANK_ROW_BYTES if swizzle else CHUNK_BYTES)
        if is_vector(shape):  # it has no rows to keep apart
            width = shape[axis] * element_bytes
        return cls(shape, element_bytes, (axis, *others), width)

    @property
    def axis(self) -> int:
        return self.order[0]

    @property
    def swizzle(self) -> int:
        """The width of the rows whose chunks are permuted, or 0."""
        return self.width if self.width > CHUNK_BYTES and not is_vector(self.shape) else 0

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.element_bytes

    @property
    def panel_bytes(self) -> int:
        return math.prod(self.shape) // self.shape[self.axis] * self.width

    @cached_property
    def plain_offsets(self) -> dict[int, int]:
        """The byte offset of each index bit before swizzling."""
        columns = axis_bits(self.shape, self.axis)
        inside = columns[: log2(self.width // self.element_bytes)]
        rows = [bit for axis in self.order[1:] for bit in axis_bits(self.shape, axis)]
        bits = (*inside, *rows, *without(columns, inside))
        return {bit: self.element_bytes << position for position, bit in enumerate(bits)}

    @cached_property
    def offsets(self) -> dict[int, int]:
        """The byte offset of each index bit. An element's is the XOR of its bits'."""
        return {bit: swizzled(offset, self.swizzle) for bit, offset in self.plain_offsets.items()}

    def permuted(self, order: tuple[int, ...]) -> SharedLayout:
        """The same bytes, seen as the permuted tile."""
        shape = tuple(self.shape[axis] for axis in order)
        return SharedLayout(
            shape, self.element_bytes, tuple(map(order.index, self.order)), self.width
        )

    def filled_from(self, axis: int, warps: int) -> Layout:
        """Registers that store vectors here, and that read words along `axis` from elsewhere."""
        chunk = axis_bits(self.shape, self.axis)[: log2(CHUNK_BYTES // self.element_bytes)]
        bits = blocked(self.shape, 1, axis, math.prod(self.shape)).registers
        spare = max(0, len(bits) - LANE_BITS - log2(warps))
        word = bits[: log2(max(1, 4 // self.element_bytes))]
        registers = tuple(dict.fromkeys(word + chunk))[:spare]
        return dealt(registers, without(bits, registers), warps)


def swizzled(offset: int, width: int) -> int:
    return offset ^ (offset >> 3 & max(0, width - CHUNK_BYTES))


def is_vector(shape: Shape) -> bool:
    return math.prod(shape) == max(shape)

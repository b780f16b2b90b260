"""Tiles in memory. Each thread has one block of scratch memory on the heap for all of them."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from tinytriton.ir.types import I1, U8, Element, Type
from tinytriton.native.indices import Index, first_element, lane_offsets, log2
from tinytriton.native.vectors import Code, Vector

CACHE_LINE = 64
_WIDEST_WINDOW = 32  # elements that are read at once, to shuffle a vector out of


class Buffer(NamedTuple):
    """A tile's elements from `start` on. A bool takes a byte."""

    code: Code
    start: str  # an LLVM pointer
    element: Element
    order: tuple[int, ...] = ()  # the bit of the index for each bit of the offset, if not row-major

    def pointer(self, offset: Vector) -> str:
        return self.code.offset(self.start, offset * self.element.bytes)

    def load(self, offset: Vector, width: int = 1) -> Vector:
        element = U8 if self.element is I1 else self.element
        loaded = self.code.load(self.pointer(offset), element, width)
        return loaded.resize(I1) if self.element is I1 else loaded

    def store(self, offset: Vector, value: Vector) -> None:
        self.code.store(self.pointer(offset), value.resize(U8) if self.element is I1 else value)

    def read(self, index: Index, width: int) -> Vector:
        first, offsets = self._locate(index, width)
        if max(offsets) < max(width, _WIDEST_WINDOW):
            return self.load(first, 1 << max(offsets).bit_length()).shuffle(offsets)
        return self.code.assemble([self.load(first + offset) for offset in offsets])

    def write(self, index: Index, value: Vector, width: int) -> None:
        first, offsets = self._locate(index, width)
        if offsets == list(range(width)):
            return self.store(first, value.spread(width))
        for lane, offset in enumerate(offsets):
            self.store(first + offset, value.lane(lane))

    def _locate(self, index: Index, width: int) -> tuple[Vector, list[int]]:
        index = tuple(index[at] for at in self.order) or index
        return first_element(self.code, index), lane_offsets(index, width)


def bytes_of(type: Type) -> int:
    return max(CACHE_LINE, 1 << log2(type.bytes))


class Scratch:
    """Hands out offsets. The latest to be freed comes first, as the cache still holds it."""

    def __init__(self) -> None:
        self._end = 0
        self._free: dict[int, list[int]] = defaultdict(list)

    def allocate(self, type: Type) -> int:
        if free := self._free[bytes_of(type)]:
            return free.pop()
        # The gap keeps equal positions of large tiles in different sets of the cache.
        offset, self._end = self._end, self._end + bytes_of(type) + CACHE_LINE
        return offset

    def release(self, type: Type, offset: int) -> None:
        self._free[bytes_of(type)].append(offset)

    @property
    def size(self) -> int:
        """A window may reach past the last tile."""
        return self._end + 8 * _WIDEST_WINDOW

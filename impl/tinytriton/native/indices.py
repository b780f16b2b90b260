"""Which elements of a tile one trip of a loop works on.

Every size is a power of two, so an element's row-major index is a string of bits. In a loop, each
of those is a bit of the lane's number, a bit of a loop's counter, or fixed. Views only rearrange
them: a reshape changes nothing, a broadcast drops some, and a transpose reorders them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from tinytriton.ir.types import I64
from tinytriton.native.vectors import Code, Vector

LANE, FIXED = "lane", "fixed"
LANE_BITS = 4  # 16 lanes: a cache line of fp32, and the same sums on every processor


class Bit(NamedTuple):
    source: str  # LANE, FIXED, or the LLVM name of a counter
    number: int  # which bit of the source; if FIXED, the bit's value


Index = tuple[Bit, ...]  # the lowest bit first


def log2(size: int) -> int:
    return size.bit_length() - 1


def bits_of_axis(shape: Sequence[int], axis: int) -> range:
    low = sum(map(log2, shape[axis + 1 :]))
    return range(low, low + log2(shape[axis]))


def by_axis(index: Index, shape: Sequence[int]) -> list[Index]:
    return [tuple(index[at] for at in bits_of_axis(shape, axis)) for axis in range(len(shape))]


def joined(axes: Iterable[Index]) -> Index:
    return tuple(bit for axis in reversed(list(axes)) for bit in axis)


def fixed(number: int, bits: int) -> Index:
    return tuple(Bit(FIXED, number >> at & 1) for at in range(bits))


def lanes(bits: int) -> Index:
    return tuple(Bit(LANE, at) for at in range(bits))


def counted(counter: Vector, bits: int) -> Index:
    return tuple(Bit(counter.text, at) for at in range(bits))


def has_lanes(index: Index) -> bool:
    return any(bit.source == LANE for bit in index)


def first_element(code: Code, index: Index) -> Vector:
    """The row-major number of lane 0's element."""
    total = code.constant(sum(b.number << at for at, b in enumerate(index) if b.source == FIXED))
    runs = groupby(enumerate(index), lambda item: (item[1].source, item[1].number - item[0]))
    for (source, _), run in runs:
        if source not in (LANE, FIXED):
            (at, lowest), *others = run
            field = Vector(code, source, I64) >> lowest.number & (2 << len(others)) - 1
            total += field << at
    return total


def lane_offsets(index: Index, width: int) -> list[int]:
    """How far each lane's element is from lane 0's."""
    moves = [(bit.number, at) for at, bit in enumerate(index) if bit.source == LANE]
    return [sum((lane >> n & 1) << at for n, at in moves) for lane in range(width if moves else 1)]


def element_numbers(code: Code, index: Index, width: int) -> Vector:
    return first_element(code, index) + code.constants(lane_offsets(index, width), I64)

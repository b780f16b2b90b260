"""Which thread and register holds each element of a tile.

Sizes are powers of two, so an element's row-major index is a string of bits, and each axis owns
some of them. A layout gives each bit of a register, lane or warp number a basis: the index bits
that it flips. With register bases (1,) and lane bases (2, 4), register 1 of lane 3 holds element
1 ^ 2 ^ 4 = 7. A basis of 0 means that threads hold copies.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from tinytriton.ir.records import record
from tinytriton.targets import WARP_SIZE

Shape = tuple[int, ...]
Bases = tuple[int, ...]

LANE_BITS = WARP_SIZE.bit_length() - 1


def log2(number: int) -> int:
    return number.bit_length() - 1


@cache
def axis_bits(shape: Shape, axis: int) -> Bases:
    """The index bits of one axis, lowest first."""
    stride = math.prod(shape[axis:][1:])
    return tuple(stride << bit for bit in range(log2(shape[axis])))


@cache
def span(bases: Bases) -> tuple[int, ...]:
    """For each number that has as many bits as there are bases, the XOR of its bases."""
    points = [0]
    for basis in bases:
        points += [point ^ basis for point in points]
    return tuple(points)


def without(bases: Iterable[int], unwanted: Sequence[int]) -> Bases:
    return tuple(basis for basis in bases if basis and basis not in unwanted)


def renaming(source: Shape, target: Shape, axes: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Maps the index bits of source axes to those of the target axes that they are paired with."""
    return {
        old: new
        for source_axis, target_axis in axes
        for old, new in zip(
            axis_bits(source, source_axis), axis_bits(target, target_axis), strict=False
        )
    }


@record
@dataclass(frozen=True)
class Layout:
    """A tile in registers. Every basis is a different single bit, or 0 for a lane or a warp."""

    registers: Bases
    lanes: Bases
    warps: Bases

    @property
    def threads(self) -> Bases:
        return self.lanes + self.warps

    @property
    def bits(self) -> Bases:
        return without(self.registers + self.threads, ())

    @property
    def count(self) -> int:
        """Registers per thread."""
        return 1 << len(self.registers)

    @property
    def copy_mask(self) -> int:
        """The bits of a thread's number that make no difference to what it holds."""
        return sum(1 << position for position, basis in enumerate(self.threads) if not basis)

    def renamed(self, names: Mapping[int, int]) -> Layout:
        """With other index bits. Those that get no name are dropped."""
        registers, lanes, warps = (
            tuple(names.get(basis, 0) for basis in bases)
            for bases in (self.registers, self.lanes, self.warps)
        )
        return Layout(without(registers, ()), lanes, warps)

    def dropping(self, bits: Sequence[int]) -> Layout:
        return self.renamed({bit: bit for bit in without(self.bits, bits)})

    def with_in_registers(self, bits: Sequence[int]) -> Layout:
        """Those bits become the first register bases, and threads that had them hold copies."""
        rest = self.dropping(bits)
        return Layout((*bits, *rest.registers), rest.lanes, rest.warps)

    def registers_spanning(self, bases: Sequence[int]) -> tuple[int, ...]:
        """The registers in the order that `bases` would give. Other bits repeat a register."""
        numbers = {basis: 1 << position for position, basis in enumerate(self.registers)}
        return span(tuple(numbers.get(basis, 0) for basis in bases))

    def run_in_registers(self, bits: Sequence[int]) -> int:
        """How many of `bits`, from the first on, are register bases."""
        return next((i for i, bit in enumerate(bits) if bit not in self.registers), len(bits))

    def owners(self) -> list[tuple[int, int]]:
        """Per element in row-major order, the first thread that holds it, and the register."""
        found: dict[int, tuple[int, int]] = {}
        for thread, first in enumerate(span(self.threads)):
            for register, offset in enumerate(span(self.registers)):
                found.setdefault(first ^ offset, (thread, register))
        return [found[index] for index in sorted(found)]


def blocked(shape: Shape, warps: int, axis: int = -1, vector: int = 1) -> Layout:
    """Each thread holds runs of `vector` elements along `axis`, and its neighbour the next run."""
    bits = axis_bits(shape, axis) if shape else ()
    bits += without((1 << bit for bit in range(log2(math.prod(shape)))), bits)
    return dealt(bits[: log2(vector)], bits[log2(vector) :], warps)


def dealt(registers: Bases, rest: Bases, warps: int) -> Layout:
    """Deals `rest` out to lanes, then warps, then more registers."""
    threads = padded(rest, LANE_BITS + log2(warps))
    return Layout(registers + without(rest, threads), threads[:LANE_BITS], threads[LANE_BITS:])


def padded(bases: Bases, length: int) -> Bases:
    return (*bases, *[0] * length)[:length]

"""Plans the instructions that move a tile between registers and shared memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from tinytriton.layout.linear import LANE_BITS, Bases, Layout, log2, padded, without
from tinytriton.layout.shared import BANK_ROW_BYTES, CHUNK_BYTES

MAX_SCRATCH_BYTES = 16 * 1024  # a larger tile changes its layout in rounds, where it can

Offsets = Mapping[int, int]  # the byte offset of each index bit


class Transfer(NamedTuple):
    """One instruction per combination of the `repeats` bits moves the `inside` registers."""

    inside: Bases
    repeats: Bases
    lanes: Bases  # the element whose address each lane gives
    width: int  # bytes at each address
    matrices: int = 0  # for ldmatrix and stmatrix
    transposed: bool = False

    @property
    def phase(self) -> Bases:
        """The lanes that the banks serve at one time."""
        return self.lanes[: LANE_BITS - log2(max(1, self.width // 4))]

    def cost(self, offsets: Offsets) -> int:
        """Instructions plus passes through the banks."""
        unit = max(4, self.width)
        places = [offsets[bit] // unit for bit in self.phase if bit]
        conflict = _rank(places) - _rank(place % (BANK_ROW_BYTES // unit) for place in places)
        return (1 + ((self.matrices or unit // 4) << conflict)) << len(self.repeats)


def _rank(vectors: Iterable[int]) -> int:
    independent: list[int] = []
    for vector in vectors:
        for other in independent:
            vector = min(vector, vector ^ other)
        if vector:
            independent.append(vector)
    return len(independent)


def plan_transfer(layout: Layout, offsets: Offsets, size: int, matrices: bool) -> Transfer:
    """The plan with the fewest instructions for elements of `size` bytes."""
    places = [offsets[bit] for bit in layout.bits]
    mixed = [place for place in places if place & place - 1]  # a vector cannot span what they flip
    at = {offsets[b]: b for b in layout.bits if not any(offsets[b] & place for place in mixed)}
    chunk = tuple(at.get(size << i, -1) for i in range(log2(CHUNK_BYTES // size)))
    run = chunk[: layout.run_in_registers(chunk)]
    plans = [Transfer(run, without(layout.registers, run), layout.lanes, size << len(run))]
    lanes, word = layout.lanes, log2(max(1, 4 // size))
    if matrices and size <= 4 and len(run) >= word and chunk[word:] == lanes[:2]:
        plans.append(_matrices(layout, run[:word], lanes[2:], transposed=False))
    if matrices and size == 2 and layout.registers and chunk == lanes[2:]:
        pair = layout.registers[:1]
        plans.append(_matrices(layout, pair, pair + lanes[:2], transposed=True))
    return min(plans, key=lambda plan: len(plan.repeats))


def _matrices(layout: Layout, word: Bases, rows: Bases, transposed: bool) -> Transfer:
    rest = without(layout.registers, word)
    lanes = padded(rows + rest[:2], LANE_BITS)
    return Transfer(word + rest[:2], rest[2:], lanes, CHUNK_BYTES, 1 << len(rest[:2]), transposed)


@lru_cache(maxsize=1024)
def scratch_offsets(
    source: Layout, target: Layout, size: int, can_store_matrices: bool, swizzle: bool
) -> Offsets:
    """The cheapest arrangement of a buffer that is written in `source` and read in `target`."""
    sides = (source, can_store_matrices), (target, True)

    def plans(offsets: Offsets) -> list[Transfer]:
        return [plan_transfer(layout, offsets, size, matrices) for layout, matrices in sides]

    candidates = []
    for chunk in dict.fromkeys(_chunks(source, target, size)):
        offsets = _in_order(chunk + without(sorted(source.bits), chunk), size)
        if swizzle:
            written, read = (without(plan.phase, chunk) for plan in plans(offsets))
            offsets = _spread_over_banks(chunk, written, read, source.bits, size)
        candidates.append(offsets)
    return min(candidates, key=lambda offsets: sum(plan.cost(offsets) for plan in plans(offsets)))


def _chunks(source: Layout, target: Layout, size: int) -> Iterator[Bases]:
    """Index bits that one side or both could move with a single address."""
    length, word = log2(CHUNK_BYTES // size), log2(max(1, 4 // size))
    common = tuple(bit for bit in source.registers if bit in target.registers)
    yield common[:length]
    for side in (target, source):
        own = common + without(side.registers, common)
        yield own[:length]
        if size <= 4 and len(own) >= word and all(side.lanes[:2]):
            yield own[:word] + side.lanes[:2]
        if size == 2 and all(side.lanes[2:]):
            yield side.lanes[2:]


def _in_order(bits: Bases, size: int) -> dict[int, int]:
    return {bit: size << position for position, bit in enumerate(bits)}


def _spread_over_banks(
    chunk: Bases, written: Bases, read: Bases, bits: Bases, size: int
) -> dict[int, int]:
    """Gives the writers' lanes their own banks, and XORs the readers' lanes onto those banks."""
    order = tuple(dict.fromkeys((*chunk, *written, *read, *sorted(bits))))
    offsets = _in_order(order, size)
    banks = order[len(chunk) : log2(BANK_ROW_BYTES // size)]
    for bit, bank in zip(without(read, banks), without(banks, read), strict=False):
        offsets[bit] ^= offsets[bank]
    return offsets

"""Reductions, scans and histograms. Each works along its axis in a loop, and within the lanes."""

from __future__ import annotations

from tinytriton.ir.types import I64, U32
from tinytriton.native.elements import Elements
from tinytriton.native.fusion import Step
from tinytriton.native.indices import LANE, Bit, Index, bits_of_axis
from tinytriton.native.nests import Bits, Nest, driven, index_of, keep, visit
from tinytriton.native.vectors import Vector

_RUN_BITS = 8


class _Along:
    """What a reduction and a scan share."""

    def __init__(self, elements: Elements, step: Step) -> None:
        self.elements, self.step, self.op = elements, step, step.root
        shape = self.op.operands[0].type.shape
        self.nest, self.axis = (
            Nest(elements, step, shape),
            bits_of_axis(shape, self.op.attrs["axis"]),
        )
        self.looped = [at for at in self.axis if at not in self.nest.lane_bits]
        self.lanes = [n for n, at in enumerate(self.nest.lane_bits) if at in self.axis]
        self.width = elements.width
        self.nothing = [
            elements.code.constant(0, x.type.element).spread(self.width) for x in self.op.operands
        ]

    def read(self, index: Index) -> list[Vector]:
        def operands(index: Index) -> list[Vector]:
            return [self.elements.at(x, index).spread(self.width) for x in self.op.operands]

        return visit(self.elements, self.step, index, operands)

    def combine(self, left: list[Vector], right: list[Vector]) -> list[Vector]:
        return self.elements.combine(self.op.regions[0], left, right)

    def continued(self, turn: Vector, before: list[Vector], now: list[Vector]) -> list[Vector]:
        """There is no initial value, so the first turn combines nothing."""
        if not self.looped:
            return now
        return self.elements.code.either(
            turn.differs(0), lambda: self.combine(before, now), lambda: now, likely=True
        )


def write_reduction(elements: Elements, step: Step) -> None:
    along = _Along(elements, step)

    def total_over(positions: list[int], known: Bits) -> list[Vector]:
        """In runs, and then over the runs: the error of a sum grows with its length."""
        if not positions:
            return along.read(index_of(known))
        split = (len(positions) - 1) // _RUN_BITS * _RUN_BITS

        def accumulate(turn: Vector, totals: list[Vector]) -> list[Vector]:
            run = total_over(positions[:split], {**known, **driven(positions[split:], turn)})
            return along.continued(turn, totals, run)

        return elements.code.loop(1 << len(positions) - split, accumulate, along.nothing)

    def reduce(outer: Bits) -> None:
        totals = total_over(along.looped, outer)
        for bit in reversed(along.lanes):
            halves = [
                [n for n in range(totals[0].width) if n >> bit & 1 == half] for half in (0, 1)
            ]
            totals = along.combine(*([x.shuffle(half) for x in totals] for half in halves))
        kept = [at for at in along.nest.lane_bits if at not in along.axis]
        bits = {at: bit for at, bit in outer.items() if at not in along.axis}
        index = index_of(bits | {at: Bit(LANE, number) for number, at in enumerate(kept)})
        elements.width = 1 << len(kept)
        for value, total in zip(step.root.results, totals, strict=True):
            keep(elements, value, index, total)

    along.nest.loops(reduce, skipping=along.looped)


def write_scan(elements: Elements, step: Step) -> None:
    along, code = _Along(elements, step), elements.code
    turns, every = 1 << len(along.looped), range(along.width)
    mask = sum(1 << bit for bit in along.lanes)
    flip = mask if step.root.attrs["reverse"] else 0  # a lane's place in the scan is `lane ^ flip`

    def within_lanes(values: list[Vector]) -> list[Vector]:
        """In each round, the later half of a group takes the total of its earlier half."""
        for bit in along.lanes:
            below = mask & (1 << bit) - 1
            earlier = [((lane ^ flip) & ~(1 << bit) | below) ^ flip for lane in every]
            combined = along.combine([x.shuffle(earlier) for x in values], values)
            chosen = [lane + along.width * ((lane ^ flip) >> bit & 1) for lane in every]
            values = [x.shuffle(chosen, y) for x, y in zip(values, combined, strict=True)]
        return values

    def scan(outer: Bits) -> None:
        def advance(turn: Vector, totals: list[Vector]) -> list[Vector]:
            place = turns - 1 - turn if step.root.attrs["reverse"] else turn
            index = index_of({**outer, **driven(along.looped, place)})
            results = along.continued(turn, totals, within_lanes(along.read(index)))
            for value, result in zip(step.root.results, results, strict=True):
                keep(elements, value, index, result)
            return [x.shuffle([(lane | mask) ^ flip for lane in every]) for x in results]

        code.loop(turns, advance, along.nothing)

    along.nest.loops(scan, skipping=along.looped)


def write_histogram(elements: Elements, step: Step) -> None:
    op, code = step.root, elements.code
    counts, bins = elements.buffers[op.result], op.result.type.size
    code.repeat(bins, lambda at: counts.store(at, code.constant(0, counts.element)))

    def count(index: Index) -> None:
        at = elements.at(op.operands[0], index).view(U32).resize(I64)
        code.when(at < bins, lambda: counts.store(at, counts.load(at) + 1))

    Nest(elements, step, op.operands[0].type.shape, scalar=True).each(count)

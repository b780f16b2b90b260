"""The loops of one step over its tile, and the ops that are fused into them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import TypeVar

from tinytriton.ir.core import Op, Value
from tinytriton.ir.types import I64
from tinytriton.native import accesses
from tinytriton.native.elements import Elements
from tinytriton.native.fusion import Step
from tinytriton.native.indices import (
    LANE_BITS,
    Bit,
    Index,
    bits_of_axis,
    by_axis,
    counted,
    element_numbers,
    fixed,
    joined,
    lanes,
    log2,
)
from tinytriton.native.streaming import should_stream
from tinytriton.native.vectors import Vector

_VECTORS_AHEAD = 48
T = TypeVar("T")
Bits = Mapping[int, Bit]  # part of an index, by position


class Nest:
    def __init__(self, elements: Elements, step: Step, shape: Sequence[int], scalar: bool = False):
        """A `scalar` nest has one lane."""
        self.elements, self.step, self.size = elements, step, sum(map(log2, shape))
        self._shapes, along = [shape], range(self.size)
        if step.access and step.root.name != "scan":
            along = elements.plan.lane_bits(step.access)
            self._shapes.append(step.access.operands[0].type.shape)
        self._start = along.start
        has_vectors = elements.context.enabled("vector-loops") and not scalar
        self.lane_bits = along[: LANE_BITS if has_vectors else 0]
        elements.width = 1 << len(self.lane_bits)
        if self.lane_bits:
            message = f"its loop takes {elements.width} elements at a time"
            elements.context.applied("vector-loops", step.root.location, message)

    def loops(self, body: Callable[[Bits], object], skipping: Collection[int] = ()) -> None:
        """Runs `body` for every value of the bits that are neither lanes nor skipped."""
        counted_bits = [at for at in range(self.size) if at not in (*self.lane_bits, *skipping)]
        # A loop for each axis lets LLVM hoist what a row shares. The lanes' own is innermost.
        axes = [list(bits) for _, bits in groupby(counted_bits, self._axes_of)]
        axes.sort(key=lambda bits: self._axes_of(bits[0]) != self._axes_of(self._start))
        within_row = bool(axes) and self._axes_of(axes[0][0]) == self._axes_of(self._start)
        rows_ahead = max(1, _VECTORS_AHEAD >> (len(axes[0]) if within_row else 0))

        def descend(known: Bits, depth: int) -> None:
            def turn(counter: Vector) -> None:
                if depth == 1 + within_row:
                    self.elements.ahead[counter.text] = (counter + rows_ahead).text
                descend({**known, **driven(axes[depth - 1], counter)}, depth - 1)

            if depth == 0:
                body(known)
            else:
                self.elements.code.repeat(1 << len(axes[depth - 1]), turn)

        descend(dict(zip(self.lane_bits, lanes(len(self.lane_bits)), strict=True)), len(axes))

    def _axes_of(self, bit: int) -> list[bool]:
        return [bit in bits_of_axis(s, axis) for s in self._shapes for axis in range(len(s))]

    def each(self, action: Callable[[Index], object]) -> None:
        self.loops(lambda bits: visit(self.elements, self.step, index_of(bits), action))


def driven(positions: Sequence[int], counter: Vector) -> Bits:
    return dict(zip(positions, counted(counter, len(positions)), strict=True))


def index_of(bits: Bits) -> Index:
    return tuple(bits[at] for at in sorted(bits))


def visit(elements: Elements, step: Step, index: Index, action: Callable[[Index], T]) -> T:
    """Computes the fused ops at the index, and then does the root's work."""
    results = {op.result: evaluate(elements, op, index) for op in step.members}
    elements.code.locate(step.root.location)
    outcome = action(index)
    for value, result in results.items():  # last, as a buffer may be one that the step reads
        if value in elements.plan.kept:
            keep(elements, value, index, result)
    return outcome


def keep(elements: Elements, value: Value, index: Index, result: Vector) -> None:
    if value.type.shape:
        elements.buffers[value].write(index, result, elements.width)
    else:
        elements.scalars[value] = result


def evaluate(elements: Elements, op: Op, index: Index) -> Vector:
    elements.code.locate(op.location)
    if op.name == "load":
        result = accesses.load(elements, op, index)
    elif op.name in ("atomic", "atomic_cas"):
        result = accesses.atomic(elements, op, index)
    elif op.name == "gather":
        result = _gather(elements, op, index)
    else:
        result = elements.compute(op, [elements.at(operand, index) for operand in op.operands])
    return elements.define(op.result, index, result)


def _gather(elements: Elements, op: Op, index: Index) -> Vector:
    (source, indices), axis = op.operands, op.attrs["axis"]
    bits, axes = bits_of_axis(source.type.shape, axis), by_axis(index, indices.type.shape)
    axes[axis] = fixed(0, len(bits))
    along = (elements.at(indices, index) & (1 << len(bits)) - 1).resize(I64)
    offsets = element_numbers(elements.code, joined(axes), elements.width) + (along << bits.start)
    buffer = elements.buffers[source]
    return elements.code.assemble([buffer.load(offsets.lane(n)) for n in range(offsets.width)])


def write_elementwise(elements: Elements, step: Step) -> None:
    """A step whose root gives one element for each of its operands'."""
    op = step.root
    is_ordered = op.name in ("atomic", "atomic_cas") or op.attrs.get("volatile", False)
    nest = Nest(elements, step, op.result.type.shape, scalar=is_ordered)

    def body(bits: Bits) -> None:
        index = index_of(bits)
        result = visit(elements, step, index, lambda index: evaluate(elements, op, index))
        keep(elements, op.result, index, result)

    nest.loops(body)


def write_store(elements: Elements, step: Step) -> None:
    streams = should_stream(elements, step.root)
    nest = Nest(elements, step, step.root.operands[0].type.shape)
    nest.each(lambda index: accesses.store(elements, step.root, streams, index))


def write_assembly(elements: Elements, step: Step) -> None:
    """A lane has `pack` neighbouring elements. A tile with fewer repeats them."""
    op, pack = step.root, step.root.attrs["pack"]
    size = next((value.type.size for value in (*op.results, *op.operands)), 1)
    within = [fixed(number % size, min(log2(pack), log2(size))) for number in range(pack)]

    def run(group: Index) -> None:
        operands = [[elements.at(x, low + group) for low in within] for x in op.operands]
        for value, results in zip(op.results, elements.assembly(op, operands), strict=True):
            for low, result in zip(within[:size], results, strict=False):
                keep(elements, value, low + group, result)

    Nest(elements, step, [max(1, size // pack)]).each(run)

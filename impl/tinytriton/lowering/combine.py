"""Lowers reduce, scan, gather and histogram.

Each index bit of the axis lies in a register, a lane or a warp. Register bits are combined in
place, lane bits after a shuffle, and the others after shared memory has made them register bits.
"""

from __future__ import annotations

from dataclasses import replace

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.types import F32, F64, I1, I8, I32, U32
from tinytriton.ir.views import sole_op
from tinytriton.layout.linear import Bases, Layout, axis_bits, log2, span, without
from tinytriton.lowering.builder import registers
from tinytriton.lowering.convert import convert, through_shared
from tinytriton.lowering.shared import load_tile, store_tile
from tinytriton.lowering.state import Lowering, Rule

_SYMMETRIC = ("add", "mul", "min", "max", "and", "or", "xor")
_MAX_GATHERED_BITS = 4
_MAX_SERIAL_BITS = 3
_SHUFFLE_COST = 3  # in instructions

Values = list[Value]


def _is_symmetric(region: Block) -> bool:
    op = sole_op(region)
    return op is not None and op.name in _SYMMETRIC


class _Totals:
    """Partial results, whose tile halves with each bit that is combined."""

    def __init__(self, emit: Lowering, op: Op, values: Values, layout: Layout) -> None:
        self.emit, self.values, self.layout = emit, values, layout
        self.region = op.regions[0]
        self.is_symmetric = _is_symmetric(self.region)

    def combine(self, earlier: Values, later: Values) -> Values:
        return self.emit.inline(self.region, earlier + later)

    def select(self, condition: Value, chosen: Values, otherwise: Values) -> Values:
        pairs = zip(chosen, otherwise, strict=True)
        return [self.emit.apply("select", condition, a, b) for a, b in pairs]

    def is_local(self, bit: int) -> bool:
        shuffles = self.emit.context.enabled("shuffle")
        return bit in self.layout.registers or (shuffles and bit in self.layout.lanes)

    def gather(self, bits: Bases, may_use_lanes: bool = False) -> None:
        """Brings the first few of these bits that other threads hold into registers."""
        far = [bit for bit in bits if not self.is_local(bit)][:_MAX_GATHERED_BITS]
        target = self.layout.with_in_registers(far)
        if may_use_lanes and self.is_cheaper_by_lanes(len(far)):
            spare = far[: self.layout.lanes.count(0)]
            rest = target.dropping(spare)
            target = replace(
                rest, lanes=tuple(b or (spare.pop() if spare else 0) for b in rest.lanes)
            )
        self.values = [through_shared(self.emit, v, self.layout, target) for v in self.values]
        self.layout = target

    def is_cheaper_by_lanes(self, bits: int) -> bool:
        """Whether lanes that hold copies should share the combining, and pay for shuffles."""
        combining, shuffling = len(self.region.ops) - 1, _SHUFFLE_COST * len(self.values)
        alone = ((1 << bits) - 1) * combining
        return self.emit.context.enabled("shuffle") and bits * (combining + shuffling) < alone

    def sum_products(self, product: Op, bits: Bases) -> Bases:
        """Sums short runs of a thread's products by multiply-adds. Gives the bits that went."""
        emit, layout = self.emit, self.layout
        run = tuple(bit for bit in bits if bit in layout.registers)[:_MAX_SERIAL_BITS]
        self.layout, total = layout.dropping(run), None
        for first in span(run):
            a, b = (
                emit.ordered(emit.values[factor], layout, self.layout.registers, first)
                for factor in product.operands
            )
            total = emit.apply("fma", a, b, total) if total else emit.apply("mul", a, b)
        assert total is not None
        self.values = [total]
        return run

    def halve(self, bit: int, reverse: bool = False) -> Values:
        """Combines the halves that `bit` tells apart. Gives the later half the earlier's total."""
        emit, layout, own = self.emit, self.layout, self.values
        self.layout = layout.dropping([bit])
        if bit in layout.registers:
            earlier, later = (
                [emit.ordered(value, layout, self.layout.registers, first) for value in own]
                for first in ((bit, 0) if reverse else (0, bit))
            )
            self.values = self.combine(earlier, later)
            return earlier
        distance = 1 << layout.lanes.index(bit)
        return self.exchange(own, own, distance, reverse)

    def share_out(self, bit: int, other: int) -> None:
        """Like `halve` for a lane's bit, but each lane does only its half of the bit `other`."""
        emit, layout = self.emit, self.layout
        self.layout = Layout(
            without(layout.registers, [other]),
            tuple(other if each == bit else each for each in layout.lanes),
            layout.warps,
        )
        low, high = (
            [emit.ordered(value, layout, self.layout.registers, first) for value in self.values]
            for first in (0, other)
        )
        distance = 1 << layout.lanes.index(bit)
        is_low = emit.has_none_of(distance)
        self.exchange(self.select(is_low, low, high), self.select(is_low, high, low), distance)

    def exchange(self, own: Values, sent: Values, distance: int, reverse: bool = False) -> Values:
        """Combines `own` with what the lane at that distance sends, and gives the latter."""
        emit = self.emit
        other = [
            emit.apply(
                "shuffle", value, emit.number(distance), element=value.type.element, mode="xor"
            )
            for value in sent
        ]
        if self.is_symmetric:
            self.values = self.combine(own, other)
        else:  # both lanes must get the very same bits
            is_low = emit.has_none_of(distance)
            low, high = self.select(is_low, own, other), self.select(is_low, other, own)
            self.values = self.combine(high, low) if reverse else self.combine(low, high)
        return other


def _start(emit: Lowering, op: Op, values: tuple[Value, ...]) -> tuple[_Totals, Bases]:
    layout = emit.layout(op.operands[0])
    bits = axis_bits(op.operands[0].type.shape, op.attrs["axis"])
    if emit.context.enabled("shuffle") and any(bit in layout.lanes for bit in bits):
        emit.context.applied("shuffle", op.location, f"a {op.name} crosses lanes by shuffles")
    return _Totals(emit, op, list(values), layout), bits


def _reduce(emit: Lowering, op: Op, *values: Value) -> Values:
    totals, bits = _start(emit, op, values)
    kept = without(sorted(totals.layout.bits), bits)  # by the bits of the result's index
    lanes = zip(totals.layout.lanes, emit.layout(op.results[0]).lanes, strict=True)
    shared_out = {bit: kept[log2(new)] for bit, new in lanes if bit in bits and new}
    if shared_out:
        emit.context.applied("split-reductions", op.location, "lanes share out the results")
    if (product := _summed_product(emit, op)) is not None:
        bits = without(bits, totals.sum_products(product, bits))
    while bits:
        bit = min(bits, key=lambda b: (b not in totals.layout.registers, not totals.is_local(b)))
        if not totals.is_local(bit):
            totals.gather(bits, may_use_lanes=True)
        if bit in shared_out:
            totals.share_out(bit, shared_out[bit])
        else:
            totals.halve(bit)
        bits = without(bits, [bit])
    return totals.values


def _summed_product(emit: Lowering, op: Op) -> Op | None:
    """The multiply whose result the op only sums, if the two may be fused."""
    tile, (combine, *_) = op.operands[0], op.regions[0].ops
    is_sum = len(op.operands) == 1 and combine.name == "add" and _is_symmetric(op.regions[0])
    may_fuse = emit.context.options.enable_fp_fusion and emit.context.enabled("fma")
    is_product = tile.op is not None and tile.op.name == "mul" and emit.uses[tile] == 1
    return (
        tile.op if is_sum and may_fuse and is_product and tile.type.element in (F32, F64) else None
    )


def _scan(emit: Lowering, op: Op, *values: Value) -> Values:
    """Scans short runs within a thread, then finds what precedes each run, a bit at a time."""
    totals, bits = _start(emit, op, values)
    layout, reverse = totals.layout, bool(op.attrs["reverse"])
    run = bits[: min(layout.run_in_registers(bits), _MAX_SERIAL_BITS)]
    runs, bits = layout.dropping(run), bits[len(run) :]
    columns: dict[int, Values] = {}
    previous = None
    for first in span(run)[:: -1 if reverse else 1]:
        column = [emit.ordered(value, layout, runs.registers, first) for value in values]
        previous = columns[first] = totals.combine(previous, column) if previous else column
    assert previous is not None
    totals.values, totals.layout = previous, runs
    if bits:
        prefix, has_prefix = _prefixes(totals, bits, reverse)
        for first, column in columns.items():
            columns[first] = totals.select(has_prefix, totals.combine(prefix, column), column)
    arrived = replace(layout, registers=runs.registers + run)
    return [
        emit.ordered(emit.joined(parts, runs.count), arrived, layout.registers)
        for parts in zip(*(columns[first] for first in span(run)), strict=True)
    ]


def _prefixes(totals: _Totals, bits: Bases, reverse: bool) -> tuple[Values, Value]:
    """Per run, the total of all earlier runs, and whether there are any."""
    emit, runs = totals.emit, totals.layout
    prefix: Values = []
    has_prefix = emit.number(False, I1)
    for position, bit in enumerate(bits):
        if not totals.is_local(bit):
            totals.gather(bits[position:])
        earlier = totals.halve(bit, reverse)
        halved = runs.dropping(bits[: position + 1])
        earlier = [convert(emit, value, totals.layout, halved) for value in earlier]
        earlier = [emit.ordered(value, halved, runs.registers) for value in earlier]
        if bit in runs.registers:
            is_later = emit.numbers([bool(i & bit) != reverse for i in span(runs.registers)], I1)
        else:
            is_low = emit.has_none_of(1 << runs.threads.index(bit))
            is_later = is_low if reverse else emit.apply("xor", is_low, emit.true)
        if prefix:
            longer = totals.select(has_prefix, totals.combine(earlier, prefix), earlier)
            earlier = totals.select(is_later, longer, prefix)
        prefix, has_prefix = earlier, emit.apply("or", has_prefix, is_later)
    return prefix, has_prefix


def _gather(emit: Lowering, op: Op, source: Value, indices: Value) -> Value:
    shared, layout, axis = (
        emit.shared_layout(op.operands[0]),
        emit.layout(op.result),
        op.attrs["axis"],
    )
    shape, element = op.result.type.shape, op.result.type.element
    offsets = {
        bit: shared.offsets[source_bit]
        for other in range(len(shape))
        if other != axis
        for bit, source_bit in zip(
            axis_bits(shape, other), axis_bits(shared.shape, other), strict=False
        )
    }
    along = emit.linear(
        indices, tuple(shared.offsets[bit] for bit in axis_bits(shared.shape, axis))
    )
    own = emit.by_thread(tuple(offsets.get(bit, 0) for bit in layout.threads))
    each = emit.numbers(span(tuple(offsets.get(bit, 0) for bit in layout.registers)), I32)
    where = emit.apply("add", source, emit.apply("xor", along, emit.apply("xor", own, each)))
    type = registers(I8 if element is I1 else element, layout.count)
    load = emit.op("load_shared", [emit.filled(where, layout.count)], [type], vector=1)
    return emit.cast(emit.touches(load, emit.places[source], writes=False).result, element)


def _histogram(emit: Lowering, op: Op, values: Value) -> Value:
    source, layout, bins = emit.layout(op.operands[0]), emit.layout(op.result), op.result.type.size
    place, offsets = emit.buffer(bins * I32.bytes), {bit: bit * I32.bytes for bit in layout.bits}
    store_tile(emit, emit.number(0), layout, place, offsets)
    counted = emit.apply("lt", emit.cast(values, U32), bins)
    counted = emit.apply("and", counted, emit.has_none_of(source.copy_mask))
    where = emit.apply("add", place.address, emit.apply("mul", values, I32.bytes))
    adds = emit.op("add_shared", [emit.filled(where, source.count), emit.number(1), counted])
    emit.touches(adds, place, writes=True)
    return load_tile(emit, I32, layout, place, offsets)


RULES: dict[str, Rule] = {
    "reduce": _reduce,
    "scan": _scan,
    "gather": _gather,
    "histogram": _histogram,
}

"""Loads and stores of whole tiles in shared memory."""

from __future__ import annotations

from functools import reduce
from operator import or_

from tinytriton.ir.core import Value
from tinytriton.ir.types import I1, I8, I32, Element
from tinytriton.layout.linear import Bases, Layout, span
from tinytriton.layout.transfers import Offsets, plan_transfer
from tinytriton.lowering.builder import Place, ThreadBuilder, registers
from tinytriton.targets import Feature


def addresses(
    emit: ThreadBuilder,
    place: Place,
    offsets: Offsets,
    threads: Bases,
    repeats: Bases,
    origin: Value | None = None,
) -> Value:
    """An address for each combination of `repeats`. `origin` is XORed into every offset."""
    by_thread = tuple(offsets.get(bit, 0) for bit in threads)
    own, varying = emit.by_thread(by_thread), reduce(or_, by_thread)
    if origin is not None:
        own, varying = emit.apply("xor", own, origin), -1
    # XOR is addition where no bits meet, and an added constant is free in an instruction.
    constants = span(tuple(offsets[bit] for bit in repeats))
    flips = list(dict.fromkeys(constant & varying for constant in constants))
    starts = emit.apply("add", place.address, emit.apply("xor", own, emit.numbers(flips)))
    starts = emit.pick(starts, [flips.index(constant & varying) for constant in constants])
    added = emit.numbers([constant & ~varying for constant in constants])
    return emit.filled(emit.apply("add", starts, added), len(constants))


def store_tile(
    emit: ThreadBuilder,
    value: Value,
    layout: Layout,
    place: Place,
    offsets: Offsets,
    mask: Value | None = None,
) -> None:
    value = emit.cast(value, I8) if value.type.element is I1 else value
    matrices = mask is None and emit.context.options.target.has(Feature.STORE_MATRIX)
    plan = plan_transfer(layout, offsets, value.type.element.bytes, matrices)
    where = addresses(emit, place, offsets, plan.lanes + layout.warps, plan.repeats)
    value = emit.ordered(value, layout, plan.inside + plan.repeats)
    if plan.matrices:
        words = emit.repacked(value, layout.count, I32)
        op = emit.op("store_matrix", [where, words], count=plan.matrices, trans=plan.transposed)
    else:
        operands = [where, emit.filled(value, layout.count), mask or emit.true]
        op = emit.op("store_shared", operands, vector=1 << len(plan.inside))
    emit.touches(op, place, writes=True)


def load_tile(
    emit: ThreadBuilder,
    element: Element,
    layout: Layout,
    place: Place,
    offsets: Offsets,
    origin: Value | None = None,
) -> Value:
    stored = I8 if element is I1 else element
    plan = plan_transfer(layout, offsets, stored.bytes, matrices=True)
    where = addresses(emit, place, offsets, plan.lanes + layout.warps, plan.repeats, origin)
    if plan.matrices:
        words = registers(I32, layout.count * stored.bytes // 4)
        op = emit.op("load_matrix", [where], [words], count=plan.matrices, trans=plan.transposed)
    else:
        type = registers(stored, layout.count)
        op = emit.op("load_shared", [where], [type], vector=1 << len(plan.inside))
    emit.touches(op, place, writes=False)
    value = emit.repacked(op.result, op.result.type.size, stored)
    arrived = Layout(plan.inside + plan.repeats, layout.lanes, layout.warps)
    return emit.cast(emit.ordered(value, arrived, layout.registers), element)

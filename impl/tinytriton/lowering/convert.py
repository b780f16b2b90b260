"""Changes a tile's layout by the cheapest means: renaming registers, shuffles or shared memory."""

from __future__ import annotations

from dataclasses import replace

from tinytriton.ir.core import Op, Value
from tinytriton.layout.linear import Layout, span, without
from tinytriton.layout.shared import SWIZZLE_PERIOD, SharedLayout
from tinytriton.layout.transfers import MAX_SCRATCH_BYTES, scratch_offsets
from tinytriton.lowering.builder import ThreadBuilder
from tinytriton.lowering.shared import load_tile, store_tile
from tinytriton.lowering.state import Lowering, Rule
from tinytriton.targets import Feature

MAX_SHUFFLES = 16  # beyond this, vector accesses to shared memory are faster
MAX_SELECTED = 1024


def convert(emit: ThreadBuilder, value: Value, source: Layout, target: Layout) -> Value:
    if source.threads == target.threads:
        return emit.ordered(value, source, target.registers)
    # Bits that tell threads apart in the target, and registers in the source.
    chosen = tuple(bit for bit in target.threads if bit in source.registers)
    candidates = target.count << len(chosen)
    if _stays(source.threads, target.threads) and candidates <= MAX_SELECTED:
        values = emit.ordered(value, source, target.registers + chosen)
        return _select(emit, values, target, chosen)
    if (
        _stays(source.warps, target.warps)
        and candidates <= MAX_SHUFFLES
        and emit.context.enabled("shuffle")
    ):
        emit.context.applied("shuffle", emit.location, "changed a layout within each warp")
        return _select(emit, _shuffled(emit, value, source, target, chosen), target, chosen)
    return through_shared(emit, value, source, target)


def _stays(source: tuple[int, ...], target: tuple[int, ...]) -> bool:
    return all(old in (0, new) for old, new in zip(source, target, strict=True))


def _shuffled(
    emit: ThreadBuilder, value: Value, source: Layout, target: Layout, chosen: tuple[int, ...]
) -> Value:
    lane_of = {bit: 1 << position for position, bit in enumerate(source.lanes) if bit}
    bases = target.registers + chosen
    own = emit.by_thread(tuple(lane_of.get(bit, 0) for bit in target.threads))
    values = emit.ordered(value, source, bases)
    lanes = span(tuple(lane_of.get(bit, 0) for bit in bases))
    parts = [
        emit.apply(
            "shuffle", part, emit.apply("xor", own, lane), element=part.type.element, mode="idx"
        )
        for register, lane in enumerate(lanes)
        for part in [emit.pick(values, [register])]
    ]
    return emit.joined(parts, 1)


def _select(emit: ThreadBuilder, values: Value, target: Layout, chosen: tuple[int, ...]) -> Value:
    """Each thread keeps the candidates that its own number calls for."""
    count = target.count << len(chosen)
    for bit in reversed(chosen):
        count //= 2
        low, high = (emit.pick(values, range(first, first + count)) for first in (0, count))
        values = emit.apply("select", emit.has_none_of(1 << target.threads.index(bit)), low, high)
    return values


def through_shared(
    emit: ThreadBuilder, value: Value, source: Layout, target: Layout, mask: Value | None = None
) -> Value:
    """Only threads whose `mask` is true are trusted to hold the value."""
    element, context = value.type.element, emit.context
    excess = (element.bytes << len(source.bits)) // MAX_SCRATCH_BYTES
    common = [bit for bit in source.registers if bit in target.registers]
    rounds = tuple(sorted(common, reverse=True)[: max(0, excess.bit_length() - 1)])
    written, read = source.dropping(rounds), target.dropping(rounds)
    matrices = mask is None and context.options.target.has(Feature.STORE_MATRIX)
    offsets = scratch_offsets(written, read, element.bytes, matrices, context.enabled("swizzle"))
    if any(offset & offset - 1 for offset in offsets.values()):
        context.applied("swizzle", emit.location, "permuted a buffer that changes a layout")
    place = emit.buffer(element.bytes << len(written.bits))
    parts = []
    for first in span(rounds):
        part = emit.ordered(value, source, written.registers, first)
        store_tile(emit, part, written, place, offsets, mask)
        parts.append(load_tile(emit, element, read, place, offsets))
    arrived = replace(target, registers=without(target.registers, rounds) + rounds)
    return emit.ordered(emit.joined(parts, read.count), arrived, target.registers)


def _convert(emit: Lowering, op: Op, value: Value) -> Value:
    source, target = op.operands[0].type.layout, op.result.type.layout
    if isinstance(source, SharedLayout):
        return load_tile(emit, op.result.type.element, target, emit.places[value], source.offsets)
    if not isinstance(target, SharedLayout):
        return convert(emit, value, source, target)
    place = emit.buffer(target.bytes, min(SWIZZLE_PERIOD, max(16, target.width * 8)))
    store_tile(emit, value, source, place, target.offsets)
    if emit.has_wgmma:
        emit.op("fence", kind="proxy")
    return emit.placed(place)


RULES: dict[str, Rule] = {"convert": _convert}

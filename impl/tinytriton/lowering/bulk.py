"""Lowers bulk tensor copies. One instruction moves a box: some rows of one panel of a tile."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.tensor_maps import StridedArray, TensorMapSpec
from tinytriton.ir.types import I1, I32, Type
from tinytriton.ir.views import Access
from tinytriton.layout.linear import Bases, Layout, Shape, axis_bits, log2, span, without
from tinytriton.layout.shared import SWIZZLE_PERIOD, SharedLayout
from tinytriton.lowering.builder import Place
from tinytriton.lowering.rings import mbarrier, while_in_step
from tinytriton.lowering.shared import store_tile
from tinytriton.lowering.state import Lowering, Rule
from tinytriton.lowering.touches import GlobalAccess, add_touch
from tinytriton.schedule.budget import STAGED_BOX_BYTES
from tinytriton.schedule.bulk import MAX_BOX_SIDE

_ROWS_PER_WARP = 16


def _tensor_map(emit: Lowering, array: StridedArray, box: Shape, swizzle: int) -> int:
    sides = tuple(1 if axis is None else box[axis] for axis in array.axes)
    spec = TensorMapSpec(array, sides, swizzle)
    return emit.tensor_maps.setdefault(spec, len(emit.tensor_maps))


def _along(shape: Shape, axis: int, bits: Bases) -> Bases:
    """How far each of these index bits moves along `axis`."""
    distance = {bit: 1 << position for position, bit in enumerate(axis_bits(shape, axis))}
    return tuple(distance.get(bit, 0) for bit in bits)


def _shifted(
    emit: Lowering, array: StridedArray, corner: Sequence[Value], shape: Shape, element: int
) -> list[Value]:
    """The coordinates of the tile's element with that index."""
    bits = tuple(
        1 << position for position in range(element.bit_length()) if element >> position & 1
    )
    distances = [0 if axis is None else sum(_along(shape, axis, bits)) for axis in array.axes]
    return [emit.apply("add", c, d) if d else c for c, d in zip(corner, distances, strict=True)]


def _bulk_load(
    emit: Lowering, op: Op, slot: Value, handle: Value, index: Value, *corner: Value
) -> None:
    shared, array = emit.shared_layout(op.operands[0]), op.attrs["array"]
    is_one_panel = shared.panel_bytes == shared.bytes
    most_rows = min(MAX_BOX_SIDE, max(shared.shape))
    if op.attrs.get("paired") and is_one_panel:  # each block needs a box of its own to fetch
        most_rows = min(MAX_BOX_SIDE, shared.shape[shared.order[1]] // 2)
    box = tuple(
        shared.width // shared.element_bytes if axis == shared.axis else min(side, most_rows)
        for axis, side in enumerate(shared.shape)
    )
    outside = tuple(
        bit for axis, side in enumerate(box) for bit in axis_bits(shared.shape, axis)[log2(side) :]
    )
    number = _tensor_map(emit, array, box, shared.swizzle)
    full = mbarrier(emit, emit.rings[handle], index, empty=False)

    def issue(start: Place, corner: Sequence[Value], bits: Bases, **attrs: bool) -> None:
        offsets = span(tuple(shared.plain_offsets[bit] for bit in bits))
        for element, offset in zip(span(bits), offsets, strict=True):
            coordinates = _shifted(emit, array, corner, shared.shape, element)
            operands = [emit.moved(start, offset).address, full, emit.is_leader, *coordinates]
            emit.op("tma_load", operands, map=number, **attrs)

    if not op.attrs.get("paired"):
        issue(emit.places[slot], corner, outside)
        return
    *own, is_common = corner
    rank = emit.apply("and", emit.value("program_id", (), Type(I32), axis=0), 1)
    with emit.inside(Block()) as together:
        far = _shifted(emit, array, own, shared.shape, outside[-1])
        half = [
            emit.apply("select", emit.cast(rank, I1), *pair) for pair in zip(far, own, strict=True)
        ]
        start = emit.moved(
            emit.places[slot], emit.apply("mul", rank, shared.plain_offsets[outside[-1]])
        )
        issue(start, half, outside[:-1], multicast=True)
        emit.op("yield")
    with emit.inside(Block()) as alone:
        issue(emit.places[slot], own, outside)
        emit.op("yield")
    emit.op("if", [while_in_step(emit, is_common)], (), [together, alone])


def _box_store(emit: Lowering, op: Op, value: Value, *origin: Value) -> None:
    """Each warp sends its own rows, through its buffers in turn, and waits for no other warp."""
    tile, array, buffers = Access(op).values, op.attrs["array"], op.attrs["buffers"]
    type, layout = tile.type, emit.layout(tile)
    own_columns = without(axis_bits(type.shape, 1), layout.warps)
    shared = SharedLayout.along(
        (_ROWS_PER_WARP, 1 << len(own_columns)),
        type.element.bytes,
        1,
        swizzle=True,
    )
    box = (_ROWS_PER_WARP, shared.width // shared.element_bytes)
    offsets = {
        bit: shared.offsets[box_bit]
        for axis, side in enumerate(box)
        for bit, box_bit in zip(
            axis_bits(type.shape, axis)[: log2(side)], axis_bits(shared.shape, axis), strict=False
        )
    }
    boxes = without(layout.registers, tuple(offsets))
    part = Layout(without(layout.registers, boxes), layout.lanes, (0,) * len(layout.warps))
    size = buffers * STAGED_BOX_BYTES << len(layout.warps)
    staging = emit.once("staging", lambda: emit.buffer(size, SWIZZLE_PERIOD)._replace(is_ring=True))
    staging = emit.moved(staging, emit.apply("mul", emit.warp, buffers * STAGED_BOX_BYTES))
    corner = [
        start
        if axis is None
        else emit.apply("add", start, emit.by_warp(_along(type.shape, axis, layout.warps)))
        for start, axis in zip(origin, array.axes, strict=True)
    ]
    number = _tensor_map(emit, array, box, shared.swizzle)
    is_sender = emit.has_none_of(layout.copy_mask | 31)
    roots = frozenset({array.parameter})
    access = GlobalAccess(roots, True, type.size, layout.threads, tile=emit.number_of(op))
    for turn, element in enumerate(span(boxes)):
        if not 0 < turn < buffers:
            emit.op("tma_wait", pending=min(turn, buffers - 1))
            emit.op("warp_barrier")
        place = emit.moved(staging, turn % buffers * STAGED_BOX_BYTES)
        store_tile(emit, emit.ordered(value, layout, part.registers, element), part, place, offsets)
        emit.op("fence", kind="proxy")
        emit.op("warp_barrier")
        coordinates = _shifted(emit, array, corner, type.shape, element)
        store = emit.op("tma_store", [place.address, is_sender, *coordinates], map=number)
        add_touch(store, access)
        emit.op("tma_commit")


def _stores_landed(emit: Lowering, op: Op) -> None:
    emit.op("tma_wait", pending=0, landed=True)
    emit.op("barrier")


def finish_bulk_stores(emit: Lowering) -> None:
    """Shared memory must outlive the copies that read it."""
    if emit.has_made("staging"):
        staging = emit.once("staging", lambda: emit.buffer(0))
        emit.touches(emit.op("tma_wait", pending=0), staging, writes=False)


RULES: dict[str, Rule] = {
    "bulk_load": _bulk_load,
    "box_store": _box_store,
    "stores_landed": _stores_landed,
}

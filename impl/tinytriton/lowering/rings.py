"""Lowers rings: their slots, the per-thread copies that fill them, and their mbarriers.

Producer and consumers each keep a cursor: a slot, and a phase that flips on each lap.
"""

from __future__ import annotations

from tinytriton.ir.core import Op, Value
from tinytriton.ir.types import I1, I32, Type
from tinytriton.ir.views import Access
from tinytriton.layout.shared import SWIZZLE_PERIOD
from tinytriton.lowering.memory import plan_vectors, record
from tinytriton.lowering.shared import addresses
from tinytriton.lowering.state import Lowering, Ring, Rule

MBARRIER_BYTES = 8
_NOTHING = -1


def _ring(emit: Lowering, op: Op) -> Value:
    slots, slot_bytes = op.attrs["slots"], op.attrs["bytes"]
    data = emit.buffer(slots * slot_bytes, SWIZZLE_PERIOD)._replace(is_ring=True)
    barriers, is_paired = None, bool(op.attrs.get("paired"))
    if op.attrs.get("signalled"):
        barriers = emit.buffer(2 * slots * MBARRIER_BYTES, MBARRIER_BYTES).address
        # A slot is full when its bytes and copies have come, and empty when every consumer warp
        # has left.
        fillers, leavers = 1 + (op.attrs.get("copiers") or 0), emit.context.options.num_warps
        for first, count in ((0, fillers), (slots, leavers << is_paired)):
            offsets = [(first + slot) * MBARRIER_BYTES for slot in range(slots)]
            where = emit.apply("add", barriers, emit.numbers(offsets))
            emit.op("mbarrier_init", [where, emit.apply("eq", emit.thread, 0)], count=count)
    emit.rings[data.address] = Ring(data, slots, slot_bytes, barriers, is_paired)
    return data.address


def _slot(emit: Lowering, op: Op, handle: Value, index: Value) -> Value:
    ring = emit.rings[handle]
    start = emit.apply("add", emit.apply("mul", index, ring.slot_bytes), op.attrs["offset"])
    return emit.placed(emit.moved(ring.data, start))


def _copy_tile(emit: Lowering, op: Op, pointers: Value, mask: Value, slot: Value) -> None:
    vectors, place, shared = (
        plan_vectors(emit, op),
        emit.places[slot],
        emit.shared_layout(Access(op).slot),
    )
    where = addresses(emit, place, shared.offsets, vectors.layout.threads, vectors.repeats)
    operands = [where, vectors.firsts(emit, pointers), vectors.masks(emit, mask)]
    operands.append(emit.has_none_of(vectors.layout.copy_mask))
    copy = emit.op("copy_async", operands, bytes=shared.element_bytes << len(vectors.inside))
    record(emit, op, emit.touches(copy, place, writes=True), writes=False)


def _ring_close(emit: Lowering, op: Op, handle: Value) -> None:
    """The copies that ran past the end of the loop must land before the memory is used again."""
    emit.touches(emit.op("copy_wait", pending=0), emit.rings[handle].data, writes=True)
    emit.op("barrier")


def mbarrier(emit: Lowering, ring: Ring, index: Value, empty: bool) -> Value:
    assert ring.barriers is not None
    first = emit.apply("add", ring.barriers, ring.slots * MBARRIER_BYTES * empty)
    return emit.apply("add", first, emit.apply("mul", index, MBARRIER_BYTES))


def _cell(emit: Lowering, ring: Ring, name: str, initial: int) -> Value:
    return emit.once(
        (ring, name), lambda: emit.value("variable", [emit.number(initial)], Type(I32))
    )


def _take(emit: Lowering, ring: Ring, empty: bool) -> Value:
    """Waits for the next slot to be empty, or full, and gives its index."""
    # Waiting for the phase before the first succeeds at once, so all slots start empty.
    cells = _cell(emit, ring, "index", 0), _cell(emit, ring, "phase", int(empty))
    index, phase = (emit.value("get", [cell], Type(I32)) for cell in cells)
    emit.op("mbarrier_wait", [mbarrier(emit, ring, index, empty), phase])
    wraps = emit.apply("eq", index, ring.slots - 1)
    emit.op("set", [cells[0], emit.apply("select", wraps, 0, emit.apply("add", index, 1))])
    emit.op("set", [cells[1], emit.apply("xor", phase, emit.cast(wraps, I32))])
    return index


def _ring_reserve(emit: Lowering, op: Op, handle: Value) -> Value:
    ring = emit.rings[handle]
    index = _take(emit, ring, empty=True)
    full = mbarrier(emit, ring, index, empty=False)
    emit.op("mbarrier_arrive", [full, emit.is_leader], expect_bytes=op.attrs["bytes"])
    return index


def _ring_submit(emit: Lowering, op: Op, handle: Value, index: Value) -> None:
    emit.op("mbarrier_arrive_copies", [mbarrier(emit, emit.rings[handle], index, empty=False)])


def _ring_stand_in(emit: Lowering, op: Op, handle: Value, index: Value) -> None:
    emit.op("copy_commit")
    emit.op("copy_wait", pending=0)
    emit.op("fence", kind="proxy")
    emit.op("barrier")
    full = mbarrier(emit, emit.rings[handle], index, empty=False)
    emit.op("mbarrier_complete", [full, emit.is_leader], bytes=op.attrs["bytes"])


def _ring_acquire(emit: Lowering, op: Op, handle: Value) -> Value:
    index = _take(emit, emit.rings[handle], empty=False)
    if op.attrs.get("fenced"):
        emit.op("fence", kind="proxy")
    return index


def _ring_release(emit: Lowering, op: Op, handle: Value, index: Value | None = None) -> None:
    ring, mask = emit.rings[handle], emit.is_first_lane
    if op.attrs.get("lagging"):
        held = _cell(emit, ring, "held", _NOTHING)
        latest, index = index or emit.number(_NOTHING), emit.value("get", [held], Type(I32))
        emit.op("set", [held, latest])
        mask = emit.apply("and", mask, emit.apply("ne", index, _NOTHING))
    assert index is not None
    if op.attrs.get("fenced"):
        emit.op("fence", kind="proxy")
    emit.op("warp_barrier")
    empty = mbarrier(emit, ring, index, empty=True)
    emit.op("mbarrier_arrive", [empty, mask])
    if ring.is_paired:
        to_partner = while_in_step(emit, mask)
        emit.op("mbarrier_arrive", [empty, to_partner], partner=True)
        if emit.may_part:  # a block on its own arrives for its partner too
            emit.op("mbarrier_arrive", [empty, emit.apply("xor", mask, to_partner)])


def _step_cell(emit: Lowering) -> Value:
    return emit.once("in step", lambda: emit.value("variable", [emit.true], Type(I1)))


def while_in_step(emit: Lowering, condition: Value) -> Value:
    """The condition, or false once the block has parted from its partner."""
    if not emit.may_part:
        return condition
    return emit.apply("and", condition, emit.value("get", [_step_cell(emit)], Type(I1)))


def _in_step(emit: Lowering, op: Op, agrees: Value) -> Value:
    still = while_in_step(emit, agrees)
    emit.op("set", [_step_cell(emit), still])
    return still


def _ring_drain(emit: Lowering, op: Op, handle: Value) -> None:
    for _ in range(emit.rings[handle].slots):
        _take(emit, emit.rings[handle], empty=True)


RULES: dict[str, Rule] = {
    "ring": _ring,
    "slot": _slot,
    "copy_tile": _copy_tile,
    "ring_close": _ring_close,
    "ring_reserve": _ring_reserve,
    "ring_submit": _ring_submit,
    "ring_stand_in": _ring_stand_in,
    "ring_acquire": _ring_acquire,
    "ring_drain": _ring_drain,
    "in_step": _in_step,
    "ring_release": _ring_release,
}

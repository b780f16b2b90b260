"""Step 7: reductions, within a thread, then within a warp, then across warps."""

from __future__ import annotations

from .ir import BYTES, Op, reduced_index
from .lowering import Layout, Lowering, Registers, rule
from .machine import LANES, Lanes, Warp, instruction


@instruction("shuffle")
def shuffle(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    """Each lane gets the value of the lane whose number differs in the bits of `op.attr`."""
    # BEGIN ANSWER
    return [args[0][lane ^ op.attr] for lane in range(LANES)]
    # END ANSWER


def reduce(low: Lowering, op: Op, tile: Registers, layout: Layout) -> Registers:
    """Combine `tile`, which has `layout`, along the axis of the reduction `op`."""
    # BEGIN ANSWER
    how, _ = op.attr
    totals: Registers = {}
    for offset, value in tile.items():
        at = reduced_index(op, offset)
        totals[at] = low.arithmetic(how, totals[at], value) if at in totals else value
    for bit, weight in enumerate(layout.weights):
        if weight == 0 or reduced_index(op, weight) != 0:
            continue  # the partner holds a copy, or works on another row
        distance = 1 << bit
        if distance < LANES and "shuffle" not in low.off:
            theirs = {at: low.emit("shuffle", [x], x.type, distance) for at, x in totals.items()}
        else:
            theirs = swap_through_shared(low, totals, distance)
        totals = {at: low.arithmetic(how, totals[at], theirs[at]) for at in totals}
    return totals
    # END ANSWER


def swap_through_shared(low: Lowering, values: Registers, distance: int) -> Registers:
    """What `shuffle` does, but between any threads of the block, and slowly."""
    # BEGIN ANSWER
    type = values[0].type
    size = BYTES[type.dtype]
    base = low.scratch(len(values) * low.threads * size)
    rows = {at: base + row * low.threads * size for row, at in enumerate(values)}
    mine = low.arithmetic("mul", low.thread, size)
    theirs = low.arithmetic("xor", mine, distance * size)
    low.emit("barrier", [])
    for at, value in values.items():
        low.emit("store_shared", [mine, value], attr=rows[at])
    low.emit("barrier", [])
    return {at: low.emit("load_shared", [theirs], type, rows[at]) for at in values}
    # END ANSWER


@rule("reduce")
def lower_reduce(low: Lowering, op: Op, layout: Layout) -> Registers:
    source = low.layouts[op.args[0]]
    return reduce(low, op, low.registers(op.args[0], source), source)

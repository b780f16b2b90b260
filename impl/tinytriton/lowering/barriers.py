"""Puts a barrier before each access that could conflict with an earlier one by another thread."""

from __future__ import annotations

from tinytriton.analysis.effects import may_overlap
from tinytriton.ir.core import Block, Op
from tinytriton.lowering.allocate import Accesses
from tinytriton.lowering.emitter import GlobalAccess, SharedAccess

Access = SharedAccess | GlobalAccess


def place_barriers(
    block: Block, accesses: Accesses, pending: set[Access] | None = None
) -> set[Access]:
    """`pending` holds the accesses since the last barrier, before the block and after it."""
    pending = set(pending or ())
    ops = []
    for op in block.ops:
        if own := accesses.get(op):
            if any(_conflict(earlier, later) for later in own for earlier in pending):
                ops.append(Op("barrier", location=op.location))
                pending.clear()
            pending.update(own)
        elif op.name == "barrier":
            pending.clear()
        elif op.name in ("if", "roles"):
            pending = set().union(*(place_barriers(r, accesses, pending) for r in op.regions))
        elif op.regions:
            pending = _around_loop(op, accesses, pending)
        ops.append(op)
    block.ops = ops
    return pending


def _around_loop(loop: Op, accesses: Accesses, pending: set[Access]) -> set[Access]:
    while True:
        after, seen = pending, set(pending)
        for region in loop.regions:
            after = place_barriers(region, accesses, after)
            seen |= after
        if seen == pending or loop.attrs.get("independent"):
            return seen if seen == pending else _between_programs(loop, accesses, after)
        pending = seen


def _between_programs(loop: Op, accesses: Accesses, after: set[Access]) -> set[Access]:
    """Programs that share a block reuse its shared memory, but owe each other no global order."""
    shared: set[Access] = {access for access in after if isinstance(access, SharedAccess)}
    return place_barriers(loop.regions[0], accesses, shared)


def _conflict(earlier: Access, later: Access) -> bool:
    if not (earlier.writes or later.writes):
        return False
    if earlier.group is not None and earlier.group == later.group:
        return False
    if isinstance(earlier, SharedAccess) and isinstance(later, SharedAccess):
        a, b = earlier.buffer.attrs, later.buffer.attrs
        return bool(
            a["offset"] < b["offset"] + b["bytes"] and b["offset"] < a["offset"] + a["bytes"]
        )
    if isinstance(earlier, GlobalAccess) and isinstance(later, GlobalAccess):
        return may_overlap(earlier.roots, later.roots) or _may_update_in_place(earlier, later)
    return False


def _may_update_in_place(load: GlobalAccess, store: GlobalAccess) -> bool:
    """Arguments may overlap, so a warp must not store what another has yet to load."""
    if load.writes or load.size != store.size:
        return False
    return load.layout.warps != store.layout.warps or not all(load.layout.warps)

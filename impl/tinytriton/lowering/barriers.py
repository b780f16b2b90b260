"""Puts a barrier before each access that could conflict with an earlier one by another thread."""

from __future__ import annotations

from collections.abc import Iterable

from tinytriton.analysis.effects import may_overlap
from tinytriton.ir.core import Block, Op, Value
from tinytriton.lowering.allocate import Accesses
from tinytriton.lowering.emitter import GlobalAccess, SharedAccess

Access = SharedAccess | GlobalAccess


def place_barriers(block: Block, accesses: Accesses, before: Iterable[Access] = ()) -> set[Access]:
    """Given the accesses since the last barrier before the block, gives those after it."""
    pending = set(before)
    ops: list[Op] = []
    for op in block.ops:
        if own := accesses.get(op):
            if _any_conflict(pending, own):
                ops.append(Op("barrier", location=op.location))
                pending.clear()
            pending.update(own)
        elif op.name == "barrier":
            pending.clear()
        elif op.name in ("if", "roles"):
            pending = set().union(*(place_barriers(r, accesses, pending) for r in op.regions))
        elif op.regions:
            inside = (a for r in op.regions for inner in r.walk() for a in accesses.get(inner, ()))
            if pending and _any_conflict(pending, inside):  # once, rather than in every iteration
                ops.insert(_after_last_access(ops, accesses), Op("barrier", location=op.location))
                pending.clear()
            pending |= _around_loop(op, accesses)
        ops.append(op)
    block.ops = ops
    return pending


def _after_last_access(ops: list[Op], accesses: Accesses) -> int:
    """Between two turns at the tensor cores, if any: during one, a barrier would deadlock."""
    is_needed = [
        op in accesses or bool(op.regions) or op.name == "fence" or op.attrs.get("wait") is False
        for op in ops
    ]
    return max((i + 1 for i, needed in enumerate(is_needed) if needed), default=0)


def _around_loop(loop: Op, accesses: Accesses) -> set[Access]:
    pending: set[Access] = set()
    while True:
        after, seen = pending, set(pending)
        for region in loop.regions:
            after = place_barriers(region, accesses, after)
            seen |= {_ungrouped(a) if _may_drift(a) else a for a in after}
        if loop.attrs.get("independent"):  # programs owe each other no order in global memory
            seen = {access for access in seen if isinstance(access, SharedAccess)}
        if seen == pending:
            return set(map(_ungrouped, seen))
        pending = seen


def _may_drift(access: Access) -> bool:
    return isinstance(access, GlobalAccess) and not access.is_steady


def _ungrouped(access: Access) -> Access:
    """Once its pointers have changed, the same value no longer means the same thread."""
    if isinstance(access, GlobalAccess) and isinstance(access.group, Value):
        return access._replace(group=None)
    return access


def _any_conflict(pending: set[Access], accesses: Iterable[Access]) -> bool:
    return any(_conflict(earlier, later) for later in accesses for earlier in pending)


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

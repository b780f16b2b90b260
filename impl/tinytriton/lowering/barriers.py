"""Puts a barrier before each access that could conflict with an earlier one by another thread."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

from tinytriton.analysis.apart import assume_apart
from tinytriton.analysis.effects import Roots, may_overlap
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.layout.linear import LANE_BITS
from tinytriton.lowering.touches import GlobalAccess, SharedAccess, Touch, touches
from tinytriton.options import Context


def place_barriers(kernel: Kernel, context: Context) -> None:
    placer = _Placer(kernel, context.enabled("arguments-apart"))
    placer.visit(kernel.body, ())
    for roots, others, allows_in_place in placer.unordered:
        assume_apart(kernel, "arguments-apart", roots, others, allows_in_place)
    if placer.unordered:
        context.applied("arguments-apart", None, "no barrier orders different arguments' accesses")
    for op in kernel.body.walk():
        op.attrs.pop("touches", None)


class _Placer:
    def __init__(self, kernel: Kernel, arguments_are_apart: bool) -> None:
        self.arguments_are_apart = arguments_are_apart
        self.buffers = {
            op.attrs["number"]: range(op.attrs["offset"], op.attrs["offset"] + op.attrs["bytes"])
            for op in kernel.body.walk()
            if op.name == "shared_buffer"
        }
        # The accesses that no barrier separates, and whether threads share them out alike.
        self.unordered: set[tuple[Roots, Roots, bool]] = set()

    def visit(self, block: Block, before: Iterable[Touch]) -> set[Touch]:
        """Given the accesses since the last barrier before the block, gives those after it."""
        pending = set(before)
        ops: list[Op] = []
        for op in block.ops:
            if own := touches(op):
                if self.needs_barrier(pending, own):
                    ops.append(Op("barrier", location=op.location))
                    pending.clear()
                pending.update(own)
            elif op.name == "barrier":
                pending.clear()
            elif op.name in ("if", "roles"):
                pending = set().union(*(self.visit(region, pending) for region in op.regions))
            elif op.regions:
                inside = (touch for inner in op.inside() for touch in touches(inner))
                if pending and self.needs_barrier(pending, inside):  # once, not in every iteration
                    ops.insert(_after_last_access(ops), Op("barrier", location=op.location))
                    pending.clear()
                pending |= self.around_loop(op)
            ops.append(op)
        block.ops = ops
        return pending

    def around_loop(self, loop: Op) -> set[Touch]:
        pending: set[Touch] = set()
        while True:
            after, seen = pending, set(pending)
            for region in loop.regions:
                after = self.visit(region, after)
                seen |= {_after_iteration(touch) for touch in after}
            if loop.attrs.get("over_programs"):  # they owe each other no order in global memory
                seen = {touch for touch in seen if isinstance(touch, SharedAccess)}
            if seen == pending:
                return set(map(_forget_tile, seen))
            pending = seen

    def needs_barrier(self, pending: set[Touch], accesses: Iterable[Touch]) -> bool:
        """If not, it notes which arguments must then lie apart."""
        unordered = set()
        for later, earlier in product(accesses, pending):
            if not (earlier.writes or later.writes):
                continue
            if isinstance(earlier, SharedAccess) and isinstance(later, SharedAccess):
                if self.conflict_in_shared(earlier, later):
                    return True
            elif isinstance(earlier, GlobalAccess) and isinstance(later, GlobalAccess):
                if _need_no_order(earlier, later):
                    continue
                if may_overlap(earlier.roots, later.roots) or not self.arguments_are_apart:
                    return True
                if _would_race_in_place(earlier, later):
                    return True
                unordered.add((earlier.roots, later.roots, _have_same_owners(earlier, later)))
        self.unordered |= unordered
        return False

    def conflict_in_shared(self, a: SharedAccess, b: SharedAccess) -> bool:
        if a.buffer == b.buffer and a.is_scheduled and b.is_scheduled:
            return False
        first, second = self.buffers[a.buffer], self.buffers[b.buffer]
        return first.start < second.stop and second.start < first.stop


def _need_no_order(a: GlobalAccess, b: GlobalAccess) -> bool:
    commute = a.commutes_as is not None and a.commutes_as == b.commutes_as
    return commute or (a.tile is not None and a.tile == b.tile)


def _have_same_owners(a: GlobalAccess, b: GlobalAccess) -> bool:
    """Whether each element of their tiles falls to one and the same thread."""
    return (a.size, a.threads) == (b.size, b.threads) and all(a.threads)


def _would_race_in_place(load: GlobalAccess, store: GlobalAccess) -> bool:
    """Updates in place are common enough that a barrier is cheaper than a second variant."""
    if load.writes or load.size != store.size:
        return False
    warps = load.threads[LANE_BITS:]
    return warps != store.threads[LANE_BITS:] or not all(warps)


def _after_last_access(ops: list[Op]) -> int:
    """Between two turns at the tensor cores, if any: during one, a barrier would deadlock."""
    for position in reversed(range(len(ops))):
        op = ops[position]
        passes_turn = op.name == "named_barrier" and not op.attrs["wait"]
        if touches(op) or op.regions or op.name == "fence" or passes_turn:
            return position + 1
    return 0


def _after_iteration(touch: Touch) -> Touch:
    return touch if isinstance(touch, SharedAccess) or touch.is_steady else _forget_tile(touch)


def _forget_tile(touch: Touch) -> Touch:
    """Once its pointers have changed, the same tile no longer means the same threads."""
    return touch._replace(tile=None) if isinstance(touch, GlobalAccess) else touch

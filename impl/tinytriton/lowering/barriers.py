"""Puts a barrier before each access that could conflict with an earlier one by another thread."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

from tinytriton.analysis.apart import assume_apart
from tinytriton.analysis.effects import Roots, may_overlap
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.lowering.allocate import Accesses
from tinytriton.lowering.emitter import GlobalAccess, SharedAccess
from tinytriton.options import Context

Access = SharedAccess | GlobalAccess


def place_barriers(kernel: Kernel, accesses: Accesses, context: Context) -> None:
    placer = _Placer(accesses, context.enabled("arguments-apart"))
    placer.visit(kernel.body, ())
    for roots, others, allows_in_place in placer.unordered:
        assume_apart(kernel, "arguments-apart", roots, others, allows_in_place)
    if placer.unordered:
        context.applied("arguments-apart", None, "no barrier orders different arguments' accesses")


class _Placer:
    def __init__(self, accesses: Accesses, arguments_are_apart: bool) -> None:
        self.accesses, self.arguments_are_apart = accesses, arguments_are_apart
        # The accesses that no barrier separates, and whether threads share them out alike.
        self.unordered: set[tuple[Roots, Roots, bool]] = set()

    def visit(self, block: Block, before: Iterable[Access]) -> set[Access]:
        """Given the accesses since the last barrier before the block, gives those after it."""
        pending = set(before)
        ops: list[Op] = []
        for op in block.ops:
            if own := self.accesses.get(op):
                if self.needs_barrier(pending, own):
                    ops.append(Op("barrier", location=op.location))
                    pending.clear()
                pending.update(own)
            elif op.name == "barrier":
                pending.clear()
            elif op.name in ("if", "roles"):
                pending = set().union(*(self.visit(region, pending) for region in op.regions))
            elif op.regions:
                inner = (each for region in op.regions for each in region.walk())
                inside = (access for each in inner for access in self.accesses.get(each, ()))
                if pending and self.needs_barrier(pending, inside):  # once, not in every iteration
                    position = _after_last_access(ops, self.accesses)
                    ops.insert(position, Op("barrier", location=op.location))
                    pending.clear()
                pending |= self.around_loop(op)
            ops.append(op)
        block.ops = ops
        return pending

    def around_loop(self, loop: Op) -> set[Access]:
        pending: set[Access] = set()
        while True:
            after, seen = pending, set(pending)
            for region in loop.regions:
                after = self.visit(region, after)
                seen |= {_ungrouped(a) if _may_drift(a) else a for a in after}
            if loop.attrs.get("independent"):  # programs owe each other no order in global memory
                seen = {access for access in seen if isinstance(access, SharedAccess)}
            if seen == pending:
                return set(map(_ungrouped, seen))
            pending = seen

    def needs_barrier(self, pending: set[Access], accesses: Iterable[Access]) -> bool:
        """If not, it notes which arguments must then lie apart."""
        unordered = set()
        for later, earlier in product(accesses, pending):
            if not (earlier.writes or later.writes):
                continue
            if earlier.group is not None and earlier.group == later.group:
                continue
            if isinstance(earlier, SharedAccess) and isinstance(later, SharedAccess):
                if _share_bytes(earlier.buffer, later.buffer):
                    return True
            elif isinstance(earlier, GlobalAccess) and isinstance(later, GlobalAccess):
                if may_overlap(earlier.roots, later.roots) or not self.arguments_are_apart:
                    return True
                unordered.add((earlier.roots, later.roots, _have_same_owners(earlier, later)))
        self.unordered |= unordered
        return False


def _after_last_access(ops: list[Op], accesses: Accesses) -> int:
    """Between two turns at the tensor cores, if any: during one, a barrier would deadlock."""
    is_needed = [
        op in accesses or bool(op.regions) or op.name == "fence" or op.attrs.get("wait") is False
        for op in ops
    ]
    return max((i + 1 for i, needed in enumerate(is_needed) if needed), default=0)


def _may_drift(access: Access) -> bool:
    return isinstance(access, GlobalAccess) and not access.is_steady


def _ungrouped(access: Access) -> Access:
    """Once its pointers have changed, the same value no longer means the same thread."""
    if isinstance(access, GlobalAccess) and isinstance(access.group, Value):
        return access._replace(group=None)
    return access


def _share_bytes(first: Op, second: Op) -> bool:
    a, b = first.attrs, second.attrs
    return bool(a["offset"] < b["offset"] + b["bytes"] and b["offset"] < a["offset"] + a["bytes"])


def _have_same_owners(a: GlobalAccess, b: GlobalAccess) -> bool:
    """Whether each element of their tiles falls to one and the same thread."""
    return a.size == b.size and a.layout.threads == b.layout.threads and not a.layout.copy_mask

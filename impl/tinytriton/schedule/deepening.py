"""Gives the shared memory that is left over to the rings of the innermost loops.

%ring = ring {slots=2, bytes=16384}     ->      %ring = ring {slots=5, bytes=16384}

It follows the layouts, which tell how much the rest of the kernel needs. Where that is more than
was planned, and would cost a block, the rings give slots back.
"""

from __future__ import annotations

from tinytriton.analysis.flow import is_chain
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.ir.views import LOOPS, named
from tinytriton.layout.linear import Layout
from tinytriton.layout.shared import SWIZZLE_PERIOD, SharedLayout
from tinytriton.layout.transfers import MAX_SCRATCH_BYTES
from tinytriton.options import Context
from tinytriton.schedule.budget import STAGED_BOX_BYTES, bytes_per_block

# Slots beyond these hide no more latency. An iteration with several dots is itself long.
DEEPEST, DEEPEST_FOR_CHAINS = 6, 3


def deepen_rings(kernel: Kernel, context: Context) -> None:
    roles = next((op for op in kernel.body.ops if op.name == "roles"), None)
    if roles is None:
        return
    rings = [op for op in kernel.body.ops if op.name == "ring"]
    spare = bytes_per_block(roles.attrs["blocks"], context) - _other_bytes(roles)
    spare -= sum(ring.attrs["slots"] * ring.attrs["bytes"] for ring in rings)
    loops = _innermost_loops(roles.regions[0])
    if spare >= 0:
        _grow(spare, loops, context)
    elif any(map(is_chain, loops)):  # a lone dot would rather have its slots
        _give_back(-spare, rings, context)


def _give_back(missing: int, rings: list[Op], context: Context) -> None:
    deep = [ring for ring in rings if ring.attrs["slots"] > 2]
    if missing > sum((ring.attrs["slots"] - 2) * ring.attrs["bytes"] for ring in deep):
        return
    before = {ring: ring.attrs["slots"] for ring in deep}
    while missing > 0:
        ring = max(reversed(deep), key=lambda ring: ring.attrs["slots"])
        ring.attrs["slots"] -= 1
        missing -= ring.attrs["bytes"]
    for ring, slots in before.items():
        if ring.attrs["slots"] < slots:
            reason = f"the ring shrinks to {ring.attrs['slots']} slots, so that its blocks fit"
            context.applied("deepen", ring.location, reason)


def _grow(spare: int, loops: list[Op], context: Context) -> None:
    before = {ring: ring.attrs["slots"] for loop in loops for ring in _rings_of(loop)}
    most = min(DEEPEST_FOR_CHAINS if any(map(is_chain, loops)) else DEEPEST, context.max_stages)
    while growing := [r for r in before if r.attrs["slots"] < most and r.attrs["bytes"] <= spare]:
        ring = min(growing, key=lambda ring: ring.attrs["slots"])
        if ring.attrs["slots"] > min(each.attrs["slots"] for each in before):
            break  # the shallowest decides how far ahead the producer gets
        ring.attrs["slots"] += 1
        spare -= ring.attrs["bytes"]
    for ring, slots in before.items():
        if ring.attrs["slots"] > slots:
            context.applied(
                "deepen", ring.location, f"the ring grows to {ring.attrs['slots']} slots"
            )


def _innermost_loops(block: Block) -> list[Op]:
    loops = [op for op in block.walk() if op.name in LOOPS and not op.attrs.get("over_programs")]
    return [loop for loop in loops if not any(op.name in LOOPS for op in loop.inside())]


def _rings_of(loop: Op) -> list[Op]:
    rings = [named(op, "ring", op.operands).op for op in loop.inside() if op.name == "ring_acquire"]
    return [ring for ring in rings if ring is not None]


def _other_bytes(roles: Op) -> int:
    """At most, as if no two tiles shared their memory."""
    tiles = scratch = staging = 0
    for op in roles.inside():
        if op.name == "box_store":
            staging = op.attrs["buffers"] * STAGED_BOX_BYTES * roles.attrs["warps"][0]
        elif op.name in ("reduce", "scan", "histogram"):
            scratch = max(scratch, 2 * SWIZZLE_PERIOD)
        elif op.name == "convert":
            source, target = op.operands[0].type, op.result.type.layout
            if isinstance(target, SharedLayout):
                tiles += target.bytes
            elif isinstance(source.layout, Layout) and source.layout.threads != target.threads:
                scratch = max(scratch, min(MAX_SCRATCH_BYTES, source.bytes))
    return tiles + scratch + staging

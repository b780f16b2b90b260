"""Makes two warpgroups take turns at the tensor cores.

                                    turn {action='take'}
    for ... {                       for ... {
      %s = dot %q, %k, %zero          %s = dot %q, %k, %zero
      %p = math %s          ->        turn {action='pass'}
      %o = dot %p, %v, %acc           %p = math %s
    }                                 turn {action='take'}
                                      %o = dot %p, %v, %acc
                                    }
                                    turn {action='pass'}

In a loop like attention's, dots alternate with other arithmetic. A warpgroup holds the turn from
the last dot of one iteration to the first of the next, so one computes while the other multiplies.
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_pure
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.ir.views import Loop, named
from tinytriton.layout.dots import is_wgmma
from tinytriton.layout.linear import Layout, axis_bits
from tinytriton.options import Context
from tinytriton.targets import WARPGROUP

_RING_OPS = ("ring_acquire", "ring_release", "dot_wait", "yield")


def take_turns(kernel: Kernel, context: Context) -> None:
    for op in kernel.body.ops:
        if op.name == "roles":
            _visit(op.regions[0], context)


def _visit(block: Block, context: Context) -> None:
    ops, block.ops = block.ops, []
    for op in ops:
        for region in op.regions:
            _visit(region, context)
        if op.name == "for" and _mark(Loop(op).body, context):
            block.ops += [_turn("take", op), op, _turn("pass", op)]
        else:
            block.ops.append(op)


def _turn(action: str, near: Op) -> Op:
    return Op("turn", attrs={"action": action}, location=near.location)


def _mark(body: Block, context: Context) -> bool:
    dots = [op for op in body.ops if is_wgmma(op)]
    if len(dots) < 2:
        return False
    positions = list(map(body.ops.index, dots))
    waits = [i for i, op in enumerate(body.ops) if op.name == "dot_wait" and i > positions[0]]
    first = max(i for i in positions if i < waits[0])  # the dots up to here start together
    last = positions[-1]
    if first == last:
        return False
    if context.options.num_warps != 2 * WARPGROUP:
        context.missed("ping-pong", dots[0].location, "it needs exactly two warpgroups")
        return False
    rings = [named(op, "ring", op.operands).op for op in body.ops if op.name == "ring_acquire"]
    if any(ring is not None and ring.attrs["slots"] < 2 for ring in rings):
        # The one with the turn could wait for a slot that the other needs the turn to free.
        context.missed("ping-pong", dots[0].location, "it needs num_stages of at least 2")
        return False
    if blocker := next((op for op in body.ops if _may_need_barrier(op, context)), None):
        reason = f"the loop's {blocker.name} may make the warpgroups wait for each other"
        context.missed("ping-pong", blocker.location, reason)
        return False
    body.ops.insert(last, _turn("take", dots[-1]))
    body.ops.insert(first + 1, _turn("pass", dots[0]))
    context.applied("ping-pong", dots[0].location, "two warpgroups take turns at the tensor cores")
    return True


def _may_need_barrier(op: Op, context: Context) -> bool:
    if op.name == "reduce":
        tile = op.operands[0].type
        far = tile.layout.warps if context.enabled("shuffle") else tile.layout.threads
        return any(bit in far for bit in axis_bits(tile.shape, op.attrs["axis"]))
    if op.name == "convert":
        source, target = op.operands[0].type.layout, op.result.type.layout
        is_local = isinstance(target, Layout) and (
            not isinstance(source, Layout) or source.threads == target.threads
        )
        return not is_local
    if op.name == "dot":
        return not is_wgmma(op)
    return op.name in ("scan", "gather", "histogram", "join") or not (
        is_pure(op) or op.name in _RING_OPS
    )

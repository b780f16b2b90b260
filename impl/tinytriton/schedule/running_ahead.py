"""Which loads a producer may take over.

It runs ahead of everything before the load, with its own copy of the control flow around it, and of
whatever the load's address comes from.
"""

from __future__ import annotations

import math

from tinytriton.analysis.effects import is_pure, roots_of, sees_its_block
from tinytriton.analysis.flow import is_chain
from tinytriton.analysis.slices import backward_slice
from tinytriton.ir.core import Op
from tinytriton.ir.types import Type
from tinytriton.ir.views import Access, Loop
from tinytriton.layout.shared import is_vector
from tinytriton.options import Context
from tinytriton.schedule.budget import Producer, blocks_with, crowds_out_a_block
from tinytriton.schedule.rings import stages_of
from tinytriton.schedule.structure import Structure
from tinytriton.targets import WARPGROUP

MAX_CONSUMER_WARPS = 16


def kernel_obstacle(structure: Structure, context: Context, producer: Producer) -> str | None:
    if not context.enabled("warp-specialize"):
        return "it needs a producer warp, and warp-specialize is off"
    if context.options.num_warps > MAX_CONSUMER_WARPS:
        return "the block has no room for a producer warp"
    if context.options.num_warps < WARPGROUP:
        return "beside so few warps, a producer would take the registers of other programs"
    if crowds_out_a_block(structure, context, producer):
        return "4 warps with accumulators this large get no producer warp; try num_warps=8"
    if any(map(sees_its_block, structure.ops)):
        return "the kernel's inline PTX would notice an extra warp or a persistent block"
    if any(_is_large_recurrence(op, structure, context) for op in structure.ops):
        return "a loop stores its state and fills a multiprocessor, so the memory is busy already"
    return None


def _is_large_recurrence(op: Op, structure: Structure, context: Context) -> bool:
    """A loop that stores a matrix as it was carried in, and whose rings leave no second block."""
    if op.name != "for":
        return False
    loop, inside = Loop(op), set(op.inside())
    stored = [Access(each).values for each in inside if each.name == "store"]
    sources = backward_slice(stored, lambda each: each in inside and each.name != "load").values
    if not any(value in sources and _is_float_matrix(value.type) for value in loop.carried):
        return False
    loads = [each for each in loop.body.ops if each.name == "load"]
    tiles = [each.result.type for each in loads if structure.is_multiplied(each)]
    slots = 2 if is_chain(op) else stages_of(op, context)
    return blocks_with(slots * sum(t.bytes for t in tiles), context) < 2


def _is_float_matrix(type: Type) -> bool:
    return type.element.kind == "float" and bool(type.shape) and not is_vector(type.shape)


def load_obstacle(load: Op, structure: Structure) -> str | None:
    rivals = _unless_waited_for(load, load, _overtaken(load, structure), structure)
    overtaken = structure.obstacle(load, rivals)
    return overtaken or _repeating(_steering(load, structure), structure, "whether it runs")


def address_obstacle(load: Op, structure: Structure) -> str | None:
    return _repeating(_addressing(load, structure), structure, "its address", load)


def assume_order(optimisation: str, load: Op, structure: Structure) -> None:
    """Records which arguments must lie apart for the load to run ahead."""
    needed = _steering(load, structure) + _addressing(load, structure)
    structure.assume_apart(optimisation, [op for op in needed if op.name == "load"], structure.ops)
    structure.assume_apart(optimisation, [load], _overtaken(load, structure))


def _overtaken(load: Op, structure: Structure) -> list[Op]:
    """The ops that a producer's load is not ordered after."""
    loops = structure.loops_around(load)
    ops = structure.ops[: structure.position[load]]
    if loops:
        ops += loops[-1].inside()
    stores = [op for op in structure.ops if op.name in ("store", "box_store")]
    return ops + stores  # bulk copies use another memory proxy


def _unless_waited_for(access: Op, load: Op, ops: list[Op], structure: Structure) -> list[Op]:
    """Leaves out some stores after the loops of `load`, which have waited for all its tiles.

    It does so where a pointer may lead anywhere. Two arguments are compared at launch instead.
    """
    loops = structure.loops_around(load)
    end = max(map(structure.position.__getitem__, loops[-1].inside())) if loops else math.inf
    return [
        op
        for op in ops
        if op.name != "store"
        or structure.position[op] <= end
        or None not in (roots_of(access, structure.roots), roots_of(op, structure.roots))
    ]


def _repeating(
    ops: list[Op], structure: Structure, what: str, only_for: Op | None = None
) -> str | None:
    """The producer must get the consumers' values, though it may be far ahead or far behind.

    A value that is `only_for` a load's address does not matter once no tile is left to load.
    """
    followed = [value for op in ops if op.name == "load" for value in op.operands]
    leading = backward_slice(followed, lambda op: True, structure.flows).ops if only_for else ()
    for op in ops:
        if op.name == "load":
            rivals = structure.ops
            if only_for and op not in leading:
                rivals = _unless_waited_for(op, only_for, rivals, structure)
            if reason := structure.obstacle(op, rivals, may_lag=True):
                return f"{what} depends on a load, and {reason}"
        elif op.name in ("asm", "dot", "gather", "histogram") or op.regions or not is_pure(op):
            return f"{what} depends on the result of {op.name}"
    return None


def _steering(load: Op, structure: Structure) -> list[Op]:
    """The ops that decide whether and how often `load` runs, control flow aside."""
    deciding = structure.steering_around(load)
    return list(backward_slice(deciding, lambda op: True, structure.flows).ops)


def _addressing(load: Op, structure: Structure) -> list[Op]:
    operands = [Access(load).pointers, Access(load).mask]
    return list(backward_slice(operands, lambda op: True, structure.flows).ops)

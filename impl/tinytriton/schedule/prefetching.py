"""Loads an iteration early, through registers, what a loop with dots does not copy to a ring.

That is scalars, the indices that the copies themselves need, and tiles that no copy can take.
`passes/prefetch.py` does the work, and has done it for the loops without dots.
"""

from __future__ import annotations

from tinytriton.analysis.flow import holds_dot
from tinytriton.ir.core import Kernel, Op
from tinytriton.layout.shared import is_vector
from tinytriton.options import Context
from tinytriton.passes.prefetch import prefetch_operands
from tinytriton.schedule.structure import Structure

# The most registers that the kernel may need already, for each kind of load to be fetched early.
_ROOM_FOR_MATRICES, ROOM_FOR_VECTORS, _ROOM_FOR_SCALARS = 128, 176, 224


def prefetch_the_rest(kernel: Kernel, context: Context) -> None:
    if not context.enabled("prefetch") or context.options.num_stages < 2:
        return
    structure = Structure(kernel, context)
    producers = [op.regions[1] for op in kernel.body.ops if op.name == "roles"]
    loads = {op for region in producers for op in region.walk() if op.name == "load"}
    loads |= {op for op in structure.ops if op.name == "load" and _is_worth_it(op, structure)}
    if loads:
        prefetch_operands(kernel, context, loads)


def _is_worth_it(load: Op, structure: Structure) -> bool:
    if not any(map(holds_dot, structure.loops_around(load)[:1])):
        return False
    if load.result.type.size == 1:
        return structure.registers <= _ROOM_FOR_SCALARS
    if is_vector(load.result.type.shape):
        return structure.registers <= ROOM_FOR_VECTORS
    return structure.is_multiplied(load) and structure.registers <= _ROOM_FOR_MATRICES

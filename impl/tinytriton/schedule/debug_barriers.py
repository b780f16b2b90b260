"""Drops `tl.debug_barrier` from a kernel that has no way to hear from another program.

Libraries write it between a store and the load that reads it back. Our accesses keep their order
without it, and it would stop every load from moving. The barriers that are needed come back last.
"""

from __future__ import annotations

from tinytriton.analysis.effects import ATOMICS, effects_of
from tinytriton.ir.core import Kernel
from tinytriton.options import Context


def drop_barriers(kernel: Kernel, context: Context) -> None:
    ops = list(kernel.body.walk())
    if not (barriers := [op for op in ops if op.name == "barrier"]):
        return
    for op in ops:
        if op.name in (*ATOMICS, "asm", "print") or (effects_of(op).orders and op not in barriers):
            context.missed("drop-barriers", barriers[0].location, f"it may order the {op.name}")
            return
    for block in kernel.body.blocks():
        block.ops = [op for op in block.ops if op.name != "barrier"]
    for op in barriers:
        context.applied("drop-barriers", op.location, "accesses keep their order without it")

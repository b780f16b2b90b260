"""Runs a program on fewer warps than it asks for, where its tiles give each too little to do.

Every warp repeats a loop's bookkeeping, and those that share an operand each load and unpack it.
With one warp that is done once, and other programs fill the multiprocessor, if there are enough.
"""

from __future__ import annotations

from tinytriton.analysis.effects import may_share_block
from tinytriton.analysis.flow import holds_dot
from tinytriton.ir.core import Kernel
from tinytriton.ir.views import LOOPS
from tinytriton.layout.dots import choose_instruction
from tinytriton.options import Context
from tinytriton.targets import WARP_SIZE

ELEMENTS_PER_THREAD = 32  # of the largest tile
MIN_WARPS_IN_GRID = 1024  # two for each scheduler of a large GPU


def with_fewer_warps(kernel: Kernel, context: Context) -> Context:
    """The context to schedule the kernel in. The launch must then have enough programs."""
    ops, asked = list(kernel.body.walk()), context.options.num_warps
    loop = next((op for op in ops if op.name in LOOPS and holds_dot(op)), None)
    if loop is None or not context.enabled("fewer-warps"):
        return context
    largest = max(value.type.size for op in ops for value in op.results)
    warps = max(1, largest // (ELEMENTS_PER_THREAD * WARP_SIZE))
    if warps >= asked or any(
        choose_instruction(op, context)[0] != "mma" for op in ops if op.name == "dot"
    ):
        return context
    if (
        context.options.maxnreg
        or any(op.name == "asm" for op in ops)
        or not may_share_block(kernel)
    ):
        context.missed("fewer-warps", loop.location, "the kernel may depend on its block's size")
        return context
    context.applied("fewer-warps", loop.location, f"each program runs on {warps} of {asked} warps")
    kernel.require(min_programs=MIN_WARPS_IN_GRID // warps)
    return context.on_warps(warps)

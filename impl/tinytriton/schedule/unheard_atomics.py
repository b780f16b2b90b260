"""Lets a loop's loads start before an atomic, in a kernel that cannot hear from another program.

    %old = atomic %p, ... {sem='acq_rel'}     ->      %old = atomic %p, ... {passable=True}

An atomic acquires unless it is told not to, and few are told. But a program that never looks at a
result cannot know what it has acquired, so it can rely on nothing. A release orders only what
comes before it.
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_fence, may_share_block
from tinytriton.analysis.flow import holds_dot
from tinytriton.ir.core import Kernel
from tinytriton.ir.views import LOOPS
from tinytriton.options import Context


def let_loads_pass(kernel: Kernel, context: Context) -> None:
    loops = [op for op in kernel.body.walk() if op.name in LOOPS and holds_dot(op)]
    looped = dict.fromkeys(op for loop in loops for op in loop.inside())
    atomics = [op for op in looped if op.name == "atomic" and is_fence(op)]
    is_deaf = bool(atomics) and may_share_block(kernel)
    for op in atomics:
        if is_deaf:
            op.attrs["passable"] = True
            context.applied("pass-atomics", op.location, "later loads may start before it")
        else:
            reason = 'the kernel may synchronise by it; if not, say sem="relaxed"'
            context.missed("pass-atomics", op.location, reason)

"""Starts a wgmma early when its operands come straight from memory.

    %s = dot %q, %k, %zero          %s = dot %q, %k, %zero
    %p = math %s            ->      %v = box_load ...
    %v = box_load ...               %t = dot %g, %v, %zero
    %t = dot %g, %v, %zero          %p = math %s

It then runs while the warps work on the result of the dot before it.
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_pure
from tinytriton.analysis.slices import backward_slice
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.ir.views import Loop
from tinytriton.layout.dots import is_wgmma
from tinytriton.options import Context
from tinytriton.targets import WARP_SIZE

MAX_ACCUMULATORS = 160  # per thread, beyond which an early start would spill


def start_dots_early(kernel: Kernel, context: Context) -> None:
    for op in kernel.body.walk():
        if op.name == "for":
            _hoist(Loop(op).body, context)


def _hoist(body: Block, context: Context) -> None:
    dots = [op for op in body.ops if is_wgmma(op)]
    limit = MAX_ACCUMULATORS * context.options.num_warps * WARP_SIZE
    if len(dots) < 2 or sum(dot.result.type.size for dot in dots) > limit:
        return
    if any(op.name in ("for", "while", "if") for op in body.ops):
        return
    latest = dots[0]
    for dot in dots[1:]:
        start = body.ops.index(latest) + 1
        later = body.ops[start:]
        needed = backward_slice(dot.operands, set(later).__contains__)
        if latest.result not in needed.values and all(map(_is_free, needed.ops)):
            moved = [op for op in later if op in needed.ops or op is dot]
            body.ops[start:] = moved + [op for op in later if op not in moved]
            latest = dot


def _is_free(op: Op) -> bool:
    is_scalar = is_pure(op) and not any(value.type.shape for value in op.operands + op.results)
    return is_scalar or op.name in ("box_load", "permute", "const")

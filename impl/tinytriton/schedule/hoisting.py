"""Starts a wgmma early when its operands come straight from memory.

It then runs while the warps work on the result of the dot before it.
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_pure
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.layout.dots import is_wgmma
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Context

MAX_ACCUMULATORS = 160  # per thread, beyond which an early start would spill


def start_dots_early(kernel: Kernel, context: Context) -> None:
    for op in kernel.body.walk():
        if op.name == "for":
            _hoist(op.regions[0], context)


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
        between = body.ops[start : body.ops.index(dot)]
        needed, moved = set(dot.operands), [dot]
        for op in reversed(between):
            if needed.intersection(op.results):
                moved.append(op)
                needed.update(op.operands)
        if latest.result not in needed and all(map(_is_free, moved[1:])):
            rest = [op for op in body.ops[start:] if op not in moved]
            body.ops[start:] = [*reversed(moved), *rest]
            latest = dot


def _is_free(op: Op) -> bool:
    is_scalar = is_pure(op) and not any(value.type.shape for value in op.operands + op.results)
    return is_scalar or op.name in ("box_load", "permute", "const")

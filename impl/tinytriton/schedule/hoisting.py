"""Starts a wgmma early when its operands come straight from memory.

    %s = dot %q, %k, %zero          %s = dot %q, %k, %zero
    %p = math %s            ->      %v = box_load ...
    %v = box_load ...               %t = dot %g, %v, %zero
    %t = dot %g, %v, %zero          %p = math %s

It then runs while the warps work on the result of the dot before it.
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_pure
from tinytriton.analysis.pressure import Pressure
from tinytriton.analysis.slices import backward_slice
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.ir.scheduled_ops import FETCHES
from tinytriton.ir.views import Loop
from tinytriton.layout.dots import is_wgmma
from tinytriton.options import Context

MAX_PRESSURE = 160  # beyond this, an early start would spill


def start_dots_early(kernel: Kernel, context: Context) -> None:
    for op in kernel.body.walk():
        if op.name == "for":
            body = Loop(op).body
            before = list(body.ops)
            _hoist(body)
            if body.ops == before:
                continue
            if Pressure(kernel, context.options.num_warps).peaks[body] > MAX_PRESSURE:
                body.ops = before


def _hoist(body: Block) -> None:
    dots = [op for op in body.ops if is_wgmma(op)]
    if not dots or any(op.name in ("for", "while", "if") for op in body.ops):
        return
    latest = dots[0]
    for dot in dots[1:]:
        start = body.ops.index(latest) + 1
        later = body.ops[start:]
        needed = backward_slice(dot.operands, set(later).__contains__)
        # What only addresses a fetch goes to the producer.
        unfetched = {op for op in needed.ops if op.name not in FETCHES}
        consumed = backward_slice(dot.operands, unfetched.__contains__).ops
        is_free = all(map(is_pure, unfetched)) and all(map(_is_free, consumed))
        if latest.result not in needed.values and is_free:
            moved = [op for op in later if op in needed.ops or op is dot]
            body.ops[start:] = moved + [op for op in later if op not in moved]
            latest = dot


def _is_free(op: Op) -> bool:
    is_scalar = is_pure(op) and not any(value.type.shape for value in op.operands + op.results)
    return is_scalar or op.name in ("permute", "const")

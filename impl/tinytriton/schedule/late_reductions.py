"""Reduces across threads once, after a loop, where the loop only adds each result to a total.

    %end = for ..., %start (%i, %total) {       %parts = for ..., %zeros (%i, %part) {
      %sum = reduce %tile               ->        yield <%part + %tile>
      yield <%total + %sum>                     }
    }                                           %end = add %start, <reduce %parts>

The same goes for a maximum, a minimum and the bitwise ops.
"""

from __future__ import annotations

from collections import Counter

from tinytriton.analysis.flow import count_uses
from tinytriton.analysis.pressure import registers_for
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import F32, F64, Type
from tinytriton.ir.views import Loop, sole_op
from tinytriton.options import Context

MAX_REGISTERS = 16  # for all of one loop's partial results
_IDEMPOTENT = ("min", "max", "and", "or")


def reduce_late(kernel: Kernel, context: Context) -> None:
    uses = count_uses(kernel.body)
    for block in kernel.body.blocks():
        for loop in [Loop(op) for op in block.ops if op.name == "for"]:
            room = MAX_REGISTERS
            for position in range(len(loop.carried)):
                if (reduce := _only_totalled(loop, position, uses, context)) is None:
                    continue
                cost = registers_for(reduce.operands[0].type, context.options.num_warps)
                if cost > room:
                    context.missed(
                        "late-reductions", reduce.location, "the tile is too large to carry"
                    )
                    continue
                room -= cost
                _postpone(block, loop, position, reduce)
                context.applied("late-reductions", reduce.location, "it happens after the loop")


def _only_totalled(loop: Loop, position: int, uses: Counter[Value], context: Context) -> Op | None:
    """The reduction that updates that carried value, if nothing else in the loop sees either."""
    total, update = loop.carried[position], loop.following[position].op
    if (
        update is None
        or update.name not in ("add", "xor", *_IDEMPOTENT)
        or total not in update.operands
    ):
        return None
    term = update.operands[update.operands[0] is total]
    reduce = term.op
    if reduce is None or reduce.name != "reduce" or len(reduce.results) > 1:
        return None
    if reduce not in loop.body.ops or any(uses[v] != 1 for v in (total, term, update.result)):
        return None
    if (combine := sole_op(reduce.regions[0])) is None:
        return None
    is_alike = (combine.name, combine.attrs.get("nan")) == (update.name, update.attrs.get("nan"))
    if update.name == "add" and total.type.element.kind == "float":
        is_alike &= context.options.enable_fp_fusion and total.type.element in (F32, F64)
    return reduce if is_alike else None


def _postpone(block: Block, loop: Loop, position: int, reduce: Op) -> None:
    [tile], start, end = reduce.operands, loop.initial[position], loop.op.results[position]
    update, before = loop.following[position].op, Builder(Block(), reduce.location)
    assert update is not None
    if update.name in _IDEMPOTENT:
        shape, axis = tile.type.shape, reduce.attrs["axis"]
        thin = Type(start.type.element, (*shape[:axis], 1, *shape[axis + 1 :]))
        neutral = before.value("broadcast", [before.value("reshape", [start], thin)], tile.type)
    else:
        neutral = before.const(-0.0 if tile.type.element.kind == "float" else 0, tile.type)
    part = Value(tile.type)
    reduce.operands = [loop.replace_carried(position, neutral, part)]
    last = Op(update.name, [start, reduce.result], (), dict(update.attrs), (), update.location)
    last.results, end.op = [end], last
    update.operands, update.result.type = [part, tile], tile.type
    loop.body.ops.remove(reduce)
    at = block.ops.index(loop.op)
    block.ops[at : at + 1] = [*before.block.ops, loop.op, reduce, last]

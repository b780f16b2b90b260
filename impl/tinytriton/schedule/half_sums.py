"""Lets tensor cores accumulate in fp16, where the kernel asks for an fp16 result.

%wide = cast %acc
%sum = dot %a, %b, %wide {half=True}    ->      %next = dot %a, %b, %acc {half=True}
%next = cast %sum
"""

from __future__ import annotations

from tinytriton.analysis.flow import count_uses
from tinytriton.ir.core import Kernel, Op, constant_of
from tinytriton.ir.types import F16
from tinytriton.ir.views import Dot
from tinytriton.options import Context


def sum_in_halves(kernel: Kernel, context: Context) -> None:
    uses, replaced = count_uses(kernel.body), {}
    for block in kernel.body.blocks():
        for cast in [op for op in block.ops if op.name == "cast" and op.result.type.element is F16]:
            dot = cast.operands[0].op
            if dot not in block.ops or not _may_sum_in_halves(dot) or uses[dot.result] > 1:
                continue
            acc, type = Dot(dot).acc, cast.result.type
            if constant_of(acc) == 0:
                block.ops.insert(
                    block.ops.index(dot), zero := Op("const", (), [type], {"value": 0.0})
                )
                Dot(dot).acc = zero.result
            elif acc.op and acc.op.name == "cast" and acc.op.operands[0].type == type:
                Dot(dot).acc = acc.op.operands[0]
            else:
                continue
            dot.result.type = type
            replaced[cast.result] = dot.result
            block.ops.remove(cast)
            context.applied("half-sums", dot.location, "the dot accumulates in fp16")
    kernel.body.substitute(replaced)


def _may_sum_in_halves(op: Op) -> bool:
    is_asked = op.name == "dot" and op.attrs.get("half") and op.attrs["instruction"] != "fma"
    return bool(is_asked) and Dot(op).a.type.element is F16

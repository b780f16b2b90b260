"""Computes a loop's product transposed, where that suits wgmma better.

    %sum = dot %a, %b, %acc     ->      %t = dot <%b transposed>, <%a transposed>, <%acc transposed>
                                        %sum = permute %t

wgmma needs 64 rows but only 16 columns, and takes only its left operand from registers. So a few
rows times a wide matrix can use it this way round, and a computed right operand is not stored.
A transpose only renames a layout's bits, and the loop carries the sum as the dot leaves it.
"""

from __future__ import annotations

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import Type
from tinytriton.ir.views import Dot, Loop, unpermuted
from tinytriton.layout.dots import choose_instruction
from tinytriton.options import Context
from tinytriton.targets import WARPGROUP, WGMMA


def swap_operands(kernel: Kernel, context: Context) -> None:
    for loop in [Loop(op) for op in kernel.body.walk() if op.name == "for"]:
        dots = [op for op in loop.op.inside() if op.name == "dot"]
        if len(dots) == 1 and dots[0] in loop.body.ops and _only_accumulates(loop, Dot(dots[0])):
            _swap_if_better(loop.body, dots[0], context)


def _only_accumulates(loop: Loop, dot: Dot) -> bool:
    shape = dot.op.result.type.shape
    is_carried = any(value.type == dot.op.result.type for value in loop.carried)
    is_plain = not any(op.name in ("store", "reduce", "scan") for op in loop.op.inside())
    return len(shape) == 2 and is_carried and is_plain and not dot.op.attrs.get("half")


def _swap_if_better(body: Block, op: Op, context: Context) -> None:
    dot, builder = Dot(op), Builder(Block(), op.location)
    a, b, acc = (_transposed(builder, value) for value in (dot.b, dot.a, dot.acc))
    swapped = builder.op("dot", [a, b, acc], [acc.type], **op.attrs)
    has_rows_for_all = a.type.shape[0] * WARPGROUP >= WGMMA.min_rows * context.options.num_warps
    if choose_instruction(swapped, context)[0] != "wgmma" or not has_rows_for_all:
        return
    suits_already = _is_loaded(dot.b) and choose_instruction(op, context)[0] == "wgmma"
    if suits_already or not _is_loaded(dot.a):
        return
    op.name, op.operands, op.attrs = "permute", [swapped.result], {"order": (1, 0)}
    body.insert_before(op, builder.block.ops)
    context.applied("swap-operands", op.location, "the product is computed transposed")


def _is_loaded(value: Value) -> bool:
    op = unpermuted(value).op
    return op is not None and op.name == "load"


def _transposed(builder: Builder, value: Value) -> Value:
    type = Type(value.type.element, value.type.shape[::-1])
    if (number := constant_of(value)) is not None:
        return builder.const(number, type)
    if value.op is not None and value.op.name == "permute" and value.op.attrs["order"] == (1, 0):
        return value.op.operands[0]
    return builder.value("permute", [value], type, order=(1, 0))

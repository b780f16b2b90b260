"""Fuses a float multiply with the add or subtract that follows it."""

from __future__ import annotations

from collections import Counter

from tinytriton.analysis.flow import count_uses
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import BF16, F16, F32, F64
from tinytriton.options import Context


def fuse_multiply_add(kernel: Kernel, context: Context) -> None:
    if context.options.enable_fp_fusion:
        _visit(kernel.body, count_uses(kernel.body), context)
    else:
        context.missed("fma", None, "enable_fp_fusion is off")


def _is_sum(op: Op) -> bool:
    return (
        op.name in ("add", "sub")
        and op.results[0].type.element in (F32, F64, F16, BF16)
        and op.operands[0] is not op.operands[1]
    )


def _visit(block: Block, uses: Counter[Value], context: Context) -> None:
    # Fusing pays only if the multiply then disappears. It also keeps `x*s - max(x*s)` exactly 0
    # at the maximum, since that product has another kind of user.
    summed = Counter(value for op in block.ops if _is_sum(op) for value in op.operands)
    products = {
        op.result
        for op in block.ops
        if op.name == "mul" and 0 < summed[op.result] == uses[op.result]
    }
    ops, block.ops = block.ops, []
    for op in ops:
        for region in op.regions:
            _visit(region, uses, context)
        if _is_sum(op) and (fusible := [value for value in op.operands if value in products]):
            product = min(fusible, key=uses.__getitem__)
            _fuse(Builder(block, op.location), op, product)
            summed[product] -= 1
            context.applied("fma", op.location, "fused a multiply and an add")
        block.ops.append(op)
    unused = {product.op for product in products if not summed[product]}
    block.ops = [op for op in block.ops if op not in unused]


def _fuse(builder: Builder, op: Op, product: Value) -> None:
    assert product.op is not None
    (a, b), (left, right) = product.op.operands, op.operands
    addend = right if product is left else left
    if op.name == "sub" and product is left:
        addend = _negate(builder, addend)
    elif op.name == "sub":
        b = _negate(builder, b)
    op.name, op.operands = "fma", [a, b, addend]


def _negate(builder: Builder, value: Value) -> Value:
    if (number := constant_of(value)) is not None:
        return builder.const(-float(number), value.type)
    if value.op is not None and value.op.name == "broadcast":
        return builder.value("broadcast", [_negate(builder, value.op.operands[0])], value.type)
    return builder.value("neg", [value], value.type)

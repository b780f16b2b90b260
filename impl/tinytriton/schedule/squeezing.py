"""Makes an access of a matrix with extra axes of size 1, as descriptors give, one of the matrix.

%t = load %p, ... : [1x64x64]           %t = load <%p as 64x64>, ... : [64x64]
%a = reshape %t : [64x64]       ->      %s = dot %t, ...
%s = dot %a, ...
"""

from __future__ import annotations

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import Type
from tinytriton.ir.views import Access
from tinytriton.options import Context

Shape = tuple[int, ...]


def squeeze_accesses(kernel: Kernel, context: Context) -> None:
    replaced: dict[Value, Value] = {}

    def visit(block: Block) -> None:
        ops, block.ops = block.ops, []
        for op in ops:
            op.operands = [replaced.get(value, value) for value in op.operands]
            for region in op.regions:
                visit(region)
            builder = Builder(block, op.location)
            if shape := _matrix_shape(op):
                operands = [_reshaped(builder, value, shape) for value in op.operands]
                types = [Type(result.type.element, shape) for result in op.results]
                access = builder.op(op.name, operands, types, **op.attrs)
                for old, new in zip(op.results, access.results, strict=True):
                    replaced[old] = _reshaped(builder, new, old.type.shape)
            elif op.name == "reshape" and op.operands[0] in replaced.values():
                replaced[op.result] = _reshaped(builder, op.operands[0], op.result.type.shape)
            else:
                block.ops.append(op)

    if any(map(_matrix_shape, kernel.body.walk())):
        visit(kernel.body)


def _matrix_shape(op: Op) -> Shape | None:
    shape = Access(op).pointers.type.shape if op.name in ("load", "store") else ()
    sides = tuple(side for side in shape if side > 1)
    return sides if len(sides) == 2 < len(shape) else None


def _reshaped(builder: Builder, value: Value, shape: Shape) -> Value:
    if value.op is not None and value.op.name == "reshape":
        value = value.op.operands[0]
    type = Type(value.type.element, shape)
    if (number := constant_of(value)) is not None:
        return builder.const(number, type)
    return value if value.type == type else builder.value("reshape", [value], type)

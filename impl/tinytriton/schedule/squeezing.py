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
from tinytriton.passes.emit import rewrite

Shape = tuple[int, ...]


def squeeze_accesses(kernel: Kernel, context: Context) -> None:
    restored: set[Value] = set()  # to the shapes that the kernel gave them

    def squeeze(op: Op, block: Block) -> list[Value] | None:
        builder = Builder(block, op.location)
        if shape := _matrix_shape(op):
            operands = [_reshaped(builder, value, shape) for value in op.operands]
            types = [Type(result.type.element, shape) for result in op.results]
            sources = builder.op(op.name, operands, types, **op.attrs).results
        elif op.name == "reshape" and op.operands[0] in restored:
            sources = op.operands
        else:
            return None
        pairs = zip(sources, op.results, strict=True)
        results = [_reshaped(builder, source, old.type.shape) for source, old in pairs]
        restored.update(results)
        return results

    if any(map(_matrix_shape, kernel.body.walk())):
        rewrite(kernel.body, squeeze)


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

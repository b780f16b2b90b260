"""Common subexpression elimination."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from tinytriton.analysis.effects import is_plain_load, is_pure, may_write
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.options import Context

_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "eq", "ne", "mulhi"})


def eliminate_common(kernel: Kernel, context: Context) -> None:
    if merged := merge_common(kernel.body, is_pure, is_plain_load):
        context.applied("cse", None, f"reused {merged} repeated values")


def merge_common(
    block: Block,
    is_mergeable: Callable[[Op], bool],
    is_read: Callable[[Op], bool] = lambda op: False,
) -> int:
    """Replaces each mergeable op by an equal one in scope, and says how many values went.

    Reads are merged too, within one block and until something may write.
    """
    replaced: dict[Value, Value] = {}
    in_scope: dict[Hashable, Op] = {}

    def visit(block: Block) -> None:
        outer_count = len(in_scope)
        reads: dict[Hashable, Op] = {}
        kept = []
        for op in block.ops:
            op.operands = [replaced.get(value, value) for value in op.operands]
            for region in op.regions:
                visit(region)
            table = in_scope if is_mergeable(op) else reads if is_read(op) else None
            if table is None:
                if reads and may_write(op):
                    reads.clear()
            elif (earlier := table.setdefault(_key(op), op)) is not op:
                replaced.update(zip(op.results, earlier.results, strict=True))
                continue
            kept.append(op)
        block.ops = kept
        while len(in_scope) > outer_count:
            in_scope.popitem()

    visit(block)
    return len(replaced)


def _key(op: Op) -> Hashable:
    operands = frozenset(op.operands) if op.name in _COMMUTATIVE else tuple(op.operands)
    if op.regions:
        return _computation(op), operands, tuple(map(_region_key, op.regions))
    return _computation(op), operands


def _computation(op: Op) -> Hashable:
    # repr tells 0.0 from -0.0, which are equal.
    attrs = repr(op.attrs["value"]) if op.name == "const" else tuple(op.attrs.items())
    return op.name, attrs, *[result.type for result in op.results]


def _region_key(region: Block) -> Hashable:
    """Equal for regions that differ only in which objects their own values are."""
    own = (*region.args, *(result for op in region.walk() for result in op.results))
    numbers = {value: number for number, value in enumerate(own)}
    return tuple(
        (_computation(op), *[numbers.get(value, value) for value in op.operands])
        for op in region.walk()
    )

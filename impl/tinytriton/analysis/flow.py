"""How values are used, and how they pass through control flow. For both levels of the IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from tinytriton.ir.core import Block, Op, Value, constant_of


def count_uses(block: Block) -> Counter[Value]:
    return Counter([value for op in block.walk() for value in op.operands])


def initial_values(loop: Op) -> list[Value]:
    return loop.operands[len(loop.operands) - len(loop.results) :]


def carried_arguments(loop: Op, region: Block) -> list[Value]:
    return region.args[len(region.args) - len(loop.results) :]


def control_flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each (source, target) where a `for`, `while` or `if` passes one value on as another."""
    if op.name == "if":
        for region in op.regions:
            yield from zip(region.yielded, op.results, strict=True)
    elif op.name in ("for", "while"):
        for targets in (op.results, *(carried_arguments(op, region) for region in op.regions)):
            yield from zip(initial_values(op), targets, strict=True)
            yield from zip(op.regions[-1].yielded, targets, strict=True)


def constant_range(loop: Op) -> range | None:
    """The indices of a `for` whose bounds are all constants."""
    start, stop, step = map(constant_of, loop.operands[:3])
    return None if start is None or stop is None or not step else range(start, stop, step)


def holds_dot(op: Op) -> bool:
    return any(inner.name == "dot" for region in op.regions for inner in region.walk())

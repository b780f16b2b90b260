"""How values are used, and how they pass through control flow. For every level of the IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from tinytriton.ir.core import Block, Op, Value, constant_of
from tinytriton.ir.views import LOOPS, Loop


def count_uses(block: Block) -> Counter[Value]:
    return Counter([value for op in block.walk() for value in op.operands])


def control_flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each (source, target) where a `for`, `while` or `if` passes one value on as another."""
    if op.name == "if":
        for region in op.regions:
            yield from zip(region.yielded, op.results, strict=True)
    elif op.name in LOOPS:
        loop = Loop(op)
        for targets in (op.results, *map(loop.carried_in, op.regions)):
            yield from zip(loop.initial, targets, strict=True)
            yield from zip(loop.following, targets, strict=True)


def constant_range(loop: Op) -> range | None:
    """The indices of a `for` whose bounds are all constants."""
    start, stop, step = map(constant_of, Loop(loop).bounds)
    return None if start is None or stop is None or not step else range(start, stop, step)


def holds_dot(op: Op) -> bool:
    return any(inner.name == "dot" for inner in op.inside())


def is_chain(loop: Op) -> bool:
    """Whether each iteration has several dots."""
    return sum(op.name == "dot" for op in loop.inside()) > 1

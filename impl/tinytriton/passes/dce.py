"""Dead code elimination: drops ops, loop-carried values and `if` results that nothing needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import compress

from tinytriton.analysis.effects import is_plain_load, is_pure
from tinytriton.analysis.flow import control_flows
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.views import steering
from tinytriton.options import Context

_CONTROL = ("for", "while", "if")


def eliminate_dead(kernel: Kernel, context: Context) -> None:
    if removed := remove_unused(kernel.body):
        context.applied("dce", None, f"removed {removed} unused operations")


def remove_unused(block: Block) -> int:
    return remove_dead(block, lambda op: is_pure(op) or is_plain_load(op))


def remove_dead(block: Block, is_removable: Callable[[Op], bool], keeps_whiles: bool = True) -> int:
    """Removes the removable ops that no other op needs, and says how many. For any IR.

    `is_removable` is not asked about control flow: a `for` or `if` goes when nothing in it stays.
    The block's own `yield` stays.
    """
    liveness = _Liveness(is_removable, keeps_whiles)
    liveness.scan(block, None)
    liveness.pending.append(block.ops[-1])
    return _sweep(block, liveness.solve())


class _Liveness:
    """A graph of what each op and value needs, searched from the ops that must stay."""

    def __init__(self, is_removable: Callable[[Op], bool], keeps_whiles: bool) -> None:
        self.is_removable, self.keeps_whiles = is_removable, keeps_whiles
        self.parents: dict[Op, Op | None] = {}
        self.sources: dict[Value, list[Value]] = defaultdict(list)
        self.pending: list[Op | Value | None] = []

    def scan(self, block: Block, parent: Op | None) -> None:
        for op in block.ops:
            self.parents[op] = parent
            for region in op.regions:
                self.scan(region, op)
            if op.name in _CONTROL:
                self.link(op)
            elif op.name != "yield" and not self.is_removable(op):
                self.pending.append(op)

    def link(self, op: Op) -> None:
        for source, target in control_flows(op):
            self.sources[target].append(source)
        if op.name != "if":  # a carried value stays or goes as a whole
            for region in op.regions:
                for arg, result in zip(reversed(region.args), reversed(op.results), strict=False):
                    self.sources[arg].append(result)
        if op.name == "while" and self.keeps_whiles:  # it may be waiting for something
            self.pending.append(op)

    def solve(self) -> set[Op | Value | None]:
        live: set[Op | Value | None] = {None}
        pending = self.pending
        while pending:
            item = pending.pop()
            if item in live:
                continue
            live.add(item)
            if isinstance(item, Value):
                pending.append(item.op if item.op in self.parents else None)
                pending += self.sources.get(item, ())
            elif item is not None:
                pending.append(self.parents[item])
                pending += _needed_by(item) if item.regions else item.operands
        return live


def _needed_by(op: Op) -> list[Value]:
    if op.name in _CONTROL:
        return steering(op)
    return op.operands + [value for region in op.regions for value in region.yielded]


def _sweep(block: Block, live: set[Op | Value | None]) -> int:
    kept = [op for op in block.ops[:-1] if op in live] + block.ops[-1:]
    removed, block.ops = len(block.ops) - len(kept), kept
    for op in kept:
        if op.name in _CONTROL and not live.issuperset(op.results):
            keep_results(op, [result in live for result in op.results])
        for region in op.regions:
            removed += _sweep(region, live)
    return removed


def keep_results(op: Op, keep: list[bool]) -> None:
    """Drops the other results of a `for`, `while` or `if`, with what is passed along for them."""

    def trim(values: list[Value]) -> list[Value]:
        fixed = len(values) - len(keep)
        return values[:fixed] + list(compress(values[fixed:], keep))

    op.results = trim(op.results)
    for region in op.regions if op.name == "if" else op.regions[-1:]:
        region.ops[-1].operands = trim(region.yielded)
    if op.name != "if":
        op.operands = trim(op.operands)
        for region in op.regions:
            region.args = trim(region.args)

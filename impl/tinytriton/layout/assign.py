"""Gives every tile a layout, with a `convert` wherever a user needs another one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from tinytriton.errors import KernelError
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.layout.accesses import Patterns
from tinytriton.layout.anchors import Anchors, AnyLayout, operand_layout
from tinytriton.layout.linear import Layout, blocked
from tinytriton.layout.shared import SharedLayout
from tinytriton.options import Context

MAX_REGISTERS = 1024  # of one tile; far beyond what a thread has, so the rest is spilled


def assign_layouts(kernel: Kernel, context: Context) -> None:
    patterns = Patterns(kernel, context)
    roles = next((op for op in kernel.body.ops if op.name == "roles"), None)
    if roles is None:
        kernel.body = _laid_out(kernel.body, patterns, context)
        return
    for number, warps in enumerate(roles.attrs["warps"]):
        roles.regions[number] = _laid_out(roles.regions[number], patterns, context.on_warps(warps))


def _laid_out(body: Block, finder: Patterns, context: Context) -> Block:
    patterns = finder.in_block(body)
    rewriter = _Rewriter(Anchors(body, patterns, context), finder)
    rewriter.collect_demands(body)
    if undecided := rewriter.anchors.undecided:
        wanted = [(v, d) for v in undecided for d in rewriter.demands[v] if isinstance(d, Layout)]
        demands = dict(sorted(wanted, key=lambda pair: pair[1].count))  # the most copies win
        rewriter = _Rewriter(Anchors(body, patterns, context, demands), finder)
        rewriter.collect_demands(body)
    return rewriter.rewrite(body)


class _Rewriter:
    def __init__(self, anchors: Anchors, finder: Patterns) -> None:
        self.anchors, self.patterns, self.finder = anchors, anchors.patterns, finder
        self.demands: dict[Value, dict[AnyLayout, None]] = defaultdict(dict)
        self.versions: dict[tuple[Value, AnyLayout | None], Value] = {}

    def is_flexible(self, op: Op) -> bool:
        is_placed = (not r.type.shape or r in self.anchors.layouts for r in op.results)
        return not (op.regions or all(is_placed))

    def instances(self, op: Op) -> list[AnyLayout | None]:
        """The result layouts that `op` is computed in."""
        if not self.is_flexible(op):
            return [self.anchors.layouts.get(op.results[0]) if op.results else None]
        demands = self.demands[op.result]
        in_registers: list[AnyLayout | None] = [d for d in demands if isinstance(d, Layout)]
        in_shared = [demand for demand in demands if isinstance(demand, SharedLayout)]
        return in_registers or [self.on_the_way(op.result, shared) for shared in in_shared[:1]]

    def on_the_way(self, value: Value, target: SharedLayout) -> Layout:
        return target.filled_from(self.anchors.contiguous_axis(value), self.anchors.warps)

    def operand_layouts(self, op: Op, layout: AnyLayout | None) -> list[AnyLayout | None]:
        if not any(operand.type.shape for operand in op.operands):
            return [None] * len(op.operands)
        if op in self.anchors.needs and not self.is_flexible(op):
            needs = self.anchors.needs[op]
        elif isinstance(layout, Layout):
            needs = [operand_layout(op, layout)] * len(op.operands)
        elif op.name == "bulk_load":
            needs = [value.type.layout for value in op.operands]
        else:  # a tile becomes a scalar or an assumption
            needs = [blocked(value.type.shape, self.anchors.warps) for value in op.operands]
        return [need if v.type.shape else None for v, need in zip(op.operands, needs, strict=True)]

    def collect_demands(self, block: Block) -> None:
        for op in reversed(block.ops):
            if op.name not in ("reduce", "scan", "as_warps"):
                for region in op.regions:
                    self.collect_demands(region)
            for layout in self.instances(op):
                for value, need in zip(op.operands, self.operand_layouts(op, layout), strict=True):
                    if need is not None:
                        self.demands[value][need] = None

    def rewrite(self, block: Block) -> Block:
        new = Block()
        for argument in block.args:
            new.args.append(self.define(argument, self.anchors.layouts.get(argument), None))
        for argument, version in zip(block.args, new.args, strict=True):
            new.ops += self.conversions(argument, version, block.ops[0])
        movable: set[Op] = set()
        for op in block.ops:
            is_flexible = self.is_flexible(op)
            copies = [self.copy(op, layout, is_flexible) for layout in self.instances(op)]
            new.ops += copies
            if is_flexible and op.name != "load":
                movable.update(copies)
            for old, version in zip(op.results, copies[0].results if copies else (), strict=False):
                conversions = self.conversions(old, version, op)
                new.ops += conversions
                if isinstance(version.type.layout, SharedLayout):  # it can wait there
                    movable.update(conversions)
        new.ops = _sink(new.ops, movable)
        return new

    def copy(self, op: Op, layout: AnyLayout | None, is_flexible: bool) -> Op:
        needs = self.operand_layouts(op, layout)
        pairs = zip(op.operands, needs, strict=True)
        # A role takes the kernel's parameters and rings as they are.
        operands = [
            self.versions[v, need] if need else self.versions.get((v, None), v) for v, need in pairs
        ]
        regions = [self.as_warps(op)] if op.name == "as_warps" else map(self.rewrite, op.regions)
        new = Op(op.name, operands, (), dict(op.attrs), regions, op.location)
        if op in self.patterns:
            new.attrs["pattern"] = self.patterns[op]
        for result in op.results:
            own = layout if is_flexible else self.anchors.layouts.get(result)
            new.results.append(self.define(result, own, new))
        return new

    def as_warps(self, op: Op) -> Block:
        context = self.anchors.context.on_warps(op.attrs["warps"])
        region = _laid_out(op.regions[0], self.finder, context)
        region.substitute({v: self.versions.get((v, None), v) for v in op.inputs()})
        return region

    def define(self, old: Value, layout: AnyLayout | None, op: Op | None) -> Value:
        type = old.type if layout is None else replace(old.type, layout=layout)
        if isinstance(layout, Layout) and layout.count > MAX_REGISTERS:
            raise KernelError(
                "launch",
                "resource",
                f"a tile of shape {type.shape} needs {layout.count} registers in each thread, "
                f"and the limit is {MAX_REGISTERS}",
                op.location if op else None,
                "limits.registers",
                "use smaller tiles, or more warps",
            )
        self.versions[old, layout] = new = Value(type, op, old.name)
        return new

    def conversions(self, old: Value, source: Value, near: Op) -> list[Op]:
        """They follow the definition, so that none sits in a loop that it could stay out of."""
        ops = []
        for layout in self.demands.get(old, ()):
            if (old, layout) not in self.versions:
                origin = source
                if isinstance(layout, SharedLayout) and isinstance(
                    source.type.layout, SharedLayout
                ):
                    via = self.on_the_way(old, layout)
                    ops.append(Op("convert", [source], [replace(old.type, layout=via)]))
                    ops[-1].location, origin = near.location, ops[-1].result
                ops.append(Op("convert", [origin], location=near.location))
                ops[-1].results.append(self.define(old, layout, ops[-1]))
        return ops


def _sink(ops: list[Op], movable: set[Op]) -> list[Op]:
    """Moves those ops down to their first user, so that they hold no registers across a loop."""
    waiting: dict[Op | None, int] = {}
    ordered = []
    for position, op in enumerate(ops):
        if op in movable:
            waiting[op] = position
            continue
        needed = []
        users = [op, *(inner for region in op.regions for inner in region.walk())]
        while users and waiting:
            for value in users.pop().operands:
                if value.op in waiting:
                    needed.append(waiting.pop(value.op))
                    users.append(ops[needed[-1]])
        ordered += [*(ops[index] for index in sorted(needed)), op]
    return ordered

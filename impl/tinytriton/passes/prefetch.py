"""Loads each iteration's tiles during the iteration before."""

from __future__ import annotations

from collections.abc import Container, Iterable
from functools import cached_property

from tinytriton.analysis.apart import assume_apart
from tinytriton.analysis.effects import (
    WRITES,
    Roots,
    is_fence,
    is_plain_load,
    may_overlap,
    pointer_roots,
)
from tinytriton.analysis.flow import constant_range
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, has_next, in_range, restrict_mask
from tinytriton.passes.licm import can_speculate

MAX_REGISTERS = 32  # per thread, for one loop's tiles in flight


def prefetch_loads(kernel: Kernel, context: Context) -> None:
    _Prefetcher(kernel, context).visit(kernel.body)


def prefetch_operands(kernel: Kernel, context: Context, loads: Container[Op]) -> None:
    """The same for those loads of loops with a dot, which no asynchronous copy could take."""
    _Prefetcher(kernel, context, loads).visit(kernel.body)


class _Prefetcher:
    def __init__(self, kernel: Kernel, context: Context, only: Container[Op] | None = None) -> None:
        self.kernel, self.context, self.only = kernel, context, only

    @cached_property
    def roots(self) -> dict[Value, Roots]:
        return pointer_roots(self.kernel)

    def visit(self, block: Block) -> None:
        # Choose before changing the block, which `roots` may have to walk.
        chosen = {loop: self.choose(loop) for loop in block.ops if loop.name == "for"}
        for op in block.ops:
            for region in op.regions:
                self.visit(region)
        ops, block.ops = block.ops, []
        for op in ops:
            if loads := chosen.get(op):
                _rotate(Builder(block, op.location), op, loads)
            block.ops.append(op)

    def choose(self, loop: Op) -> list[Op]:
        body = loop.regions[0]
        loads, inside = list(filter(is_plain_load, body.ops)), list(body.walk())
        if self.only is not None:
            loads = [load for load in loads if load in self.only]
        elif any(op.name == "dot" for op in inside):
            return []
        if not loads or any(op.name in ("for", "while") for op in inside):
            return []
        if obstacle := _obstacle(loop):
            self.context.missed("prefetch", loop.location, obstacle)
            return []
        written = {op: self.written_by(op) for op in inside if op.name in WRITES}
        late, chosen, registers = _late_values(body), [], 0
        for load in loads:
            type, read = load.result.type, self.roots[load.operands[0]]
            cost = -(-type.size * type.element.bytes // (128 * self.context.options.num_warps))
            if any(may_overlap(read, roots) for roots in written.values()):
                reason = "the loop may write what it loads"
            elif not late.isdisjoint(load.operands):
                reason = "the next address or mask is not known an iteration early"
            elif registers + cost > MAX_REGISTERS:
                reason = f"the tiles in flight would take over {MAX_REGISTERS} registers"
            else:
                self.context.applied("prefetch", load.location, "loads one iteration early")
                for write, roots in written.items():
                    # The load also passes the writes that precede it in its own iteration.
                    is_later = inside.index(write) > inside.index(load)
                    assume_apart(self.kernel, "prefetch", read, roots, allows_in_place=is_later)
                chosen.append(load)
                registers += cost
                continue
            self.context.missed("prefetch", load.location, reason)
        return chosen

    def written_by(self, op: Op) -> Roots:
        if op.name == "box_store":
            return frozenset({op.attrs["array"].parameter})
        return self.roots[op.operands[0]]


def _obstacle(loop: Op) -> str | None:
    if loop.attrs.get("num_stages") in (0, 1):
        return "the loop asks for one stage"
    if not constant_of(loop.operands[2]):
        return "the step is not a constant"
    if (indices := constant_range(loop)) is not None and not indices[1:]:
        return "the loop has no second iteration"
    return "no access may cross a fence in the loop" if is_fence(loop) else None


def _late_values(body: Block) -> set[Value]:
    """The values that cannot be computed for the next iteration at the start of this one."""
    users: dict[Value, list[Value]] = {}
    pending = []
    for op in body.ops[:-1]:
        if op.regions or not can_speculate(op):
            pending += op.results
        for operand in op.operands:
            users.setdefault(operand, []).extend(op.results)
    for yielded, argument in zip(body.yielded, body.args[1:], strict=True):
        users.setdefault(yielded, []).append(argument)
    late = set()
    while pending:
        if (value := pending.pop()) not in late:
            late.add(value)
            pending += users.get(value, ())
    return late


def _slice(ops: list[Op], wanted: Iterable[Value]) -> tuple[list[Op], set[Value]]:
    """The ops that compute those values, in order, and every value that they involve."""
    needed, kept = set(wanted), []
    for op in reversed(ops):
        if not needed.isdisjoint(op.results):
            needed.update(op.operands)
            kept.append(op)
    return kept[::-1], needed


def _rotate(builder: Builder, loop: Op, loads: list[Op]) -> None:
    """The loop carries each tile in, and loads the next at the top of its body."""
    body = loop.regions[0]
    (index, *carried), (start, _, step, *initial) = body.args, loop.operands
    addressing, needed = _slice(body.ops, [value for load in loads for value in load.operands])
    advanced = {arg: new for arg, new in zip(carried, body.yielded, strict=True) if arg in needed}
    advancing, _ = _slice(body.ops, advanced.values())

    def load_for(iteration: dict[Value, Value], exists: Value) -> list[Value]:
        builder.block.ops += [op.clone(iteration) for op in addressing]
        for load in loads:
            copy = load.clone(iteration)
            restrict_mask(builder, copy, exists)
            builder.block.ops.append(copy)
        return [iteration[load.result] for load in loads]

    beginning = dict(zip(body.args, [start, *initial], strict=True))
    first = load_for(beginning, in_range(builder, loop, start))
    with builder.inside(Block()) as top:
        copies: dict[Value, Value] = {}
        top.ops += [op.clone(copies) for op in advancing]
        following = {arg: copies.get(new, new) for arg, new in advanced.items()}
        following[index] = arithmetic(builder, "add", index, step)
        upcoming = load_for(following, has_next(builder, loop, index))

    body.ops = top.ops + [op for op in body.ops if op not in loads]
    body.ops[-1].operands += upcoming
    loop.operands += first
    for load in loads:
        loop.results.append(Value(load.result.type, loop))
        body.args.append(load.result)
        load.result.op = None

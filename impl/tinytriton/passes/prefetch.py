"""Loads each iteration's tiles during the iteration before."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import cached_property

from tinytriton.analysis.apart import assume_apart
from tinytriton.analysis.effects import (
    Roots,
    holds_back_loads,
    is_plain_load,
    may_overlap,
    pointer_roots,
    roots_of,
    writes,
)
from tinytriton.analysis.flow import constant_range
from tinytriton.analysis.pressure import register_limit, registers_for
from tinytriton.analysis.slices import forward_slice
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.tile_ops import TILE_OPS
from tinytriton.ir.views import LOOPS, Loop
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, has_next, in_range
from tinytriton.passes.licm import can_speculate
from tinytriton.passes.rotation import Rotation

MAX_REGISTERS = 32  # per thread, for one loop's tiles in flight
_OTHER_REGISTERS = 24  # for addresses and passing results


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
                _rotate(Builder(block, op.location), Loop(op), loads)
            block.ops.append(op)

    def choose(self, loop: Op) -> list[Op]:
        body = loop.regions[0]
        loads, inside = list(filter(is_plain_load, body.ops)), list(body.walk())
        if self.only is not None:
            loads = [load for load in loads if load in self.only]
        elif any(op.name == "dot" for op in inside):
            return []
        if not loads or any(op.name in LOOPS for op in inside):
            return []
        if loop.attrs.get("over_programs"):
            return []
        if obstacle := _obstacle(loop):
            self.context.missed("prefetch", loop.location, obstacle)
            return []
        written = {op: roots_of(op, self.roots) for op in inside if writes(op)}
        # Once a kernel is being scheduled, it is for a GPU, where no division faults.
        late = late_values(Loop(loop), can_speculate if self.only is None else _is_arithmetic)
        chosen, registers, room = [], 0, self.room_in(Loop(loop), loads)
        for load in loads:
            type, read = load.result.type, roots_of(load, self.roots)
            cost = registers_for(type, self.context.options.num_warps)
            if any(may_overlap(read, roots) for roots in written.values()):
                reason = "the loop may write what it loads"
            elif not late.isdisjoint(load.operands):
                reason = "the next address or mask is not known an iteration early"
            elif registers + cost > room:
                reason = f"the tiles in flight would take over {room} registers"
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

    def room_in(self, loop: Loop, loads: list[Op]) -> int:
        """The registers for tiles in flight: few, and no more than the loop's own tiles leave."""
        options = self.context.options
        limit = register_limit(options.num_warps, options)
        held = [value for value in loop.carried if value.type.element.kind == "float"]
        taken = sum(registers_for(value.type, options.num_warps) for value in held)
        casts = [op for op in loop.body.ops if op.name == "cast"]
        for load in loads:  # it is held in the widest type that it takes
            forms = [load, *(op for op in casts if load.result in op.operands)]
            taken += max(registers_for(op.result.type, options.num_warps) for op in forms)
        return max(0, min(MAX_REGISTERS, limit - taken - _OTHER_REGISTERS))


def _obstacle(loop: Op) -> str | None:
    if loop.attrs.get("num_stages") in (0, 1):
        return "the loop asks for one stage"
    if not constant_of(Loop(loop).step):
        return "the step is not a constant"
    if (indices := constant_range(loop)) is not None and not indices[1:]:
        return "the loop has no second iteration"
    # A ring's own ops order only shared memory, and no loop with a fence gets one.
    is_fenced = any(op.name in TILE_OPS and holds_back_loads(op) for op in loop.inside())
    if is_fenced and not loop.attrs.get("has_ring"):
        return "no access may cross a fence in the loop"
    return None


def _is_arithmetic(op: Op) -> bool:
    return (
        op.name != "dot" and op.name != "slot" and (can_speculate(op) or op.name in ("div", "rem"))
    )


def late_values(loop: Loop, may_run_early: Callable[[Op], bool] = _is_arithmetic) -> set[Value]:
    """The values that cannot be computed for the next iteration at the start of this one."""
    ops = loop.body.ops[:-1]
    sources = {value: op.operands for op in ops for value in op.results}
    sources |= {to: [value] for value, to in zip(loop.following, loop.carried, strict=True)}
    late = [value for op in ops if op.regions or not may_run_early(op) for value in op.results]
    return forward_slice(late, sources)


def _rotate(builder: Builder, loop: Loop, loads: list[Op]) -> None:
    """The loop carries each tile in, and loads the next at the top of its body."""
    rotation, tiles = Rotation(loop), [load.result for load in loads]
    addressing = [value for load in loads for value in load.operands]
    following = rotation.following(rotation.needed_for(addressing))

    def load_for(iteration: dict[Value, Value], runs: Value) -> list[Value]:
        rotation.compute(builder, addressing, iteration)
        return rotation.compute(builder, tiles, iteration, runs)

    beginning = dict(zip(loop.body.args, [loop.start, *loop.initial], strict=True))
    first = load_for(beginning, in_range(builder, loop, loop.start))
    with builder.inside(Block()) as top:
        advanced = rotation.compute(builder, [*following.values()], {})
        iteration = dict(zip(following, advanced, strict=True))
        iteration[loop.index] = arithmetic(builder, "add", loop.index, loop.step)
        upcoming = load_for(iteration, has_next(builder, loop))
    rotation.finish(top, loads)
    for carried in zip(first, tiles, upcoming, strict=True):
        loop.carry(*carried)

"""Software pipelining: a loop copies its dots' operands to shared memory iterations ahead.

                                %ring = ring {slots=3}
                                for 0, 2, 1 { copy_tile <iteration 0, then 1> }
    for ... {                   for ... {has_ring=True} {
      %a = load %p, ...           copy_wait {pending=1}
      %sum = dot %a, ...    ->    barrier
    }                             copy_tile <%p of two iterations later>
                                  %a = slot %ring, %reading
                                  %sum = dot %a, ...
                                }
                                ring_close %ring

The ops that compute the addresses are duplicated, with carried values of their own that run ahead
of the loop's.
"""

from __future__ import annotations

from functools import cache

from tinytriton.analysis.effects import is_plain_load, is_pure, may_share_block
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I1, I32, Type
from tinytriton.ir.views import Access, Loop
from tinytriton.layout.accesses import Patterns
from tinytriton.layout.dots import is_wgmma
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, restrict_mask, unsigned
from tinytriton.passes.rotation import Rotation
from tinytriton.schedule.budget import slots_without_producer
from tinytriton.schedule.rings import copy_obstacle, copy_pattern, pack, stages_of
from tinytriton.schedule.structure import Structure


class _CannotCopyError(Exception):
    pass


def pipeline_loops(kernel: Kernel, context: Context) -> None:
    structure = Structure(kernel, context)
    patterns = cache(lambda: Patterns(kernel, context))
    for op in reversed(structure.ops):
        if op.name != "for" or op.attrs.get("over_programs"):
            continue
        body, rotation = Loop(op).body, Rotation(Loop(op))
        matrices = [
            each for each in body.ops if each.name == "load" and structure.is_multiplied(each)
        ]
        if not matrices:
            continue
        stages, axes = stages_of(op, context), dict[Op, int]()
        for load in matrices + structure.vectors_in([body]):
            if not axes and load not in matrices:  # vectors alone are not worth a ring
                break
            try:
                if stages < 2:
                    raise _CannotCopyError("num_stages is 1")
                if reason := copy_obstacle(load, patterns()):
                    raise _CannotCopyError(reason)
                early = _early_loads(rotation, load, structure)
            except _CannotCopyError as error:
                context.missed("pipeline", load.location, str(error))
                continue
            axes[load] = copy_pattern(load, patterns()).axis
            structure.assume_apart("pipeline", early, op.inside())
        if axes:
            _Pipeliner(rotation, axes, stages, context).rewrite(structure.blocks[op])
            # One warp's tiles have narrow rows, and each that is on its way may hold a line of L1.
            kernel.require(wants_cache=context.options.num_warps == 1 and may_share_block(kernel))


def _addressing(load: Op) -> list[Value]:
    return [Access(load).pointers, Access(load).mask]


def _early_loads(rotation: Rotation, load: Op, structure: Structure) -> list[Op]:
    """`load`, and the loads that its addresses come from, if all that can run ahead."""
    inside, early = list(rotation.loop.op.inside()), []
    for op in (load, *rotation.needed_for(_addressing(load), ever=True).ops):
        if op is load or is_plain_load(op):
            if obstacle := structure.obstacle(op, inside):
                raise _CannotCopyError(obstacle)
            early.append(op)
        elif not is_pure(op) or op.name == "dot":
            raise _CannotCopyError(f"its address comes from the loop's own {op.name}")
    return early


class _Pipeliner:
    """The state that runs ahead is an iteration's index, whether it runs, and carried values."""

    def __init__(
        self, rotation: Rotation, axes: dict[Op, int], stages: int, context: Context
    ) -> None:
        self.rotation, self.loop = rotation, rotation.loop
        self.staged, slot_bytes = pack(axes, context)
        self.stages = stages = slots_without_producer(self.loop.op, stages, slot_bytes, context)
        for load in axes:
            context.applied("pipeline", load.location, f"copied {stages - 1} iterations ahead")
        self.addressing = [value for load in axes for value in _addressing(load)]
        self.following = rotation.following(rotation.needed_for(self.addressing, ever=True))
        self.builder = Builder(Block(), self.loop.op.location)
        self.ring = self.builder.value("ring", (), Type(I32), slots=stages, bytes=slot_bytes)

    def rewrite(self, block: Block) -> None:
        builder, loop = self.builder, self.loop
        zero, one, last_slot = (builder.const(n, Type(I32)) for n in (0, 1, self.stages - 1))
        state = self.prologue([zero, last_slot, one])

        reading, writing = Value(Type(I32)), Value(Type(I32))
        ahead = [Value(value.type) for value in state]
        with builder.inside(Block()) as top:
            builder.op("copy_wait", pending=self.stages - 2)
            if any(map(is_wgmma, loop.op.inside())):
                builder.op("fence", kind="proxy")
            builder.op("barrier")  # the oldest slot has arrived, and nobody reads the one before it
            further = self.copy_ahead(writing, ahead)
            next_slot = arithmetic(builder, "add", reading, one)
            wraps = builder.value("gt", [next_slot, last_slot], Type(I1))
            next_slot = builder.value("select", [wraps, zero, next_slot], Type(I32))
            views = {
                each.load.result: each.view(builder, self.ring, reading) for each in self.staged
            }
        loop.body.substitute(views)
        self.rotation.finish(top, {item.load for item in self.staged})
        loop.carry(zero, reading, next_slot)
        loop.carry(last_slot, writing, reading)
        for carried in zip(state, ahead, further, strict=True):
            loop.carry(*carried)
        loop.op.attrs["has_ring"] = True

        builder.block.ops.append(loop.op)
        builder.op("ring_close", [self.ring])
        position = block.ops.index(loop.op)
        block.ops[position : position + 1] = builder.block.ops

    def prologue(self, slots: list[Value]) -> list[Value]:
        """Fills that range of slots, and gives the state that follows."""
        builder, loop = self.builder, self.loop
        self.rises = builder.value("gt", [loop.step, builder.const(0, loop.step.type)], Type(I1))
        runs = builder.value("lt", self.in_order(loop.start, loop.stop), Type(I1))
        initial = dict(zip(loop.carried, loop.initial, strict=True))
        state = [loop.start, runs, *(initial[argument] for argument in self.following)]
        types = [value.type for value in state]
        with builder.inside(Block([Type(I32), *types])) as body:
            slot, *carried = body.args
            builder.op("yield", self.copy_ahead(slot, carried))
        return builder.op("for", [*slots, *state], types, [body]).results

    def in_order(self, a: Value, b: Value) -> list[Value]:
        """`a` and `b` if the loop counts up, else `b` and `a`."""
        return [
            self.builder.value("select", [self.rises, *pair], a.type) for pair in ((a, b), (b, a))
        ]

    def copy_ahead(self, slot: Value, state: list[Value]) -> list[Value]:
        """Starts one iteration's copies, and gives the state of the next."""
        builder, (index, runs, *carried) = self.builder, state
        iteration = dict(zip([self.loop.index, *self.following], [index, *carried], strict=True))
        wanted = [*self.addressing, *self.following.values()]
        self.rotation.compute(builder, wanted, iteration, runs)
        for item in self.staged:
            operands = [iteration.get(value, value) for value in _addressing(item.load)]
            operands.append(item.view(builder, self.ring, slot))
            copy = Op("copy_tile", operands, location=item.load.location)
            restrict_mask(builder, copy, runs)
            builder.block.ops.append(copy)
        builder.op("copy_commit")
        # Distances are compared, because the next index may wrap around.
        next_index = arithmetic(builder, "add", index, self.loop.step)
        left, stride = (
            unsigned(builder, arithmetic(builder, "sub", *self.in_order(end, index)))
            for end in (self.loop.stop, next_index)
        )
        runs = arithmetic(builder, "and", runs, builder.value("gt", [left, stride], Type(I1)))
        return [next_index, runs, *(iteration.get(v, v) for v in self.following.values())]

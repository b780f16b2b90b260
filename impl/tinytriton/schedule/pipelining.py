"""Software pipelining: a loop copies its dots' operands to shared memory iterations ahead.

The ops that compute the addresses are duplicated, with loop-carried values of their own that run
ahead of the loop's.
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_plain_load, is_pure
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I1, I32, SCALARS, Type
from tinytriton.layout.accesses import Patterns
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Context
from tinytriton.passes.boxes import is_zero
from tinytriton.passes.emit import arithmetic, convert, restrict_mask
from tinytriton.passes.prefetch import prefetch_operands
from tinytriton.schedule.budget import estimate_registers
from tinytriton.schedule.rings import pack, stages_of
from tinytriton.schedule.structure import Structure, inputs

MIN_COPY_BYTES = 4
_MAX_REGISTERS_TO_PREFETCH = 128


class _CannotCopyError(Exception):
    pass


def pipeline_loops(kernel: Kernel, context: Context) -> None:
    structure, patterns = Structure(kernel), None
    for loop in reversed(structure.ops):
        if loop.name != "for" or loop.attrs.get("independent"):
            continue
        stages = stages_of(loop, kernel.attrs["max_stages"], context)
        loads = [
            op for op in loop.regions[0].ops if op.name == "load" and structure.is_multiplied(op)
        ]
        axes, ahead = {}, set()
        for load in loads:
            try:
                if stages < 2:
                    raise _CannotCopyError("num_stages is 1")
                patterns = patterns or Patterns(kernel, context)
                axis = _copy_axis(load, patterns, context)
                ahead |= _address_slice(loop, load, structure)
                axes[load] = axis
                context.applied("pipeline", load.location, f"copied {stages - 1} iterations ahead")
            except _CannotCopyError as error:
                context.missed("pipeline", load.location, str(error))
        if axes:
            early = [*axes, *(op for op in ahead if isinstance(op, Op) and op.name == "load")]
            structure.assume_apart("pipeline", early, loop.regions[0].walk())
            _Pipeliner(loop, axes, ahead, stages, context).rewrite(structure.blocks[loop])


def prefetch_the_rest(kernel: Kernel, context: Context) -> None:
    """Operands that no asynchronous copy can take come an iteration early, through registers."""
    if not context.enabled("prefetch") or context.options.num_stages < 2:
        return
    structure = Structure(kernel)
    loads = {op for op in structure.ops if op.name == "load" and structure.is_multiplied(op)}
    if loads and estimate_registers(structure, context) <= _MAX_REGISTERS_TO_PREFETCH:
        prefetch_operands(kernel, context, loads)


def _copy_axis(load: Op, patterns: Patterns, context: Context) -> int:
    type = load.result.type
    if not is_zero(load.operands[2]):
        raise _CannotCopyError("`other` is not zero")
    pattern = patterns.of(Op("copy_tile", load.operands))
    if pattern.vector * type.element.bytes < MIN_COPY_BYTES:
        raise _CannotCopyError("its addresses or its mask are not aligned to 4 bytes")
    if type.size * type.element.bytes < MIN_COPY_BYTES * WARP_SIZE * context.options.num_warps:
        raise _CannotCopyError("the tile is too small to give each thread 4 bytes")
    return pattern.axis


def _address_slice(loop: Op, load: Op, structure: Structure) -> set[Op | Value]:
    """The loop's ops and carried arguments that the load's addresses and mask depend on."""
    [body] = loop.regions
    inside, own = list(body.walk()), set(body.ops)
    nexts = dict(zip(body.args[1:], body.yielded, strict=True))
    found: set[Op | Value] = set()
    pending = load.operands[:2]
    obstacle = structure.obstacle(load, inside)
    while pending and not obstacle:
        value = pending.pop()
        if value in nexts and value not in found:
            found.add(value)
            pending.append(nexts[value])
        elif (op := value.op) is not None and op in own and op not in found:
            found.add(op)
            pending += inputs(op)
            if is_plain_load(op):
                obstacle = structure.obstacle(op, inside)
            elif not is_pure(op) or op.name == "dot":
                obstacle = f"its address comes from the loop's own {op.name}"
    if obstacle:
        raise _CannotCopyError(obstacle)
    return found


class _Pipeliner:
    def __init__(
        self, loop: Op, axes: dict[Op, int], ahead: set[Op | Value], stages: int, context: Context
    ) -> None:
        self.loop, self.body, self.stages, self.context = loop, loop.regions[0], stages, context
        self.cargo, self.slot_bytes = pack(axes, context)
        self.ops = [op for op in self.body.ops if op in ahead]
        self.carried = [i for i, argument in enumerate(self.body.args[1:]) if argument in ahead]
        self.builder = Builder(Block(), loop.location)

    def rewrite(self, block: Block) -> None:
        builder, loop, body = self.builder, self.loop, self.body
        start, stop, step = loop.operands[:3]
        ring = builder.value("ring", (), Type(I32), slots=self.stages, bytes=self.slot_bytes)
        zero, one, lead = (builder.const(n, Type(I32)) for n in (0, 1, self.stages - 1))
        self.rises = builder.value("gt", [step, builder.const(0, step.type)], Type(I1))
        runs = builder.value("lt", self.in_order(start, stop), Type(I1))
        state = [start, runs, *(loop.operands[3 + i] for i in self.carried)]
        types = [value.type for value in state]
        with builder.inside(Block([Type(I32), *types])) as first:
            builder.op("yield", self.copy_ahead(ring, first.args[0], first.args[1:]))
        state = builder.op("for", [zero, lead, one, *state], types, [first]).results

        added = [Value(type) for type in (Type(I32), Type(I32), *types)]
        reading, writing, *ahead = added
        with builder.inside(Block()) as top:
            builder.op("copy_wait", pending=self.stages - 2)
            if self.context.options.target.is_hopper:
                builder.op("fence", kind="proxy")
            builder.op("barrier")  # the oldest slot has arrived, and nobody reads the one before it
            ahead = self.copy_ahead(ring, writing, ahead)
            following = arithmetic(builder, "add", reading, one)
            wraps = builder.value("gt", [following, lead], Type(I1))
            following = builder.value("select", [wraps, zero, following], Type(I32))
            views = {item.load.result: item.view(builder, ring, reading) for item in self.cargo}
        body.substitute(views)
        body.ops = top.ops + [op for op in body.ops if not (op.results and op.results[0] in views)]
        body.args += added
        body.ops[-1].operands += [following, reading, *ahead]
        loop.operands += [zero, lead, *state]
        loop.results += [Value(value.type, loop) for value in added]
        loop.attrs["stages"] = self.stages
        builder.block.ops.append(loop)
        builder.op("ring_close", [ring])
        position = block.ops.index(loop)
        block.ops[position : position + 1] = builder.block.ops

    def in_order(self, a: Value, b: Value) -> list[Value]:
        """`a` and `b` if the loop counts up, else `b` and `a`."""
        return [
            self.builder.value("select", [self.rises, *pair], a.type) for pair in ((a, b), (b, a))
        ]

    def copy_ahead(self, ring: Value, slot: Value, state: list[Value]) -> list[Value]:
        """Starts one iteration's copies. The state is its index, whether it runs, and the rest."""
        builder, body = self.builder, self.body
        index, runs, *carried = state
        mapping = {body.args[1 + i]: value for i, value in zip(self.carried, carried, strict=True)}
        mapping[body.args[0]] = index
        for op in self.ops:
            copy = op.clone(mapping)
            if copy.name == "load":
                restrict_mask(builder, copy, runs)
            builder.block.ops.append(copy)
        for item in self.cargo:
            operands = [mapping.get(value, value) for value in item.load.operands[:2]]
            copy = Op(
                "copy_tile",
                [*operands, item.view(builder, ring, slot)],
                location=item.load.location,
            )
            restrict_mask(builder, copy, runs)
            builder.block.ops.append(copy)
        builder.op("copy_commit")
        # Distances are compared, because the next index may wrap around.
        _, stop, step = self.loop.operands[:3]
        unsigned = Type(SCALARS[f"u{index.type.element.bits}"])
        following = arithmetic(builder, "add", index, step)
        left, stride = (
            convert(builder, arithmetic(builder, "sub", *self.in_order(end, index)), unsigned)
            for end in (stop, following)
        )
        runs = arithmetic(builder, "and", runs, builder.value("gt", [left, stride], Type(I1)))
        nexts = [body.yielded[i] for i in self.carried]
        return [following, runs, *(mapping.get(value, value) for value in nexts)]

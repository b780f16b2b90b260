"""Pairs persistent blocks into clusters, which fetch a tile once when both need it.

    for ... {over_programs=True} (%n) {     for ... {over_programs=True} (%n) {
      %y = mul %n, %rows                      %partner = xor %n, <1>
      %a = box_load %x, %y          ->        %y = mul %n, %rows
    }                                         %theirs = mul %partner, %rows
                                              %same = eq %y, %theirs
                                              %a = box_load %x, %y, %same {paired=True}
                                            }

Which programs share a tile is the user's business, so nothing is assumed: each block also works
out its partner's coordinates, and compares them with its own. It does the same for each branch and
loop around a load. Partners that go different ways, as at the padding that ends a grid, have their
rings at different slots from then on, so they part for good.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from tinytriton.analysis.effects import is_plain_load, is_pure, writes
from tinytriton.analysis.slices import Slice, backward_slice
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.scheduled_ops import FETCHES
from tinytriton.ir.types import I1, Type
from tinytriton.ir.views import Access, Loop, steering
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic
from tinytriton.schedule.structure import Structure
from tinytriton.targets import Feature

MIN_TILE_BYTES = 16 * 1024  # below this, the partners' waits for each other cost more than it saves


def pair_blocks(kernel: Kernel, context: Context) -> None:
    if not (kernel.launch.persistent and context.options.target.has(Feature.CLUSTERS)):
        return
    structure = Structure(kernel, context)
    programs = next(op for op in kernel.body.ops if op.attrs.get("over_programs"))
    loads = [op for op in structure.ops if op.name in FETCHES]
    looped = [op for op in loads if _placing(op) and len(structure.loops_around(op)) > 1]
    large = [op for op in looped if op.result.type.bytes >= MIN_TILE_BYTES]
    if not large:
        reason = f"it has no boxes of {MIN_TILE_BYTES} bytes"
        context.missed("multicast", loads[0].location, reason)
        return
    controls = [op for op in programs.inside() if not {*loads}.isdisjoint(op.inside())]
    compared = {op: steering(op) for op in controls} | {op: _placing(op) for op in large}
    wanted = [value for values in compared.values() for value in values]
    needed = backward_slice(wanted, partial(_may_repeat, structure))
    given = {*structure.parameters, *(Loop(op).index for op in structure.ops if op.name == "for")}
    if any(op.name == "while" for op in controls) or not _follows_from(needed, given):
        reason = "a block cannot work out which tiles its neighbour loads"
        context.missed("multicast", large[0].location, reason)
        return
    body, program = Loop(programs).body, Loop(programs).index
    top = Builder(Block(), programs.location)
    _Partner({program: arithmetic(top, "xor", program, 1)}, needed, compared).follow(body, None)
    body.ops = top.block.ops + body.ops
    kernel.require(cluster=2)
    for load in large:
        context.applied("multicast", load.location, "two blocks that need one tile fetch half each")


def _placing(load: Op) -> list[Value]:
    """What says which box it loads."""
    return {"box_load": load.operands[:], "guarded_load": load.operands[2:]}.get(load.name, [])


def _may_repeat(structure: Structure, op: Op) -> bool:
    """The producer repeats these loads too, so the launch checks what the kernel cannot."""
    if not is_plain_load(op):
        return is_pure(op)
    return not any(writes(other) and structure.share_argument(op, other) for other in structure.ops)


def _follows_from(needed: Slice, given: set[Value]) -> bool:
    return all(v in given or (v.op in needed.ops and not v.type.shape) for v in needed.values)


class _Partner:
    """Computes the partner's values beside the block's own."""

    def __init__(
        self, theirs: dict[Value, Value], needed: Slice, compared: dict[Op, list[Value]]
    ) -> None:
        self.theirs, self.needed, self.compared = theirs, needed, compared

    def follow(self, block: Block, is_here: Value | None) -> None:
        """`is_here` says whether the partner runs the block too, unless that is certain."""
        ops, block.ops = block.ops, []
        for op in ops:
            builder = Builder(block, op.location)
            if op in self.compared and op.regions:
                self.follow_regions(builder, op, is_here)
            elif op in self.compared:
                op.operands.append(self.agrees(builder, self.compared[op]))
                op.attrs["paired"] = True
            block.ops.append(op)
            if op in self.needed.ops and self.differs(op.operands):
                copy = op.clone(self.theirs)
                if op.name == "load" and is_here:
                    Access(copy).mask = arithmetic(builder, "and", Access(copy).mask, is_here)
                block.ops.append(copy)

    def follow_regions(self, builder: Builder, op: Op, is_here: Value | None) -> None:
        if self.differs(self.compared[op]):
            is_here = builder.value("in_step", [self.agrees(builder, self.compared[op])], Type(I1))
        for region in op.regions:
            self.follow(region, is_here)

    def differs(self, values: Sequence[Value]) -> bool:
        return not self.theirs.keys().isdisjoint(values)

    def agrees(self, builder: Builder, values: Sequence[Value]) -> Value:
        tests = [builder.value("eq", [own, self.theirs.get(own, own)], Type(I1)) for own in values]
        return reduce(lambda a, b: arithmetic(builder, "and", a, b), tests)

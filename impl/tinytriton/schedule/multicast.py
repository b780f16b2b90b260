"""Pairs persistent blocks into clusters, which fetch a tile once when both need it.

    for ... {over_programs=True} (%n) {     for ... {over_programs=True} (%n) {
      %y = mul %n, %rows                      %partner = xor %n, <1>
      %a = box_load %x, %y          ->        %y = mul %n, %rows
    }                                         %theirs = mul %partner, %rows
                                              %same = eq %y, %theirs
                                              %a = box_load %x, %y, %same {paired=True}
                                            }

Which programs share a tile is the user's business, so nothing is assumed: each producer also works
out its partner's coordinates, and compares them with its own.
"""

from __future__ import annotations

from functools import reduce

from tinytriton.analysis.effects import is_pure
from tinytriton.analysis.slices import backward_slice
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.scheduled_ops import FETCHES
from tinytriton.ir.types import I1, Type
from tinytriton.ir.views import Loop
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
    looped = [op for op in loads if op.name == "box_load" and len(structure.loops_around(op)) > 1]
    large = [
        op for op in looped if op.result.type.size * op.result.type.element.bytes >= MIN_TILE_BYTES
    ]
    if not large:
        context.missed(
            "multicast", loads[0].location, f"its tiles are under {MIN_TILE_BYTES} bytes"
        )
        return
    if not all(_keeps_step(load, programs, structure) for load in loads):
        context.missed(
            "multicast", large[0].location, "two programs may load different numbers of tiles"
        )
        return
    body, program = Loop(programs).body, Loop(programs).index
    top = Builder(Block(), programs.location)
    _compare_with_partner(body, {program: arithmetic(top, "xor", program, 1)}, set(large))
    body.ops = top.block.ops + body.ops
    kernel.require(cluster=2)
    for load in large:
        context.applied("multicast", load.location, "two blocks that need one tile fetch half each")


def _keeps_step(load: Op, programs: Op, structure: Structure) -> bool:
    """Whether partners reach `load` equally often, and each can work out where the other loads."""
    loops = [op for op in structure.loops_around(load) if op.name == "for" and op is not programs]
    counters = [Loop(op).index for op in loops]
    coordinates = load.operands if load.name == "box_load" else []
    known, program = {*structure.parameters, *counters}, Loop(programs).index
    bounds = structure.steering_around(load, within=programs)
    return _follow_from(bounds, known) and _follow_from(coordinates, known | {program})


def _follow_from(values: list[Value], given: set[Value]) -> bool:
    """Whether scalar arithmetic alone gives those values."""
    found = backward_slice(values, is_pure)
    return all(v in given or (v.op in found.ops and not v.type.shape) for v in found.values)


def _compare_with_partner(block: Block, partner: dict[Value, Value], loads: set[Op]) -> None:
    ops, block.ops = block.ops, []
    for op in ops:
        if op in loads:
            builder = Builder(block, op.location)
            pairs = [(own, partner.get(own, own)) for own in op.operands]
            tests = [builder.value("eq", pair, Type(I1)) for pair in pairs]
            op.operands.append(reduce(lambda a, b: arithmetic(builder, "and", a, b), tests))
            op.attrs["paired"] = True
        block.ops.append(op)
        if op.name in ("for", "while", "if"):
            for region in op.regions:
                _compare_with_partner(region, partner, loads)
        elif (
            is_pure(op)
            and not op.results[0].type.shape
            and not partner.keys().isdisjoint(op.operands)
        ):
            block.ops.append(op.clone(partner))

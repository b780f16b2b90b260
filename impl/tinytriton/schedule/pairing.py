"""Pairs persistent blocks into clusters, which fetch a tile once when both need it.

Which programs share a tile is the user's business, so nothing is assumed: each producer also works
out its partner's coordinates, and compares them with its own.
"""

from __future__ import annotations

from functools import reduce

from tinytriton.analysis.effects import is_pure
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I1, Type
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic
from tinytriton.schedule.structure import Structure, steering

MIN_TILE_BYTES = 16 * 1024  # below this, the partners' waits for each other cost more than it saves


def pair_blocks(kernel: Kernel, context: Context) -> None:
    if not kernel.attrs.get("persistent"):
        return
    structure = Structure(kernel)
    programs = next(op for op in kernel.body.ops if op.attrs.get("independent"))
    loads = [op for op in structure.ops if op.name == "box_load"]
    looped = [op for op in loads if len(structure.loops_around(op)) > 1]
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
    [body] = programs.regions
    with (builder := Builder(body, programs.location)).inside(Block()) as top:
        partner = {body.args[0]: arithmetic(builder, "xor", body.args[0], 1)}
    _compare_with_partner(body, partner, set(large))
    body.ops[:0] = top.ops
    kernel.attrs["cluster"] = 2
    for load in large:
        context.applied("multicast", load.location, "two blocks that need one tile fetch half each")


def _keeps_step(load: Op, programs: Op, structure: Structure) -> bool:
    """Whether partners reach `load` equally often, and each can work out where the other loads."""
    known = {*structure.parameters}
    known.update(loop.regions[0].args[0] for loop in structure.loops_around(load)[:-1])
    bounds, op = [], load
    while (op := structure.parents[op]) is not programs:
        bounds += steering(op)
    program = programs.regions[0].args[0]
    return _follow_from(bounds, known) and _follow_from(load.operands, known | {program})


def _follow_from(values: list[Value], given: set[Value]) -> bool:
    """Whether scalar arithmetic alone gives those values."""
    pending, known = list(values), set(given)
    while pending:
        if (value := pending.pop()) not in known:
            if value.op is None or value.type.shape or not is_pure(value.op):
                return False
            known.add(value)
            pending += value.op.operands
    return True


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
        if op.name in ("for", "if"):
            for region in op.regions:
                _compare_with_partner(region, partner, loads)
        elif (
            is_pure(op)
            and not op.results[0].type.shape
            and not partner.keys().isdisjoint(op.operands)
        ):
            block.ops.append(op.clone(partner))

"""Inserts `copy` ops wherever a tile must stand in memory of its own. Only this backend has them.

    %c = dot %a, %b, %acc   : f16    ->    %wide_a = cast %a : f32
                                           %wide_b = cast %b : f32
                                           %panels = copy %wide_b {panels}
                                           %c = dot %wide_a, %panels, %acc

A copy follows its operand at once, so it usually joins the loop that computes that, and is free.
"""

from __future__ import annotations

from collections import defaultdict

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.views import LOOPS, Dot, Loop
from tinytriton.passes.emit import convert


def stage(body: Block) -> None:
    followers: dict[Value, Block] = defaultdict(Block)
    for op in list(body.walk()):
        if op.name == "dot":
            _stage_factors(Dot(op), followers)
        elif op.name == "gather":
            source = op.operands[0]
            op.operands[0] = _copy(Builder(followers[source], op.location), source)
    _insert(body, followers)


def _copy(builder: Builder, value: Value, **attributes: bool) -> Value:
    return builder.value("copy", [value], value.type, **attributes) if value.type.shape else value


def _is_computed(value: Value) -> bool:
    """Whether it surely gets a buffer, where index arithmetic and views are computed again."""
    name = value.op.name if value.op else ""
    is_float = value.type.element.kind == "float"
    return name in ("dot", "load", "reduce", "scan") or (name in ELEMENTWISE and is_float)


def _stage_factors(dot: Dot, followers: dict[Value, Block]) -> None:
    element = dot.acc.type.element
    left, right = (Builder(followers[factor], dot.op.location) for factor in dot.factors)
    a = convert(left, dot.a, dot.a.type.of(element))
    dot.a = a if _is_computed(a) else _copy(left, a)
    dot.b = _copy(right, convert(right, dot.b, dot.b.type.of(element)), panels=True)


def _insert(block: Block, followers: dict[Value, Block]) -> None:
    ops, block.ops = block.ops, [op for value in block.args for op in followers[value].ops]
    for op in ops:
        builder = Builder(block, op.location)
        if op.name in (*LOOPS, "if"):
            for region in op.regions:
                _insert(region, followers)
            _stage_control(op, builder)
        block.ops += [op, *(each for value in op.results for each in followers[value].ops)]


def _stage_control(op: Op, before: Builder) -> None:
    """Each tile that enters or leaves a region gets a value of its own, to be given a buffer."""
    if op.name in LOOPS:
        loop = Loop(op)
        op.operands = [*loop.bounds, *(_copy(before, value) for value in loop.initial)]
    for region in op.regions:
        end, builder = region.ops.pop(), Builder(region, op.location)
        own = {value for each in region.ops for value in each.results if _is_computed(value)}
        for position, value in enumerate(end.operands):
            if value in own:
                own.remove(value)
            else:
                end.operands[position] = _copy(builder, value)
        region.ops.append(end)

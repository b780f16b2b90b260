"""Replaces a loop-carried tile that only moves by a scalar with that scalar's running total.

`pointers += step` then costs one register rather than two per element, and the tile has no
layout of its own to keep.
"""

from __future__ import annotations

from tinytriton.analysis.flow import carried_arguments
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import I64, Type
from tinytriton.options import Context
from tinytriton.passes.emit import convert


def carry_scalars(kernel: Kernel, context: Context) -> None:
    _visit(kernel.body)


def _visit(block: Block) -> None:
    ops, block.ops = block.ops, []
    for op in ops:
        for region in op.regions:
            _visit(region)
        after = Block()
        if op.name == "for":
            for position in range(len(op.results)):
                _rewrite(op, position, Builder(block, op.location), Builder(after, op.location))
        block.ops += [op, *after.ops]


def _uniform(value: Value) -> Value | None:
    """The scalar, or the constant, that fills a tile."""
    while value.op is not None and value.op.name in ("broadcast", "reshape"):
        value = value.op.operands[0]
    return value if not value.type.shape or constant_of(value) is not None else None


def _steps(argument: Value, value: Value) -> list[Value] | None:
    """The scalars that are added to `argument` to give `value`."""
    steps = []
    while value is not argument:
        if (op := value.op) is None or op.name not in ("add", "addptr", "hint"):
            return None
        if op.name == "hint":
            value = op.operands[0]
            continue
        value, amount = op.operands
        if _uniform(amount) is None:
            value, amount = amount, value
        if (step := _uniform(amount)) is None:
            return None
        steps.append(step)
    return steps


def _rewrite(loop: Op, position: int, before: Builder, after: Builder) -> None:
    [body] = loop.regions
    argument, initial = carried_arguments(loop, body)[position], loop.operands[3 + position]
    if not argument.type.shape or argument.type.element.kind not in ("pointer", "int", "uint"):
        return
    if (steps := _steps(argument, body.yielded[position])) is None:
        return
    is_pointer = argument.type.element.kind == "pointer"
    scalar = Type(I64 if is_pointer else argument.type.element)

    def define(builder: Builder, tile: Value, total: Value) -> None:
        spread = builder.value("broadcast", [total], Type(scalar.element, tile.type.shape))
        tile.op = builder.op("addptr" if is_pointer else "add", [initial, spread])
        tile.op.results = [tile]

    loop.operands[3 + position] = before.const(0, scalar)
    total = body.args[1 + position] = Value(scalar)
    result, loop.results[position] = loop.results[position], Value(scalar, loop)
    define(after, result, loop.results[position])
    *ops, end = body.ops
    body.ops, inside = [], Builder(body, loop.location)
    define(inside, argument, total)
    body.ops += ops
    for step in steps:
        amount = inside.const(constant_of(step), scalar) if step.type.shape else step
        total = inside.value("add", [total, convert(inside, amount, scalar)], scalar)
    end.operands[position] = total
    body.ops.append(end)

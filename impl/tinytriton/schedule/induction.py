"""Replaces a loop-carried tile that only moves by a scalar with that scalar's running total.

    for ..., %start (%i, %p) {              for ..., %zero (%i, %moved) {
      ...                                     %p = addptr %start, <%moved>
      %next = addptr %p, <%step>    ->        ...
      yield %next                             yield <%moved + %step>
    }                                       }

That costs one register rather than two per element, and the tile has no layout of its own to keep.
"""

from __future__ import annotations

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Value, constant_of
from tinytriton.ir.types import I64, Type
from tinytriton.ir.views import Loop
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
                _rewrite(
                    Loop(op), position, Builder(block, op.location), Builder(after, op.location)
                )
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


def _rewrite(loop: Loop, position: int, before: Builder, after: Builder) -> None:
    tile, initial, result = (
        loop.carried[position],
        loop.initial[position],
        loop.op.results[position],
    )
    if not tile.type.shape or tile.type.element.kind not in ("pointer", "int", "uint"):
        return
    if (steps := _steps(tile, loop.following[position])) is None:
        return
    is_pointer = tile.type.element.kind == "pointer"
    scalar = Type(I64 if is_pointer else tile.type.element)

    def define(builder: Builder, old: Value, total: Value) -> None:
        """Makes `old` the result of moving the initial tile, so that its users need no change."""
        spread = builder.value("broadcast", [total], Type(scalar.element, old.type.shape))
        old.op = builder.op("addptr" if is_pointer else "add", [initial, spread])
        old.op.results = [old]

    total = Value(scalar)
    define(after, result, loop.replace_carried(position, before.const(0, scalar), total))
    *work, end = loop.body.ops
    inside = Builder(Block(), loop.op.location)
    define(inside, tile, total)
    inside.block.ops += work
    for step in steps:
        amount = inside.const(constant_of(step), scalar) if step.type.shape else step
        total = inside.value("add", [total, convert(inside, amount, scalar)], scalar)
    loop.body.ops = [*inside.block.ops, end]
    loop.following[position] = total

"""Pieces of tile IR that several passes build."""

from __future__ import annotations

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Op, Value, constant_of
from tinytriton.ir.types import I1, SCALARS, Type


def arithmetic(builder: Builder, name: str, a: Value, b: Value | int) -> Value:
    operand = b if isinstance(b, Value) else builder.const(b, a.type)
    return builder.value(name, (a, operand), a.type)


def in_range(builder: Builder, loop: Op, index: Value) -> Value:
    """Whether `index` is short of the end of a `for` whose step is a constant."""
    _, stop, step = loop.operands[:3]
    return builder.value("lt" if constant_of(step) > 0 else "gt", (index, stop), Type(I1))


def has_next(builder: Builder, loop: Op, index: Value) -> Value:
    """Whether another iteration follows the one at `index`, even if `index + step` would wrap."""
    stop, step = loop.operands[1], constant_of(loop.operands[2])
    left = arithmetic(builder, "sub", *((stop, index) if step > 0 else (index, stop)))
    left = convert(builder, left, _unsigned(left))
    return builder.value("gt", (left, builder.const(abs(step), left.type)), Type(I1))


def _unsigned(value: Value) -> Type:
    return Type(SCALARS[f"u{value.type.element.bits}"])


def distance_to_end(builder: Builder, loop: Op) -> Value:
    """How far a `for` with a constant step has to go, 0 if nowhere. Unsigned, so that it fits."""
    start, stop, step = loop.operands[:3]
    low, high = (start, stop) if constant_of(step) > 0 else (stop, start)
    distance = arithmetic(builder, "sub", arithmetic(builder, "max", low, high), low)
    return convert(builder, distance, _unsigned(start))


def convert(builder: Builder, value: Value, type: Type) -> Value:
    return value if value.type == type else builder.value("cast", (value,), type)


def restrict_mask(builder: Builder, load: Op, condition: Value) -> None:
    """Makes the load touch nothing unless the scalar `condition` holds."""
    mask = load.operands[1]
    if mask.type.shape:
        condition = builder.value("broadcast", (condition,), mask.type)
    load.operands[1] = (
        condition if constant_of(mask) else arithmetic(builder, "and", mask, condition)
    )


def copy_iteration(builder: Builder, body: Block, arguments: list[Value]) -> list[Value]:
    """Appends a copy of a loop's body, and gives what it yields."""
    mapping = dict(zip(body.args, arguments, strict=True))
    builder.block.ops += [op.clone(mapping) for op in body.ops[:-1]]
    return [mapping.get(value, value) for value in body.yielded]

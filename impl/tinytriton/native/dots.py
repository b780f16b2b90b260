"""Matrix products, one block of the result at a time, held in registers over the whole depth.

The right operand is kept in *panels*: strips of a block's width, each contiguous, so that one stays
in the nearest cache while the rows of the left operand pass by.
"""

from __future__ import annotations

from functools import partial

from tinytriton.ir.types import Type
from tinytriton.ir.views import Dot
from tinytriton.native.elements import Elements
from tinytriton.native.fusion import Step
from tinytriton.native.indices import LANE_BITS, Index, bits_of_axis, counted, fixed, lanes, log2
from tinytriton.native.nests import keep, visit
from tinytriton.native.vectors import Vector

_UNROLLED_BITS = 2  # of the depth


def _column_bits(elements: Elements, type: Type) -> int:
    """Of one block."""
    if not elements.context.enabled("vector-loops"):
        return 0
    two_registers = 2 * elements.code.processor.register_bytes // type.element.bytes
    return min(log2(type.shape[-1]), max(LANE_BITS, log2(two_registers)))


def panel_order(elements: Elements, type: Type) -> tuple[int, ...]:
    rank, within = len(type.shape), _column_bits(elements, type)
    depth, columns = bits_of_axis(type.shape, rank - 2), bits_of_axis(type.shape, rank - 1)
    return (*columns[:within], *depth, *columns[within:], *range(depth.stop, log2(type.size)))


def _row_bits(elements: Elements, type: Type) -> int:
    """Half of the registers hold sums."""
    if not elements.context.enabled("blocked-dot"):
        return 0
    processor = elements.code.processor
    room = processor.registers // 2 * processor.register_bytes // type.element.bytes
    return min(log2(type.shape[-2]), 3, max(0, log2(room) - _column_bits(elements, type)))


def write_dot(elements: Elements, step: Step) -> None:
    dot, code, type = Dot(step.root), elements.code, step.root.result.type
    batch_bits, row_bits, column_bits = map(log2, (1, *type.shape)[-3:])
    block_rows, block_columns = _row_bits(elements, type), _column_bits(elements, type)
    depth_bits = log2(dot.a.type.shape[-1])
    unrolled, elements.width = min(depth_bits, _UNROLLED_BITS), 1 << block_columns
    if block_rows:
        message = f"a block of {1 << block_rows} by {elements.width} stays in registers"
        elements.context.applied("blocked-dot", dot.op.location, message)

    def over(bits: int, body: partial[None]) -> None:
        code.repeat(1 << bits, lambda counter: body(counted(counter, bits)))

    def panels(batch: Index) -> None:
        over(column_bits - block_columns, partial(blocks, batch))

    def blocks(batch: Index, panel: Index) -> None:
        over(row_bits - block_rows, partial(block, batch, lanes(block_columns) + panel))

    def block(batch: Index, columns: Index, upper: Index) -> None:
        rows = [fixed(row, block_rows) + upper + batch for row in range(1 << block_rows)]

        def add_products(turn: Vector, sums: list[Vector]) -> list[Vector]:
            for offset in range(1 << unrolled):
                depth = fixed(offset, unrolled) + counted(turn, depth_bits - unrolled)
                right = elements.at(dot.b, columns + depth + batch)
                lefts = [elements.at(dot.a, depth + row) for row in rows]
                sums = [_multiply_add(a, right, c) for a, c in zip(lefts, sums, strict=True)]
            return sums

        start = partial(elements.at, dot.acc)
        sums = [visit(elements, step, columns + row, start).spread(elements.width) for row in rows]
        sums = code.loop(1 << depth_bits - unrolled, add_products, sums)
        for row, total in zip(rows, sums, strict=True):
            keep(elements, dot.op.result, columns + row, total)

    over(batch_bits, partial(panels))


def _multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    return a.intrinsic("fmuladd", b, c) if a.element.kind == "float" else a * b + c

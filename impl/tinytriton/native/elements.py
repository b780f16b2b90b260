"""Writes the code for a tile's elements at an index, through any views and recomputed ops."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.types import I32
from tinytriton.native import arithmetic
from tinytriton.native.buffers import Buffer
from tinytriton.native.casts import cast
from tinytriton.native.fusion import VIEWS, Plan
from tinytriton.native.indices import (
    FIXED,
    Index,
    by_axis,
    element_numbers,
    first_element,
    fixed,
    joined,
    lane_offsets,
)
from tinytriton.native.inline_ptx import translate_asm
from tinytriton.native.maths import call_function
from tinytriton.native.vectors import Code, Vector, widest
from tinytriton.options import Context


class Elements:
    def __init__(self, code: Code, plan: Plan, context: Context) -> None:
        self.code, self.plan, self.context = code, plan, context
        self.scalars: dict[Value, Vector] = {}
        self.buffers: dict[Value, Buffer] = {}
        self.width = 1  # the lanes of the loop that is being written
        self.ahead: dict[str, str] = {}  # the counter of a tile's rows, and that of a later row
        self.program_id: list[Vector] = []
        self.grid: list[Vector] = []

    def at(self, value: Value, index: Index = ()) -> Vector:
        """A scalar, if the lanes all have the same element."""
        if value in self.scalars:
            return self.scalars[value]
        known = self.code.recall((value, index, self.width))
        return self.define(value, index, self._find(value, index)) if known is None else known

    def define(self, value: Value, index: Index, result: Vector) -> Vector:
        self.code.remember((value, index, self.width), result)
        return result

    def _find(self, value: Value, index: Index) -> Vector:
        op = value.op
        if op is None or op not in self.plan.recomputed:
            return self.buffers[value].read(index, self.width)
        if op.name == "arange":
            first = first_element(self.code, index).resize(I32) + int(op.attrs["start"])
            return first + self.code.constants(lane_offsets(index, self.width), I32)
        if seen := through_view(value, index):
            return self.at(*seen)
        if op.name == "join":
            a, b = (self.at(operand, index[1:]) for operand in op.operands)
            return element_numbers(self.code, index[:1], self.width).equals(0).select(a, b)
        return self.compute(op, [self.at(operand, index) for operand in op.operands])

    def compute(self, op: Op, operands: Sequence[Vector]) -> Vector:
        """The result of an elementwise op."""
        element = op.result.type.element
        match op.name:
            case "const":
                return self.code.constant(op.attrs["value"], element)
            case "program_id":
                return self.program_id[int(op.attrs["axis"])]
            case "num_programs":
                return self.grid[int(op.attrs["axis"])]
            case "copy" | "hint":
                return operands[0]
            case "cast":
                return cast(operands[0], element, op.attrs.get("rounding"))
            case "bitcast":
                return operands[0].view(element)
            case "min" | "max":
                extreme = arithmetic.minimum if op.name == "min" else arithmetic.maximum
                return extreme(*operands, nan=op.attrs.get("nan", False))
            case "math":
                return call_function(op, widest(*operands), self.context)
        return arithmetic.PLAIN_OPS[op.name](*operands)

    def assembly(self, op: Op, operands: Sequence[list[Vector]]) -> list[list[Vector]]:
        """For each operand and result, the elements of a group."""
        return translate_asm(op, operands, self.program_id, self.grid, self.code)

    def combine(self, region: Block, left: list[Vector], right: list[Vector]) -> list[Vector]:
        """Applies the function of a reduction or a scan."""
        known = dict(zip(region.args, left + right, strict=True))

        def read(values: list[Value]) -> list[Vector]:
            return [known[value] if value in known else self.at(value) for value in values]

        for op in region.ops[:-1]:
            if op.name == "asm":
                groups = self.assembly(op, [[x] * op.attrs["pack"] for x in read(op.operands)])
                known.update(zip(op.results, (group[0] for group in groups), strict=True))
            else:
                known[op.result] = self.compute(op, read(op.operands))
        return [result.spread(left[0].width) for result in read(region.yielded)]


def through_view(value: Value, index: Index) -> tuple[Value, Index] | None:
    """If a view made the value, the one operand that has those elements, and where."""
    op = value.op
    if op is None or op.name not in VIEWS:
        return None
    source = op.operands[0]
    match op.name:
        case "broadcast":
            axes = zip(by_axis(index, value.type.shape), source.type.shape, strict=False)
            return source, joined(bits for bits, size in axes if size > 1)
        case "permute":
            moved = dict(zip(op.attrs["order"], by_axis(index, value.type.shape), strict=True))
            return source, joined(moved[axis] for axis in sorted(moved))
        case "split":
            return source, fixed(op.results.index(value), 1) + index
        case "join":
            return (op.operands[index[0].number], index[1:]) if index[0].source == FIXED else None
    return source, index

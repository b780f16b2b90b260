"""Chooses each dot's instruction, and the layouts that the instruction needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tinytriton.ir.core import Op
from tinytriton.ir.roles import WARPGROUP
from tinytriton.layout.linear import (
    LANE_BITS,
    Bases,
    Layout,
    Shape,
    axis_bits,
    dealt,
    log2,
    padded,
    without,
)
from tinytriton.options import Context

FRAGMENT_BYTES = 32  # the depth of every tensor-core instruction
WGMMA_ROWS = 64
WGMMA_MAX_COLUMNS = 256

Instruction = Literal["fma", "mma", "wgmma"]


def choose_instruction(dot: Op, context: Context) -> tuple[Instruction, str]:
    """The fastest instruction that can run `dot`, and why no faster one can."""
    a, b, _ = (operand.type for operand in dot.operands)
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if not context.enabled("tensor-cores"):
        return "fma", ""
    if a.element.bits == 64 or (a.element.bits == 32 and dot.attrs.get("precision") != "tf32"):
        return "fma", f"tensor cores cannot multiply {a.element} at full precision"
    if depth * a.element.bytes < FRAGMENT_BYTES:
        return "fma", f"the inner size {depth} is under {FRAGMENT_BYTES // a.element.bytes}"
    if not (context.options.target.is_hopper and context.enabled("wgmma")):
        return "mma", ""
    if len(a.shape) != 2 or rows < WGMMA_ROWS or columns < 16:
        return "mma", f"wgmma needs one matrix of at least {WGMMA_ROWS}x16"
    if context.options.num_warps % WARPGROUP:
        return "mma", f"wgmma needs num_warps of at least {WARPGROUP}"
    if is_fp8(dot) and dot.attrs.get("imprecise", depth + 1) in range(depth + 1):
        return "mma", "max_num_imprecise_acc asks for more exact sums than fp8 wgmma gives"
    return "wgmma", ""


def is_wgmma(op: Op) -> bool:
    return op.name == "dot" and op.attrs["instruction"] == "wgmma"


def is_fp8(dot: Op) -> bool:
    element = dot.operands[0].type.element
    return element.kind == "float" and element.bits == 8


@dataclass(frozen=True)
class DotBits:
    """The index bits of a dot's three tiles, by the axis of the product that they count."""

    a_shape: Shape
    b_shape: Shape

    @classmethod
    def of(cls, dot: Op) -> DotBits:
        return cls(dot.operands[0].type.shape, dot.operands[1].type.shape)

    @property
    def shape(self) -> Shape:
        return (*self.a_shape[:-1], self.b_shape[-1])

    @property
    def rows(self) -> Bases:
        return axis_bits(self.shape, -2)

    @property
    def columns(self) -> Bases:
        return axis_bits(self.shape, -1)

    @property
    def batch(self) -> Bases:
        return axis_bits(self.shape, 0) if len(self.shape) == 3 else ()

    @property
    def a_depth(self) -> Bases:
        return axis_bits(self.a_shape, -1)

    @property
    def b_depth(self) -> Bases:
        return axis_bits(self.b_shape, -2)

    @property
    def to_a(self) -> dict[int, int]:
        """The bit of `a` that each row and batch bit of the result stands for."""
        return {bit: bit // self.shape[-1] * self.a_shape[-1] for bit in self.rows + self.batch}

    @property
    def to_b(self) -> dict[int, int]:
        batch = {bit: bit // self.shape[-2] * self.b_shape[-2] for bit in self.batch}
        return batch | {bit: bit for bit in self.columns}


def result_layout(bits: DotBits, instruction: Instruction, warps: int, by_rows: bool) -> Layout:
    """`by_rows` keeps each row within a warp, which suits a result that feeds another dot."""
    if instruction == "fma":
        return _patch_layout(bits, warps)
    # A tile smaller than the instruction is repeated to fill it.
    rows, columns = padded(bits.rows, 4), padded(bits.columns, 3)
    more_rows, more_columns = list(bits.rows[4:]), list(bits.columns[3:])
    spread = list(bits.batch)
    while len(spread) < log2(warps) and (more_rows or more_columns):
        taller = by_rows or instruction == "wgmma" or len(more_rows) >= len(more_columns)
        spread.append(more_rows.pop(0) if more_rows and taller else more_columns.pop())
    registers = (columns[0], rows[3], *more_columns, *more_rows, *spread[log2(warps) :])
    return Layout(
        without(registers, ()), (*columns[1:], *rows[:3]), padded(tuple(spread), log2(warps))
    )


def _patch_layout(bits: DotBits, warps: int) -> Layout:
    """Gives each thread a near-square patch, so that it reuses what it reads of both operands."""
    rows, columns = list(bits.rows), list(bits.columns)
    spare = len(rows) + len(columns) + len(bits.batch) - LANE_BITS - log2(warps)
    registers: list[int] = []
    while len(registers) < spare and (rows or columns):
        if columns and (len(registers) % 2 == 0 or not rows):
            registers.append(columns.pop(0 if len(registers) < 4 else -1))
        else:
            registers.append(rows.pop())
    return dealt(tuple(registers), (*columns, *rows, *bits.batch), warps)


def fragment_bits(depth: Bases, element_bytes: int) -> tuple[Bases, Bases, int, Bases]:
    """Splits the inner axis: within a word, across lanes, the second word, and further steps."""
    packed = log2(4 // element_bytes)
    return depth[:packed], depth[packed : packed + 2], depth[packed + 2], depth[packed + 3 :]


def left_layout(bits: DotBits, result: Layout, element_bytes: int) -> Layout:
    word, lanes, second, steps = fragment_bits(bits.a_depth, element_bytes)
    rows = result.renamed(bits.to_a)
    lower = tuple(bits.to_a[bit] for bit in bits.rows[3:4])
    registers = (*word, *lower, second, *steps, *without(rows.registers, lower))
    return Layout(registers, (*lanes, *rows.lanes[2:]), rows.warps)


def right_layout(bits: DotBits, result: Layout, element_bytes: int) -> Layout:
    word, lanes, second, steps = fragment_bits(bits.b_depth, element_bytes)
    columns = result.renamed(bits.to_b)
    first = padded(bits.columns, 3)
    registers = (*word, second, *steps, *without(columns.registers, first))
    return Layout(registers, (*lanes, *first), columns.warps)

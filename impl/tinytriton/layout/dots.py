"""Chooses each dot's instruction, and the layouts that the instruction needs."""

from __future__ import annotations

from dataclasses import dataclass

from tinytriton.ir.core import Op
from tinytriton.ir.views import Dot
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
from tinytriton.targets import MATRIX_INSTRUCTIONS, WGMMA, MatrixInstruction


def choose_instruction(dot: Op, context: Context) -> tuple[str, str]:
    """The fastest instruction that can run `dot`, or else "fma", and why no faster one can."""
    element, reason = Dot(dot).a.type.element, ""
    if not context.enabled("tensor-cores"):
        return "fma", reason
    if element.bits == 64 or (element.bits == 32 and dot.attrs.get("precision") != "tf32"):
        return "fma", f"tensor cores cannot multiply {element} at full precision"
    for instruction in context.options.target.instruction_set.matrix_instructions:
        if instruction.name not in context.options.disabled:
            if not (obstacle := _obstacle(dot, instruction, context.options.num_warps)):
                return instruction.name, reason
            reason = obstacle
    return "fma", reason


def _obstacle(dot: Op, instruction: MatrixInstruction, warps: int) -> str | None:
    a, b = (factor.type for factor in Dot(dot).factors)
    (*batch, rows, depth), columns, name = a.shape, b.shape[-1], instruction.name
    if depth * a.element.bytes < instruction.depth_bytes:
        return f"the inner size {depth} is under {instruction.depth_bytes // a.element.bytes}"
    is_small = rows < instruction.min_rows or columns < instruction.min_columns
    if is_small or (batch and not instruction.takes_batches):
        return (
            f"{name} needs one matrix of at least {instruction.min_rows}x{instruction.min_columns}"
        )
    if warps % instruction.warps:
        return f"{name} needs num_warps of at least {instruction.warps}"
    if asks_for_exact_sums(dot) and not instruction.sums_fp8_exactly:
        return f"max_num_imprecise_acc asks for more exact sums than fp8 {name} gives"
    return None


def instruction_of(dot: Op) -> MatrixInstruction:
    """Of a dot on tensor cores."""
    return MATRIX_INSTRUCTIONS[dot.attrs["instruction"]]


def is_wgmma(op: Op) -> bool:
    return op.name == "dot" and op.attrs["instruction"] == "wgmma"


def is_large_product(op: Op, warps: int) -> bool:
    """Whether it is a dot on tensor cores that is a wgmma, or would be one on Hopper."""
    is_on_tensor_cores = op.name == "dot" and op.attrs["instruction"] != "fma"
    return is_on_tensor_cores and not _obstacle(op, WGMMA, warps)


def is_fp8(dot: Op) -> bool:
    element = Dot(dot).a.type.element
    return element.kind == "float" and element.bits == 8


def asks_for_exact_sums(dot: Op) -> bool:
    """Whether max_num_imprecise_acc rules out the short sums of fp8 tensor cores."""
    return is_fp8(dot) and dot.attrs.get("imprecise") in range(Dot(dot).a.type.shape[-1] + 1)


@dataclass(frozen=True)
class DotBits:
    """The index bits of a dot's three tiles, by the axis of the product that they count."""

    a_shape: Shape
    b_shape: Shape
    element_bytes: int = 4  # of the factors

    @classmethod
    def of(cls, dot: Op) -> DotBits:
        a, b = (factor.type for factor in Dot(dot).factors)
        return cls(a.shape, b.shape, a.element.bytes)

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

    def in_word(self, depth: Bases) -> Bases:
        """The bits of a factor's depth that count within a 32-bit word."""
        return depth[: log2(4 // self.element_bytes)]

    def named(self, names: tuple[str, ...], depth: Bases = ()) -> Bases:
        """The bits that a `Fragment` names; 0 where the tile is too small, and so is repeated."""
        words = depth[len(self.in_word(depth)) :] if depth else ()
        axes = {"m": self.rows, "n": self.columns, "k": words}
        return tuple(padded(axes[name[0]], int(name[1]) + 1)[-1] for name in names)

    def named_in_a(self, names: tuple[str, ...]) -> Bases:
        bits = zip(names, self.named(names, self.a_depth), strict=True)
        return tuple(self.to_a.get(bit, 0) if name[0] == "m" else bit for name, bit in bits)


def result_layout(
    bits: DotBits, instruction: MatrixInstruction, warps: int, by_rows: bool
) -> Layout:
    """`by_rows` keeps each row within a warp, which suits a result that feeds another dot."""
    own, lanes = bits.named(instruction.result.registers), bits.named(instruction.result.lanes)
    more_rows, more_columns = (
        list(without(axis, own + lanes)) for axis in (bits.rows, bits.columns)
    )
    by_rows = by_rows or instruction.warps > 1  # an instruction's warps lie one below the other
    spread = list(bits.batch)
    while len(spread) < log2(warps) and (more_rows or more_columns):
        taller = by_rows or len(more_rows) >= len(more_columns)
        spread.append(more_rows.pop(0) if more_rows and taller else more_columns.pop())
    registers = (*own, *more_columns, *more_rows, *spread[log2(warps) :])
    return Layout(without(registers, ()), lanes, padded(tuple(spread), log2(warps)))


def patch_layout(bits: DotBits, warps: int) -> Layout:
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


def left_layout(bits: DotBits, result: Layout, instruction: MatrixInstruction) -> Layout:
    own, lanes = map(bits.named_in_a, instruction.left)
    return _factor_layout(bits, bits.a_depth, own, lanes, result.renamed(bits.to_a))


def right_layout(bits: DotBits, result: Layout, instruction: MatrixInstruction) -> Layout:
    assert instruction.right is not None
    own, lanes = (bits.named(names, bits.b_depth) for names in instruction.right)
    return _factor_layout(bits, bits.b_depth, own, lanes, result.renamed(bits.to_b))


def _factor_layout(bits: DotBits, depth: Bases, own: Bases, lanes: Bases, result: Layout) -> Layout:
    """A thread holds one fragment, then those of further steps, then those of further results."""
    fragment = (*bits.in_word(depth), *without(own, ()))
    further = without((*depth, *result.registers), fragment + lanes)
    return Layout(fragment + further, lanes, result.warps)

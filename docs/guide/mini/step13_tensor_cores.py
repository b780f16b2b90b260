"""Step 13: `tl.dot` as tensor-core instructions, each of 16 rows by 8 columns by 16 deep."""

from __future__ import annotations

from operator import mul

from .ir import Op
from .lowering import Layout, Lowering, Registers, rule
from .machine import LANES, Lanes, Warp, instruction
from .values import rounded

# The (row, column) of each of lane 0's elements, in the order that the instruction takes them.
A_FRAGMENT = [(0, 0), (0, 1), (8, 0), (8, 1), (0, 8), (0, 9), (8, 8), (8, 9)]
B_FRAGMENT = [(0, 0), (1, 0), (8, 0), (9, 0)]
C_FRAGMENT = [(0, 0), (0, 1), (8, 0), (8, 1)]


def row_layout(shape: tuple[int, ...], threads: int) -> Layout:
    """The layout of a dot's left operand, and of its result."""
    # BEGIN ANSWER
    rows, columns = shape
    lanes = [2, 4, columns, 2 * columns, 4 * columns]
    warp_rows = [16 << bit for bit in range(threads.bit_length() - 6)]
    warps = [row * columns if row < rows else 0 for row in warp_rows]
    return Layout(rows * columns, (*lanes, *warps))
    # END ANSWER


def column_layout(shape: tuple[int, ...], threads: int) -> Layout:
    """The layout of a dot's right operand."""
    # BEGIN ANSWER
    rows, columns = shape
    lanes = [2 * columns, 4 * columns, 1, 2, 4]
    warps = [0] * (threads.bit_length() - 6)
    return Layout(rows * columns, (*lanes, *warps))
    # END ANSWER


@rule("tensor_dot")
def lower_dot(low: Lowering, op: Op, layout: Layout) -> Registers:
    """`a @ b + acc`, where `op.args` is [a, b, acc] and `layout` is the result's `row_layout`."""
    # BEGIN ANSWER
    left, right, start = op.args
    depth, columns = right.type.shape
    a = low.registers(left, row_layout(left.type.shape, low.threads))
    b = low.registers(right, column_layout(right.type.shape, low.threads))
    acc = dict(low.registers(start, layout))
    for k in range(0, depth, 16):
        for corner in layout.offsets:
            m, n = divmod(corner, columns)
            if m % 16 or n % 8:
                continue
            mine = [(m + i) * columns + n + j for i, j in C_FRAGMENT]
            a_part = low.pack([a[(m + i) * depth + k + j] for i, j in A_FRAGMENT])
            b_part = low.pack([b[(k + i) * columns + n + j] for i, j in B_FRAGMENT])
            c_part = low.pack([acc[offset] for offset in mine])
            result = low.emit("mma", [a_part, b_part, c_part], c_part.type)
            acc.update(zip(mine, low.unpack(result), strict=True))
    return acc
    # END ANSWER


@instruction("mma")
def mma(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    """The 32 lanes pool their fragments, and each takes back four elements of the product."""
    rows, columns = [[0.0] * 16 for _ in range(16)], [[0.0] * 16 for _ in range(8)]
    for lane in range(LANES):
        group, pair = lane // 4, lane % 4 * 2
        for (i, j), value in zip(A_FRAGMENT, args[0][lane], strict=True):
            rows[group + i][pair + j] = value
        for (i, j), value in zip(B_FRAGMENT, args[1][lane], strict=True):
            columns[group + j][pair + i] = value
    result = []
    for lane in range(LANES):
        group, pair = lane // 4, lane % 4 * 2
        sums = [sum(map(mul, rows[group + i], columns[pair + j])) for i, j in C_FRAGMENT]
        result.append(rounded("f32", [x + c for x, c in zip(sums, args[2][lane], strict=True)]))
    return result

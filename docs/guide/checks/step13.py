from mini.ir import Op
from mini.step13_tensor_cores import column_layout, lower_dot, row_layout

from .tools import given, hinting, holds, lowering, need, same


def _firsts(layout, columns, threads):
    same(
        "the number of weights", 2 ** len(layout.weights), threads, "Each bit of a thread has one."
    )
    return [divmod(layout.first(thread), columns) for thread in range(threads)]


def check_the_lanes_of_a_and_c():
    expected = [(lane // 4, lane % 4 * 2) for lane in range(32)]
    for columns in (16, 64):
        got = _firsts(row_layout((16, columns), 32), columns, 32)
        hint = "Lane bits 0 and 1 move 2 and 4 columns. Bits 2, 3 and 4 move 1, 2 and 4 rows."
        same(f"each lane's first (row, column) in 16x{columns}", got, expected, hint)


def check_warps_take_16_rows_each():
    for rows, expected in [(128, [0, 16, 32, 48]), (32, [0, 16, 0, 16]), (16, [0, 0, 0, 0])]:
        layout = row_layout((rows, 32), 128)
        same("the layout's size", layout.size, rows * 32)
        got = [row for row, _ in _firsts(layout, 32, 128)[::32]]
        hint = "Warp bits move 16, 32, ... rows. One that would leave the tile has weight 0."
        same(f"each warp's first row of {rows}", got, expected, hint)


def check_the_lanes_of_b():
    for columns, threads in [(16, 32), (32, 128)]:
        expected = [(lane % 4 * 2, lane // 4) for lane in range(32)] * (threads // 32)
        layout = column_layout((32, columns), threads)
        same("the layout's size", layout.size, 32 * columns)
        hint = "Lane bits 0 and 1 move 2 and 4 rows, and the rest columns. Every warp has all of b."
        same("each thread's first (row, column)", _firsts(layout, columns, threads), expected, hint)


def _dot(rows, columns, depth, threads, hint):
    low = lowering(threads)
    a = given(low, "f16", [i * 7 % 11 - 5 for i in range(rows * depth)], (rows, depth))
    b = given(low, "f16", [i * 5 % 13 - 6 for i in range(depth * columns)], (depth, columns))
    c = given(low, "f32", range(rows * columns), (rows, columns))
    layout = row_layout((rows, columns), threads)
    before = dict(low.registers(c, layout))
    lost = "Start a patch only at an offset whose row is a multiple of 16, and its column of 8.\n"
    with hinting({"KeyError": lost + "A row of `a` is `depth` long, and one of `b` `columns`."}):
        registers = lower_dot(low, Op("tensor_dot", [a, b, c], c.type), layout)
    need(low.registers(c, layout) == before, "Others may use acc's registers: change a copy.")
    expected = [
        i
        + sum(
            a.attr[i // columns * depth + k] * b.attr[k * columns + i % columns]
            for k in range(depth)
        )
        for i in range(rows * columns)
    ]
    return holds(low, registers, layout, expected, f"{rows}x{depth} @ {depth}x{columns}", hint)


def check_one_mma_deep():
    counts = _dot(16, 16, 16, 32, "Pack each operand in the order of its FRAGMENT, acc too.")
    same("the number of mmas", counts["mma"], 2, "One mma makes 16 rows by 8 columns.")


def check_deeper_dots_accumulate():
    _dot(16, 16, 64, 32, "Each mma's result is the accumulator of the next one along k.")


def check_several_warps():
    _dot(64, 32, 16, 64, "A thread's offsets may span several bands of 16 rows.")
    _dot(16, 16, 32, 64, "")

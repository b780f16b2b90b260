from mini.ir import Type
from mini.lowering import Layout
from mini.step06_registers import blocked
from mini.step09_tiles import SharedTile, best_padding, convert, cost, down_columns

from .tools import BARRIERS, given, hinting, holds, lowering, same

SQUARE = Type("f32", (32, 32))
ACROSS, DOWN = Layout(1024, (1, 2, 4, 8, 16, 32, 64)), Layout(1024, (32, 64, 128, 256, 512, 1, 2))
WIDE = Layout(1024, (4, 8, 16, 32, 64, 128, 256))


def check_dealing_down_columns():
    hint = "The n-th element in column order is at row n % rows and column n // rows."
    for shape, width, weights in [
        ((32, 32), 1, DOWN.weights[:5]),
        ((8, 16), 2, (32, 64, 1, 2, 4)),
        ((4, 2), 1, (2, 4, 1, 0, 0)),
    ]:
        expected = Layout(shape[0] * shape[1], weights)
        same(f"down_columns({shape}, 32, {width})", down_columns(shape, 32, width), expected, hint)


def check_the_cost_of_a_layout():
    hint = (
        "Add up, over `shared.runs(layout)`, the wavefronts of all 32 lanes' addresses in the run."
    )
    same("a 32x32 tile, a row at a time", cost(SharedTile(SQUARE), ACROSS), 8, hint)
    same("a column at a time", cost(SharedTile(SQUARE), DOWN), 256, hint)
    same("four elements a lane", cost(SharedTile(SQUARE), WIDE), 8, hint)
    hint = "`shared.address` turns an element's index into a byte, with the padding."
    same("a column at a time, with padding 1", cost(SharedTile(SQUARE, 1), DOWN), 8, hint)


def check_the_best_padding():
    hint = "Count both the writing, in `source`, and the reading, in `target`."
    same("from rows to columns", best_padding(SQUARE, ACROSS, DOWN), 1, hint)
    same("from columns to rows", best_padding(SQUARE, DOWN, ACROSS), 1, hint)
    same("from rows to rows", best_padding(SQUARE, ACROSS, ACROSS), 0, "The smallest wins a tie.")


def check_conversions():
    low = lowering(64)
    low.reserved_bytes = 64
    columns = Layout(256, (32, 64, 128, 1, 2, 4))
    for dtype, padding, source, target in [
        ("f32", 4, blocked(256, 64, 4), columns),
        ("i32", 0, blocked(256, 64), columns),
        ("i32", 1, blocked(256, 64, 4), columns),
        ("f16", 4, columns, blocked(256, 64, 4)),
    ]:
        tile = given(low, dtype, range(256), (8, 32))
        shared = SharedTile(tile.type, padding)
        registers = convert(low, shared, low.registers(tile, source), source, target)
        hint = "Write in `source` and read in `target`, in `shared.bytes` of scratch. A run starts "
        hint += (
            "at base + shared.mine(low, layout) + shared.address(run[0]), and moves as one vector."
        )
        hints = dict.fromkeys(["misaligned", "no element was written", "bytes asked for"], hint)
        with hinting(BARRIERS | hints):
            holds(low, registers, target, range(256), f"a conversion, with padding {padding}", hint)

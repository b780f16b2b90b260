from functools import partial

from mini.ir import Op, Type
from mini.lowering import Layout
from mini.step06_registers import (
    Access,
    blocked,
    load_wide,
    lower_load_wide,
    lower_store_wide,
    runs,
    store_wide,
)
from mini.values import Array, Pointer

from .tools import execute, given, hinting, holds, lowering, refused, same

# Each with a width and a stride.
LAYOUTS = [
    (Layout(256, (4, 8, 16, 32, 64)), 4, 1),
    (Layout(64, (2, 4, 8, 16, 32)), 2, 1),
    (Layout(256, (32, 64, 128, 1, 2)), 4, 8),
]
HINTS = {
    "misaligned": "Use the pointer of a run's first element.",
    "out of bounds": "Each run has its own pointer and its own mask: those of its first element.",
}


def check_neighbouring_threads_get_neighbouring_runs():
    hint = "Thread 1 starts at `width`, thread 2 at twice that: bit b weighs width * 2**b."
    same("blocked(32, 32)", blocked(32, 32), Layout(32, (1, 2, 4, 8, 16)), hint)
    same("blocked(1024, 64, 4)", blocked(1024, 64, 4), Layout(1024, (4, 8, 16, 32, 64, 128)), hint)


def check_spare_threads_hold_copies():
    hint = "A weight that would reach past the tile is 0."
    same("blocked(16, 32, 2)", blocked(16, 32, 2), Layout(16, (2, 4, 8, 0, 0)), hint)
    same("blocked(1, 64)", blocked(1, 64), Layout(1, (0,) * 6), hint)


def check_runs():
    hint = "A run starts at each offset where offset // stride is a multiple of the width."
    for layout, width, stride, expected in [
        (*LAYOUTS[0], [[0, 1, 2, 3], [128, 129, 130, 131]]),
        (LAYOUTS[1][0], 1, 1, [[0], [1]]),
        (*LAYOUTS[2], [[0, 8, 16, 24], [4, 12, 20, 28]]),
    ]:
        what = f"the offsets {layout.offsets}, with width {width} and stride {stride}"
        same(what, runs(layout, width, stride), expected, hint)


def _wide(name, dtype, starts, mask):
    """Lanes move four elements each, from these indices of an array of 12."""
    x, type = Pointer("x", Array(dtype, list(range(12)))), Type(dtype, (4,))
    pointers, vectors = [x + start for start in starts], [(-1, -2, -3, -4)] * len(starts)
    args = [Op("param", [], Type(f"*{dtype}")), Op("pack", [], type), Op("param", [], Type("i1"))]
    if name == "load":
        op = Op("load_wide", [args[0], args[2], args[1]], type)
        return [list(vector) for vector in load_wide(None, op, [pointers, mask, vectors])]
    store_wide(None, Op("store_wide", args), [pointers, vectors, mask])
    return x.array.values


def check_lanes_move_vectors():
    hints = {
        "misaligned": "Only a lane whose mask is true must be aligned, to its vector's bytes.",
        "out of bounds": "A lane whose mask is false must not use its pointer.",
    }
    for dtype in ("f32", "f16"):
        with hinting(hints):
            got = _wide("load", dtype, [4, 13, 8], [True, False, True])
            same("a load", got, [[4, 5, 6, 7], [-1, -2, -3, -4], [8, 9, 10, 11]])
            got = _wide("store", dtype, [4, 13], [True, False])
            same("the array after a store", got, [0, 1, 2, 3, -1, -2, -3, -4, 8, 9, 10, 11])


def check_a_misaligned_vector_is_refused():
    for name in ("load", "store"):
        message = f"A {name} of four f32s at byte 8 must be refused: align to the whole vector."
        refused(partial(_wide, name, "f32", [2], [True]), message)


def _access(low, layout, stride):
    """Addresses that are neighbours along a run, of which the last quarter is masked off."""
    places = [i % stride * (layout.size // stride) + i // stride for i in range(layout.size)]
    x = Pointer("x", Array("i32", list(range(1000, 1000 + layout.size * 3 // 4))))
    mask = [place < len(x.array.values) for place in places]
    return x.array, places, given(low, "*i32", [x + at for at in places]), given(low, "i1", mask)


def check_a_wide_load():
    for layout, width, stride in LAYOUTS:
        low = lowering(32)
        _, places, pointers, mask = _access(low, layout, stride)
        other = given(low, "i32", [-i for i in range(layout.size)])
        op = Op("load_wide", [pointers, mask, other], other.type, Access(width, stride))
        expected = [1000 + at if mask.attr[i] else -i for i, at in enumerate(places)]
        with hinting(HINTS):
            hint = "Pack the run's own `other` values, and unpack the result in the run's order."
            counts = holds(low, lower_load_wide(low, op, layout), layout, expected, "a load", hint)
        same("the number of wide loads", counts["load_wide"], len(layout.offsets) // width)


def check_a_wide_store():
    for layout, width, stride in LAYOUTS:
        low = lowering(32)
        array, places, pointers, mask = _access(low, layout, stride)
        op = Op(
            "store_wide", [pointers, given(low, "i32", places), mask], attr=Access(width, stride)
        )
        with hinting(HINTS):
            same("what a store's rule returns", lower_store_wide(low, op, layout), {})
            counts = execute(low)[1]
        same("the array after the store", array.values, list(range(len(array.values))))
        same("the number of wide stores", counts["store_wide"], len(layout.offsets) // width)

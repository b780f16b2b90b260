from functools import partial

from mini.ir import I32, Op, Type, reduced_index
from mini.lowering import Layout
from mini.step07_shuffles import reduce, shuffle, swap_through_shared

from .tools import BARRIERS, given, hinting, holds, lowering, need, same


def check_a_shuffle_swaps_partners():
    for distance in (1, 4, 16):
        got = shuffle(None, Op("shuffle", [], I32, distance), [list(range(32))])
        hint = "A lane's partner is `lane ^ distance`."
        same(f"lanes 0 to 31 at distance {distance}", got, [i ^ distance for i in range(32)], hint)


def check_a_swap_through_shared_memory():
    low, layout = lowering(64), Layout(128, (1, 2, 4, 8, 16, 32))
    low.reserved_bytes = 128
    for distance in (32, 2):
        values = low.registers(given(low, "i32", range(128)), layout)
        theirs = swap_through_shared(low, values, distance)
        hint = "Each value needs its own row of `low.threads` places. Read the partner's place."
        with hinting(BARRIERS):
            holds(low, theirs, layout, [i ^ distance for i in range(128)], "a swap", hint)


def _reduce(how, shape, axis, weights, hint, off=()):
    layout, low = Layout(Type("i32", shape).size, weights), lowering(2 ** len(weights), off)
    tile = given(low, "i32", [i * 37 % 101 - 200 for i in range(layout.size)], shape)
    op = Op("reduce", [tile], Type("i32", shape[:axis] + shape[axis + 1 :]), (how, axis))
    result = layout.mapped(op.type.size, partial(reduced_index, op))
    groups = [[] for _ in range(op.type.size)]
    for index, value in enumerate(tile.attr):
        groups[reduced_index(op, index)].append(value)
    registers = reduce(low, op, low.registers(tile, layout), layout)
    far = [each.attr for each in low.ops if each.name == "shuffle" and each.attr >= 32]
    need(not far, f"A shuffle cannot leave its warp: the distances {far} need shared memory.")
    expected = list(map(sum if how == "add" else max, groups))
    with hinting(BARRIERS):
        return holds(low, registers, result, expected, f"`{how}` with weights {weights}", hint)


def check_one_warp():
    counts = _reduce("add", (32,), 0, (1, 2, 4, 8, 16), "Bit b's partner is at distance 2**b.")
    same("shuffles and barriers", (counts["shuffle"], counts["barrier"]), (5, 0))
    _reduce("max", (32,), 0, (16, 1, 2, 4, 8), "Combine with `op.attr[0]`, and start from no 0.")


def check_registers_are_combined_first():
    counts = _reduce("add", (256,), 0, (4, 8, 16, 32, 64), "Combine all of a thread's registers.")
    same("the number of shuffles", counts["shuffle"], 5, "Combine registers before shuffling.")


def check_several_warps():
    _reduce("add", (256,), 0, (1, 2, 4, 8, 16, 32, 64), "Every bit of the thread's number counts.")
    hint = "Across warps too, bit b's partner is at distance 2**b, whatever the bit's weight."
    _reduce("add", (64,), 0, (2, 4, 8, 16, 32, 1), hint)


def check_copies_are_not_counted_twice():
    _reduce("add", (8,), 0, (1, 2, 4, 0, 0, 0), "Skip a bit of weight 0: that partner has a copy.")


def check_rows_and_columns_stay_apart():
    hint = "Group offsets by `reduced_index`, and skip a bit whose weight's reduced_index is not 0."
    for axis in (0, 1):
        _reduce("add", (16, 16), axis, (2, 4, 16, 32, 64, 8), hint)


def check_the_switch():
    counts = _reduce("add", (32,), 0, (1, 2, 4, 8, 16), "", off=["shuffle"])
    same("shuffles", counts["shuffle"], 0, 'With "shuffle" in `low.off`, use shared memory.')

from collections import Counter

from mini.ir import I32, Op, Type
from mini.lowering import Layout
from mini.machine import SharedMemory, Warp
from mini.step03_threads import execute as execute_in_warp
from mini.step03_threads import lower_arange, lower_elementwise, weighted_bits
from mini.values import Array, Pointer

from .tools import execute, given, hinting, holds, lowering, need, same

LAYOUTS = [
    Layout(64, (1, 2, 4, 8, 16, 32)),
    Layout(256, (1, 2, 4, 8, 16, 32)),
    Layout(8, (1, 2, 4, 0, 0, 0)),
    Layout(256, (64, 2, 0, 128, 4, 16)),
]


def one(name, type=I32, attr=None, args=()):
    warp = Warp(2, (5, 6, 7), SharedMemory(0), Counter())
    return execute_in_warp(warp, Op(name, [], type, attr), list(args))


def check_a_warp_computes_in_32_lanes():
    hint = "A thread's number counts through the whole block: warp 2 has threads 64 to 95."
    same("thread_id in warp 2", one("thread_id"), list(range(64, 96)), hint)
    hint = "Every value is a list with one entry for each of the 32 lanes."
    same("const 9", one("const", attr=9), [9] * 32, hint)
    same("program_id 1 in program (5, 6, 7)", one("program_id", attr=1), [6] * 32, hint)
    same("lane - 1", one("sub", args=[list(range(32)), [1] * 32]), list(range(-1, 31)))


def check_each_lane_obeys_its_mask():
    x = Pointer("x", Array("i32", [10, 11]))
    pointers, mask = [x + lane for lane in range(32)], [True] + [False] * 31
    with hinting({"out of bounds": "A lane whose mask is false must not use its pointer."}):
        same("a load", one("load", args=[pointers, mask, [-1] * 32]), [10] + [-1] * 31)
        same("a store's result", one("store", args=[pointers, [7] * 32, mask]), [])
    same("the array after a store by lane 0", x.array.values, [7, 11])


def check_a_thread_finds_its_first_element():
    for layout in LAYOUTS:
        low = lowering(64)
        first = weighted_bits(low, layout.weights)
        need(isinstance(first, Op), "Return an Op: the thread's number is unknown when compiling.")
        expected = [layout.first(thread) for thread in range(64)]
        hint = "Bit b of the thread's number t is (t >> b) & 1. Multiply it by weights[b]."
        same(f"with weights {layout.weights}", execute(low)[0][first], expected, hint)


def check_arange():
    for start, layout in zip((0, 0, 5, 100), LAYOUTS, strict=True):
        low, elements = lowering(64), range(start, start + layout.size)
        registers = lower_arange(low, Op("arange", [], Type("i32", (layout.size,)), start), layout)
        hint = "A register holds the thread's first index, plus its offset, plus `op.attr`."
        holds(low, registers, layout, elements, f"tl.arange({start}, {elements.stop})", hint)


def check_elementwise_instructions():
    for layout in LAYOUTS:
        low, indices = lowering(64), range(layout.size)
        a, b = given(low, "i32", [i * i for i in indices]), given(low, "i32", indices)
        registers = lower_elementwise(low, Op("sub", [a, b], a.type), layout)
        hint = "Each register of the result comes from the same offset of each argument."
        holds(low, registers, layout, [i * i - i for i in indices], "i * i - i", hint)
        same("a register's type", registers[0].type, I32, "Thread IR works on scalars.")
    registers = lower_elementwise(low, Op("const", [], a.type, 3), layout)
    same("a lowered const's attr", registers[0].attr, 3, "Pass `op.attr` on.")

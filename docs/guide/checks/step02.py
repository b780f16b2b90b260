from mini.compiler import tile_ir
from mini.ir import Op, Type
from mini.step02_interpreter import execute, interpret
from mini.values import Array, Pointer

from .tools import KERNELS, hinting, same, snippet

MASKS = {"out of bounds": "Where the mask is false, the pointer must not be used at all."}


def one(name, type, attr=None, args=(), program=(0, 0, 0)):
    return execute(Op(name, [], type, attr), list(args), program)


def check_constants_ranges_and_program_ids():
    hint = "Every value is a list of `op.type.size` elements, a scalar too."
    same("a scalar const", one("const", Type("i32"), 7), [7], hint)
    same("a const f32[2x2]", one("const", Type("f32", (2, 2)), 0.5), [0.5] * 4, hint)
    for start in (0, 10):
        got, hint = one("arange", Type("i32", (4,)), start), "It starts at `op.attr`."
        same(f"tl.arange({start}, {start + 4})", got, [start + i for i in range(4)], hint)
    for axis in range(3):
        got = one("program_id", Type("i32"), axis, program=(5, 6, 7))
        hint = "`op.attr` is the axis, and a scalar is a list of one."
        same(f"tl.program_id({axis}) in program (5, 6, 7)", got, [5 + axis], hint)


def check_arithmetic_is_a_gpus():
    pair, hint = Type("i32", (2,)), "`compute` does every instruction in ELEMENTWISE."
    same("[1, 2] - [5, 1]", one("sub", pair, args=[[1, 2], [5, 1]]), [-4, 1], hint)
    same("[7, -7] // [2, 2]", one("idiv", pair, args=[[7, -7], [2, 2]]), [3, -3], hint)


def check_a_load_obeys_its_mask():
    x = Pointer("x", Array("i32", [10, 11, 12]))
    args = [[x + 2, x + 0, x + 1, x + 3], [True, False, True, False], [-1, -2, -3, -4]]
    with hinting(MASKS):
        got = one("load", Type("i32", (4,)), args=args)
    same(
        "the load", got, [12, -2, 11, -4], "Where the mask is false, take that element of `other`."
    )


def check_a_store_obeys_its_mask():
    x = Pointer("x", Array("i32", [10, 11, 12]))
    with hinting(MASKS):
        one("store", Type("void"), args=[[x + 1, x + 0, x + 3], [0, 5, 6], [True, False, False]])
    hint = "A store's arguments are pointers, values, mask: the mask comes last."
    same("the array after the store", x.array.values, [10, 0, 12], hint)


def check_whole_kernels():
    hints = {"`param`": "Skip each `param`.", "`for`": "Hand a `for` to `run_loop`."}
    for n, block in [(1, 4), (6, 4), (32, 8)]:
        x, out = Array("i32", list(range(n))), Array("i32", [0] * n)
        arguments = {"x": x, "y": x, "out": out, "n": n, "BLOCK": block}
        with hinting(hints):
            interpret(tile_ir(KERNELS, "add", arguments), (-(-n // block),), arguments)
        same(f"x + x, with n = {n} and BLOCK = {block}", out.values, list(range(0, 2 * n, 2)))
    arguments = {"out": Array("i32", [0])}
    body = "s = 0\nfor i in range(5):\n    s += tl.sum(tl.arange(0, 4), 0) * i\ntl.store(out, s)"
    with hinting(hints):
        interpret(snippet(body, **arguments), (1,), arguments)
    same("a kernel with a loop and a sum", arguments["out"].values, [60])

"""Boxes are checked against the addresses and masks that the interpreter computes."""

import pickle
import random

import numpy as np
import pytest
from pass_support import CLEAN_UP, Launch

import tinytriton.language as tl
from tinytriton.frontend.function import KernelFunction
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block
from tinytriton.ir.tensor_maps import ArrayShape, UnqualifiedError
from tinytriton.ir.types import I1, I32, I64, Type
from tinytriton.passes.boxes import Box, apply_boxes, match_boxes
from tinytriton.passes.dce import eliminate_dead
from tinytriton.passes.emit import arithmetic, convert

HALVES = np.zeros(64, np.float16)
SIZES = {"m": 100, "n": 72, "stride": 80, "batch": 8000, "shift": 8}


def function_of(signature, lines):
    """With the parameters of the function `signature`."""
    function = KernelFunction(signature)
    text = "\n".join([f"def kernel({', '.join(function.arg_names)}):", *lines])
    function._unsafe_update_src(text.replace("\n", "\n    "))
    return function


def launch_of(body, grid=(2, 3), x=HALVES, **sizes):
    """`body` is lines of a kernel in which i and j are the indices of a 16x32 tile."""
    lines = [
        "p, q = tl.program_id(0), tl.program_id(1)",
        "i, j = tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]",
        *body.split("\n"),
    ]
    return Launch(
        function_of(lambda x, m, n, stride, batch, shift: None, lines), grid, x=x, **SIZES | sizes
    )


def checked_shape(launch):
    """The array's shape, once its boxes are seen to equal the pointers; or why there is none."""
    launch.apply(*CLEAN_UP[:-1])
    (op,) = launch.ops("load", "store")
    box = match_boxes(launch.kernel, [op])[op]
    if not isinstance(box, Box):
        return box
    try:
        shape = pickle.loads(pickle.dumps(box.array)).resolve(launch.arguments, launch.grid)
    except UnqualifiedError as error:
        return f"{error.optimisation}: {error}"
    pointers, mask = op.operands[0], op.operands[1 if op.results else 2]
    apply_boxes(launch.kernel, {op: box})
    (block,) = (block for block in launch.kernel.body.blocks() if op in block.ops)
    builder, place = Builder(Block(), op.location), block.ops.index(op)
    coordinates = op.operands[-len(shape.extents) :]
    base = launch.kernel.body.args[box.array.parameter]
    assert_equivalent(builder, base, box.array.axes, shape, coordinates, pointers, mask)
    block.ops[place : place + 1] = builder.block.ops
    launch.apply(eliminate_dead).run(claims=False)
    return shape


def assert_equivalent(builder, base, axes, shape, coordinates, pointers, mask):
    wide, size = pointers.type.of(I64), pointers.type.pointee.bytes

    def compare(name, a, b):
        b = builder.const(b, a.type) if isinstance(b, int) else b
        return builder.value(name, (a, b), a.type.of(I1))

    def check(condition, message):
        builder.op("assert", [condition], message=message)

    address = builder.value("broadcast", [builder.value("bitcast", [base], Type(I64))], wide)
    address, inside = (
        arithmetic(builder, "add", address, shape.offset),
        builder.const(True, mask.type),
    )
    start = arithmetic(builder, "rem", coordinates[0], 16 // size)
    check(compare("eq", start, 0), "misaligned")
    strides = (size, *shape.strides)
    for axis, extent, stride, first in zip(axes, shape.extents, strides, coordinates, strict=True):
        assert first.type == Type(I32)
        check(compare("ge", first, 0), "negative")
        index = builder.value("broadcast", [convert(builder, first, Type(I64))], wide)
        if axis is not None:
            along = tuple(n if a == axis else 1 for a, n in enumerate(wide.shape))
            steps = builder.value("arange", [], Type(I32, (wide.shape[axis],)), start=0)
            steps = builder.value("reshape", [steps], Type(I32, along))
            steps = builder.value("broadcast", [steps], wide.of(I32))
            index = arithmetic(builder, "add", index, convert(builder, steps, wide))
        inside = arithmetic(builder, "and", inside, compare("lt", index, extent))
        address = arithmetic(builder, "add", address, arithmetic(builder, "mul", index, stride))
    check(compare("eq", inside, mask), "other mask")
    actual = builder.value("bitcast", [pointers], wide)
    check(compare("eq", builder.value("select", [mask, actual, address], wide), address), "moved")


MASKED = "r, c = p * 16 + i, q * 32 + j\ntl.load(x + r * stride + c, mask=(r < m) & (c < n))"
BEFORE_Q = "tl.load(x + ((q - 1) * 16 + i) * stride + j)"
GROUPED = """\
span = 4 * tl.cdiv(n, 32)
top = p // span * 4
height = min(tl.cdiv(m, 16) - top, 4)
r, c = (top + p % span % height) * 16 + i, p % span // height * 32 + j
tl.load(x + r % m * stride + c % n)"""


@pytest.mark.parametrize(
    ("body", "settings", "extents", "strides"),
    [
        (MASKED, {"grid": (7, 3)}, (72, 100), (160,)),
        (MASKED, {"m": 1, "stride": 2**40}, (72, 1), (16,)),
        ("tl.load(x + (p * 16 + i) * stride + q * 32 + j)", {}, (96, 32), (160,)),
        ("tl.load(x + i + (q * 32 + j) * stride, mask=q * 32 + j < n)", {}, (16, 72), (160,)),
        ("tl.load(x + i * stride + j * shift)", {"shift": 1}, (32, 16), (160,)),
        ("tl.load(tl.trans(x + i * stride + j))", {}, (32, 16), (160,)),
        ("tl.load(x + tl.arange(0, 512).reshape(16, 32))", {}, (32, 16), (64,)),
        ("tl.load(x + p * batch + i * stride + j, mask=i < m)", {}, (32, 16, 2), (160, 16000)),
        ("tl.load(x + (1 - p) * batch + i * 32 + j, mask=j < n)", {}, (32, 16, 2), (64, 16000)),
        ("tl.load(x + p.to(tl.int64) * m * 32 + i * 32 + j)", {}, (32, 116), (64,)),
        ("tl.load(x + i * stride + j, mask=(j < n) & (j < m - 90))", {}, (10, 16), (160,)),
        ("tl.load(x + tl.minimum(i, m) * stride + tl.where(j < n, j, 0))", {}, (32, 16), (160,)),
        ("tl.load(x + ((p >> 1 << 4) + i) * stride + (q & 1) * 32 + j)", {}, (64, 16), (160,)),
        ("tl.load(x + ((0 if q > 1 else 48 * p) + i) * stride + j)", {}, (32, 64), (160,)),
        (GROUPED, {"grid": (12,), "m": 96, "n": 64}, (128, 128), (160,)),
        (
            "at = x + i * stride + j\nfor k in range(tl.cdiv(n, 32)):\n"
            "    tl.load(at, mask=j < n - k * 32)\n    at += 32",
            {},
            (72, 16),
            (160,),
        ),
        (
            "for k in range(n // 32 * 32, -1, -32):\n"
            "    tl.load(x + i * stride + k + j, mask=k + j < n)",
            {},
            (72, 16),
            (160,),
        ),
        (
            "for k in range(p, 5, tl.num_programs(0)):\n"
            "    tl.load(x + (k * 16 + i) * stride + j, mask=k * 16 + i < m - 30)",
            {},
            (32, 70),
            (160,),
        ),
        (
            "at = x + i * stride + j\nfor _ in range(q):\n"
            "    for _ in range(p - 1, 2):\n        at += 32\ntl.load(at)",
            {},
            (224, 16),
            (160,),
        ),
        ("tl.store(x + i * stride + j, 0.0, mask=j < shift)", {}, (8, 16), (160,)),
        (f"if q >= 1:\n    {BEFORE_Q}", {}, (32, 32), (160,)),
        (f"if q < 1:\n    return\n{BEFORE_Q}", {}, (32, 32), (160,)),
    ],
)
def test_box_equals_the_pointers(body, settings, extents, strides):
    assert checked_shape(launch_of(body, **settings)) == ArrayShape(0, extents, strides)


@pytest.mark.parametrize(
    ("body", "settings", "reason"),
    [
        (MASKED, {"x": HALVES[1:]}, "does not start on a 16-byte boundary"),
        (MASKED, {"stride": 84}, "tma: a stride of 168 bytes is not a multiple of 16"),
        (MASKED, {"stride": -80}, "tma: a stride of -160 bytes is out of range"),
        (MASKED, {"stride": 0}, "tma: a stride of 0 bytes is out of range"),
        (MASKED, {"stride": 2**39}, "tma: a stride of 1099511627776 bytes is out of range"),
        (MASKED, {"stride": 2**27}, "tma: an index or offset may wrap in 32 bits"),
        (MASKED, {"m": 0}, "tma: the mask leaves an extent below 1"),
        (GROUPED, {"grid": (12,), "m": 95, "n": 64}, "tma: an index wraps round by `%`"),
        ("tl.load(x + shift + i * stride + j)", {"shift": 4}, "tma: an offset of 8 bytes"),
        ("tl.load(x + p * 4 + i * stride + j)", {}, "tma: a tile's rows may start off"),
        ("tl.load(x + (i - p) * stride + j)", {}, "tma: a coordinate may be negative"),
        (f"if q <= 1:\n    {BEFORE_Q}", {}, "tma: a coordinate may be negative"),
        (f"if (q < 1) & (p < 1):\n    return\n{BEFORE_Q}", {}, "tma: a coordinate may be negative"),
        (
            "at = x + i * stride + j\nfor k in range(3):\n    if k >= 1:\n        tl.load(at)\n"
            "    at += tl.where(k * 32 + j >= shift, 32, 0)",
            {},
            "tma: an index is replaced by `where`",
        ),
        ("tl.load(x + i * stride + j, mask=j >= shift)", {}, "tma: the mask cuts a tile"),
        ("tl.load(x + p // shift * 32 + i * n + j)", {"shift": 0}, "tma: an index is divided"),
        ("tl.store(x + i * n + j, 0.0, mask=j < m)", {"m": 9}, "tma-store: the rows end off"),
        ("tl.load(x + i * stride + j, mask=j < n, other=1.0)", {}, "`other` is not zero"),
        ("tl.load(x + i * stride + j, mask=j < n, other=-0.0)", {}, "`other` is not zero"),
        ("tl.load(x + i * stride + j, mask=j <= i)", {}, "the mask is not a box"),
        ("tl.load(x + i * stride + j, mask=(j < n) | (i < m))", {}, "the mask depends on `or`"),
        ("tl.load(x + i * stride + j, volatile=True)", {}, "not a plain load"),
        ("tl.load(x + i * stride + j * 2)", {}, "no axis is known to be contiguous"),
        ("tl.load(x + i * 0 + j)", {}, "the address repeats along axis 0"),
        ("tl.load(x + i * p * 8 + j)", {}, "the stride of axis 0 varies"),
        ("tl.load(x + i * 36 + j)", {}, "a stride of 72 bytes"),
        ("tl.load(x + i * n + tl.arange(0, 4)[None, :])", {}, "shorter than 16 bytes"),
        ("tl.load(x + i // 2 * stride + j)", {}, "the address depends on `div`"),
        ("tl.load(x + i * stride + j % 8)", {}, "an index wraps round by `%`"),
        (
            "tl.load(x + i * n + j + p * m + q * batch + p // 2 * shift + q // 2 * stride)",
            {},
            "more than 5 dimensions",
        ),
        (
            "at = x + i * n + j\nfor k in range(m):\n    tl.load(at)\n    at += k * 32",
            {},
            "does not advance by the same amount",
        ),
        (
            "at = x + i * n + j\nwhile m > 0:\n    tl.load(at)\n    at += 32\n    m -= 1",
            {},
            "changes in a `while` loop",
        ),
        ("p = p * p + q + m\n" * 40 + "tl.load(x + i * n + j + p)", {}, "too long a calculation"),
        ("p = p // 3 + p % 5\n" * 600 + "tl.load(x + i * n + j + p)", {}, "too long a calculation"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_broken_condition_is_named(body, settings, reason):
    assert reason in checked_shape(launch_of(body, **settings))


def test_loaded_index_is_refused():
    def gather(x, rows):
        tl.load(x + tl.load(rows + tl.arange(0, 16))[:, None] * 32 + tl.arange(0, 32)[None, :])

    launch = Launch(gather, x=HALVES, rows=np.zeros(16, np.int32))
    _, tile = launch.ops("load")
    reason = "the address depends on a value loaded from memory"
    assert match_boxes(launch.kernel, [tile]) == {tile: reason}


def random_access(rng):
    def scalar():
        plain = ["0", "0", "p", "q", "k", "k", "shift", "(2 - q)", "(p + k)", "(k - 1)", "p * q"]
        curved = ["q // 2", "q % 2", "min(k, q)", "(q - 1) // 2", "(k - p) % 3", "(q - q // 2 * 2)"]
        chosen = ["tl.where(p < k, q, 1)", "(k if q >= shift else 2 * p)"]
        return rng.choice(plain + curved + chosen)

    def limit(index, bound):
        return rng.choice(
            [f"{index} < {bound}"] * 3
            + [f"{bound} - 1 >= {index}", f"{index} + 8 <= {bound}", f"{index} >= 0", "p < m"]
            + [f"{index} < {bound} - {scalar()} * 16", "j < 99"]
        )

    loop = rng.choice(["3", "p, 4", "q, 6, 2", "4, 0, -1", "p, q", "1, 7, 1 + shift // 8"])
    wide = rng.choice(["", ".to(tl.int64)", ".to(tl.int8)"])
    row = rng.choice(["r", "r", "r", "r % m"])
    step = rng.choice(["0", "0", "32", "16 * stride", "batch", "-8"])
    mask = f"({limit('r', 'm')}) & ({limit('c', 'n')})"
    tests = [f"{scalar()} {rng.choice(['<', '>='])} {scalar()} + p - m % 2" for _ in range(2)]
    branch = rng.choice(["True", tests[0], f"({tests[0]}) & ({tests[1]})"])
    arm = rng.choice(["", "        pass\n    else:\n"]) * (branch != "True")
    return (
        f"for k in range({loop}):\n"
        f"    r, c = ({scalar()} * 16 + i){wide}, {scalar()} * {rng.choice([32, 8])} + j\n"
        f"    if {branch}:\n{arm}"
        f"        tl.load(x + {scalar()} * batch + {row} * stride + c, mask={mask})\n"
        f"    x += {step}"
    )


def test_random_spellings_never_give_a_wrong_box():
    rng, boxes = random.Random(1), 0
    for _ in range(200):
        sizes = {
            "m": rng.choice([7, 40, 200]),
            "n": rng.choice([24, 50]),
            "shift": rng.choice([0, 8]),
        }
        boxes += isinstance(checked_shape(launch_of(random_access(rng), **sizes)), ArrayShape)
    assert boxes > 80

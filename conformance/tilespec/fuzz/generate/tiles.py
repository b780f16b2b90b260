"""Rules that move elements between lanes: shapes, reductions and scans."""

from __future__ import annotations

import math

from tilespec.fuzz.generate.writer import EXACT_UP_TO, INTEGERS, NUMBERS, SMALL, Writer, rule
from tilespec.fuzz.program import Variable

_ANY = (*NUMBERS, "int1")


@rule(1.5)
def reshape(writer: Writer) -> None:
    a = writer.operand(_ANY, fits=len)
    shape = [1] * writer.rng.randint(1, 3)
    for _ in range(math.prod(a.shape).bit_length() - 1):
        shape[writer.rng.randrange(len(shape))] *= 2
    writer.like(a, f"tl.reshape({a}, {tuple(shape)})", tuple(shape))


@rule(1.5)
def permute(writer: Writer) -> None:
    a = writer.operand(_ANY, fits=lambda shape: len(shape) > 1)
    order = writer.rng.sample(range(len(a.shape)), len(a.shape))
    order = order[::-1] if order == sorted(order) else order
    writer.like(a, f"tl.permute({a}, {tuple(order)})", tuple(a.shape[axis] for axis in order))


@rule(1.5)
def expand(writer: Writer) -> None:
    a = writer.operand(_ANY, fits=lambda shape: 0 < len(shape) < 4)
    axis = writer.rng.randint(0, len(a.shape))
    length = max(1, min(writer.pick([1, 2, 8, 16, 64]), writer.largest // math.prod(a.shape)))
    shape = (*a.shape[:axis], length, *a.shape[axis:])
    writer.like(a, f"tl.broadcast_to(tl.expand_dims({a}, {axis}), {shape})", shape)


@rule(0.8)
def join(writer: Writer) -> None:
    a = writer.operand(fits=lambda shape: 0 < len(shape) < 4 and math.prod(shape) < writer.largest)
    b = writer.operand([a.dtype], a.shape)
    name, shape = writer.pick(
        [("join", (*a.shape, 2)), ("interleave", (*a.shape[:-1], 2 * a.shape[-1]))]
    )
    writer.define(
        f"tl.{name}({a}, {b})", a.dtype, shape, a.bound and b.bound and max(a.bound, b.bound)
    )


@rule(0.8)
def split(writer: Writer) -> None:
    a = writer.operand(_ANY, fits=lambda shape: shape and shape[-1] > 1)
    shape = (*a.shape[:-1], a.shape[-1] // 2)
    for half in writer.pick([[0], [1], [0, 1]]):
        writer.like(a, f"tl.split(tl.reshape({a}, {(*shape, 2)}))[{half}]", shape)


@rule(0.6)
def gather(writer: Writer) -> None:
    a = writer.operand(fits=len)
    axis = writer.rng.randrange(len(a.shape))
    shape = (*a.shape[:axis], min(a.shape[axis], writer.pick([1, 8, 4096])), *a.shape[axis + 1 :])
    chosen = writer.operand(["int32"], shape)
    writer.like(a, f"tl.gather({a}, {chosen} & {a.shape[axis] - 1}, {axis})", shape)


@rule(0.4)
def reorder(writer: Writer) -> None:
    a = writer.operand(fits=lambda shape: shape and 1 < shape[-1] <= 16 and math.prod(shape) <= 512)
    a = writer.within(a, 256)
    text = writer.pick(
        [f"tl.sort({a}, descending={writer.chance(0.5)})", f"tl.flip({a}, {len(a.shape) - 1})"]
    )
    writer.like(a, f"{text}.to(tl.{a.dtype})")


def _summable(writer: Writer, a: Variable, count: int) -> tuple[Variable, int | None]:
    """The variable, made such that a sum of that many elements is exact, and the sum's bound."""
    if not a.is_float:
        return a, None
    if count * SMALL > EXACT_UP_TO[a.dtype]:
        a = writer.cast(a, "float32")
    a = writer.within(a, EXACT_UP_TO[a.dtype] // count)
    return a, count * (a.bound or SMALL)


@rule(4)
def reduce(writer: Writer) -> None:
    a = writer.operand(fits=len)
    axis, keep = writer.rng.randrange(len(a.shape)), writer.chance(0.3)
    name = writer.pick(["sum", "sum", "sum", "max", "max", "min", "argmax", "argmin", "extremes"])
    shape, count = (*a.shape[:axis], *[1] * keep, *a.shape[axis + 1 :]), a.shape[axis]
    where = f"{axis}" + ", keep_dims=True" * keep
    if name in ("sum", "max") and writer.chance(0.15):
        shape, count, where = (), math.prod(a.shape), "None"
    if name == "sum":
        a, bound = _summable(writer, a, count)
        writer.define(f"tl.sum({a}, {where}).to(tl.{a.dtype})", a.dtype, shape, bound)
    elif name.startswith("arg"):
        writer.define(f"tl.{name}({writer.within(a, 2**22)}, {where})", "int32", shape)
    elif name == "extremes":
        a = writer.cast(a, writer.pick(["int32", "int64", "float32"]))
        pair = f"({a}, {a}.to(tl.{writer.pick(['float64', a.dtype])}))"
        text = f"tl.reduce({pair}, {axis}, extremes, keep_dims={keep})[0]"
        writer.like(a, text, shape)
    else:
        writer.like(a, f"tl.{name}({a}, {where}).to(tl.{a.dtype})", shape)


@rule(2)
def scan(writer: Writer) -> None:
    kind = writer.pick(["cumsum", "cumsum", "latest", "compose"])
    a = writer.operand(INTEGERS if kind == "compose" else NUMBERS, fits=len)
    axis = writer.rng.randrange(len(a.shape))
    reverse = ", reverse=True" * writer.chance(0.3)
    if kind == "cumsum":
        a, bound = _summable(writer, a, a.shape[axis])
        writer.define(f"tl.cumsum({a}, {axis}{reverse}).to(tl.{a.dtype})", a.dtype, a.shape, bound)
    elif kind == "latest":
        writer.like(a, f"tl.associative_scan({a}, {axis}, latest{reverse})")
    else:
        b = writer.operand([a.dtype], a.shape)
        writer.like(a, f"tl.associative_scan(({b} | 1, {a}), {axis}, compose{reverse})[1]")


@rule(0.5)
def tally(writer: Writer) -> None:
    if writer.chance(0.3):
        a = writer.operand(["int32"], fits=lambda shape: len(shape) == 1 and shape[0] <= 256)
        writer.define(f"tl.histogram({a} & 7, 8)", "int32", (8,))
        return
    a = writer.operand(["int1"], fits=len)
    axis = writer.rng.randrange(len(a.shape))
    text = f"tl.{writer.pick(['sum', 'max', 'reduce_or', 'xor_sum'])}({a}, {axis}).to(tl.int32)"
    writer.define(text, "int32", (*a.shape[:axis], *a.shape[axis + 1 :]))

"""Rules for dots, alone and in the loops that get pipelined."""

from __future__ import annotations

from dataclasses import replace

from tilespec.fuzz.generate import indices, memory
from tilespec.fuzz.generate.control import loop_options
from tilespec.fuzz.generate.indices import ZERO, Box
from tilespec.fuzz.generate.writer import SMALL, Index, Shape, Writer, rule
from tilespec.fuzz.program import Statement, Variable

_OPERANDS = (
    *["float16"] * 4,
    "bfloat16",
    "bfloat16",
    "float32",
    "float32",
    "int8",
    "float8e4nv",
    "float8e5",
)
_ACCUMULATORS = {"int8": "int32", "float64": "float64"}


def _depth(writer: Writer, dtype: str) -> int:
    return writer.pick([32, 64, 128] if "8" in dtype else [16, 32, 32, 64])


def _options(writer: Writer, dtype: str) -> str:
    if dtype == "float32":
        return writer.pick(["", "", ', input_precision="ieee"', ', input_precision="tf32x3"'])
    return f", out_dtype=tl.{_ACCUMULATORS[dtype]}" if dtype in _ACCUMULATORS else ""


@rule(2)
def dot(writer: Writer) -> None:
    if writer.any_floats:
        return
    dtype = writer.pick([*_OPERANDS, "float64"])
    held = "float16" if dtype.startswith("float8") else dtype  # no other rule takes fp8
    least = 32 if "8" in dtype else 16
    a = writer.operand([held], fits=lambda s: len(s) in (2, 3) and s[-1] >= least and s[-2] <= 128)
    *batch, m, k = a.shape
    room = 2 * writer.largest // (max(m, k) * (batch[0] if batch else 1))
    n = max(1, min(writer.pick([4, 8, 16, 16, 32, 64, 128]), room))
    turned = writer.chance(0.3)
    b = writer.operand([held], (*batch, n, k) if turned else (*batch, k, n))
    left, right = (
        f"{writer.within(x, SMALL)}" + f".to(tl.{dtype})" * (held != dtype) for x in (a, b)
    )
    right = f"tl.trans({right})" if turned else right
    result, shape = _ACCUMULATORS.get(dtype, "float32"), (*batch, m, n)
    acc = f", {writer.within(writer.operand([result], shape), SMALL)}" if writer.chance(0.4) else ""
    text = f"tl.dot({left}, {right}{acc}{_options(writer, dtype)})"
    writer.define(text, result, shape, SMALL * SMALL * k + SMALL)


class _Stream:
    """An operand that a loop reads tile by tile along one axis, spelt in one of several ways."""

    def __init__(
        self, writer: Writer, dtype: str, shape: Shape, axis: int, position: Index, across: Index
    ) -> None:
        self.turned = writer.chance(0.2)
        if self.turned:
            shape, axis = shape[::-1], 1 - axis
        starts = [position, across] if axis == 0 else [across, position]
        box = Box.place(writer, shape, starts)
        first = replace(box, starts=[ZERO if start is position else start for start in starts])
        array, pointer = writer.input(dtype, box.size), writer.name("p")
        wrapped = [1 - axis] if 1 - axis in box.ragged and writer.chance(0.3) else []
        other = writer.pick(["0.0", "0.0", "0.0", "0.0", "1.0"])
        mask = f", mask={box.mask(wrapped)}, other={other}" if box.mask(wrapped) else ""
        self.advance: list[str] = []
        match writer.pick(["advanced", "advanced", "recomputed", "block"]):
            case "recomputed":
                load = f"tl.load({array} + {box.offsets(wrapped)}{mask})"
            case "advanced":
                writer.line(f"{pointer} = {array} + {first.offsets(wrapped)}")
                load = f"tl.load({pointer}{mask})"
                self.advance = [f"{pointer} += {shape[axis]} * {box.strides[axis]}"]
            case _:
                writer.line(f"{pointer} = {first.block_pointer(array)}")
                padding = ', padding_option="zero"' * bool(box.ragged)
                load = f"tl.load({pointer}{box.boundary_check}{padding})"
                step = (shape[0], 0) if axis == 0 else (0, shape[1])
                self.advance = [f"{pointer} = tl.advance({pointer}, {step})"]
        self.load = f"tl.trans({load})" if self.turned else load


@rule(0.2)
def matmul(writer: Writer) -> None:
    """A loop over one dot, or over two in a chain as in attention."""
    if writer.any_floats or writer.depth > 1:
        return
    chained = writer.chance(0.3)
    dtype = writer.pick(_OPERANDS[:8] if chained else _OPERANDS)
    m = writer.pick([64, 128] if writer.tidy else [16, 32, 64, 128])
    n = max(16, min(writer.pick([16, 32, 64, 64, 128]), 2048 * writer.num_warps // m))
    k, trips, counter = _depth(writer, dtype), writer.pick([1, 2, 3, 4, 5, 7]), writer.name("k")
    if writer.chance(0.5):
        position = Index(counter, 0, (trips - 1) * k)
        bounds = f"0, {writer.number(trips * k - writer.pick([0, 0, 8]), 0.8)}, {k}"
    else:
        position = indices.scaled(Index(counter, 0, trips - 1), k)
        fewer = writer.pick(["", "", "", " - tl.program_id(0)"])
        bounds = f"0, {writer.number(trips, 0.8)}{fewer}"
    rows, columns = (
        indices.scaled(indices.program_id(writer, i), size) for i, size in enumerate((m, n))
    )
    acc = Variable(writer.name("c"), _ACCUMULATORS.get(dtype, "float32"), (m, n))
    if chained:
        depth = _depth(writer, dtype)
        queries = writer.within(writer.operand([dtype], (m, depth)), SMALL)
        left = _Stream(writer, dtype, (depth, k), 1, position, ZERO)
    else:
        left = _Stream(writer, dtype, (m, k), 1, position, rows)
    right = _Stream(writer, dtype, (k, n), 0, position, columns)
    writer.line(f"{acc} = tl.zeros({acc.shape}, tl.{acc.dtype})")
    a, b, options = writer.name("a"), writer.name("b"), _options(writer, dtype)
    lines = [f"{a} = {left.load}", f"{b} = {right.load}"]
    if chained:
        scores = writer.name("s")
        lines[1:1] = [
            f"{scores} = tl.dot({queries}, {a}{options})",
            f"{scores} = {scores} - tl.max({scores}, 1)[:, None]" if writer.chance(0.6) else "",
        ]
        a = f"({scores}.to(tl.int32) % {SMALL + 1}).to(tl.{dtype})"
    forms = ["{c} = tl.dot({a}, {b}, {c}{o})"] * 3 + ["{c} += tl.dot({a}, {b}{o})"] * 2
    forms += ["{c} = tl.dot({a}, {b}, -{c}{o})", "{c} = tl.maximum({c}, tl.dot({a}, {b}{o}))"]
    lines.append(writer.pick(forms).format(a=a, b=b, c=acc, o=options))
    with writer.block(Index(counter, 0, trips - 1) if position.text != counter else None) as body:
        for text in filter(None, lines):
            writer.line(text)
        if writer.chance(0.2):  # other work in the loop, which may read its operand and its sum
            writer.variables.append(replace(acc, bound=SMALL * SMALL * k * trips))
            if not dtype.startswith("float8"):
                writer.variables.append(
                    Variable(b, dtype, (k, n), SMALL if "float" in dtype else None)
                )
            writer.rng.shuffle(writer.variables)
            writer.apply_rules(writer.pick([1, 2]))
            memory.store_unused(writer)
        for text in left.advance + right.advance:
            writer.line(text)
    head = (
        f"tl.range({bounds}, {loop_options(writer)})" if writer.chance(0.2) else f"range({bounds})"
    )
    writer.statements.append(
        Statement(f"for {counter} in {head}:", None, tuple(body), once=f"{counter} = 0")
    )
    result = writer.define(acc.name, acc.dtype, acc.shape, SMALL * SMALL * k * trips)
    if result.is_float and writer.chance(0.5):  # as most kernels end: rounded once, and stored
        narrow = writer.pick(["float16", "bfloat16"])
        memory.store(writer, Variable(f"{result}.to(tl.{narrow})", narrow, acc.shape))

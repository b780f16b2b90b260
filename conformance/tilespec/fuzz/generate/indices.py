"""Index arithmetic with known ranges, masks, and boxes within arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from tilespec.fuzz.generate.writer import Index, Shape, Writer

ZERO = Index("0", 0, 0)
_FACTORS = (-16, -4, -1, 1, 1, 2, 3, 4, 8, 16, 17, 24, 32)
_OFFSETS = (-64, -16, -5, -1, 1, 2, 3, 4, 8, 12, 16, 32, 100)
_DIVISORS = (1, 2, 3, 4, 5, 8, 12, 16, 32, 48, 64)
_LARGEST_SPAN = 1 << 15


def lanes(shape: Shape, axis: int, start: int = 0) -> Index:
    axes = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
    text = f"tl.arange({start}, {start + shape[axis]})" + f"[{axes}]" * (len(shape) > 1)
    return Index(text, start, start + shape[axis] - 1)


def row_major(shape: Shape) -> str:
    steps = (f"{lanes(shape, i).text} * {math.prod(shape[i + 1 :])}" for i in range(len(shape)))
    return " + ".join(steps).removesuffix(" * 1") or "0"


def program_id(writer: Writer, axis: int) -> Index:
    return Index(f"tl.program_id({axis})", 0, writer.grid[axis] - 1)


def constant(writer: Writer, value: int) -> Index:
    return Index(writer.number(value, 0.3), value, value)


def combine(a: Index, symbol: str, b: Index) -> Index:
    function = {"+": operator.add, "-": operator.sub, "*": operator.mul}[symbol]
    corners = [function(x, y) for x in a[1:] for y in b[1:]]
    return Index(f"({a.text} {symbol} {b.text})", min(corners), max(corners))


def scaled(index: Index, factor: int) -> Index:
    return Index(f"{index.text} * {factor}", index.low * factor, index.high * factor)


def scalar(writer: Writer) -> Index:
    return writer.pick([program_id(writer, 0), program_id(writer, 1), *writer.counters * 2])


def index(writer: Writer, shape: Shape) -> Index:
    """An expression of exactly that shape, with negatives, quotients and remainders."""
    while True:
        terms = [lanes(shape, i, writer.pick([0] * 6 + [3, 16])) for i in range(len(shape))]
        terms += [scalar(writer)] * (not terms or writer.chance(0.6))
        writer.rng.shuffle(terms)
        total = _twisted(writer, terms[0])
        for term in terms[1:]:
            term = combine(_twisted(writer, term), "*", constant(writer, writer.pick(_FACTORS)))
            total = combine(total, writer.pick("++++-"), term)
        total = _twisted(writer, total)
        if max(-total.low, total.high) < _LARGEST_SPAN:
            return total


def _twisted(writer: Writer, a: Index) -> Index:
    while writer.chance(0.45):
        a = _twist(writer, a)
    return a


def _twist(writer: Writer, a: Index) -> Index:
    text, low, high = a
    n, kind = writer.pick(_DIVISORS), writer.rng.randrange(13)
    match kind:
        case 0 | 1 | 2:
            return combine(a, writer.pick("+-"), constant(writer, writer.pick(_OFFSETS)))
        case 3:
            return combine(constant(writer, writer.pick(_OFFSETS)), "-", a)
        case 4:
            return combine(a, "*", constant(writer, writer.pick(_FACTORS)))
        case 5 | 6:
            divisor = writer.number(n * writer.pick([1, 1, 1, -1]), 0.3)
            return Index(f"({text} % {divisor})", 1 - n if low < 0 else 0, n - 1)
        case 7:
            return Index(f"({text} // {writer.number(n, 0.3)})", low // n, -(-high // n))
        case 8:
            return Index(f"({text} & {n - 1})", 0, n - 1)
        case 9:
            return Index(f"({text} ^ {n})", low - n, high + n)
        case 10:
            return Index(f"({text} >> {n % 4})", low >> n % 4, high >> n % 4)
        case 11:
            name, choose = writer.pick([("minimum", min), ("maximum", max)])
            return Index(f"tl.{name}({text}, {writer.number(n)})", choose(low, n), choose(high, n))
    return Index(f"{text}.to(tl.int64)", low, high)


def mask(writer: Writer, shape: Shape) -> str:
    """A comparison, or two, that broadcasts to the shape."""
    if shape and writer.chance(0.6):
        tested = _twisted(writer, lanes(shape, writer.rng.randrange(len(shape))))
    else:
        tested = index(writer, shape)
    limit = (
        writer.rng.randint(tested.low, tested.high + 1) // (step := writer.pick([1, 4, 16])) * step
    )
    symbol = writer.pick(["<", "<", "<", "<=", ">", ">=", "!=", "=="])
    text = f"({tested.text} {symbol} {writer.number(limit)})"
    return f"({text} {writer.pick('&&|')} {mask(writer, shape)})" if writer.chance(0.25) else text


@dataclass
class Box:
    """A tile's place in an array that is laid out as people lay out tensors."""

    shape: Shape
    starts: Sequence[Index]
    extents: list[str]
    strides: list[str]
    order: tuple[int, ...]  # the fastest axis first
    ragged: list[int]  # the axes on which the tile may pass the array's end
    size: int

    @classmethod
    def place(cls, writer: Writer, shape: Shape, starts: Sequence[Index]) -> Box:
        order = list(range(len(shape)))[::-1]
        if writer.chance(0.3):
            writer.rng.shuffle(order)
        extents, strides, ragged, stride, last = [""] * len(shape), [""] * len(shape), [], 1, 0
        may_be_ragged = writer.chance(0.6)
        grain = 16 if writer.tidy else writer.pick([1, 4, 8, 16, 16])
        for axis in order:
            extent = starts[axis].high + shape[axis]
            if may_be_ragged and writer.chance(0.7):
                cut = writer.rng.randrange(shape[axis])
                extent -= cut if writer.chance(0.4) else cut // grain * grain
                ragged.append(axis)
            extents[axis], strides[axis] = writer.number(extent, 0.8), writer.number(stride)
            last += (extent - 1) * stride
            stride *= extent
            stride += -stride % grain + writer.pick([0, 0, 0, grain])
        return cls(shape, starts, extents, strides, tuple(order), sorted(ragged), last + 1)

    def coordinate(self, axis: int) -> str:
        start, own = self.starts[axis].text, lanes(self.shape, axis).text
        return own if start == "0" else f"({start} + {own})"

    def offsets(self, wrapped: Sequence[int] = ()) -> str:
        """On a `wrapped` axis, lanes past the end come round again and need no mask."""
        terms = (
            f"{self.coordinate(axis)}{f' % {self.extents[axis]}' * (axis in wrapped)} * {stride}"
            for axis, stride in enumerate(self.strides)
        )
        return " + ".join(term.removesuffix(" * 1") for term in terms) or "0"

    def mask(self, wrapped: Sequence[int] = ()) -> str:
        axes = [axis for axis in self.ragged if axis not in wrapped]
        return " & ".join(f"({self.coordinate(axis)} < {self.extents[axis]})" for axis in axes)

    def block_pointer(self, base: str) -> str:
        starts = [start.text for start in self.starts]
        lists = ", ".join(f"[{', '.join(items)}]" for items in (self.extents, self.strides, starts))
        return f"tl.make_block_ptr({base}, {lists}, {self.shape}, {self.order})"

    @property
    def boundary_check(self) -> str:
        return f", boundary_check={tuple(self.ragged)}" if self.ragged else ""

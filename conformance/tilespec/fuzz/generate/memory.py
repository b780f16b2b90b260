"""Rules that load, store and update memory. Programs never race."""

from __future__ import annotations

import math
from collections.abc import Callable

from tilespec.fuzz.generate import indices
from tilespec.fuzz.generate.indices import ZERO, Box
from tilespec.fuzz.generate.writer import INTEGERS, NUMBERS, SMALL, Index, Shape, Writer, rule
from tilespec.fuzz.program import Variable

PROGRAM = "(tl.program_id(1) * tl.num_programs(0) + tl.program_id(0))"


def fresh(writer: Writer, dtype: str, shape: Shape) -> Variable:
    """A variable that depends on no other."""
    kind = writer.rng.randrange(10)
    if kind == 0 or (dtype == "int1" and kind < 7):
        text = f"{indices.index(writer, shape).text}.to(tl.int32)"
        if dtype == "int1":
            text = f"({text} % 7 != 0) & {indices.mask(writer, shape)}"
        made = writer.define(text, "int1" if dtype == "int1" else "int32", shape)
        return writer.cast(made, dtype)
    if kind == 1 and shape:
        return writer.define(
            f"tl.full({shape}, {writer.pick([0, 1, 2])}, tl.{dtype})", dtype, shape, SMALL
        )
    access = _box_access if shape and kind < 7 else _indexed_access
    return _loaded(writer, access(writer, dtype, shape), dtype, shape)


def _loaded(writer: Writer, arguments: str, dtype: str, shape: Shape) -> Variable:
    return writer.define(
        f"tl.load({arguments})", dtype, shape, None if writer.any_floats else SMALL
    )


def _masked(writer: Writer, mask: str) -> str:
    return (
        f", mask={mask}" + writer.pick(["", ", other=0", ", other=0", ", other=3"]) if mask else ""
    )


def _box_access(writer: Writer, dtype: str, shape: Shape) -> str:
    starts = [
        indices.scaled(indices.scalar(writer), writer.pick([n, n, n, 1, 3]))
        if writer.chance(0.4)
        else ZERO
        for n in shape
    ]
    if math.prod(start.high + n for start, n in zip(starts, shape, strict=True)) > 1 << 17:
        starts = [ZERO] * len(shape)
    box = Box.place(writer, shape, starts)
    array = writer.input(dtype, box.size)
    if dtype != "int1" and writer.chance(0.15):
        return (
            box.block_pointer(array)
            + box.boundary_check
            + ', padding_option="zero"' * bool(box.ragged)
        )
    wrapped = [axis for axis in box.ragged if writer.chance(0.2)]
    return f"{array} + {box.offsets(wrapped)}{_masked(writer, box.mask(wrapped))}"


def _indexed_access(writer: Writer, dtype: str, shape: Shape) -> str:
    text, low, high = indices.index(writer, shape)
    if writer.chance(0.3):  # only the mask keeps it in bounds
        size, offsets = writer.rng.randint(1, max(1, high)), writer.name("j")
        writer.line(f"{offsets} = {text}")
        mask = f"({offsets} >= 0) & ({offsets} < {writer.number(size)})"
        return f"{writer.input(dtype, size)} + {offsets}{_masked(writer, mask)}"
    shift = max(0, -low + low % writer.pick([1, 16]))
    mask = indices.mask(writer, shape) if writer.chance(0.4) else ""
    array = writer.input(dtype, max(high, 0) + shift + 1)
    return f"{array}{f' + {shift}' * bool(shift)} + {text}{_masked(writer, mask)}"


@rule(1)
def load(writer: Writer) -> None:
    fresh(writer, writer.pick(NUMBERS), writer.shape())


@rule(1)
def load_through_data(writer: Writer) -> None:
    offsets, dtype = writer.cast(writer.operand(INTEGERS), "int32"), writer.pick(NUMBERS)
    array, shape = writer.input(dtype, 64 * 64), offsets.shape
    if len(shape) == 1 and shape[0] <= 64:
        shape = (shape[0], writer.pick([4, 16]))
        arguments = f"{array} + ({offsets}[:, None] & 63) * 64 + {indices.lanes(shape, 1).text}"
    else:
        arguments = f"{array} + {offsets}{_masked(writer, f'({offsets} >= 0) & ({offsets} < 80)')}"
    _loaded(writer, arguments, dtype, shape)


def store(writer: Writer, value: Variable) -> None:
    """Each program and, usually, each iteration has its own elements."""
    owners = [indices.program_id(writer, axis) for axis in (0, 1) if writer.grid[axis] > 1]
    owners += [counter for counter in writer.counters if writer.chance(0.8)]
    starts = [
        indices.scaled(owners.pop(0), n) if owners and writer.chance(0.8) else ZERO
        for n in value.shape
    ]
    box = Box.place(writer, value.shape, starts)
    size, base = box.size, ""
    for owner in owners:
        size += -size % writer.pick([1, 16])
        base, size = f"{base} + {owner.text} * {writer.number(size)}", size * (owner.high + 1)
    array = writer.output(value.dtype, size) + base
    if value.shape and value.dtype != "int1" and writer.chance(0.1):
        writer.line(f"tl.store({box.block_pointer(array)}, {value}{box.boundary_check})")
        return
    masks = [box.mask(), indices.mask(writer, value.shape) if writer.chance(0.15) else ""]
    mask = " & ".join(filter(None, masks))
    offsets = f"{box.size - 1} - ({box.offsets()})" if writer.chance(0.07) else box.offsets()
    writer.line(f"tl.store({array} + {offsets}, {value}{f', mask={mask}' * bool(mask)})")


def store_unused(writer: Writer) -> None:
    for variable in writer.unused():
        store(writer, variable)


def _private(writer: Writer, dtype: str, size: int) -> str:
    return f"{writer.output(dtype, size * math.prod(writer.grid))} + {PROGRAM} * {size}"


@rule(1)
def round_trip(writer: Writer) -> None:
    """Reads back, in other lanes, what this program stores: before the store or after it."""
    value = writer.operand(fits=len)
    value = value if writer.any_floats else writer.within(value, SMALL)
    size, offsets = math.prod(value.shape), indices.row_major(value.shape)
    array = _private(writer, value.dtype, size)
    shift = (
        Index(str(writer.rng.randrange(size)), 0, 0)
        if writer.chance(0.7)
        else indices.scalar(writer)
    )
    source = writer.pick(
        [f"({offsets} + {shift.text}) % {size}", f"{size - 1} - ({offsets})", offsets]
    )
    shape = value.shape if writer.chance(0.8) else ()
    steps: list[Callable[[], object]] = [
        lambda: writer.line(f"tl.store({array} + {offsets}, {value})"),
        lambda: _loaded(writer, f"{array} + {source if shape else size - 1}", value.dtype, shape),
    ]
    for step in steps if writer.chance(0.7) else steps[::-1]:
        step()


@rule(0.7)
def shared_atomic(writer: Writer) -> None:
    """Lanes and programs update the same elements, and the order does not matter."""
    value = writer.within(writer.operand(["int32", "int32", "int64", "uint32", "float32"]), SMALL)
    name = writer.pick(["add", "add", "max", "min"] + ["and", "or", "xor"] * (not value.is_float))
    size = writer.pick([1, 8, 64, math.prod(value.shape)])
    mask = f", mask={indices.mask(writer, value.shape)}" if writer.chance(0.4) else ""
    pointers = f"{writer.output(value.dtype, size)} + ({indices.row_major(value.shape)}) % {size}"
    order = writer.pick(["", ', sem="relaxed"'])
    writer.line(f"tl.atomic_{name}({pointers}, {value}{mask}{order})")


@rule(0.4)
def private_atomic(writer: Writer) -> None:
    value = writer.operand(["int32", "int64"])
    array = _private(writer, value.dtype, math.prod(value.shape))
    pointers = f"{array} + {indices.row_major(value.shape)}"
    for name in writer.rng.sample(["add", "xchg", "max", "cas"], 2):
        expected = f"{value} & 1, " * (name == "cas")
        value = writer.like(value, f"tl.atomic_{name}({pointers}, {expected}{value})")


@rule(0.4)
def load_through_moved_pointers(writer: Writer) -> None:
    dtype, shape = writer.pick(NUMBERS), writer.shape(2)
    a, b = (f"{writer.input(dtype, math.prod(shape))} + {indices.row_major(shape)}" for _ in "ab")
    text, shape = writer.pick(
        [
            (f"tl.where({indices.mask(writer, shape)}, {a}, {b})", shape),
            (f"tl.trans({a})", shape[::-1]),
            (f"tl.reshape({a}, {shape[::-1]})", shape[::-1]),
        ]
    )
    _loaded(writer, text, dtype, shape)

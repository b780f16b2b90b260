"""Tiles from memory and to it: plain, gathered, packed, and through arguments that overlap."""

from __future__ import annotations

from dataclasses import replace

from tilespec.fuzz.compose.access import read, write
from tilespec.fuzz.compose.arrays import INPUT_BOUND, View, allocate
from tilespec.fuzz.compose.draft import Axis, Block, Draft, Tile, part, spread
from tilespec.fuzz.compose.exact import SMALL, WHOLE, converted, define, fit, squash
from tilespec.fuzz.compose.scalars import scalar
from tilespec.fuzz.program import Statement

Axes = tuple[Axis, ...]
_FURTHEST_PAGE = 1024  # elements
_EPSILON = {"float32": 0.0, "float16": 2.0**-10, "bfloat16": 2.0**-7}


@part
def load(draft: Draft, axes: Axes, dtype: str) -> Tile:
    view, _ = allocate(draft, axes, dtype, "input")
    return Tile(draft.let("x", read(draft, view)), axes, dtype, INPUT_BOUND)


@part
def outer_product(draft: Draft, axes: Axes, dtype: str) -> Tile:
    """What a step of a recurrence adds to its state."""
    vectors = [load(draft, (axis,), dtype) for axis in axes]
    factors = [spread(converted(x, "float32"), at, len(axes)) for at, x in enumerate(vectors)]
    return Tile(draft.let("x", " * ".join(factors)), axes, "float32", INPUT_BOUND**2)


@part
def store(draft: Draft, tile: Tile) -> None:
    """To an output of its own."""
    if tile.error:
        dtype = draft.pick(list(_EPSILON))
        error = tile.error + (tile.bound + tile.error) * _EPSILON[dtype]
        tile = define(draft, tile, converted(tile, dtype), dtype, tile.bound)
    else:
        is_small = tile.bound < 1 << 14
        narrow = {"float16": 2 * is_small, "bfloat16": is_small, "int32": 0.3, "int8": 0.1}
        dtype, error = draft.pick({"float32": 3} | narrow), 0
        tile = fit(draft, tile, dtype)
    view, _ = allocate(draft, tile.axes, dtype, "output")
    draft.tolerances[view.array] = error
    can_add = "32" in dtype and not error and tile.bound * draft.trips() < WHOLE[dtype]
    write(draft, view, tile, adding=draft.chance(0.08 * can_add))


@part
def load_and_overwrite(draft: Draft, axes: Axes, dtype: str) -> Tile:
    """From an array that the end of this block writes to, perhaps through another argument."""
    source, target = allocate(draft, axes, dtype, "private")
    tile = Tile(draft.let("x", read(draft, source)), axes, dtype, SMALL)

    def overwrite() -> None:
        value = draft.pick([tile, *(other for other in draft.tiles if other.axes == axes)])
        changed = define(draft, value, f"{converted(value, 'int32')} + 1", "int32", value.bound + 1)
        write(draft, _reordered(draft, target), fit(draft, squash(draft, changed), dtype))

    draft.block.later.append(overwrite)
    return tile


@part
def store_and_reload(draft: Draft, tile: Tile) -> Tile:
    dtype = draft.pick(["float32", draft.dtype])
    tile = fit(draft, tile, dtype)
    source, target = allocate(draft, tile.axes, dtype, "private")
    write(draft, target, tile)
    if draft.chance(0.4):
        draft.emit("tl.debug_barrier()")
    return define(
        draft, tile, read(draft, _reordered(draft, source)), dtype, max(tile.bound, SMALL)
    )


def _reordered(draft: Draft, view: View) -> View:
    """At times with an axis backward, so that a thread meets the elements of another."""
    position = draft.pick(range(len(view.axes)))
    axis = view.axes[position]
    if axis.bound or not draft.chance(0.35):
        return view
    index = f"({axis.start} + {axis.size - 1} - tl.arange(0, {axis.size}))"
    backward = replace(axis, index=index, start=None, level=draft.level)
    return replace(view, axes=_with(view.axes, position, backward))


def _with(axes: Axes, position: int, axis: Axis) -> Axes:
    return (*axes[:position], axis, *axes[position + 1 :])


@part
def load_page(draft: Draft, axes: Axes, dtype: str) -> Tile:
    """One axis starts where a scalar says, as in a paged cache or a batch of ragged sequences."""
    position = draft.pick(range(len(axes)))
    size = axes[position].size
    unit = draft.pick({size: 3, 16: 1, 1: 1, 4: 1})
    page, last = (
        _running_total(draft) if draft.loops and draft.chance(0.4) else (scalar(draft, 4), 4)
    )
    unit = unit if last * unit <= _FURTHEST_PAGE else 16
    start, end = draft.let("s", f"{page} * {unit}"), None
    if draft.chance(0.4):  # a sequence may end within the tile, or before it
        short = f"{scalar(draft, 3)} * {draft.pick([16, 5, unit])}"
        end = draft.let("n", f"tl.maximum({size + last * unit} - {short}, 16)")

    def view_from(view: View, start: str) -> View:
        index = f"({start} + tl.arange(0, {size}))"
        moved = replace(view.axes[position], index=index, start=start, bound=end)
        is_aligned = view.aligned and (unit >= 16 or position != view.contiguous)
        return replace(view, axes=_with(axes, position, moved), aligned=is_aligned)

    paged = Axis(size, size + last * unit, "", level=draft.level)
    view, _ = allocate(draft, _with(axes, position, paged), dtype, "input")
    plain = view_from(view, start)
    if unit < 16 and draft.chance(0.6):
        hints = [("multiple_of", 16)]
        name = _read_either_way(draft, f"{start} % 16 == 0", start, hints, plain)
    else:
        start = _promised(draft, start, [("multiple_of", unit)] * draft.chance(0.5))
        name = draft.let("x", read(draft, view_from(view, start)))
    return Tile(name, axes, dtype, INPUT_BOUND)


def _running_total(draft: Draft) -> tuple[str, int]:
    """A scalar that a loop adds to, as a grouped product does its rows, and the most it can be."""
    loop = draft.pick(draft.loops)
    assert loop.coordinate
    with draft.outside(loop.level - 1):
        total = draft.let("total", "0")
    with draft.outside(loop.level):
        step = f"{total} += {scalar(draft, 2)}"
        draft.pick([draft.block.last.append, draft.emit])(step)
    return total, 2 * loop.coordinate.count


@part
def gather(draft: Draft, axes: Axes, dtype: str) -> Tile:
    """One axis takes its positions from a table, which a flag may say is in aligned runs."""
    position = draft.pick(range(len(axes)))
    axis, run = axes[position], draft.pick([4, 8, 16])
    length, extent = axis.extent + -axis.extent % axis.size, 2 * axis.size
    kind = draft.pick({"max_contiguous": 4, "max_constancy": 1})
    within = f"np.arange({length}) % {run}" if kind == "max_contiguous" else "0"

    def positions(count: int, unit: int) -> str:
        return f"{draft.generator()}.integers(0, {extent // unit}, {count}) * {unit}"

    runs = f"({positions(length // run, run)}).repeat({run}) + {within}"
    unit = draft.pick([1, run])  # divides the scattered positions
    table = draft.argument("table", f"np.append({positions(length, unit)}, {runs}).astype(int32)")
    in_runs = draft.pick({"0": 2, "1": 1, "": 3}) or scalar(draft, 1)
    index = draft.let("i", f"tl.load({table} + {in_runs} * {length} + {axis.index})")
    hints = [("multiple_of", run), (kind, run)]
    if in_runs == "1":
        index = _promised(draft, index, hints)
    elif unit == run:
        index = _promised(draft, index, [hints.pop(0)])
    gathered = Axis(axis.size, extent, index, None, level=draft.level)
    view, _ = allocate(draft, _with(axes, position, gathered), dtype, "input")
    if in_runs.isdigit():
        return Tile(draft.let("x", read(draft, view)), axes, dtype, INPUT_BOUND)
    name = _read_either_way(draft, f"{in_runs} != 0", index, hints, view)
    return Tile(name, axes, dtype, INPUT_BOUND)


def _promised(draft: Draft, value: str, hints: list[tuple[str, int]]) -> str:
    """The value after its hints, each of which is an expression or a statement."""
    for kind, number in hints:
        if draft.chance(0.35):
            draft.emit(f"tl.{kind}({value}, {number})")
        else:
            value = draft.let("h", f"tl.{kind}({value}, {number})")
    return value


def _read_either_way(
    draft: Draft, condition: str, value: str, hints: list[tuple[str, int]], view: View
) -> str:
    """Reads with hints about `value` where the condition makes them true, and else without."""
    name, hinted, plain = draft.name("x"), Block(), Block()
    if is_default := draft.chance(0.3):
        draft.emit(f"{name} = {read(draft, view)}")
    with draft.inside(hinted):
        promised = _promised(draft, value, hints)
        axes = tuple(
            replace(
                axis,
                index=axis.index.replace(value, promised),
                start=axis.start and axis.start.replace(value, promised),
            )
            if value in (axis.start, axis.index)
            else axis
            for axis in view.axes
        )
        draft.emit(f"{name} = {read(draft, replace(view, axes=axes))}")
    if not is_default:
        with draft.inside(plain):
            draft.emit(f"{name} = {read(draft, view)}")
    header = f"if {condition}:"
    if is_default and draft.chance(0.4):
        header = f"for _ in range(({condition}).to(tl.int32)):"
    arms = tuple(hinted.statements), tuple(plain.statements)
    draft.block.statements.append(Statement(header, None, *arms))
    return name


@part
def dequantise(draft: Draft, axes: Axes, dtype: str) -> Tile:
    """Narrow weights, unpacked and scaled."""
    position = draft.pick([0, 1])
    axis = axes[position]
    form = draft.pick({"bytes": 2, "shifted": 2, "interleaved": position and axis.size >= 32})
    if form == "bytes":
        weights = load(draft, axes, draft.pick(["int8", "float8e4nv", "float8e5"]))
    else:
        per_word, word = (
            (2, "int8") if form == "interleaved" else draft.pick([(2, "int8"), (8, "int32")])
        )
        extent = (axis.extent + -axis.extent % axis.size) // per_word
        if form == "shifted":
            index = f"({axis.index} // {per_word})"
            packed = Axis(axis.size, extent, index, None, None, axis.coordinate, draft.level)
        else:
            start = f"{axis.start} // 2"
            index = f"({start} + tl.arange(0, {axis.size // 2}))"
            packed = Axis(axis.size // 2, extent, index, start, None, axis.coordinate, draft.level)
        view, _ = allocate(draft, _with(axes, position, packed), word, "input", (-128, 127))
        if word == "int32":  # fill the high bits too
            draft.arguments[view.array] = f"{draft.arguments[view.array]} * int32(0x9E3779)"
        words = draft.let("x", read(draft, view))
        if form == "shifted":
            nibbles = f"({words} >> {spread(axis.index, position, 2)} % {per_word} * 4) & 15"
        else:
            nibbles = f"tl.interleave({words} & 15, ({words} >> 4) & 15).to(tl.int32)"
        zeros = draft.pick(["8", "0", ""])
        if not zeros:
            loaded = load(draft, (axes[1 - position],), "int32")
            zeros = f"({spread(loaded.name, 1 - position, 2)} & 15)"
        weights = Tile(draft.let("x", f"({nibbles}) - {zeros}"), axes, "int32", 15)
    wide = dtype if dtype in ("float16", "bfloat16") else "float32"
    scales = spread(load(draft, (axes[1 - position],), wide).name, 1 - position, 2)
    scaled = f"{converted(weights, wide)} * {scales}"
    return define(draft, weights, scaled, wide, weights.bound * INPUT_BOUND)

"""Where an operand comes from, and what is done to a tile between dots."""

from __future__ import annotations

from dataclasses import replace

from tilespec.fuzz.compose import memory
from tilespec.fuzz.compose.draft import Draft, Tile, level_of, part, spread
from tilespec.fuzz.compose.exact import ROOM, converted, define, fit, squash, working_type
from tilespec.fuzz.compose.memory import Axes
from tilespec.fuzz.compose.scalars import scalar


@part
def operand(draft: Draft, axes: Axes, dtype: str, depth: int = 0) -> Tile:
    """An exact tile with these axes, of `dtype` if it comes straight from memory."""
    home, is_matrix = level_of(axes), len(axes) == 2
    if any(loop.level > home for loop in draft.loops) and draft.chance(0.7):
        with draft.outside(draft.pick(range(home, draft.loops[-1].level))):
            return operand(draft, axes, dtype, depth)
    known = [tile for tile in draft.tiles if tile.axes in (axes, axes[::-1])]
    is_kept = draft.level == home and draft.dots_left > 0 and not draft.loops
    sources = {
        "loaded": 12,
        "computed": (8 if is_kept else 2.5) / (1 + 3 * depth),
        "known": 8 * bool(known),
        "transposed": 2.5 * is_matrix * (not depth),
        "converted": 0.7,
        "gathered": 1.5,
        "paged": 1.5,
        "dequantised": 1.2 * is_matrix * draft.oddity,
        "overwritten": 0.9 * draft.oddity,
    }
    match draft.pick(sources):
        case "computed":
            tile = transform(draft, operand(draft, axes, dtype, depth + 1), depth + 1)
        case "known":
            return oriented(draft, draft.pick(known), axes)
        case "transposed":
            tile = oriented(draft, operand(draft, axes[::-1], dtype, depth + 1), axes)
        case "converted":
            tile = memory.load(draft, axes, draft.pick(["float32", "float16", "int8"]))
        case source:
            tile = _LOADS[source](draft, axes, dtype)
    if not depth:
        tile = fit(draft, tile, dtype)
    draft.block.tiles.append(tile)
    return tile


_LOADS = {
    "loaded": memory.load,
    "gathered": memory.gather,
    "paged": memory.load_page,
    "dequantised": memory.dequantise,
    "overwritten": memory.load_and_overwrite,
}


def oriented(draft: Draft, tile: Tile, axes: Axes) -> Tile:
    if tile.axes == axes:
        return tile
    return replace(tile, name=draft.let("x", f"tl.trans({tile})"), axes=axes)


@part
def transform(draft: Draft, tile: Tile, depth: int = 0) -> Tile:
    """One step of an activation or an epilogue."""
    if tile.bound > ROOM // 4:
        tile = squash(draft, tile)
    rank, bound = len(tile.axes), tile.bound
    position = draft.pick(range(rank))
    steps = {
        "relu": 3,
        "constant": 2,
        "argument": 2,
        "scalar": 1.5,
        "vector": 3,
        "tile": 1 / (1 + depth),
        "triangle": 1.5 * (rank == 2),
        "centred": 0.5 * (rank == 2),
        "reloaded": 0.5 * draft.oddity,
    }
    match step := draft.pick(steps):
        case "reloaded":
            return memory.store_and_reload(draft, tile)
        case "argument":
            scaled = (
                f"{converted(tile, 'float32')} * {draft.argument('scale', draft.pick([-1.0, 3.0]))}"
            )
            return define(draft, tile, scaled, "float32", 3 * bound)
        case "vector" | "tile":
            axes = tile.axes if step == "tile" else (tile.axes[position],)
            dtype = draft.pick(["float32", "float16", "bfloat16"])
            return combine(draft, tile, operand(draft, axes, dtype, depth + 1))
        case "scalar":
            form, bound = f"{{x}} + {scalar(draft, 3)}.to(tl.{{dtype}})", bound + 3
        case "constant":
            form, bound = draft.pick([("{x} * 3", 3 * bound), ("1 - {x}", bound + 1)])
        case "triangle":
            rows, columns = (spread(axis.index, i, 2) for i, axis in enumerate(tile.axes))
            form = f"tl.where({rows} + {draft.pick([0, 24, 100])} >= {columns}, {{x}}, 0)"
        case "centred":
            form, bound = f"{{x}} - tl.max({{x}}, {position}, keep_dims=True)", 2 * bound
        case _:
            form = draft.pick(["tl.maximum({x}, 0)", "tl.where({x} > 0, {x}, -1)", "tl.abs({x})"])
    dtype = working_type(draft, tile, bound)
    expression = form.format(x=converted(tile, dtype), dtype=dtype)
    # Some of these widen a narrow float.
    return define(
        draft, tile, expression if "32" in dtype else f"({expression}).to(tl.{dtype})", dtype, bound
    )


def combine(draft: Draft, tile: Tile, other: Tile) -> Tile:
    """With a tile that has the same axes, or a vector along one of them."""
    product, total = tile.bound * other.bound, tile.bound + other.bound
    if total > ROOM:
        return combine(draft, squash(draft, tile), squash(draft, other))
    operator = draft.pick({"+": 2, "-": 1, "*": 3 * (product <= ROOM)})
    bound = max(product, total) if operator == "*" else total
    dtype = working_type(draft, tile, bound)
    right = converted(other, dtype)
    if len(other.axes) < len(tile.axes):
        right = spread(right, tile.axes.index(other.axes[0]), 2)
    return define(draft, tile, f"{converted(tile, dtype)} {operator} {right}", dtype, bound)


@part
def reduce(draft: Draft, tile: Tile, position: int) -> Tile:
    """A vector along the other axis."""
    size = tile.axes[position].size
    function = draft.pick({"sum": 2 * (tile.bound * size <= ROOM), "max": 1, "min": 0.3})
    name = draft.let("x", f"tl.{function}({converted(tile, 'float32')}, {position})")
    bound = tile.bound * (size if function == "sum" else 1)
    return Tile(name, (tile.axes[1 - position],), "float32", bound)

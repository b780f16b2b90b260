"""Keeps every value a whole number that its type holds, so that no order of summation matters."""

from __future__ import annotations

from tilespec.fuzz.compose.draft import Draft, Tile, part

ROOM = 1 << 22  # sums below this are exact in fp32, with bits to spare
WHOLE = {  # each type holds every whole number up to this
    "float16": 2048,
    "bfloat16": 256,
    "float32": 2 * ROOM,
    "float8e4nv": 16,
    "float8e5": 8,
    "int8": 127,
    "int32": 2 * ROOM,
}
_ROUNDED = {"float16": 1 << 15, "bfloat16": 2 * ROOM}  # beyond WHOLE, a cast rounds in one way
SMALL = 4  # the bound of a squashed tile


def define(draft: Draft, like: Tile, expression: str, dtype: str, bound: int) -> Tile:
    return Tile(draft.let("x", expression), like.axes, dtype, bound)


def converted(tile: Tile, dtype: str) -> str:
    if tile.dtype == dtype:
        return tile.name
    by_way_of = ".to(tl.float32)" * (
        "float8" in tile.dtype + dtype and "float32" not in (tile.dtype, dtype)
    )
    return f"{tile}{by_way_of}.to(tl.{dtype})"


@part
def squash(draft: Draft, tile: Tile) -> Tile:
    """Small whole numbers that depend on the tile's, however large those are."""
    dtype = draft.pick({"float32": 2, "int32": 1})
    x = converted(tile, dtype)
    if dtype == "int32":
        return define(draft, tile, draft.pick([f"({x} & 7) - 3", f"{x} % 5"]), dtype, SMALL)
    forms = [f"tl.clamp({x}, -4.0, 4.0)", f"tl.minimum(tl.maximum({x}, 0.0), 4.0)"]
    return define(draft, tile, draft.pick(forms), dtype, SMALL)


def fit(draft: Draft, tile: Tile, dtype: str, limit: int = 2 * ROOM) -> Tile:
    """The tile in that type, squashed first if it could exceed the type or the limit."""
    bound = tile.bound + (tile.bound > WHOLE[dtype]) * (tile.bound // 128 + 1)
    if bound > min(limit, _ROUNDED.get(dtype, WHOLE[dtype])):
        tile, bound = squash(draft, tile), SMALL
    if tile.dtype == dtype:
        return tile
    return define(draft, tile, converted(tile, dtype), dtype, bound)


def working_type(draft: Draft, tile: Tile, bound: int) -> str:
    """A type for arithmetic on the tile whose results reach `bound`."""
    is_enough = bound <= WHOLE[tile.dtype] and "8" not in tile.dtype
    return tile.dtype if is_enough and not draft.chance(0.3) else "float32"

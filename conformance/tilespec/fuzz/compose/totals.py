"""Accumulators, by which values leave a loop or a branch."""

from __future__ import annotations

from tilespec.fuzz.compose import memory
from tilespec.fuzz.compose.draft import Draft, Tile, level_of, part, spread
from tilespec.fuzz.compose.exact import ROOM, fit
from tilespec.fuzz.compose.memory import Axes


def can_accumulate(draft: Draft, axes: Axes) -> bool:
    return level_of(axes) < draft.level


def open_totals(draft: Draft) -> list[Tile]:
    return [total for block in draft.blocks for total in block.totals]


@part
def new_total(draft: Draft, axes: Axes, dtype: str, shared: bool = True) -> tuple[Tile, int]:
    """An accumulator declared in an enclosing block, and how often this block can add to it."""
    level = draft.pick(
        {level_of(axes): 3} | dict.fromkeys(range(level_of(axes) + 1, draft.level), 1)
    )
    with draft.outside(level):
        if draft.chance(0.12):
            first = memory.load(draft, axes, dtype)
            total = Tile(draft.let("acc", first.name), axes, dtype, first.bound)
        else:
            zeros = f"tl.zeros({[axis.size for axis in axes]}, tl.{dtype})"
            total = Tile(draft.let("acc", zeros), axes, dtype, 0)
        if shared:
            draft.block.totals.append(total)
        draft.block.after_inner.append(lambda: draft.block.pending.append(total))
    return total, draft.trips(level)


@part
def total_for(draft: Draft, axes: Axes, dtype: str, bound: int, shared: bool = True) -> Tile:
    """An accumulator to which this block is about to add at most `bound`."""
    for level, block in enumerate(draft.blocks):
        for total in block.totals * shared:
            grown = total.bound + bound * draft.trips(level)
            suits = (total.axes, total.dtype) == (axes, dtype) and grown <= ROOM
            if suits and not draft.chance(0.25):
                total.bound = grown
                return total
    total, trips = new_total(draft, axes, dtype, shared)
    total.bound += bound * trips
    if draft.chance(0.1):  # a decay, of -1, 0 or 1 for each row
        decay = f"({memory.load(draft, axes[:1], 'int32')} % 2).to(tl.{dtype})"
        draft.emit(f"{total} *= {spread(decay, 0, len(axes))}")
    return total


@part
def accumulate(draft: Draft, tile: Tile) -> None:
    dtype = "int32" if tile.dtype == "int32" else "float32"
    tile = fit(draft, tile, dtype, ROOM // 2 // draft.trips())
    total = total_for(draft, tile.axes, dtype, tile.bound)
    draft.emit(draft.pick({f"{total} += {tile}": 8, f"{total} = tl.maximum({total}, {tile})": 1}))

"""Small integers that only a running program knows, for conditions, lengths and page numbers."""

from __future__ import annotations

import math

from tilespec.fuzz.compose.arrays import alias, output
from tilespec.fuzz.compose.draft import Draft, part


@part
def scalar(draft: Draft, top: int) -> str:
    """An int32 from 0 to `top`."""
    place, count = draft.piece, math.prod(coordinate.count for coordinate in draft.grid)
    pieces = count
    for loop in (axis.coordinate for axis in draft.loops):
        if loop and draft.chance(0.6):
            place, count = f"{loop.text} * {count} + {place}", count * loop.count
    first = draft.pick([1, 0, top])
    table = f"({draft.generator()}.permutation({count}) + {first}).astype(int32) % {top + 1}"
    sources = {"argument": 1, "computed": 2, "loaded": 3, "rewritten": 2.3 * draft.oddity}
    match draft.pick(sources | {"block number": 1.5 * bool(draft.block_number)}):
        case "argument":
            return draft.let("s", f"tl.cast({draft.argument('flag', min(first, top))}, tl.int32)")
        case "computed":
            return draft.let("s", f"({place} + {first}) % {top + 1}")
        case "block number":
            return draft.let("s", f"({draft.block_number} + {first}) % {top + 1}")
        case "loaded":
            return draft.let("s", f"tl.load({draft.argument('table', table)} + {place})")
    array, offset = output(draft, "int32", count, table), f"{draft.copy} * {count} + {place}"
    value = draft.let("s", f"tl.load({array} + {offset})")
    pointer, new = f"{alias(draft, array)} + {offset}", f"({value} + 1) % {top + 1}"
    write = draft.pick(
        [
            f"tl.store({pointer}, {new})",
            f"tl.atomic_xchg({pointer}, {new})",
            f'tl.atomic_add({pointer}, {new} - {value}, sem="relaxed")',
        ]
    )
    if count == pieces and draft.chance(0.15):
        draft.emit(write)
    else:
        draft.block.later.append(lambda: draft.emit(write))
    return value

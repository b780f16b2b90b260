"""Pictures of where a tile's elements are: in which thread and register, or in which bank."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

from tinytriton.explain.source import Place, place_of
from tinytriton.ir.core import Kernel
from tinytriton.ir.types import Type
from tinytriton.ir.views import named
from tinytriton.layout.linear import Layout, log2, span
from tinytriton.layout.shared import CHUNK_BYTES, SharedLayout
from tinytriton.targets import WARP_SIZE

MAX_SIDE = 64  # a larger tile shows its top left corner
_WRAP = 32  # elements in a row of a 1-D tile's picture
# Where the data is: a result, or that operand. Addresses and masks just follow these layouts.
_RESULTS = ("load", "atomic", "dot", "reduce", "scan", "gather", "convert")
_OPERANDS = {"store": "values", "copy_tile": "slot", "bulk_load": "slot"}


@dataclass(frozen=True)
class Picture:
    """A cell is (thread, register) for a tile in registers, and (byte offset,) for a shared one."""

    is_shared: bool
    caption: str
    rows: tuple[int, ...]  # the index of each row; for a 1-D tile, of its first element
    columns: tuple[int, ...]
    cells: tuple[tuple[tuple[int, ...], ...], ...]
    is_wrapped: bool
    is_cut: bool  # only the start of the tile is here


@dataclass(frozen=True)
class Tile:
    place: Place
    title: str
    picture: Picture


def find_tiles(kernel: Kernel) -> list[Tile]:
    """For a kernel that has its layouts."""
    tiles: dict[tuple[Place, Type], Tile] = {}
    for op in kernel.body.walk():
        place = place_of(op.location)
        if place and op.name in (*_RESULTS, *_OPERANDS):
            value = (
                named(op, _OPERANDS[op.name], op.operands)
                if op.name in _OPERANDS
                else op.results[0]
            )
            if value.type.layout and value.type.shape:
                title = f"{op.name} {value.type!r}"
                tiles.setdefault((place, value.type), Tile(place, title, draw(value.type)))
    return sorted(tiles.values(), key=lambda tile: tile.place)


@cache
def draw(type: Type) -> Picture:
    if isinstance(type.layout, SharedLayout):
        return _in_banks(type.layout)
    return _in_registers(type.layout, type.shape)


def _in_registers(layout: Layout, shape: tuple[int, ...]) -> Picture:
    size, is_wrapped = math.prod(shape), len(shape) == 1
    width = min(size, _WRAP) if is_wrapped else shape[-1]
    rows, columns = range(min(size // width, MAX_SIDE)), range(min(width, MAX_SIDE))
    owners = layout.owners()
    cells = tuple(tuple(owners[row * width + column] for column in columns) for row in rows)
    threads, copies = WARP_SIZE << len(layout.warps), 1 << layout.copy_mask.bit_count()
    caption = f"Each of {threads} threads holds {layout.count} of the {size:,} elements."
    if copies > 1:
        caption += f" {copies} threads hold a copy of each, and the first is shown."
    labels = tuple(row * width if is_wrapped else row for row in rows)
    if len(shape) > 2:
        caption += " All axes but the last run down."
    is_cut = len(rows) * len(columns) < size
    return Picture(False, caption, labels, tuple(columns), cells, is_wrapped, is_cut)


def _in_banks(layout: SharedLayout) -> Picture:
    """A cell is a 16-byte chunk, and a row of the picture runs along the contiguous axis."""
    shape, size = layout.shape, math.prod(layout.shape)
    offsets = span(tuple(layout.offsets[1 << bit] for bit in range(log2(size))))
    length, stride = shape[layout.axis], math.prod(shape[layout.axis + 1 :])
    starts = [index for index in range(size) if index // stride % length == 0][:MAX_SIDE]
    columns = range(0, length, CHUNK_BYTES // layout.element_bytes)[:MAX_SIDE]
    cells = tuple(tuple((offsets[start + c * stride],) for c in columns) for start in starts)
    caption = (
        f"{layout.bytes:,} bytes of shared memory, {'' if layout.swizzle else 'not '}swizzled. "
        f"Axis {layout.axis} runs across, 16 bytes to a cell."
    )
    is_cut = len(starts) * length < size or len(columns) * columns.step < length
    return Picture(True, caption, tuple(range(len(starts))), tuple(columns), cells, False, is_cut)

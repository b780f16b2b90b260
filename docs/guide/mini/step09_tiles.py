"""Step 9: layouts for 2-D tiles, and moving a tile from one layout to another."""

from __future__ import annotations

from dataclasses import dataclass

from .ir import BYTES, Op, Type
from .lowering import Layout, Lowering, Registers, rule
from .machine import LANES
from .step03_threads import weighted_bits
from .step05_shared import wavefronts
from .step06_registers import blocked, runs


@dataclass(frozen=True)
class SharedTile:
    """A tile in shared memory: row after row, each followed by `padding` unused elements."""

    type: Type
    padding: int = 0

    def address(self, index: int) -> int:
        """The byte at which an element lies, from the tile's start."""
        row = index // self.type.shape[-1]
        return (index + row * self.padding) * BYTES[self.type.dtype]

    @property
    def bytes(self) -> int:
        return self.address(self.type.size)

    def runs(self, layout: Layout) -> list[list[int]]:
        """A thread's offsets, grouped into the widest aligned accesses that there can be."""
        width = min(16 // BYTES[self.type.dtype], self.type.shape[-1])
        while self.padding % width or any(0 < weight < width for weight in layout.weights):
            width //= 2
        return runs(layout, width)

    def mine(self, low: Lowering, layout: Layout) -> Op:
        """Emit code for the address of the thread's first element."""
        return weighted_bits(low, [self.address(weight) for weight in layout.weights])


def down_columns(shape: tuple[int, ...], threads: int, width: int) -> Layout:
    """Like `blocked`, but dealing the elements out column by column."""
    # BEGIN ANSWER
    rows, columns = shape
    layout = blocked(rows * columns, threads, width)
    return layout.mapped(rows * columns, lambda n: n % rows * columns + n // rows)
    # END ANSWER


def cost(shared: SharedTile, layout: Layout) -> int:
    """The wavefronts that warp 0 needs to read, or to write, its part of the tile."""
    # BEGIN ANSWER
    firsts = [layout.first(lane) for lane in range(LANES)]
    return sum(
        wavefronts([shared.address(first + offset) for first in firsts for offset in run])
        for run in shared.runs(layout)
    )
    # END ANSWER


def best_padding(type: Type, source: Layout, target: Layout) -> int:
    """Whichever of 0, 1, 2, 4 and 8 costs least to write and then read. The smallest wins a tie."""
    # BEGIN ANSWER
    tiles = [SharedTile(type, padding) for padding in (0, 1, 2, 4, 8)]
    return min(tiles, key=lambda tile: cost(tile, source) + cost(tile, target)).padding
    # END ANSWER


def convert(
    low: Lowering, shared: SharedTile, tile: Registers, source: Layout, target: Layout
) -> Registers:
    """`tile`, which has the layout `source`, in the layout `target`."""
    # BEGIN ANSWER
    base = low.scratch(shared.bytes)
    mine = shared.mine(low, source)
    low.emit("barrier", [])
    for run in shared.runs(source):
        vector = low.pack([tile[offset] for offset in run])
        low.emit("store_shared", [mine, vector], attr=base + shared.address(run[0]))
    low.emit("barrier", [])
    return read_tile(low, shared, low.const(base), target)
    # END ANSWER


def read_tile(low: Lowering, shared: SharedTile, base: Op, layout: Layout) -> Registers:
    """Read the tile that starts at the address `base`, in `layout`."""
    # BEGIN ANSWER
    mine = low.arithmetic("add", base, shared.mine(low, layout))
    result: Registers = {}
    for run in shared.runs(layout):
        type = Type(shared.type.dtype, (len(run),))
        vector = low.emit("load_shared", [mine], type, shared.address(run[0]))
        result.update(zip(run, low.unpack(vector), strict=True))
    return result
    # END ANSWER


@rule("convert")
def lower_convert(low: Lowering, op: Op, target: Layout) -> Registers:
    source = low.layouts[op]
    padding = 0 if "padding" in low.off else best_padding(op.type, source, target)
    return convert(low, SharedTile(op.type, padding), low.registers(op, source), source, target)

"""Step 6: several elements for each thread, moved by wide loads and stores."""

from __future__ import annotations

from typing import NamedTuple

from .ir import BYTES, Op
from .lowering import Layout, Lowering, Registers, rule
from .machine import Lanes, Warp, instruction, require_aligned


class Access(NamedTuple):
    """The `attr` of a tile's load or store. Step 11 works it out."""

    width: int  # how many elements one instruction moves
    stride: int = 1  # how far apart their indices are in the tile: more than 1 down a column

    def __str__(self) -> str:
        return f"width={self.width}" if self.width > 1 else ""


def blocked(size: int, threads: int, width: int = 1) -> Layout:
    """Thread 0 gets the first `width` elements, thread 1 the next, and so on round and round."""
    # BEGIN ANSWER
    weights = [width << bit for bit in range(threads.bit_length() - 1)]
    return Layout(size, tuple(weight if weight < size else 0 for weight in weights))
    # END ANSWER


def runs(layout: Layout, width: int, stride: int = 1) -> list[list[int]]:
    """A thread's offsets in groups of `width`, each going up in steps of `stride`."""
    # BEGIN ANSWER
    starts = [offset for offset in layout.offsets if offset // stride % width == 0]
    return [[start + i * stride for i in range(width)] for start in starts]
    # END ANSWER


@rule("load_wide")
def lower_load_wide(low: Lowering, op: Op, layout: Layout) -> Registers:
    """One `load_wide` for each run."""
    # BEGIN ANSWER
    pointers, masks, others = (low.registers(arg, layout) for arg in op.args)
    result: Registers = {}
    for run in runs(layout, op.attr.width, op.attr.stride):
        other = low.pack([others[offset] for offset in run])
        vector = low.emit("load_wide", [pointers[run[0]], masks[run[0]], other], other.type)
        result.update(zip(run, low.unpack(vector), strict=True))
    return result
    # END ANSWER


@rule("store_wide")
def lower_store_wide(low: Lowering, op: Op, layout: Layout) -> Registers:
    """One `store_wide` for each run."""
    # BEGIN ANSWER
    pointers, values, masks = (low.registers(arg, layout) for arg in op.args)
    for run in runs(layout, op.attr.width, op.attr.stride):
        vector = low.pack([values[offset] for offset in run])
        low.emit("store_wide", [pointers[run[0]], vector, masks[run[0]]])
    return {}
    # END ANSWER


@instruction("pack")
def pack(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    return list(zip(*args, strict=True))


@instruction("pick")
def pick(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    return [vector[op.attr] for vector in args[0]]


@instruction("load_wide")
def load_wide(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    """In each lane: the vector that starts at its pointer, or `other` if its mask is false."""
    # BEGIN ANSWER
    lanes = []
    for pointer, on, other in zip(*args, strict=True):
        if on:
            require_aligned(pointer.address, len(other) * BYTES[op.type.dtype])
        lanes.append([(pointer + i).read() for i in range(len(other))] if on else other)
    return lanes
    # END ANSWER


@instruction("store_wide")
def store_wide(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    """In each lane whose mask is true: write its vector, starting at its pointer."""
    # BEGIN ANSWER
    for pointer, vector, on in zip(*args, strict=True):
        if on:
            require_aligned(pointer.address, len(vector) * BYTES[op.args[1].type.dtype])
            for i, value in enumerate(vector):
                (pointer + i).write(value)
    return []
    # END ANSWER

"""The attribute `touches`: what a thread op accesses, for allocation and for placing barriers."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.analysis.effects import Roots
from tinytriton.ir.core import Op
from tinytriton.ir.records import record


@record
class SharedAccess(NamedTuple):
    buffer: int  # its `number`
    writes: bool
    is_scheduled: bool = False  # as a ring's accesses are, which need no barrier between them


@record
class GlobalAccess(NamedTuple):
    roots: Roots
    writes: bool
    size: int  # of the tile
    threads: tuple[int, ...]  # the bases of its lanes and warps
    commutes_as: str | None = None  # the operation of an atomic whose order does not matter
    tile: int | None = None  # numbers a tile of distinct addresses, each in one thread
    is_steady: bool = True  # an address keeps its thread in the next iteration of its loop


Touch = SharedAccess | GlobalAccess


def touches(op: Op) -> tuple[Touch, ...]:
    return op.attrs.get("touches", ())  # type: ignore[no-any-return]


def add_touch(op: Op, touch: Touch) -> Op:
    op.attrs["touches"] = (*touches(op), touch)
    return op

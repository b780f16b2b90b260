"""The value of a tile in a batch of programs.

It is an array with an axis for the programs, then the tile's axes. Any axis has length 1 if all
along it are equal, so broadcasts cost nothing and work that programs share is done once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinytriton.ir.types import Pointer, Type
from tinytriton.numerics.casts import Array, numpy_dtype

NO_ORIGIN = -1


@dataclass(eq=False)
class Pointers:
    """The addresses `start + offsets * size`, kept apart so that moving a whole tile is cheap."""

    start: Array  # in bytes
    offsets: Array  # in elements
    origin: Array  # the position of the argument that each came from, or NO_ORIGIN
    size: int

    @classmethod
    def at(cls, addresses: Array, type: Type, origin: Array | None = None) -> Pointers:
        unit = (1,) * addresses.ndim
        origin = np.full(unit, NO_ORIGIN) if origin is None else origin
        return cls(addresses, np.zeros(unit, np.int32), origin, type.pointee.bytes)

    def moved(self, by: Array) -> Pointers:
        if by.size == len(by):
            start = self.start + np.multiply(by, self.size, dtype=np.int64)
            return Pointers(start, self.offsets, self.origin, self.size)
        if self.offsets.size > 1 or self.offsets.item():
            by = np.add(self.offsets, by, dtype=np.int64)
        return Pointers(self.start, by, self.origin, self.size)

    @property
    def addresses(self) -> Array:
        return np.asarray(self.start + np.multiply(self.offsets, self.size, dtype=np.int64))


Tile = Any  # an Array, or Pointers


def numbers(tile: Tile) -> Array:
    """The tile, with pointers as addresses."""
    return tile.addresses if isinstance(tile, Pointers) else np.asarray(tile)


def typed(array: Array, type: Type) -> Tile:
    """Undoes `numbers`, for pointers whose origin is not known."""
    return Pointers.at(array, type) if isinstance(type.element, Pointer) else array


def constant(number: bool | int | float, type: Type) -> Tile:
    return typed(np.full((1,) * (1 + len(type.shape)), number, numpy_dtype(type.element)), type)


def rearranged(move: Callable[..., Array], *tiles: Tile) -> Tile:
    """Applies a function that only moves elements, to arrays or to pointers."""
    if not isinstance(tiles[0], Pointers):
        return move(*tiles)
    parts = zip(*((tile.start, tile.offsets, tile.origin) for tile in tiles), strict=True)
    start, offsets, origin = (move(*arrays) for arrays in parts)
    return Pointers(start, offsets, collapsed(origin), tiles[0].size)


def collapsed(array: Array) -> Array:
    """The array, as one element if all are equal. Not for floats, whose zeros differ."""
    if array.size == 1 or (array != array.flat[0]).any():
        return array
    return array[(slice(1),) * array.ndim]


def spread(array: Array, shape: Sequence[int], programs: int | None = None) -> Array:
    """A view with every element of a tile of that shape, and of that many programs if given."""
    full = (programs or len(array), *shape)
    return array if array.shape == full else np.broadcast_to(array, full)


def rows_of(tile: Tile, rows: Array) -> Tile:
    """The tile in some of the programs."""
    return rearranged(lambda array: array if len(array) == 1 else array[rows], tile)


def merged(rows: Sequence[Array], tiles: Sequence[Tile]) -> Tile:
    """Undoes `rows_of`, given the tile for each part of a batch."""

    def merge(*arrays: Array) -> Array:
        shape = np.broadcast_shapes(*(array.shape[1:] for array in arrays))
        whole = np.empty((sum(map(len, rows)), *shape), np.result_type(*arrays))
        for part, array in zip(rows, arrays, strict=True):
            whole[part] = array
        return whole

    return rearranged(merge, *tiles)


def extremes(array: Array) -> tuple[int, int]:
    if array.size == 1:
        return (only := array.item()), only
    return int(np.minimum.reduce(array, None)), int(np.maximum.reduce(array, None))


def first_true(flags: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flags.argmax(), flags.shape)))


def element_at(array: Array, position: Sequence[int]) -> Any:
    return array[tuple(min(i, n - 1) for i, n in zip(position, array.shape, strict=True))]

"""The memory that a kernel is given: copies between guard bands, with views still sharing it."""

from __future__ import annotations

import copy
import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tilespec.comparison import FILL_BYTE, first_indices, show_element
from tilespec.dtypes import Array, bits

GUARD_BYTES = 4096
ALIGNMENT = 256  # as a GPU allocation has


def map_arrays(value: Any, function: Callable[[Array], Any]) -> Any:
    """An argument with `function` applied to it if it is an array, or to the arrays in it."""
    if isinstance(value, tuple):
        return tuple(map_arrays(item, function) for item in value)
    if hasattr(value, "block_shape"):  # a tensor descriptor, ours or an implementation's
        value = copy.copy(value)
        vars(value)["base"] = map_arrays(value.base, function)
    return function(value) if isinstance(value, np.ndarray) else value


def address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


@dataclass
class _Buffer:
    data: Array  # bytes: a guard band, a copy of one allocation, a guard band
    before: Array
    original: Array  # kept alive, so that its address stays its own
    views: list[tuple[str, Array]] = field(default_factory=list)

    def like(self, view: Array, storage: Array, dtype: Any = None) -> Array:
        """The elements of `storage` that lie where those of `view` lie in `data`."""
        offset = address(view) - address(self.data)
        return np.ndarray(view.shape, dtype or view.dtype, storage, offset, view.strides)


class GuardedMemory:
    """Holds a launch's arrays, and finds writes to anything but its outputs."""

    def __init__(self) -> None:
        self._buffers: dict[int, _Buffer] = {}

    @property
    def buffers(self) -> list[Array]:
        return [buffer.data for buffer in self._buffers.values()]

    def place(self, name: str, value: Any) -> Any:
        """The value with its arrays copied in, keeping strides, offsets and overlaps."""
        return map_arrays(value, lambda array: self._place(name, array))

    def _place(self, name: str, array: Array) -> Array:
        root = _allocation(array)
        low, high = byte_bounds(root) if root.size else (address(root),) * 2
        if id(root) not in self._buffers:
            size = high - low + (low - high) % ALIGNMENT + 2 * GUARD_BYTES
            raw = np.full(size + ALIGNMENT, FILL_BYTE, np.uint8)
            data = raw[-address(raw) % ALIGNMENT :][:size]
            ctypes.memmove(address(data) + GUARD_BYTES, low, high - low)
            self._buffers[id(root)] = _Buffer(data, data.copy(), root)
        buffer = self._buffers[id(root)]
        offset = GUARD_BYTES + (address(array) - low if array.size else 0)
        view: Array = np.ndarray(array.shape, array.dtype, buffer.data, offset, array.strides)
        buffer.views.append((name, view))
        return view

    def before(self, view: Array) -> Array:
        """What a placed array held before the launch."""
        (buffer,) = (b for b in self._buffers.values() if any(v is view for _, v in b.views))
        return buffer.like(view, buffer.before)

    def stray_writes(self, writable: dict[str, Array]) -> Iterator[str]:
        """Describe each change outside `writable`, which maps an output to its mask."""
        for buffer in self._buffers.values():
            stray = (buffer.data != buffer.before).view(np.uint8)
            for name, view in buffer.views:
                if name in writable:
                    buffer.like(view, stray, bits(view).dtype)[writable[name]] = 0
            if stray.any():
                yield from _describe_strays(buffer, stray, writable)


def _allocation(array: Array) -> Array:
    root, link = array, array.base
    while link is not None:
        root = link if isinstance(link, np.ndarray) else root
        link = getattr(link, "base", None)
    return root


def _describe_strays(buffer: _Buffer, stray: Array, writable: dict[str, Array]) -> Iterator[str]:
    for name, view in buffer.views:
        flags = buffer.like(view, stray, bits(view).dtype)
        if (changed := np.asarray(flags != 0)).any():
            what = "that its mask excludes" if name in writable else "of an input"
            yield f"{name}: stray write to {changed.sum()} elements {what}"
            before = buffer.like(view, buffer.before)
            for index in first_indices(changed):
                old, new = show_element(before, index), show_element(view, index)
                yield f"  {name}{list(index)}: was {old}, now {new}"
            flags[...] = 0
    if stray.any():
        name, view = buffer.views[0]
        offsets = np.flatnonzero(stray) - (address(view) - address(buffer.data))
        elements = np.unique(offsets // view.itemsize)
        yield (
            f"{name}: stray write to {len(elements)} elements outside the array, "
            f"at offsets {elements[0]} to {elements[-1]} from its pointer"
        )

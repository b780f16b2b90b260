"""Reading the arrays of a launch that is about to run, with their layouts and overlaps."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tilespec.arrays import address
from tilespec.dtypes import DTYPES, Array, is_float
from tilespec.recording.drafts import Memory, UnrecordableError, View

_ALIGNMENT = 16  # kernels are specialised on an address modulo this
_SAMPLE_BYTES = 1 << 16
_ELEMENTS = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "f8e4": "fp8e4nv", "f8e5": "fp8e5"}


def group_views(arrays: Mapping[str, Any]) -> list[tuple[list[View], int, int, Any]]:
    """Those that overlap, together: their views, the span of their bytes, and their device."""
    groups: list[list[str]] = []
    end = 0
    for name in sorted(arrays, key=lambda name: arrays[name].low):
        if arrays[name].owner is None:
            raise UnrecordableError(f"`{name}` is a bare address")
        if arrays[name].low >= end:
            groups.append([])
        groups[-1].append(name)
        end = max(end, arrays[name].high)
    position = list(arrays).index
    found = []
    for names in sorted((sorted(g, key=position) for g in groups), key=lambda g: position(g[0])):
        low, high = min(arrays[n].low for n in names), max(arrays[n].high for n in names)
        views = [_view(name, arrays[name], low - low % _ALIGNMENT) for name in names]
        found.append((views, low, high, arrays[names[0]].device))
    return found


def _view(name: str, array: Any, start: int) -> View:
    dtype, owner = DTYPES[_ELEMENTS.get(array.element.name, array.element.name)], array.owner
    shape, strides = tuple(getattr(owner, "shape", ())), None
    if hasattr(owner, "stride") and owner.element_size() == dtype.itemsize:
        strides = tuple(owner.stride())
    elif isinstance(owner, np.ndarray) and owner.itemsize == dtype.itemsize:
        strides = tuple(stride // dtype.itemsize for stride in owner.strides)
    reach = (array.high - array.address) // dtype.itemsize
    # With a stride of 0, kernels may index past what the shape says.
    if strides is None or (0 in strides and not _spans(shape, strides, reach)):
        shape, strides = (reach,), (1,)
    return View(name, dtype.name, shape, strides, (array.address - start) // dtype.itemsize)


def _spans(shape: tuple[int, ...], strides: tuple[int, ...], reach: int) -> bool:
    return 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True)) >= reach


def read_memory(groups: list[tuple[list[View], int, int, Any]], limit: int) -> list[Memory]:
    """The largest arrays of data are only sampled, until what is left fits in `limit` bytes."""
    sizes = [high - low for _, low, high, _ in groups]
    data = [i for i, (views, *_) in enumerate(groups) if all(map(_holds_data, views))]
    drawn: set[int] = set()
    for index in sorted(data, key=sizes.__getitem__, reverse=True):
        if sum(sizes) > limit:
            drawn.add(index)
            sizes[index] = 0
    if sum(sizes) > limit:
        raise UnrecordableError(
            f"its integer arrays need --max-size {math.ceil(2 * sum(sizes) / 1e6)} or more"
        )
    found = []
    for index, (views, low, high, device) in enumerate(groups):
        padding = np.zeros(0 if index in drawn else low % _ALIGNMENT, np.uint8)
        count = min(high - low, _SAMPLE_BYTES) if index in drawn else high - low
        stored = np.concatenate([padding, _read(low, count, device)])
        found.append(Memory(views, high - low + low % _ALIGNMENT, stored, index in drawn))
    return found


def _holds_data(view: View) -> bool:
    """As opposed to indices, which no other values can stand for."""
    return is_float(DTYPES[view.dtype].dtype) or view.dtype in ("int8", "uint8")


def _read(pointer: int, count: int, device: int | None) -> Array:
    data = np.zeros(count, np.uint8)
    if count and device is None:
        ctypes.memmove(address(data), pointer, count)
    elif count:
        from tilespec.backends.cuda import copy_from_device

        copy_from_device(data, pointer)
    return data

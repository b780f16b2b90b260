"""Lends arrays to the other side for one launch, keeping their overlaps and their alignment."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tinytriton.runtime.arrays import Array, Span, merge
from tinytriton.runtime.cuda.device import api, call, get_device
from tinytriton.runtime.cuda.streams import Streams

_ALIGNMENT = 256
_MARGIN = 1 << 16  # how far outside a view, within its allocation, a kernel may still reach


def stream_of(device: int, arrays: Sequence[Array]) -> int:
    """The stream of a launch on these arrays that is given none."""
    return Streams(get_device(device), arrays).own


@contextlib.contextmanager
def on_gpu(device: int, values: Sequence[Any], stream: int) -> Iterator[list[Any]]:
    """The values, with host arrays moved to the GPU. The block must end with the kernel done."""
    arrays = [value for value in values if type(value) is Array and value.device is None]
    spans = merge([_with_margin(array) for array in arrays if not array.is_empty])
    with get_device(device).current(), contextlib.ExitStack() as stack:
        shifts, originals = [], []
        for low, high in spans:
            block = int(call("cuMemAlloc", high - low + _ALIGNMENT))
            stack.callback(api().cuMemFree, block)
            shifts.append(block + low % _ALIGNMENT - low)
            originals.append(_view(low, high).copy())
            source = originals[-1].ctypes.data
            call("cuMemcpyHtoDAsync", low + shifts[-1], source, high - low, stream)
        yield [_moved(value, None, spans, shifts) for value in values]
        for (low, high), shift, original in zip(spans, shifts, originals, strict=True):
            result = np.empty_like(original)
            call("cuMemcpyDtoH", result.ctypes.data, low + shift, high - low)
            # The rest may be read-only, or another thread's to write.
            np.copyto(_view(low, high), result, where=result != original)


@contextlib.contextmanager
def on_host(device: int, values: Sequence[Any]) -> Iterator[list[Any]]:
    """The values, with arrays on the GPU moved to the host."""
    arrays = [value for value in values if type(value) is Array and value.device is not None]
    spans = merge([(array.low, array.high) for array in arrays])
    with get_device(device).current():
        call("cuCtxSynchronize")
        shifts, copies = [], []
        for low, high in spans:
            block = np.empty(high - low + _ALIGNMENT, np.uint8)
            copy = block[(low - block.ctypes.data) % _ALIGNMENT :][: high - low]
            call("cuMemcpyDtoH", copy.ctypes.data, low, high - low)
            shifts.append(copy.ctypes.data - low)
            copies.append((copy, copy.copy()))
        yield [_moved(value, device, spans, shifts) for value in values]
        for (low, high), (copy, original) in zip(spans, copies, strict=True):
            if not np.array_equal(copy, original):
                call("cuMemcpyHtoD", low, copy.ctypes.data, high - low)
        call("cuCtxSynchronize")


def _with_margin(array: Array) -> Span:
    low, high = array.allocation()
    return max(low, array.low - _MARGIN), min(high, array.high + _MARGIN)


def _view(low: int, high: int) -> Any:
    return np.frombuffer(memoryview((ctypes.c_uint8 * (high - low)).from_address(low)), np.uint8)


def _moved(value: Any, side: int | None, spans: Sequence[Span], shifts: Sequence[int]) -> Any:
    if type(value) is Array and value.device == side:
        for (low, high), shift in zip(spans, shifts, strict=True):
            if low <= value.low < high:
                ends: dict[str, Any] = {"low": value.low + shift, "high": value.high + shift}
                return replace(value, address=value.address + shift, **ends)
    return value

"""Copies of a launch's memory, on the side where it is, and launches that use them instead."""

from __future__ import annotations

import contextlib
import copy
import ctypes
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinytriton.runtime.arrays import Array, merge
from tinytriton.runtime.cuda import device as cuda
from tinytriton.runtime.errors import CudaError

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call
    from tinytriton.runtime.preconditions import Grid

ALIGNMENT = 1024  # a copy's address has the same remainder as the original's


class Region(NamedTuple):
    """Bytes on a GPU, or on the host. Each method waits for the GPU before and after."""

    device: int | None
    low: int
    size: int
    owner: Any = None

    def holds(self, array: Array) -> bool:
        end = self.low + self.size
        return array.device == self.device and self.low <= array.low < end and array.high <= end

    def fill(self, source: Region) -> None:
        if self.device is None:
            ctypes.memmove(self.low, source.low, self.size)
        else:
            _on(self.device, "cuMemcpyDtoDAsync", self.low, source.low, self.size, 0)

    def clear(self) -> None:
        if self.device is None:
            ctypes.memset(self.low, 0, self.size)
        else:
            _on(self.device, "cuMemsetD8Async", self.low, 0, self.size, 0)

    def read(self) -> Any:
        data = np.empty(self.size, np.uint8)
        if self.device is None:
            ctypes.memmove(data.ctypes.data, self.low, self.size)
        else:
            _on(self.device, "cuMemcpyDtoH", data.ctypes.data, self.low, self.size)
        return data

    def write(self, data: Any) -> None:
        if self.device is None:
            ctypes.memmove(self.low, data.ctypes.data, self.size)
        else:
            _on(self.device, "cuMemcpyHtoD", self.low, data.ctypes.data, self.size)


class Workspace(contextlib.ExitStack):
    """Memory that lasts until the `with` block ends."""

    def allocate(self, device: int | None, size: int, like: int = 0) -> Region:
        """Aligned as the address `like`. Raises MemoryError."""
        if device is None:
            owner = np.empty(size + ALIGNMENT, np.uint8)
            self.callback(len, owner)  # keeps it alive
            start = owner.ctypes.data
        else:
            try:
                owner, start = None, int(_on(device, "cuMemAlloc", size + ALIGNMENT))
            except CudaError as error:
                raise MemoryError if error.status == "CUDA_ERROR_OUT_OF_MEMORY" else error from None
            self.callback(_free, device, start)
        return Region(device, start + (like - start) % ALIGNMENT, size, owner)

    def copy(self, regions: Sequence[Region]) -> list[Region]:
        copies = [self.allocate(each.device, each.size, each.low) for each in regions]
        for target, source in zip(copies, regions, strict=True):
            target.fill(source)
        return copies


def regions_of(arrays: Sequence[Array]) -> list[Region]:
    """Their whole allocations, as a kernel may reach beyond a view. Those that overlap are one."""
    return [
        Region(device, low, high - low)
        for device in dict.fromkeys(array.device for array in arrays)
        for low, high in merge([each.allocation() for each in arrays if each.device == device])
    ]


def moved(value: Any, regions: Sequence[Region], copies: Sequence[Region]) -> Any:
    """An argument as it is, or as an array in the copy of its region."""
    for region, target in zip(regions, copies, strict=True):
        if type(value) is Array and region.holds(value):
            shift = target.low - region.low
            address, low, high = (each + shift for each in (value.address, value.low, value.high))
            return replace(value, address=address, low=low, high=high, owner=target.owner)
    return value


def launch_instead(
    call: Call,
    kernel: CompiledKernel,
    grid: Grid,
    values: Sequence[Any],
    stop_after: str | None = None,
) -> None:
    """Runs another kernel on other values, where `call` would run, unobserved and to its end."""
    other, binding = copy.copy(call), copy.copy(call.binding)
    binding.values = list(values)
    binding.names = [parameter.name or "" for parameter in kernel.tile_ir.body.args]
    binding.arrays = [value for value in values if type(value) is Array]
    other.kernel, other.binding, other.options = kernel, binding, {}
    other.settings = replace(call.settings, checks=frozenset(), stop_after=stop_after)
    other.announce = lambda kernel, grid: None  # type: ignore[method-assign]
    other.compile()
    other.start(grid)
    wait_for(call.device)


def wait_for(device: int | None) -> None:
    if device is not None:
        with cuda.get_device(device).current():
            cuda.call("cuCtxSynchronize")


def _on(device: int, name: str, *arguments: Any) -> Any:
    with cuda.get_device(device).current():
        cuda.call("cuCtxSynchronize")
        result = cuda.call(name, *arguments)
        cuda.call("cuCtxSynchronize")
    return result


def _free(device: int, address: int) -> None:
    with contextlib.suppress(CudaError):  # the launch has failed, and its user will hear of it
        _on(device, "cuMemFree", address)

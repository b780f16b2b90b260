"""TinyTriton on a GPU. Buffers are copied whole, so that guard bands are checked there too."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import tinytriton
from tilespec.arrays import address
from tilespec.backends.base import Launch, LaunchError, choose_gpu
from tilespec.backends.host import Ptx
from tilespec.dtypes import Array
from tilespec.kernels import load_kernel

_SMALLEST_ARENA = 1 << 24


class DeviceArray:
    """A host array's layout at a device address."""

    def __init__(self, like: Array, pointer: int) -> None:
        self.dtype, self.shape, self.strides = like.dtype, like.shape, like.strides
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (pointer, False),
            "typestr": like.dtype.str,
            "shape": like.shape,
            "strides": like.strides,
            "stream": None,
        }


class DriverError(RuntimeError):
    """A call of the CUDA driver failed. The message starts with the status's name."""


class Cuda(Ptx):
    computes = True
    # Each fault costs a process, so what is slow to import is imported before they fork.
    preload = (
        *Ptx.preload, "cuda.bindings.driver", "llvmlite.binding",
        "tinytriton.language", "tinytriton.pipeline", "tinytriton.runtime.jit",
    )  # fmt: skip

    def __init__(self) -> None:
        self._arena, self._arena_bytes = 0, 0

    def unavailable(self) -> str | None:
        if "cuda" in tinytriton.backends_available():
            return None
        return "no NVIDIA GPU was found; `tinytriton doctor` says more"

    def describe(self) -> str:
        return f"{super().describe()} on {gpu_name()}"

    def prepare(self) -> None:
        _call("cuInit", 0)
        device = _call("cuDeviceGet", choose_gpu(_call("cuDeviceGetCount")))
        _call("cuCtxSetCurrent", _call("cuDevicePrimaryCtxRetain", device))

    def launch(self, launch: Launch) -> None:
        pointers = self._allocate([buffer.size for buffer in launch.buffers])
        for pointer, buffer in zip(pointers, launch.buffers, strict=True):
            _call("cuMemcpyHtoD", pointer, address(buffer), buffer.size)
        arguments = launch.relocated(lambda array, i, at: DeviceArray(array, pointers[i] + at))
        with self.configured(launch):
            load_kernel(launch.kernel)[launch.grid](**arguments)
        self._finish()
        for pointer, buffer in zip(pointers, launch.buffers, strict=True):
            _call("cuMemcpyDtoH", address(buffer), pointer, buffer.size)

    def call(self, launch: Launch, function: Callable[[str], None]) -> None:
        """Arrays that cannot be put on the GPU are copied there and back at each launch."""
        torch, device = sys.modules.get("torch"), "cpu"
        if torch and torch.cuda.is_available():
            torch.cuda.set_device(choose_gpu(torch.cuda.device_count()))
            device = "cuda"
        try:
            with self.configured(launch):
                function(device)
        finally:
            self._finish()  # PyTorch reports a kernel's fault later, as one of its own

    def cannot_call(self, uses_torch: bool, needs_gpu: bool) -> str | None:
        return None

    def _finish(self) -> None:
        try:
            _call("cuCtxSynchronize")
        except DriverError as error:
            if str(error).startswith("CUDA_ERROR_ASSERT"):
                raise LaunchError("run", "", kind="assert", shown=str(error)) from None
            raise  # a fault is a crash, whatever error the case expects

    def is_healthy(self) -> bool:
        try:
            _call("cuCtxSynchronize")
        except DriverError:
            return False
        return True

    def _allocate(self, sizes: list[int]) -> list[int]:
        """Places in one allocation, which later launches reuse."""
        offsets = [0, *accumulate(sizes)]  # each size is a multiple of the alignment
        if offsets[-1] > self._arena_bytes:
            if self._arena_bytes:
                self._arena_bytes = 0
                _call("cuMemFree", self._arena)
            wanted = max(offsets[-1], _SMALLEST_ARENA)
            self._arena, self._arena_bytes = int(_call("cuMemAlloc", wanted)), wanted
        return [self._arena + offset for offset in offsets[:-1]]


def gpu_name() -> str:
    _call("cuInit", 0)
    name: bytes = _call("cuDeviceGetName", 256, _call("cuDeviceGet", 0))
    return name.partition(b"\0")[0].decode()


def copy_from_device(host: Array, pointer: int) -> None:
    """Once all earlier work is done. The thread must have a context, as one that launches has."""
    _call("cuCtxSynchronize")
    _call("cuMemcpyDtoH", address(host), pointer, host.nbytes)


def api() -> Any:
    return importlib.import_module("cuda.bindings.driver")


def _call(function: str, *arguments: Any) -> Any:
    status, *results = getattr(api(), function)(*arguments)
    if int(status):
        raise DriverError(f"{status.name} from {function}")
    return results[0] if results else None

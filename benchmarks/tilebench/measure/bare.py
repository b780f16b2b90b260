"""The GPU through the driver alone, where PyTorch is not installed.

Inputs and the case's `expect` are computed on the host, which is slow for large workloads.
"""

from __future__ import annotations

import ctypes
import uuid
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilebench.errors import BenchError
from tilebench.measure.device import FLUSH_FACTOR, SPIN_CYCLES_PER_SECOND, Gpu, Job
from tilebench.measure.placeholders import host_arrays, whole_of
from tilebench.measure.problem import BUFFER_STEP, Problem
from tilebench.workloads import Workload
from tilespec import Instance
from tilespec.comparison import describe_mismatch, poison

STREAM = 0  # the default one, which a launch on these arrays uses too
COPY_BYTES = 1 << 30
SPIN = b"""
.version 7.0
.target sm_80
.address_size 64
.visible .entry spin(.param .u64 cycles) {
    .reg .u64 %end, %now;
    .reg .pred %early;
    ld.param.u64 %end, [cycles];
    mov.u64 %now, %clock64;
    add.u64 %end, %end, %now;
again:
    mov.u64 %now, %clock64;
    setp.lt.u64 %early, %now, %end;
    @%early bra again;
    ret;
}
\0"""
LIMITS = {
    "multiprocessors": "MULTIPROCESSOR_COUNT",
    "threads_per_sm": "MAX_THREADS_PER_MULTIPROCESSOR",
    "registers_per_sm": "MAX_REGISTERS_PER_MULTIPROCESSOR",
    "shared_per_sm": "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR",
}


class BareDevice(Gpu):
    def __init__(self) -> None:
        from cuda.bindings import driver

        self.driver: Any = driver
        self.call("cuInit", 0)
        self._handle = self.call("cuDeviceGet", 0)
        self.call("cuCtxSetCurrent", self.call("cuDevicePrimaryCtxRetain", self._handle))
        self._spin = self.call("cuModuleGetFunction", self.call("cuModuleLoadData", SPIN), b"spin")
        self._flushed = Buffer(self, FLUSH_FACTOR * self._attribute("L2_CACHE_SIZE"))

    def call(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self.driver, name)(*arguments)
        if status:
            raise RuntimeError(f"{name}: {status.name}")
        return results[0] if results else None

    def _attribute(self, name: str) -> int:
        attribute = getattr(self.driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self.call("cuDeviceGetAttribute", attribute, self._handle))

    def properties(self) -> dict[str, Any]:
        name = self.call("cuDeviceGetName", 256, self._handle).partition(b"\0")[0].decode()
        identity = uuid.UUID(bytes=self.call("cuDeviceGetUuid", self._handle).bytes)
        limits = {key: self._attribute(attribute) for key, attribute in LIMITS.items()}
        return {"gpu": name, "uuid": f"GPU-{identity}", **limits}

    def load(self, workload: Workload) -> BareProblem:
        return BareProblem(workload, self)

    def flush_cache(self) -> None:
        self.call("cuMemsetD32Async", self._flushed.address, 0, self._flushed.size // 4, STREAM)

    def hold(self, seconds: float) -> None:
        arguments = (int(seconds * SPIN_CYCLES_PER_SECOND),), (ctypes.c_uint64,)
        self.call("cuLaunchKernel", self._spin, 1, 1, 1, 1, 1, 1, 0, STREAM, arguments, 0)

    def mark(self) -> Event:
        return Event(self)

    def scratch(self) -> Any:
        return self.view(Buffer(self, 512), 0, np.empty(128, np.float32))

    def view(self, buffer: Buffer, start: int, like: NDArray[Any]) -> Any:
        return DeviceArray(buffer, start, like)

    def ceiling_jobs(self) -> dict[str, tuple[Job, int, int]]:
        """Only the copy: there is no library to multiply with."""
        source, target = Buffer(self, COPY_BYTES), Buffer(self, COPY_BYTES)
        return {"copy": (Job(lambda: target.copy(source)), 2 * COPY_BYTES, 0)}


class Event:
    def __init__(self, device: BareDevice) -> None:
        self._device, self._handle = device, device.call("cuEventCreate", 0)
        weakref.finalize(self, device.driver.cuEventDestroy, self._handle)
        device.call("cuEventRecord", self._handle, STREAM)

    def query(self) -> bool:
        (status,) = self._device.driver.cuEventQuery(self._handle)
        if status and status.name != "CUDA_ERROR_NOT_READY":
            raise RuntimeError(status.name)
        return not status

    def elapsed_time(self, stop: Event) -> float:
        return float(self._device.call("cuEventElapsedTime", self._handle, stop._handle))


class Buffer:
    def __init__(self, device: BareDevice, size: int) -> None:
        self._call, self.size = device.call, size
        self.address = int(device.call("cuMemAlloc", max(size, 1)))
        weakref.finalize(self, device.driver.cuMemFree, self.address)

    def upload(self, array: NDArray[Any]) -> Buffer:
        self._call("cuMemcpyHtoD", self.address, array.ctypes.data, self.size)
        return self

    def download(self) -> NDArray[np.uint8]:
        raw = np.empty(self.size, np.uint8)
        self._call("cuMemcpyDtoH", raw.ctypes.data, self.address, self.size)
        return raw

    def copy(self, source: Buffer) -> None:
        self._call("cuMemcpyDtoDAsync", self.address, source.address, self.size, STREAM)


class DeviceArray:
    def __init__(self, buffer: Buffer, start: int, like: NDArray[Any]) -> None:
        self.buffer, self.dtype = buffer, like.dtype
        self.__cuda_array_interface__ = {
            "version": 3, "data": (buffer.address + start, False),
            "shape": like.shape, "strides": like.strides, "typestr": like.dtype.str,
        }  # fmt: skip


class BareProblem(Problem):
    def __init__(self, workload: Workload, device: BareDevice) -> None:
        instance = Instance(workload.case(), next(iter(workload.configs().values())))
        super().__init__(workload, device.backend, instance)
        self._device = device
        if instance.case.call:
            raise instance.case.mistake("timing a host function needs PyTorch", "call")
        outputs = {
            n: poison(e) for n, e in instance.expectations.items() if n not in instance.inputs
        }
        self._arrays = host_arrays(instance) | outputs
        self._places: dict[str, tuple[Buffer, int]] = {}
        buffers: dict[int, Buffer] = {}  # views of one array share theirs
        for name, array in self._arrays.items():
            whole = whole_of(array)
            if id(whole) not in buffers:
                buffers[id(whole)] = Buffer(device, whole.nbytes).upload(whole)
            self._places[name] = buffers[id(whole)], array.ctypes.data - whole.ctypes.data
        self.tensors = {n: device.view(*self._places[n], a) for n, a in self._arrays.items()}
        self._initial = {}
        for name in self.spec.outputs:
            whole = whole_of(self._arrays[name])
            self._initial[name] = Buffer(device, whole.nbytes).upload(whole)

    @cached_property
    def expected(self) -> dict[str, Any]:
        return {n: e.expect for n, e in self.instance.expectations.items() if e.expect is not None}

    def reset(self) -> None:
        for name in self._initial.keys() & self.instance.inputs.keys():
            self._places[name][0].copy(self._initial[name])

    def poison(self) -> None:
        for name, initial in self._initial.items():
            self._places[name][0].copy(initial)

    def copies(self, name: str, count: int) -> list[Any]:
        memory = Buffer(self._device, self._places[name][0].size + BUFFER_STEP * count)
        return [
            self._device.view(memory, BUFFER_STEP * i, self._arrays[name]) for i in range(count)
        ]

    def baseline(self) -> Callable[[], Any]:
        raise BenchError("a baseline needs PyTorch")

    def _mismatch(self, name: str) -> str:
        before, (buffer, start) = self._arrays[name], self._places[name]
        actual = np.ndarray(before.shape, before.dtype, buffer.download(), start, before.strides)
        if name not in self.expected:
            return self._failed_check(name, actual)
        right = replace(self.instance.expectations[name], allowance=self._allowance(name))
        return describe_mismatch(name, actual, before, right) or ""

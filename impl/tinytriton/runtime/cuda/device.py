"""The CUDA driver, its GPUs, and code loaded on them."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tinytriton.options import Target
from tinytriton.runtime.errors import CudaError
from tinytriton.targets import Limits

if TYPE_CHECKING:
    from tinytriton.runtime.compiling import Binary

FOR_CUDA_12 = "update the driver, or install TinyTriton's `cuda12` extra in place of `cuda`"
# By the names that Triton gives them.
_PROPERTIES = {
    "max_shared_mem": "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
    "max_num_regs": "MAX_REGISTERS_PER_BLOCK",
    "multiprocessor_count": "MULTIPROCESSOR_COUNT",
    "warpSize": "WARP_SIZE",
    "sm_clock_rate": "CLOCK_RATE",
    "mem_clock_rate": "MEMORY_CLOCK_RATE",
    "mem_bus_width": "GLOBAL_MEMORY_BUS_WIDTH",
    "l2_bytes": "L2_CACHE_SIZE",
}
_ENOUGH_BLOCKS, _SHARED_PERCENT = 16, 71  # on an H100 that is 164 KB, beside 92 KB of L1


@functools.cache
def api() -> Any:
    """The module `cuda.bindings.driver`."""
    from cuda.bindings import driver

    return driver


def call(name: str, *arguments: Any) -> Any:
    """Call the driver, and return what it gives besides its status."""
    try:
        status, *results = getattr(api(), name)(*arguments)
    except RuntimeError as error:
        if not str(error).startswith("Function "):
            raise
        message = f"the NVIDIA driver is older than the {name} that cuda-bindings calls"
        raise CudaError(f"{message}: {FOR_CUDA_12}") from None
    if status:
        raise CudaError(f"{name} failed with {status.name}", status.name)
    return results[0] if len(results) == 1 else results


@functools.cache
def why_no_gpu() -> str | None:
    try:
        call("cuInit", 0)
        return None if call("cuDeviceGetCount") else "the NVIDIA driver sees no GPU"
    except ImportError:
        return "cuda-bindings is not installed"
    except CudaError as error:
        return str(error)
    except Exception:  # its class differs between versions of cuda-bindings
        return "the NVIDIA driver is not installed"


def ordinal_of(address: int) -> int | None:
    """The GPU that an address belongs to, if any."""
    with contextlib.suppress(CudaError):
        if address and why_no_gpu() is None:
            attribute = api().CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
            return int(call("cuPointerGetAttribute", attribute, address))
    return None


def has_gpu() -> bool:
    return why_no_gpu() is None


def torch_cuda() -> Any:
    """`torch.cuda`, if the process is using it."""
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda is not None and cuda.is_initialized() else None


def current_device() -> int:
    if cuda := torch_cuda():
        return int(cuda.current_device())
    return int(call("cuCtxGetDevice")) if int(call("cuCtxGetCurrent")) else 0


def current_stream(device: int) -> int:
    """The handle of PyTorch's current stream, or of the default one."""
    return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(device)) if torch_cuda() else 0


@functools.cache
def get_device(ordinal: int) -> Device:
    if problem := why_no_gpu():
        advice = "run `tinytriton doctor`, or set TINYTRITON_BACKEND=interpreter"
        raise CudaError(f"the cuda backend cannot run: {problem}; {advice}")
    return Device(ordinal)


class Device:
    """One GPU, used through its primary context, which PyTorch and CuPy use too."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self._handle = call("cuDeviceGet", ordinal)
        self.name: str = call("cuDeviceGetName", 128, self._handle).split(b"\0")[0].decode().strip()
        major, minor = (self._attribute(f"COMPUTE_CAPABILITY_{x}") for x in ("MAJOR", "MINOR"))
        self.capability = major, minor
        self.properties = {name: self._attribute(each) for name, each in _PROPERTIES.items()}

    def target(self, arch: str | None, or_oldest: bool = False) -> Target:
        """For code of its own kind, or of `arch`. If it cannot run that, `or_oldest` is sm_80."""
        shared, chip = self.properties["max_shared_mem"], "sm_{}{}".format(*self.capability)
        if self.capability < (8, 0):
            raise CudaError(f"{self.name} is {chip}, and TinyTriton needs sm_80 or later")
        target = replace(Target.of(self.capability, arch), shared_bytes=shared)
        if target.runs_on(self.capability):
            return target
        if or_oldest:
            return self.target("sm_80")
        raise CudaError(f"{self.name} is {chip}, and cannot run {arch} code")

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Make this the thread's GPU. A thread that had none keeps it."""
        before = call("cuCtxGetCurrent")
        if int(before) == int(self._context):
            yield
            return
        call("cuCtxSetCurrent", self._context)
        try:
            yield
        finally:
            if int(before):
                call("cuCtxSetCurrent", before)

    def is_capturing(self, stream: int) -> bool:
        with self.current():
            try:
                return bool(int(call("cuStreamIsCapturing", stream)))
            except CudaError as error:  # the default stream, while another is being captured
                if "CAPTURE" not in error.status:
                    raise
                return True

    @functools.cached_property
    def _context(self) -> Any:
        return call("cuDevicePrimaryCtxRetain", self._handle)

    def _attribute(self, name: str) -> int:
        attribute = getattr(api().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call("cuDeviceGetAttribute", attribute, self._handle))


class Function:
    """A kernel loaded on a GPU. It stays there, since a captured graph may still launch it."""

    def __init__(self, binary: Binary, device: Device) -> None:
        self.threads, self.shared = binary.launch.threads, binary.launch.shared_bytes
        attributes = api().CUfunction_attribute
        with device.current():
            self.handle = call("cuModuleGetFunction", _load_module(binary), binary.entry.encode())
            self.registers, local_bytes, self.max_threads = (
                call(
                    "cuFuncGetAttribute", getattr(attributes, f"CU_FUNC_ATTRIBUTE_{x}"), self.handle
                )
                for x in ("NUM_REGS", "LOCAL_SIZE_BYTES", "MAX_THREADS_PER_BLOCK")
            )
            self.local_words = local_bytes // 4
            if self.shared > 32 << 10:  # the first 48 KiB, less any static use, need no request
                limit = attributes.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                call("cuFuncSetAttribute", self.handle, limit, self.shared)
            self.resident_blocks, self._cluster = 0, binary.launch.cluster
            self._multiprocessors = device.properties["multiprocessor_count"]
            if binary.launch.persistent:
                self.resident_blocks = self._blocks_each() * self._multiprocessors
            if binary.launch.wants_cache:
                self._leave_room_for_cache(device.properties["max_shared_mem"])

    def _blocks_each(self) -> int:
        query = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        return max(1, int(call(query, self.handle, self.threads, self.shared)))

    def _leave_room_for_cache(self, most_shared: int) -> None:
        """L1 gets what shared memory leaves, and the driver would make room for every block."""
        size = self.shared + Limits().reserved_shared_bytes
        if _ENOUGH_BLOCKS <= most_shared * _SHARED_PERCENT // (100 * size) < self._blocks_each():
            share = api().CUfunction_attribute.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
            call("cuFuncSetAttribute", self.handle, share, _SHARED_PERCENT)

    def persistent_blocks(self, programs: int) -> int:
        """As few to a multiprocessor as need no more rounds, so that the last round is not thin."""
        rounds = math.ceil(programs / self.resident_blocks)
        each = math.ceil(programs / (rounds * self._multiprocessors))
        blocks = min(programs, each * self._multiprocessors)
        return blocks - blocks % self._cluster


def _load_module(binary: Binary) -> Any:
    if binary.assembled:
        with contextlib.suppress(CudaError):  # a driver older than ptxas may still take the PTX
            return call("cuModuleLoadData", binary.assembled.cubin)
    try:
        return call("cuModuleLoadData", binary.ptx.encode() + b"\0")
    except CudaError as error:
        if error.status != "CUDA_ERROR_UNSUPPORTED_PTX_VERSION":
            raise
        message = "the NVIDIA driver is too old for this kernel's PTX, and no ptxas here suits it"
        raise CudaError(f"{message}: {FOR_CUDA_12}", error.status) from None

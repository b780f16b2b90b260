"""A CUDA driver whose memory is the host's, and which runs launches on the interpreter."""

import ctypes
import struct
import threading
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
from cuda.bindings import driver as real

from tinytriton.interpreter.memory import HostPointer
from tinytriton.interpreter.run import interpret

OK = real.CUresult.CUDA_SUCCESS
ATTRIBUTES = {
    "COMPUTE_CAPABILITY_MAJOR": 9,
    "COMPUTE_CAPABILITY_MINOR": 0,
    "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 232448,
    "MULTIPROCESSOR_COUNT": 3,
    "MAX_THREADS_PER_BLOCK": 1024,
}
FORMATS = {"i1": "?", "i32": "i", "i64": "q", "u64": "Q", "f32": "f", "f64": "d", "f16": "e"}


class Refusal(Exception):
    pass


def _has_real_driver():
    try:
        real.cuDriverGetVersion()
    except Exception:
        return False
    return True


class MockDriver:
    """Stands in for the module `cuda.bindings.driver`. Its `_name` methods are the calls."""

    def __init__(self):
        self.kernels = []  # every CompiledKernel that may be loaded
        self.blocks, self.launches, self.events, self.calls = {}, [], {}, []
        self.recorded, self.copies, self.shared_percent = {}, [], None
        self.room, self.capturing, self.clock, self.fault = 1 << 24, False, 0.0, None
        self.version, self.attributes = 13000, dict(ATTRIBUTES)
        self.cost = lambda kernel: 1.0
        self.thread = threading.local()
        # Work runs at once, but each stream, event and the host knows which work it has followed.
        self.followed, self.captured, self.capture_mode = defaultdict(set), set(), None
        self.checks_types = not _has_real_driver()

    def __getattr__(self, name):
        if not hasattr(type(self), f"_{name}"):
            assert not name[2:3].isupper() or not name.startswith("cu"), f"{name} is not mocked"
            return getattr(real, name)

        def call(*arguments):
            self.calls.append(name)
            if self.checks_types:  # the bindings convert the arguments before they miss the driver
                try:
                    getattr(real, name)(*arguments)
                except (TypeError, OverflowError, ValueError, AttributeError):
                    raise
                except Exception:
                    pass
            try:
                result = getattr(self, f"_{name}")(*arguments)
            except Refusal as refusal:
                status = getattr(real.CUresult, f"CUDA_ERROR_{refusal}")
                return (status,) if "Launch" in name else (status, None)
            return (OK,) if result is None else (OK, result)

        return call

    def enqueue(self, stream, work):
        """Puts a name for some work on a stream, and gives the names that it surely follows."""
        before = self.followed[stream or 1] | self.followed["host"]
        self.followed[stream or 1] = before | {work}
        return before

    def _need_context(self):
        if not getattr(self.thread, "context", 0):
            raise Refusal("INVALID_CONTEXT")

    def _nothing(self, *arguments):
        return None

    _cuInit = _cuEventDestroy = _nothing

    def _cuCtxSynchronize(self):
        self.followed["host"] = set().union(*self.followed.values())

    def _cuStreamWaitEvent(self, stream, event, flags):
        recorded_on, work = self.recorded[int(event)]
        assert stream not in self.captured or recorded_on in self.captured
        assert recorded_on not in self.captured or stream in self.captured
        self.followed[stream or 1] |= work

    def _cuThreadExchangeStreamCaptureMode(self, mode):
        before, self.capture_mode = self.capture_mode, mode
        return before or real.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL

    def _cuDriverGetVersion(self):
        return self.version

    def _cuDeviceGetCount(self):
        return 2

    def _cuDeviceGet(self, ordinal):
        return real.CUdevice(ordinal)

    def _cuDeviceGetName(self, length, device):
        return b"Mock GPU\0   "

    def _cuDeviceGetAttribute(self, attribute, device):
        return self.attributes.get(attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_"), 1)

    def _cuDevicePrimaryCtxRetain(self, device):
        return real.CUcontext(100 + int(device))

    def _cuCtxGetCurrent(self):
        return real.CUcontext(getattr(self.thread, "context", 0))

    def _cuCtxSetCurrent(self, context):
        self.thread.context = int(context)

    def _cuCtxGetDevice(self):
        return real.CUdevice(self.thread.context - 100)

    def _cuPointerGetAttribute(self, attribute, address):
        return 0

    def _cuModuleLoadData(self, image):
        self._need_context()
        for number, kernel in reversed(list(enumerate(self.kernels, 1))):
            binary = kernel.binary
            if image in (binary.assembled and binary.assembled.cubin, binary.ptx.encode() + b"\0"):
                return real.CUmodule(number * 1000 + self.thread.context)
        raise Refusal("INVALID_IMAGE")

    def _cuModuleGetFunction(self, module, name):
        assert name.decode() == self.kernels[int(module) // 1000 - 1].binary.entry
        return real.CUfunction(int(module))

    def _cuFuncGetAttribute(self, attribute, function):
        return ATTRIBUTES.get(attribute.name.removeprefix("CU_FUNC_ATTRIBUTE_"), 0)

    def _cuFuncSetAttribute(self, function, attribute, value):
        if "CARVEOUT" in attribute.name:
            self.shared_percent = value
        else:
            self.shared_limit = value

    def _cuOccupancyMaxActiveBlocksPerMultiprocessor(self, function, threads, shared):
        return 1

    def _cuMemAlloc(self, size):
        self._need_context()
        if size > self.room:
            raise Refusal("OUT_OF_MEMORY")
        block = np.full(size + 256, 0xCD, np.uint8)
        address = -(-block.ctypes.data // 256) * 256
        self.blocks[address] = block
        return real.CUdeviceptr(address)

    def _cuMemFree(self, address):
        del self.blocks[int(address)]

    def _copy(self, target, source, size, stream=None):
        self._need_context()
        self.copies.append(self.enqueue(stream, "copy"))
        ends = (x if isinstance(x, int) else np.asarray(x).ctypes.data for x in (target, source))
        ctypes.memmove(*ends, size)

    _cuMemcpyHtoD = _cuMemcpyDtoH = _cuMemcpyHtoDAsync = _cuMemcpyDtoDAsync = _copy

    def _cuMemsetD8Async(self, address, value, count, stream):
        ctypes.memset(address, value, count)

    def _cuMemsetD32Async(self, address, value, count, stream):
        self.clock += 50  # a flush

    def _cuStreamSynchronize(self, stream):
        assert not self.capturing and stream not in self.captured
        assert not self.captured or "RELAXED" in self.capture_mode.name
        self.followed["host"] |= self.followed[stream or 1]
        if self.fault:
            raise Refusal(self.fault)

    def _cuStreamIsCapturing(self, stream):
        return real.CUstreamCaptureStatus(int(self.capturing or stream in self.captured))

    def _cuEventCreate(self, flags):
        self.events[len(self.events) + 1] = None
        return real.CUevent(len(self.events))

    def _cuEventRecord(self, event, stream):
        self.events[int(event)] = self.clock
        self.recorded[int(event)] = stream, set(self.followed[stream or 1])

    def _cuEventElapsedTime(self, start, end):
        return self.events[int(end)] - self.events[int(start)]

    def _cuTensorMapEncodeTiled(self, kind, rank, address, extents, strides, box, steps, *modes):
        assert rank == len(extents) == len(box) == len(steps)
        if address % 16 or any(int(stride) % 16 for stride in strides):
            raise Refusal("INVALID_VALUE")
        encoded = real.CUtensorMap()
        self._cuTensorMapReplaceAddress(encoded, address)
        return encoded

    def _cuTensorMapReplaceAddress(self, encoded, address):
        ctypes.memmove(encoded.getPtr(), struct.pack("Q", address), 8)

    def _cuLaunchKernelEx(self, config, function, table, extra):
        grid = config.gridDimX, config.gridDimY, config.gridDimZ
        rest = config.blockDimX, 1, 1, config.sharedMemBytes, int(config.hStream), table, extra
        self._cuLaunchKernel(function, *grid, *rest)
        self.launches[-1].attribute = config.attrs[0].id.name

    def _cuLaunchKernel(self, function, x, y, z, threads, _y, _z, shared, stream, table, extra):
        if int(function) % 1000 != getattr(self.thread, "context", 0):
            raise Refusal("INVALID_HANDLE")
        if max(y, z) > 65535:
            raise Refusal("INVALID_VALUE")
        kernel = self.kernels[int(function) // 1000 - 1]
        attrs, types = kernel.binary.attrs, kernel.binary.parameters
        assert (threads, shared) == (attrs["threads"], attrs["shared_bytes"])
        assert shared <= 48 << 10 or shared <= self.shared_limit
        codes = [FORMATS.get(name, "Q") for name in types]
        codes += ["Q"] * len(attrs.get("tensor_maps", ()))
        slots = (ctypes.c_size_t * len(codes)).from_address(table)
        values = [
            struct.unpack(code, ctypes.string_at(slot, struct.calcsize(code)))[0]
            for code, slot in zip(codes, slots, strict=True)
        ]
        values, maps = values[: len(types)], values[len(types) :]
        self.launches.append(
            SimpleNamespace(kernel=kernel, grid=(x, y, z), stream=stream, values=values, maps=maps)
        )
        self.launches[-1].follows = self.enqueue(stream, "launch")
        self.clock += self.cost(kernel)
        grid = tuple(values[-3:]) if attrs.get("persistent") else (x, y, z)
        grid = tuple(side << (axis == attrs.get("shared_axis")) for axis, side in enumerate(grid))
        arguments = [
            HostPointer("", value, value - 4096, value + (1 << 22)) if name[0] == "*" else value
            for name, value in zip(types[: len(kernel.tile_ir.body.args)], values, strict=False)
        ]
        interpret(kernel.tile_ir, grid, arguments)

"""Launching on a real GPU, through NVIDIA's driver."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from .ir import Kernel
from .ptx import assemble, to_ptx

_C_TYPES = {"i32": ctypes.c_int32, "f32": ctypes.c_float}


def driver() -> Any:
    from cuda.bindings import driver

    return driver


def call(function: str, *arguments: Any) -> Any:
    status, *results = getattr(driver(), function)(*arguments)
    if int(status):
        raise RuntimeError(f"{function} failed: {status.name}")
    return results[0] if results else None


@cache
def architecture() -> str | None:
    """Such as "sm_90". None if there is no GPU, or if it is older than an A100."""
    try:
        call("cuInit", 0)
        device = call("cuDeviceGet", 0)
    except (ImportError, RuntimeError, OSError):
        return None
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", device))
    names = [f"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_{part}" for part in ("MAJOR", "MINOR")]
    attributes = [getattr(driver().CUdevice_attribute, name) for name in names]
    major, minor = (call("cuDeviceGetAttribute", each, device) for each in attributes)
    return f"sm_{major}{minor}" if major >= 8 else None


def machine_code(kernel: Kernel, arch: str) -> bytes:
    """Without ptxas it is PTX, which the driver then assembles."""
    ptx = to_ptx(kernel)
    return assemble(ptx, arch) or ptx.encode() + b"\0"


def launcher(
    kernel: Kernel, code: bytes, grid: tuple[int, ...], arguments: dict[str, Any]
) -> Callable[[], None]:
    """A function that starts the kernel. Each Array's `address` must be on the GPU."""
    function = call("cuModuleGetFunction", call("cuModuleLoadData", code), b"kernel")
    limit = driver().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    call("cuFuncSetAttribute", function, limit, kernel.shared_bytes)
    given = [arguments[param.attr.name] for param in kernel.params]
    values = tuple(getattr(value, "address", value) for value in given)
    types = tuple(_C_TYPES.get(param.type.dtype, ctypes.c_void_p) for param in kernel.params)
    shape = (*(*grid, 1, 1)[:3], kernel.threads, 1, 1)

    def launch() -> None:
        call("cuLaunchKernel", function, *shape, kernel.shared_bytes, 0, (values, types), 0)

    return launch

"""The compiler as backends of tilespec, which runs cases written in YAML."""

from __future__ import annotations

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from tilespec import Backend, Launch, LaunchError

from . import gpu
from .compiler import thread_ir, tile_ir
from .ir import Kernel, KernelError
from .ptx import assemble, to_ptx
from .step05_shared import simulate
from .values import Array

DTYPES = {"float16": "f16", "float32": "f32", "int32": "i32"}


def _compile(launch: Launch, arguments: dict[str, Any]) -> Kernel:
    arrays = [value for value in launch.arguments.values() if isinstance(value, np.ndarray)]
    if any(np.may_share_memory(a, b) for a, b in combinations(arrays, 2)):
        raise LaunchError("compile", "two arguments must not share memory")
    source = launch.kernel.text or Path(launch.kernel.file).read_text("utf-8")
    options = {name: arguments[name] for name in ("num_warps", "num_stages") if name in arguments}
    try:
        return thread_ir(tile_ir(source, launch.kernel.name, arguments), **options)
    except KernelError as error:
        raise LaunchError("compile", str(error)) from error


def _array(array: Any, values: list[Any], address: int) -> Array:
    if array.dtype.name not in DTYPES or not array.flags.c_contiguous:
        raise LaunchError("compile", f"an array must be contiguous, of {', '.join(DTYPES)}")
    return Array(DTYPES[array.dtype.name], values, address)


class Threads(Backend):
    """Runs the thread IR on the thread interpreter."""

    def launch(self, launch: Launch) -> None:
        arguments = launch.relocated(lambda array, _, at: _array(array, array.ravel().tolist(), at))
        kernel = _compile(launch, arguments)
        try:
            simulate(kernel, launch.grid, arguments)
        except KernelError as error:
            raise LaunchError("run", str(error)) from error
        for name, value in arguments.items():
            if isinstance(value, Array):
                array = launch.arguments[name]
                array[...] = np.reshape(value.values, array.shape)


class Ptx(Backend):
    """Makes PTX, and assembles it if ptxas is installed."""

    computes = False

    def launch(self, launch: Launch) -> None:
        assemble(to_ptx(_compile(launch, launch.relocated(lambda a, _, at: _array(a, [], at)))))


class Gpu(Backend):
    def unavailable(self) -> str | None:
        return None if gpu.architecture() else "it needs an NVIDIA GPU, an A100 or newer"

    def launch(self, launch: Launch) -> None:
        arch = str(gpu.architecture())
        places = [int(gpu.call("cuMemAlloc", buffer.size)) for buffer in launch.buffers]
        try:
            for place, buffer in zip(places, launch.buffers, strict=True):
                gpu.call("cuMemcpyHtoD", place, buffer.ctypes.data, buffer.size)
            arguments = launch.relocated(lambda array, i, at: _array(array, [], places[i] + at))
            kernel = _compile(launch, arguments)
            gpu.launcher(kernel, gpu.machine_code(kernel, arch), launch.grid, arguments)()
            for place, buffer in zip(places, launch.buffers, strict=True):
                gpu.call("cuMemcpyDtoH", buffer.ctypes.data, place, buffer.size)
        finally:
            for place in places:
                gpu.call("cuMemFree", place)

"""Compiling a workload without launching it."""

from __future__ import annotations

import contextlib
import importlib
import sys
import time
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from tilebench.measure.contenders import Variant, stage_times
from tilebench.measure.launches import Launched, watch_ours, watch_upstream
from tilebench.measure.placeholders import host_arrays, nest, sketch
from tilebench.measure.workers import FailedError
from tilebench.rows import SKIPPED, Row
from tilebench.workloads import Workload
from tilespec import Instance
from tilespec.arrays import map_arrays
from tilespec.host_calls import HostCall
from tilespec.tensors import as_torch


def precompile(workload: Workload, variant: Variant, capability: int) -> Row:
    """Compile into the disk cache, where the process that times it finds it."""
    workload = workload.seen_by(variant.contender)
    if workload.case().call:
        return variant.describe(workload, _launches_of_host(workload, variant, capability))
    compile_kernel, grid = _compiler(workload, variant, capability)
    kernel = variant.kernel(workload)
    try:
        with variant.settings(variant.backend):
            compiled = compile_kernel(kernel)
    except Exception as error:
        if workload.configs()[variant.config].config.values and _is_static_assert(error):
            raise FailedError(SKIPPED, f"the autotuner passes over it: {error}") from None
        raise
    if not variant.is_ours:
        with contextlib.suppress(Exception):  # its C launcher builds only where CUDA is
            driver = importlib.import_module("triton.backends.nvidia.driver")
            driver.CudaLauncher(compiled.src, compiled.metadata)
    return variant.describe(workload, [Launched(kernel, compiled, grid)])


def _is_static_assert(error: Exception) -> bool:
    is_ours = getattr(error, "kind", None) == "assert"
    return is_ours or type(error).__name__ == "CompileTimeAssertionFailure"


def time_compile(workload: Workload, variant: Variant, capability: int) -> Row:
    """Compile time without a launch. The first pass finishes the imports."""
    compile_kernel, _ = _compiler(workload, variant, capability)
    with variant.settings(variant.backend):
        compile_kernel(variant.kernel(workload))
    kernel = variant.kernel(workload, fresh=True)
    with variant.without_caches(variant.backend):
        began = time.perf_counter()
        compiled = compile_kernel(kernel)
        return {"rounds": [time.perf_counter() - began], "stages": stage_times(compiled)}


def _compiler(
    workload: Workload, variant: Variant, capability: int
) -> tuple[Callable[[Any], Any], tuple[Any, ...]]:
    """A function that only compiles, and the grid. The arguments are made here, because an
    output's shape may come from evaluating `expect`."""
    instance = sketch(workload).reconfigured(workload.configs()[variant.config])
    arguments, grid = variant.arguments(instance, host_arrays(sketch(workload))), instance.grid
    if instance.is_pruned(arguments):
        raise FailedError(SKIPPED, "early_config_prune drops it")
    if instance.pre_hook:
        instance.pre_hook(arguments)
    if not variant.is_ours:
        arguments = {name: map_arrays(v, _as_upstream_tensor) for name, v in arguments.items()}

    def compile_kernel(kernel: Any) -> Any:
        with contextlib.nullcontext() if variant.is_ours else _upstream_offline(capability):
            return kernel.warmup(**arguments, grid=grid)

    return compile_kernel, grid


def _launches_of_host(workload: Workload, variant: Variant, capability: int) -> list[Launched]:
    """A host function must run to show its kernels, so it does at the case's own size."""
    case = workload.case()
    if "gpu" in case.requires:
        raise FailedError(SKIPPED, "the host function needs a GPU")
    instance = Instance(case, case.combinations()[0])
    host, arrays = HostCall(instance, variant.package), host_arrays(instance)
    given = nest(instance, as_torch(arrays) if host.uses_torch else arrays)
    if variant.is_ours:
        with variant.settings("simulator"), watch_ours(variant.package) as launched:
            host(given)
    else:
        with _upstream_offline(capability), watch_upstream(only_compile=True) as launched:
            host(given)
    return launched


def _as_upstream_tensor(array: Any) -> Any:
    return SimpleNamespace(dtype=f"torch.{array.dtype.name}", data_ptr=lambda: array.ctypes.data)


@contextlib.contextmanager
def _upstream_offline(capability: int) -> Iterator[None]:
    """Left alone, it would import PyTorch and open the GPU just to ask what it is."""
    target = importlib.import_module("triton.backends.compiler").GPUTarget("cuda", capability, 32)
    importlib.import_module("triton.runtime").driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: target,
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
        )
    )
    hidden = sys.modules.setdefault("torch", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules["torch"]

"""Who is measured, and how each compiles and launches a case's kernel."""

from __future__ import annotations

import contextlib
import copy
import importlib
import inspect
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

from tilebench.measure.counts import describe_code
from tilebench.measure.lines import Lines
from tilebench.measure.placeholders import host_arrays, sketch
from tilebench.measure.sources import Source
from tilebench.rows import OURS, Row
from tilebench.workloads import Workload
from tilespec import Instance, load_kernel
from tilespec.expressions import show


@dataclass(frozen=True)
class Variant:
    """One contender at one configuration, perhaps with an optimisation turned off."""

    contender: str = OURS
    package: str = "tinytriton"  # `compare` imports each revision under a name of its own
    config: str = ""
    disabled: str = ""

    @property
    def is_ours(self) -> bool:
        return self.package.startswith("tinytriton")

    def settings(self, backend: str, **more: Any) -> contextlib.AbstractContextManager[Any]:
        if not self.is_ours:
            return contextlib.nullcontext()
        if self.disabled:
            more["disable"] = [self.disabled]
        configured = importlib.import_module(self.package).configure(backend=backend, **more)
        return cast("contextlib.AbstractContextManager[None]", configured)

    def kernel(self, workload: Workload, fresh: bool = False) -> Any:
        """The jit function; with `fresh`, one that remembers no compilation."""
        jit = importlib.import_module(self.package).jit if fresh else None
        return _untuned(load_kernel(workload.case().kernel, self.package), jit)

    def source(self, workload: Workload) -> Source:
        """The kernel, and all that the case says of how to launch it."""
        case = workload.case()
        settings = case.spec.model_dump(include={"constexpr", "launch", "inputs", "grid"})
        configs = [c.label for c in workload.configs().values()]
        first = next(iter(workload.configs().values())).params
        kernel = load_kernel(case.kernel, self.package)
        return Source(kernel, settings, configs, {name: show(v) for name, v in first.items()})

    def describe(self, workload: Workload, kernels: Sequence[Any], grids: Sequence[Any]) -> Row:
        """The columns that need no clock."""
        source = self.source(workload)
        lines = Lines(source, workload.root)
        for compiled in kernels:
            lines.add_code(compiled)
        launches = " ".join("x".join(map(str, (*grid, 1, 1)[:3])) for grid in grids)
        written = {"source": source.digest, "grids": launches, "lines": lines.column()}
        return describe_code(kernels, self.config) | written

    def arguments(self, instance: Instance, arrays: Mapping[str, Any]) -> dict[str, Any]:
        arguments, benchmark = (
            instance.arguments(arrays, self.package),
            instance.case.spec.benchmark,
        )
        if benchmark and benchmark.tolerance and "enable_fp_fusion" not in instance.names:
            arguments.pop("enable_fp_fusion", None)  # only an exact comparison needs it off
        return arguments

    @contextlib.contextmanager
    def without_caches(self, backend: str) -> Iterator[None]:
        """Upstream keeps the C launcher that it built, which counts in its favour."""
        if self.is_ours:
            with tempfile.TemporaryDirectory() as empty, self.settings(backend, cache_dir=empty):
                yield
            return
        compilation = importlib.import_module("triton.knobs").compilation
        with compilation.scope():
            compilation.always_compile = True
            yield


def _untuned(kernel: Any, jit: Any) -> Any:
    """Without its autotuner, whose job `configs` does. Heuristics stay."""
    if inspect.isfunction(kernel.fn):
        return jit(kernel.fn) if jit else kernel
    if hasattr(kernel, "configs"):
        return _untuned(kernel.fn, jit)
    wrapper = copy.copy(kernel)
    wrapper.fn = _untuned(kernel.fn, jit)
    return wrapper


def precompile(workload: Workload, variant: Variant, capability: int) -> Row:
    """Compile into the disk cache, where the process that times it finds it. Needs no GPU."""
    workload = workload.seen_by(variant.contender)
    compile_kernel, grid = _compiler(workload, variant, capability)
    with variant.settings("cuda"):
        compiled = compile_kernel(variant.kernel(workload))
    if not variant.is_ours:
        with contextlib.suppress(Exception):  # its C launcher builds only where CUDA is
            driver = importlib.import_module("triton.backends.nvidia.driver")
            driver.CudaLauncher(compiled.src, compiled.metadata)
    return variant.describe(workload, [compiled], [grid])


def time_compile(workload: Workload, variant: Variant, capability: int) -> Row:
    """Compile time where there is no GPU to launch on. The first pass finishes the imports."""
    compile_kernel, _ = _compiler(workload, variant, capability)
    with variant.settings("cuda"):
        compile_kernel(variant.kernel(workload))
    kernel = variant.kernel(workload, fresh=True)
    with variant.without_caches("cuda"):
        began = time.perf_counter()
        compiled = compile_kernel(kernel)
        return {"rounds": [time.perf_counter() - began], "stages": stage_times(compiled)}


def stage_times(compiled: Any) -> dict[str, float]:
    return dict(getattr(compiled, "timings", None) or {})


def _compiler(
    workload: Workload, variant: Variant, capability: int
) -> tuple[Callable[[Any], Any], tuple[Any, ...]]:
    """A function that only compiles, and the grid. The arguments, which may need `expect` for
    their shapes, are made here."""
    arrays = host_arrays(sketch(workload))
    instance = sketch(workload).reconfigured(workload.configs()[variant.config])
    if not variant.is_ours:
        arrays = {name: _as_upstream_tensor(array) for name, array in arrays.items()}
    arguments, grid = variant.arguments(instance, arrays), instance.grid

    def compile_kernel(kernel: Any) -> Any:
        with contextlib.nullcontext() if variant.is_ours else _upstream_offline(capability):
            return kernel.warmup(**arguments, grid=grid)

    return compile_kernel, grid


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

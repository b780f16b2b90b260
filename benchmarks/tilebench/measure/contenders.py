"""Who is measured, and how each compiles and launches a case's kernel."""

from __future__ import annotations

import contextlib
import copy
import importlib
import inspect
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from tilebench.measure.counts import describe_assembly, describe_code
from tilebench.measure.launches import Launched
from tilebench.measure.lines import Lines
from tilebench.measure.placeholders import nest
from tilebench.measure.sources import Source, digest
from tilebench.measure.workers import FailedError
from tilebench.rows import CPU, CUDA, OURS, Row
from tilebench.workloads import Workload
from tilespec import Instance, load_kernel
from tilespec.expressions import show
from tilespec.kernels import KernelSource


@dataclass(frozen=True)
class Variant:
    """One contender at one configuration, perhaps with an optimisation turned off."""

    contender: str = OURS
    package: str = "tinytriton"  # `compare` imports each revision under a name of its own
    config: str = ""
    disabled: str = ""
    backend: str = CUDA  # whose code is meant
    threads: int = 0  # on the CPU, if not the usual number

    @property
    def is_ours(self) -> bool:
        return self.package.startswith("tinytriton")

    def settings(self, backend: str, **more: Any) -> contextlib.AbstractContextManager[Any]:
        if not self.is_ours:
            return contextlib.nullcontext()
        if self.disabled:
            more["disable"] = [self.disabled]
        if self.threads:
            more["cpu_threads"] = self.threads
        configured = importlib.import_module(self.package).configure(backend=backend, **more)
        return cast("contextlib.AbstractContextManager[None]", configured)

    def kernel(self, workload: Workload, fresh: bool = False) -> Any:
        """The jit function, less its autotuner; with `fresh`, one that remembers no compilation."""
        first = next(iter(workload.configs().values()))
        kernel = load_kernel(Instance(workload.case(), first).kernel, self.package)
        return _afresh(kernel, importlib.import_module(self.package).jit) if fresh else kernel

    def source(self, workload: Workload, launched: Sequence[Launched] = ()) -> Source:
        """The kernel or the host function, and all that the case says of how to launch it."""
        case, configs = workload.case(), workload.configs()
        keys = {"call", "constexpr", "launch", "inputs", "grid", "gradients"}
        first = next(iter(configs.values()))
        params = {name: show(value) for name, value in first.params.items()}
        passed = [v for v in first.names.values() if isinstance(v, KernelSource)]
        functions = [load_kernel(source, self.package) for source in (case.kernel, *passed)]
        functions += [each.function for each in launched if case.call]
        return Source(functions, case.spec.model_dump(include=keys), [*configs], params)

    def describe(self, workload: Workload, launched: Sequence[Launched]) -> Row:
        """The columns that need no clock."""
        if not launched:
            raise FailedError("error", "the host function launched no kernel")
        source = self.source(workload, launched)
        kernels = [*{id(each.compiled): each.compiled for each in launched}.values()]
        lines = Lines(source, workload.root)
        if self.backend == CPU:
            code = describe_assembly([compiled.asm[CPU] for compiled in kernels], self.config)
        else:
            code = describe_code(kernels, self.config)
            for compiled in kernels:
                lines.add_code(compiled)
        grids = " ".join("x".join(map(str, (*each.grid, 1, 1)[:3])) for each in launched)
        written = {"source": source.digest, "grids": grids, "lines": lines.column()}
        if workload.case().call or workload.configs()[self.config].config.pre_hook:
            code["hash"] = digest(code["hash"], source.digest)  # its Python is timed too
        return code | written

    def arguments(self, instance: Instance, arrays: Mapping[str, Any]) -> dict[str, Any]:
        arguments = instance.arguments(nest(instance, arrays), self.package)
        benchmark = instance.case.spec.benchmark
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


def optimisations_of(backend: str, package: str = "tinytriton") -> list[str]:
    """Those that can change the backend's code."""
    compiler = importlib.import_module(package)
    return [*(compiler.CPU_OPTIMISATIONS if backend == CPU else compiler.OPTIMISATIONS)]


def _afresh(kernel: Any, jit: Any) -> Any:
    if inspect.isfunction(kernel.fn):
        return jit(kernel.fn)
    wrapper = copy.copy(kernel)
    wrapper.fn = _afresh(kernel.fn, jit)
    return wrapper


def stage_times(compiled: Any) -> dict[str, float]:
    return dict(getattr(compiled, "timings", None) or {})

"""TinyTriton's backends that need no GPU."""

from __future__ import annotations

import importlib
import inspect
import linecache
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import tinytriton
from tilespec.backends.base import Backend, Launch, LaunchError
from tilespec.kernels import load_kernel
from tilespec.variants import Variant, compiler_variants, cpu_variants, interpreter_variants

_EVERYWHERE = frozenset(["extension", "device-assert", "host-functions", "inline-ptx"])
_ON_THE_CPU = _EVERYWHERE | {"checked-memory", "deadlock-detection", "libdevice"}


class TinyTritonBackend(Backend):
    judged_on_phase_alone = False
    preload: ClassVar[tuple[str, ...]] = ("tilespec.backends.host",)
    runtime_backend: ClassVar[str]

    def describe(self) -> str:
        return f"TinyTriton {tinytriton.VERSION}"

    def variants(self) -> list[Variant]:
        return compiler_variants()

    def optimisations(self) -> list[str]:
        return list(tinytriton.OPTIMISATIONS)

    def launch(self, launch: Launch) -> None:
        with self.configured(launch):
            load_kernel(launch.kernel, self.implementation)[launch.grid](**launch.arguments)

    def call(self, launch: Launch, function: Callable[[str], None]) -> None:
        with self.configured(launch):
            function("cpu")

    @contextmanager
    def configured(self, launch: Launch) -> Iterator[None]:
        """Apply the launch's settings, and turn a KernelError into a LaunchError."""
        variant, package = launch.variant, importlib.import_module(self.implementation)
        settings: dict[str, Any] = {
            "backend": self.runtime_backend,
            "arch": variant.arch,
            "cpu": variant.cpu,
            "disable": variant.disable,
            "checks": launch.checks | variant.checks,
            "stop_after": variant.stop_after,
            "cache_dir": os.environ.get("TINYTRITON_CACHE_DIR") or launch.scratch,
            "verify_ir": "TINYTRITON_VERIFY_IR" not in os.environ
            and "verify_ir" in inspect.signature(package.configure).parameters,
        }
        try:
            with package.configure(**{key: value for key, value in settings.items() if value}):
                yield
        except package.KernelError as error:
            at = error.location.user if error.location else None
            raise LaunchError(
                error.phase,
                " ".join(filter(None, [error.message, error.hint])),
                kind=error.kind,
                source_line=linecache.getline(at.file, at.line) if at else "",
                shown=str(error),
            ) from error


class Interpreter(TinyTritonBackend):
    runtime_backend = "interpreter"

    def capabilities(self) -> frozenset[str]:
        return _ON_THE_CPU | {"sanitizer"}

    def variants(self) -> list[Variant]:
        return interpreter_variants()


class Simulator(TinyTritonBackend):
    runtime_backend = "simulator"

    def capabilities(self) -> frozenset[str]:
        return _ON_THE_CPU | {"hardware-limits"}


class Cpu(TinyTritonBackend):
    runtime_backend = "cpu"

    def capabilities(self) -> frozenset[str]:
        return _EVERYWHERE | {"libdevice"}

    def variants(self) -> list[Variant]:
        return cpu_variants()

    def optimisations(self) -> list[str]:
        return list(tinytriton.CPU_OPTIMISATIONS)


class _CompilesOnly(TinyTritonBackend):
    computes = False

    def launch(self, launch: Launch) -> None:
        with self.configured(launch):
            kernel = load_kernel(launch.kernel, self.implementation)
            kernel.warmup(**launch.arguments, grid=launch.grid)

    def call(self, launch: Launch, function: Callable[[str], None]) -> None:
        """What it launches next may depend on results, so the interpreter computes them."""

        package = importlib.import_module(self.implementation)

        def compile_launched(event: Any) -> None:
            if hasattr(event, "grid"):
                event.kernel.prepare(self.runtime_backend)

        interpreting = package.configure(backend="interpreter")
        with self.configured(launch), interpreting, package.observe(compile_launched):
            function("cpu")

    def cannot_call(self, uses_torch: bool, needs_gpu: bool) -> str | None:
        return "the host function needs a GPU" if needs_gpu else None


class Aarch64(_CompilesOnly):
    """Compiles whatever `cpu` would run for 64-bit Arm, on any host."""

    runtime_backend = "cpu"

    def capabilities(self) -> frozenset[str]:
        return _EVERYWHERE | {"libdevice"}

    @contextmanager
    def configured(self, launch: Launch) -> Iterator[None]:
        with super().configured(launch), tinytriton.configure(cpu="aarch64"):
            yield

    def variants(self) -> list[Variant]:
        return []


class Ptx(_CompilesOnly):
    """Compiles whatever `cuda` would run, and assembles it where ptxas is installed."""

    runtime_backend = "cuda"

    def capabilities(self) -> frozenset[str]:
        libdevice = ["libdevice"] if tinytriton.libdevice_available() else []
        return _EVERYWHERE | {"gpu", "hardware-limits", *libdevice}

    def variants(self) -> list[Variant]:
        """Where there is a GPU, the compiler takes only the targets that it can run."""
        gpu = importlib.import_module("tinytriton.runtime.driver").active.get_current_target()
        return [
            variant
            for variant in super().variants()
            if gpu.backend != "cuda" or not variant.arch or _runs(variant.arch, gpu.arch)
        ]


def _runs(arch: str, chip: int) -> bool:
    """A name that ends in "a" is of one chip alone."""
    return arch == f"sm_{chip}a" if arch.endswith("a") else int(arch.removeprefix("sm_")) <= chip

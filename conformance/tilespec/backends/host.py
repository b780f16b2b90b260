"""TinyTriton's backends that need no GPU."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import tinytriton
from tilespec.backends.base import Backend, Launch, LaunchError
from tilespec.kernels import load_kernel
from tilespec.variants import Variant, compiler_variants, interpreter_variants

_EVERYWHERE = frozenset(["extension", "device-assert", "inline-ptx"])
_ON_THE_CPU = _EVERYWHERE | {"checked-memory", "deadlock-detection", "libdevice"}


class TinyTritonBackend(Backend):
    judged_on_phase_alone = False
    preload: ClassVar[tuple[str, ...]] = ("tilespec.backends.host",)
    runtime_backend: ClassVar[str]

    def variants(self) -> list[Variant]:
        return compiler_variants()

    def launch(self, launch: Launch) -> None:
        with self.configured(launch):
            load_kernel(launch.kernel)[launch.grid](**launch.arguments)

    @contextmanager
    def configured(self, launch: Launch) -> Iterator[None]:
        """Apply the launch's settings, and turn a KernelError into a LaunchError."""
        variant = launch.variant
        settings: dict[str, Any] = {
            "backend": self.runtime_backend,
            "arch": variant.arch,
            "disable": variant.disable,
            "checks": launch.checks | variant.checks,
            "stop_after": variant.stop_after,
            "cache_dir": os.environ.get("TINYTRITON_CACHE_DIR") or launch.scratch,
        }
        try:
            with tinytriton.configure(**{key: value for key, value in settings.items() if value}):
                yield
        except tinytriton.KernelError as error:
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


class Ptx(TinyTritonBackend):
    """Compiles whatever `cuda` would run, and assembles it where ptxas is installed."""

    runtime_backend = "cuda"
    computes = False

    def capabilities(self) -> frozenset[str]:
        libdevice = ["libdevice"] if tinytriton.libdevice_available() else []
        return _EVERYWHERE | {"gpu", "hardware-limits", *libdevice}

    def launch(self, launch: Launch) -> None:
        with self.configured(launch):
            load_kernel(launch.kernel).warmup(**launch.arguments, grid=launch.grid)

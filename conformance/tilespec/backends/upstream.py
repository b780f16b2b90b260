"""Upstream Triton: its compiler on a GPU, and its interpreter. Both take PyTorch tensors."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import os
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tilespec.backends.base import Backend, Launch, LaunchError, choose_gpu
from tilespec.dtypes import Array
from tilespec.errors import CaseError
from tilespec.kernels import load_kernel

_LISTS = Path(__file__).parent / "expected-failures"
_BOTH = frozenset(["device-assert", "host-functions"])
_UNFIT = {"OutOfResources": "resource", "CompileTimeAssertionFailure": "assert"}
_COMPILER_FILES = ("compiler.py", "code_generator.py")


@functools.cache
def _installed_version() -> str | None:
    """Read without importing Triton. PyTorch's builds of it have other names."""
    (distribution, *_) = importlib.metadata.packages_distributions().get("triton", [None])
    return importlib.metadata.version(distribution) if distribution else None


class _Upstream(Backend):
    implementation = "triton"
    preload = ("torch",)

    def unavailable(self) -> str | None:
        missing = [name for name in ("triton", "torch") if not importlib.util.find_spec(name)]
        return (
            f"it needs {' and '.join(missing)}: install the extra `upstream`" if missing else None
        )

    def version(self) -> str | None:
        return _installed_version()

    def describe(self) -> str:
        return f"Triton {self.version() or ''}".strip()

    def cannot_call(self, uses_torch: bool, needs_gpu: bool) -> str | None:
        return None if uses_torch else "Triton takes no NumPy arrays"

    def _kernel(self, launch: Launch) -> Any:
        return load_kernel(launch.kernel, self.implementation)[launch.grid]


class Triton(_Upstream):
    expected_failures = _LISTS / "triton.yaml"

    def capabilities(self) -> frozenset[str]:
        return _BOTH | {"gpu", "hardware-limits", "inline-ptx", "libdevice"}

    def unavailable(self) -> str | None:
        from tilespec.backends.cuda import Cuda

        return super().unavailable() or Cuda().unavailable()

    def describe(self) -> str:
        from tilespec.backends.cuda import gpu_name

        return f"{super().describe()} on {gpu_name()}"

    def prepare(self) -> None:
        import torch

        os.environ.update(TRITON_INTERPRET="0", TRITON_ALWAYS_COMPILE="1")
        import triton

        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        torch.cuda.set_device(choose_gpu(torch.cuda.device_count()))

    def launch(self, launch: Launch) -> None:
        import torch

        on_host = [torch.from_numpy(buffer) for buffer in launch.buffers]
        on_device = [buffer.cuda() for buffer in on_host]
        arguments = _tensors(launch, on_device)
        self.call(launch, lambda _: self._kernel(launch)(**arguments))
        for host, device in zip(on_host, on_device, strict=True):
            host.copy_(device)

    def call(self, launch: Launch, function: Callable[[str], None]) -> None:
        import torch

        try:
            function("cuda")
        except CaseError:
            raise
        except Exception as error:
            phase = _phase_of(error) if self.is_healthy() else "run"
            raise LaunchError(phase, _message(error), kind=_kind_of(error)) from None
        try:
            torch.cuda.synchronize()
        except RuntimeError as error:
            raise LaunchError("run", str(error).partition("\n")[0]) from None

    def is_healthy(self) -> bool:
        import torch

        try:
            torch.cuda.synchronize()
        except RuntimeError:
            return False
        return True


class TritonInterpreter(_Upstream):
    expected_failures = _LISTS / "triton-interpreter.yaml"

    def capabilities(self) -> frozenset[str]:
        return _BOTH

    def unavailable(self) -> str | None:
        if reason := super().unavailable():
            return reason
        too_new = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
        is_unfit = too_new and (self.version() or "").startswith("3.6.")
        return "Triton 3.6's interpreter needs NumPy below 2.4" if is_unfit else None

    def prepare(self) -> None:
        os.environ["TRITON_INTERPRET"] = "1"

    def launch(self, launch: Launch) -> None:
        import torch

        arguments = _tensors(launch, [torch.from_numpy(buffer) for buffer in launch.buffers])
        self.call(launch, lambda _: self._kernel(launch)(**arguments))

    def call(self, launch: Launch, function: Callable[[str], None]) -> None:
        try:
            with np.errstate(all="ignore"):
                function("cpu")
        except CaseError:
            raise
        except Exception as error:
            in_kernel = type(error).__name__ == "InterpreterError"
            raise LaunchError(None if in_kernel else "launch", _message(error)) from None

    def is_healthy(self) -> bool:
        return False  # it patches `tl` for a launch, and an error can leave the patches in place


def _tensors(launch: Launch, buffers: list[Any]) -> dict[str, Any]:
    import torch

    def view(array: Array, index: int, offset: int) -> Any:
        # A kernel sees only the pointer and the type, and PyTorch has no negative strides.
        return buffers[index][offset:].view(getattr(torch, array.dtype.name))

    return launch.relocated(view)


def _phase_of(error: Exception) -> str:
    """Upstream's exceptions carry no phase, so it is read from where they were raised."""
    if type(error).__name__ == "OutOfResources":
        return "launch"
    frames = traceback.extract_tb(error.__traceback__)
    if any(frame.name in ("parse_options", "_init_handles") for frame in frames):
        return "launch"
    compiling = any(
        Path(frame.filename).name in _COMPILER_FILES or frame.name in ("cache_key", "load_kernel")
        for frame in frames
    )
    return "compile" if compiling else "launch"


def _kind_of(error: BaseException | None) -> str | None:
    """Only the kinds for which an autotuner passes over a config."""
    if error is None:
        return None
    return _UNFIT.get(type(error).__name__) or _kind_of(error.__cause__)


def _message(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    return f"{type(error).__name__}: {str(error).strip()[-600:]}"

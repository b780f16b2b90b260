"""What there is to run on, and the queries that libraries make of Triton's `driver.active`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from tinytriton import settings
from tinytriton.language.target_info import GPUTarget
from tinytriton.options import DEFAULT_TARGETS
from tinytriton.targets import WARP_SIZE

__all__ = ["active", "backends_available", "driver", "libdevice_available", "set_allocator"]


def backends_available() -> tuple[str, ...]:
    """The backends that can run a kernel on this machine."""
    return settings.BACKENDS if has_gpu() else settings.BACKENDS[:2]


def libdevice_available() -> bool:
    """Whether kernels that call NVIDIA's maths library can be compiled for the GPU."""
    from tinytriton.codegen.toolchain import find_libdevice

    return find_libdevice() is not None


def has_gpu() -> bool:
    from tinytriton.runtime.cuda.device import why_no_gpu

    return why_no_gpu() is None


def torch_cuda() -> Any:
    """`torch.cuda`, if the process is using it."""
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda is not None and cuda.is_initialized() else None


def current_device() -> int:
    from tinytriton.runtime.cuda.device import current_ordinal

    cuda = torch_cuda()
    return int(cuda.current_device()) if cuda else current_ordinal()


def current_stream(device: int) -> int:
    """The handle of PyTorch's current stream, or of the default one."""
    return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(device)) if torch_cuda() else 0


def set_allocator(allocator: Callable[..., Any]) -> None:
    """Accepted and never called: tensor descriptors need no scratch memory here."""


class _Driver:
    """Without a GPU, the answers describe the H100 or A100 that the simulator models."""

    @property
    def utils(self) -> _Driver:
        return self

    def is_active(self) -> bool:
        return True

    def get_current_device(self) -> int:
        return current_device() if has_gpu() else 0

    def get_current_stream(self, device: int | None = None) -> int:
        return current_stream(self.get_current_device() if device is None else device)

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        arch = settings.current().arch
        if arch or not has_gpu():
            return DEFAULT_TARGETS[arch or "sm_90a"].instruction_set.capability
        return self._device(device).capability  # type: ignore[no-any-return]

    def get_current_target(self) -> GPUTarget:
        major, minor = self.get_device_capability()
        return GPUTarget("cuda" if has_gpu() else "cpu", major * 10 + minor, WARP_SIZE)

    def get_active_torch_device(self) -> Any:
        import torch

        on_gpu = has_gpu() and torch.cuda.is_available()
        return torch.device("cuda", self.get_current_device()) if on_gpu else torch.device("cpu")

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        from tinytriton.testing import do_bench

        return do_bench

    def get_device_properties(self, device: int | None = None) -> dict[str, int]:
        if has_gpu():
            return dict(self._device(device).properties)
        target = DEFAULT_TARGETS[settings.current().arch or "sm_90a"]
        return {
            "max_shared_mem": target.shared_bytes,
            "max_num_regs": 65536,
            "multiprocessor_count": target.instruction_set.multiprocessors,
            "warpSize": WARP_SIZE,
        }

    def _device(self, ordinal: Any) -> Any:
        from tinytriton.runtime.cuda.device import get_device

        ordinal = getattr(ordinal, "index", ordinal)  # a torch.device
        return get_device(current_device() if ordinal is None else ordinal)


active = default = _Driver()
driver = sys.modules[__name__]  # in Triton, the module and an object in it share this name

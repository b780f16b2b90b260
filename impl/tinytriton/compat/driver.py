"""The queries that libraries make of Triton's `driver.active`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from tinytriton import settings
from tinytriton.compat.allocation import set_allocator
from tinytriton.language.target_info import GPUTarget
from tinytriton.options import DEFAULT_TARGETS
from tinytriton.runtime.backends import backends_available, libdevice_available
from tinytriton.runtime.cuda.device import current_device, current_stream, get_device, has_gpu
from tinytriton.targets import WARP_SIZE

__all__ = ["active", "backends_available", "driver", "libdevice_available", "set_allocator"]


class Driver:
    """Without a GPU, the answers describe the H100 or A100 that the simulator models."""

    @property
    def utils(self) -> Driver:
        return self

    @staticmethod
    def is_active() -> bool:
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
        from tinytriton.compat.testing import do_bench

        return do_bench

    def get_empty_cache_for_benchmark(self) -> Any:
        """A tensor larger than the L2 cache, for `clear_cache`."""
        import torch

        return torch.empty(256 << 20, dtype=torch.uint8, device=self.get_active_torch_device())

    def clear_cache(self, cache: Any) -> None:
        cache.zero_()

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
        ordinal = getattr(ordinal, "index", ordinal)  # a torch.device
        return get_device(current_device() if ordinal is None else ordinal)


active = default = Driver()
driver = sys.modules[__name__]  # in Triton, the module and an object in it share this name

"""Parts of Triton's objects that libraries reach for, and that ours have no use for."""

from __future__ import annotations

from typing import Any


class LikeTritonsCompiledKernel:
    src: Any = None

    @property
    def packed_metadata(self: Any) -> tuple[int, int, int]:
        return self.options.num_warps, 1, self.metadata.shared

    def _init_handles(self: Any) -> None:
        """Code written for Triton calls this before it reads `n_regs`."""
        self.prepare("cuda")


class LikeTritonsJITFunction:
    @property
    def constexprs(self: Any) -> list[int]:
        return [parameter.num for parameter in self.params if parameter.is_constexpr]

    @property
    def device_caches(self) -> _DeviceCaches:
        return _DeviceCaches(self)


class _DeviceCaches:
    """Triton's view of the variants: `kernel.device_caches[device][0]` maps keys to them."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __getitem__(self, device: int) -> tuple[dict[str, Any]]:
        return ({kernel.hash: kernel for kernel in self._function.variants},)

    def clear(self) -> None:
        self._function.variants.clear()
        self._function.shortcuts.clear()


class NoHook:
    """An autotuner's subclasses call its hooks without looking. We undo trials without them."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __bool__(self) -> bool:
        return False

"""What the workloads are made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

T = TypeVar("T")
Step = Callable[[], object]


@dataclass(frozen=True)
class Maker:
    """Tensors at a workload's real size on the GPU, or at a small one on the CPU."""

    small: bool

    @property
    def device(self) -> str:
        return "cpu" if self.small else "cuda"

    def size(self, real: T, small: T) -> T:
        return small if self.small else real

    def normal(self, *shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.randn(shape, device=self.device).to(dtype)

    def integers(self, low: int, high: int, *shape: int, dtype: torch.dtype) -> torch.Tensor:
        return torch.randint(low, high, shape, dtype=dtype, device=self.device)

    def indices(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values).to(self.device, torch.int32)


def forward_and_backward(forward: Callable[..., torch.Tensor], *leaves: torch.Tensor) -> Step:
    leaves = tuple(leaf.detach().requires_grad_() for leaf in leaves)
    incoming = None

    def step() -> object:
        nonlocal incoming
        out = forward(*leaves)
        if incoming is None:
            incoming = torch.randn_like(out)
        return torch.autograd.grad(out, leaves, incoming.clone())  # a kernel may overwrite it

    return step

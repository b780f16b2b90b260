"""The GPU through PyTorch, which upstream Triton and the library baselines need."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from tilebench.measure.device import FLUSH_FACTOR, SPIN_CYCLES_PER_SECOND, Gpu, Job
from tilebench.measure.host_problem import load_with_torch
from tilebench.measure.torch_problem import TorchProblem
from tilebench.workloads import Workload


class TorchDevice(Gpu):
    torch_name = "cuda"
    ceiling_size = 8192

    def __init__(self) -> None:
        import torch

        self.torch: Any = torch
        self.cuda: Any = torch.cuda
        torch.backends.cuda.matmul.allow_tf32 = True  # as in a kernel's `dot`

    @cached_property
    def _properties(self) -> Any:
        return self.cuda.get_device_properties(self.cuda.current_device())

    @cached_property
    def _flush_buffer(self) -> Any:
        size = FLUSH_FACTOR * self._properties.L2_cache_size
        return self.torch.empty(size // 4, dtype=self.torch.int32, device=self.torch_name)

    def properties(self) -> dict[str, Any]:
        facts = self._properties
        return {
            "gpu": facts.name,
            "uuid": f"GPU-{facts.uuid}",
            "multiprocessors": facts.multi_processor_count,
            "threads_per_sm": facts.max_threads_per_multi_processor,
            "registers_per_sm": getattr(facts, "regs_per_multiprocessor", 0),
            "shared_per_sm": getattr(facts, "shared_memory_per_multiprocessor", 0),
        }

    def load(self, workload: Workload) -> TorchProblem:
        return load_with_torch(workload, self.backend, self.torch, self.torch_name)

    def flush_cache(self) -> None:
        self._flush_buffer.zero_()

    def hold(self, seconds: float) -> None:
        self.cuda._sleep(int(seconds * SPIN_CYCLES_PER_SECOND))

    def mark(self) -> Any:
        event = self.cuda.Event(enable_timing=True)
        event.record()
        return event

    def allocate(self, size: int, alignment: int, stream: Any) -> Any:
        return self.torch.empty(size, dtype=self.torch.int8, device=self.torch_name)

    def scratch(self) -> Any:
        return self.torch.zeros(128, device=self.torch_name)

    def ceiling_jobs(self) -> dict[str, tuple[Job, int, int]]:
        torch, n = self.torch, self.ceiling_size
        source = torch.randn(4 * n * n, device=self.torch_name)
        target = torch.empty_like(source)
        jobs = {"copy": (Job(lambda: target.copy_(source)), 2 * source.nbytes, 0)}

        def product(dtype: Any, multiply: Callable[[Any, Any], Any]) -> tuple[Job, int, int]:
            a, b = source[: 2 * n * n].view(2, n, n).to(dtype)
            return Job(lambda: multiply(a, b.t())), 0, 2 * n**3

        jobs["16-bit"] = product(torch.bfloat16, torch.matmul)
        jobs["32-bit"] = product(torch.float32, torch.matmul)
        if (self._properties.major, self._properties.minor) >= (8, 9):
            one = torch.ones((), device=self.torch_name)
            jobs["8-bit"] = product(
                torch.float8_e4m3fn,
                lambda a, b: torch._scaled_mm(
                    a, b, one, one, out_dtype=torch.bfloat16, use_fast_accum=True
                ),
            )
        return jobs

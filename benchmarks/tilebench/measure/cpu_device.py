"""The host's own cores as the device: the backend `cpu` beside PyTorch, by the wall clock."""

from __future__ import annotations

import contextlib
import os
import platform
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tilebench.errors import BenchError
from tilebench.measure.device import Device, Job, Round
from tilebench.measure.host_problem import load_with_torch
from tilebench.measure.monitor import Reading
from tilebench.measure.torch_problem import TorchProblem
from tilebench.measure.workers import ONE_THREAD, core_count
from tilebench.rows import CPU
from tilebench.workloads import Workload

FLUSH_BYTES = 64 << 20
MOST_WAITING = 0.15  # of a round's time; with more, other work has had our cores
THREADS_VARIABLE = "TINYTRITON_CPU_THREADS"
# A library call allocates its result, and a kernel is given one. So that the call is not charged
# for page faults, glibc keeps what is freed, as PyTorch's own allocator does on a GPU.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
# OpenMP's idle threads spin for about a millisecond, and so are asleep by the next sample.
_BRIEF_SPIN = {"GOMP_SPINCOUNT": "30000", "KMP_BLOCKTIME": "1"}


def thread_count() -> int:
    """For every contender."""
    given = os.environ.get(THREADS_VARIABLE, "").strip() or str(core_count())
    if not given.isdecimal() or int(given) < 1:
        raise BenchError(f"{THREADS_VARIABLE} cannot be {given!r}: give a whole number from 1 up")
    return int(given)


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*:\s*(.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def _seconds_waiting() -> float:
    """How long this process's threads have waited for a core. Only Linux tells."""
    total = 0
    for thread in Path("/proc/self/task").glob("*/schedstat"):
        with contextlib.suppress(OSError):  # it has just ended
            total += int(thread.read_text().split()[1])
    return total / 1e9


class CpuDevice(Device):
    backend = CPU
    ceiling_size = 2048

    def __init__(self) -> None:
        import torch

        self.torch: Any = torch
        self._flush_buffer = np.ones(FLUSH_BYTES // 8, np.int64)

    @staticmethod
    def environment() -> dict[str, str]:
        threads = dict.fromkeys((*ONE_THREAD, THREADS_VARIABLE), str(thread_count()))
        return threads | _KEEP_MEMORY | _BRIEF_SPIN

    def describe(self) -> dict[str, Any]:
        return {"cpu": cpu_name(), "threads": thread_count()}

    def load(self, workload: Workload) -> TorchProblem:
        return load_with_torch(workload, self.backend, self.torch, "cpu")

    def scratch(self) -> Any:
        return self.torch.zeros(128)

    def ceiling_jobs(self) -> dict[str, tuple[Job, int, int]]:
        n = self.ceiling_size
        source = self.torch.randn(8, n, n)
        target = self.torch.empty_like(source)
        return {
            "copy": (Job(lambda: target.copy_(source)), 2 * source.nbytes, 0),
            "32-bit": (Job(lambda: source[0] @ source[1]), 0, 2 * n**3),
        }

    def wait(self, launches: int = 1) -> None:
        """A launch returns when it is done."""

    def time_round(self, jobs: Sequence[Job], order: Sequence[int]) -> Round:
        waited, began = _seconds_waiting(), time.perf_counter()
        seconds = [self._time(jobs[index]) for index in order]
        share = (_seconds_waiting() - waited) / (time.perf_counter() - began)
        return Round(seconds, Reading(throttled=share > MOST_WAITING), latency_hidden=True)

    def _time(self, job: Job) -> float:
        job.reset()
        self._flush_buffer.max()  # read, as a large fill goes past the caches
        began = time.perf_counter()
        job.launch()
        return time.perf_counter() - began

"""The few things that timing needs from a GPU, done through PyTorch."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tilebench.measure.monitor import Monitor, Reading
from tilebench.measure.workers import FailedError

SPIN_CYCLES_PER_SECOND = 2e9
SHORTEST_HOLD, LONGEST_HOLD, MOST_PER_LAUNCH = 2e-4, 0.05, 1e-3


@dataclass(frozen=True)
class Job:
    """What to time, and what must be undone before each sample."""

    launch: Callable[[], object]
    reset: Callable[[], object] = lambda: None
    rest: float = 0  # seconds for which the GPU idles before each sample


@dataclass(frozen=True)
class Round:
    seconds: list[float]
    reading: Reading
    latency_hidden: bool  # each launch was queued before the GPU reached its first event


class Device:
    """The current CUDA device. Tests put a subclass for the CPU in its place."""

    torch_name = "cuda"
    backend = "cuda"
    ceiling_size = 8192
    hang_seconds = 4.0  # for one launch

    def __init__(self) -> None:
        import torch

        self.torch: Any = torch
        self.cuda: Any = torch.cuda
        torch.backends.cuda.matmul.allow_tf32 = True  # as in a kernel's `dot`
        self._seconds_per_launch = 1e-4  # the host's, learnt from each round

    @cached_property
    def _properties(self) -> Any:
        return self.cuda.get_device_properties(self.cuda.current_device())

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(f"GPU-{self._properties.uuid}")

    @cached_property
    def _flush_buffer(self) -> Any:
        size = 4 * self._properties.L2_cache_size
        return self.torch.empty(size // 4, dtype=self.torch.int32, device=self.torch_name)

    def describe(self) -> dict[str, Any]:
        facts = self._properties
        return {
            "gpu": facts.name,
            "uuid": f"GPU-{facts.uuid}",
            "driver": self.monitor.driver,
            "max_clock_mhz": self.monitor.max_clock_mhz,
            "multiprocessors": facts.multi_processor_count,
            "threads_per_sm": facts.max_threads_per_multi_processor,
            "registers_per_sm": getattr(facts, "regs_per_multiprocessor", 0),
            "shared_per_sm": getattr(facts, "shared_memory_per_multiprocessor", 0),
        }

    @contextmanager
    def full_precision(self) -> Iterator[None]:
        self.torch.backends.cuda.matmul.allow_tf32 = False
        try:
            yield
        finally:
            self.torch.backends.cuda.matmul.allow_tf32 = True

    def flush_cache(self) -> None:
        self._flush_buffer.zero_()

    def hold(self, seconds: float) -> None:
        """Keep the stream busy. The spin ends by itself, so nothing can deadlock on it."""
        self.cuda._sleep(int(seconds * SPIN_CYCLES_PER_SECOND))

    def mark(self) -> Any:
        """An event, recorded at this point of the stream."""
        event = self.cuda.Event(enable_timing=True)
        event.record()
        return event

    def wait(self, launches: int = 1) -> None:
        """Wait for the stream. A fault or a hang leaves the process unusable."""
        limit = self.hang_seconds * launches**0.5
        try:
            end, deadline = self.mark(), time.monotonic() + limit
            while not end.query():
                if time.monotonic() > deadline:
                    raise FailedError("timed out", f"still running after {limit:.2g} s", fatal=True)
        except RuntimeError as error:
            raise FailedError("crashed", str(error).partition("\n")[0], fatal=True) from error

    def time_round(self, jobs: Sequence[Job], order: Sequence[int]) -> Round:
        """One sample of `jobs[i]` for each i in `order`.

        The stream is held while the host queues the round, so the events see no launch latency.
        If the hold ended too soon the round is taken again, now that its host cost is known.
        """
        for _ in range(2):
            expected = self._seconds_per_launch * len(order)
            self.hold(min(LONGEST_HOLD, SHORTEST_HOLD + 1.3 * expected))
            marks, hidden, began = [], True, time.perf_counter()
            for index in order:
                marks.append(self._queue(jobs[index]))
                hidden = hidden and not marks[-1][0].query()
            cost = (time.perf_counter() - began) / len(order)
            self._seconds_per_launch = min(cost, MOST_PER_LAUNCH)
            reading = self.monitor.read()
            self.wait(len(order))
            if hidden:
                break
        return Round([start.elapsed_time(stop) / 1000 for start, stop in marks], reading, hidden)

    def _queue(self, job: Job) -> tuple[Any, Any]:
        if job.rest:
            self.hold(job.rest)
        job.reset()
        self.flush_cache()
        start = self.mark()
        job.launch()
        return start, self.mark()

    def ceiling_jobs(self) -> dict[str, tuple[Job, int, int]]:
        """A large copy and a large product per number format, with their bytes and flops."""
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

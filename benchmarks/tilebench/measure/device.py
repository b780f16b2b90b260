"""The few things that timing needs from a device, and how a GPU is timed."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tilebench.measure.monitor import Monitor, Reading
from tilebench.measure.workers import FailedError
from tilebench.rows import CUDA

if TYPE_CHECKING:
    from tilebench.measure.problem import Problem
    from tilebench.workloads import Workload

SPIN_CYCLES_PER_SECOND = 2e9
FLUSH_FACTOR = 4  # times the size of L2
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


class Device(ABC):
    backend = CUDA

    @staticmethod
    @abstractmethod
    def environment() -> dict[str, str]:
        """The variables of a worker that opens it."""

    @abstractmethod
    def describe(self) -> dict[str, Any]: ...

    @abstractmethod
    def load(self, workload: Workload) -> Problem: ...

    @abstractmethod
    def scratch(self) -> Any:
        """128 floats, as a kernel's argument."""

    @abstractmethod
    def ceiling_jobs(self) -> dict[str, tuple[Job, int, int]]:
        """A large copy, and a large product per number format, with their bytes and flops."""

    @abstractmethod
    def wait(self, launches: int = 1) -> None: ...

    @abstractmethod
    def time_round(self, jobs: Sequence[Job], order: Sequence[int]) -> Round:
        """One sample of `jobs[i]` for each i in `order`."""


class Gpu(Device):
    """The current CUDA device. A subclass says how its memory and its stream are reached."""

    hang_seconds = 4.0  # for one launch
    _seconds_per_launch = 1e-4  # the host's, learnt from each round

    @abstractmethod
    def properties(self) -> dict[str, Any]:
        """Its name, its UUID and the limits of a multiprocessor."""

    @abstractmethod
    def flush_cache(self) -> None: ...

    @abstractmethod
    def hold(self, seconds: float) -> None:
        """Keep the stream busy. The spin ends by itself, so nothing can deadlock on it."""

    @abstractmethod
    def mark(self) -> Any:
        """An event, recorded at this point of the stream, with `query` and `elapsed_time`."""

    @staticmethod
    def environment() -> dict[str, str]:
        return {"CUDA_CACHE_DISABLE": "1"}

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(self.properties()["uuid"])

    def describe(self) -> dict[str, Any]:
        watched = {"driver": self.monitor.driver, "max_clock_mhz": self.monitor.max_clock_mhz}
        return self.properties() | watched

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
        """The stream is held while the host queues the round, so the events see no launch latency.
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

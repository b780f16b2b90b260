"""The time of each launch that a script makes. An autotuner's trials are not among them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from tilebench.measure.cpu_device import cpu_name, thread_count
from tilebench.measure.device import FLUSH_FACTOR

Times = dict[str, list[float]]  # seconds, for each kernel's launches in order
MARKER = "spin_kernel"  # what `torch.cuda._sleep` launches


class GpuClock:
    """PyTorch's profiler, which sees every kernel. A marker goes ahead of those that count."""

    def __init__(self) -> None:
        import torch

        self._torch: Any = torch
        self._names: dict[str, str] = {}  # of each function, by its name on the GPU

    def describe(self) -> dict[str, Any]:
        facts = self._torch.cuda.get_device_properties()
        return {"gpu": facts.name, "uuid": f"GPU-{facts.uuid}"}

    @property
    def can_read_arrays(self) -> bool:
        return not self._torch.cuda.is_current_stream_capturing()

    @cached_property
    def _flush_buffer(self) -> Any:
        size = FLUSH_FACTOR * self._torch.cuda.get_device_properties().L2_cache_size
        return self._torch.empty(size // 4, dtype=self._torch.int32, device="cuda")

    def flush_cache(self) -> None:
        self._flush_buffer.zero_()

    def start(self) -> None:
        self._torch.cuda.synchronize()
        profiler = self._torch.profiler
        self._profile = profiler.profile(activities=[profiler.ProfilerActivity.CUDA])
        self._profile.start()

    def launch(self, name: str, run: Callable[..., Any]) -> Any:
        self._torch.cuda._sleep(1)
        compiled = run(warmup=False)
        self._names[compiled.name] = name
        return compiled

    def stop(self) -> Times:
        try:
            self._torch.cuda.synchronize()
        finally:
            self._profile.stop()
        on_gpu = [event for event in self._profile.events() if event.device_type.name == "CUDA"]
        on_gpu.sort(key=lambda event: event.time_range.start)
        return marked([(event.name, 1e-6 * event.device_time) for event in on_gpu], self._names)


def marked(events: list[tuple[str, float]], names: Mapping[str, str]) -> Times:
    """For each marker, the next of these kernels."""
    times, waiting = defaultdict(list), 0
    for name, seconds in events:
        if name in names and waiting:
            times[names[name]].append(seconds)
            waiting -= 1
        elif name not in names and MARKER in name:
            waiting += 1
    return dict(times)


class HostClock:
    """For the backend `cpu`, on which a launch returns when it is done."""

    can_read_arrays = True

    def __init__(self) -> None:
        self._times: Times = defaultdict(list)

    def describe(self) -> dict[str, Any]:
        return {"cpu": cpu_name(), "threads": thread_count()}

    def flush_cache(self) -> None:
        """A step is timed with whatever it leaves in the CPU's caches."""

    def start(self) -> None:
        self._times.clear()

    def launch(self, name: str, run: Callable[..., Any]) -> Any:
        run(warmup=True)
        began = time.perf_counter()
        compiled = run(warmup=False)
        self._times[name].append(time.perf_counter() - began)
        return compiled

    def stop(self) -> Times:
        return dict(self._times)

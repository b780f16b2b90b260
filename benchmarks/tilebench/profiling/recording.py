"""The process that runs the script. It watches every launch, and saves what it has seen."""

from __future__ import annotations

import importlib
import importlib.util
import os
import pickle
import random
import runpy
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tilebench.measure.counts import describe_assembly, describe_code
from tilebench.measure.sources import digest
from tilebench.profiling.agreement import Sample, Samples, arrays_in, read
from tilebench.profiling.clocks import GpuClock, HostClock, Times
from tilebench.rows import CPU, OURS, Row

T = TypeVar("T")
STEPS = 9


@dataclass
class Seen:
    """One kernel, in one workload."""

    launches: int = 0
    samples: list[Samples] = field(default_factory=list)  # of launches 1, 2, 4, 8 and so on
    columns: Row = field(default_factory=dict)


@dataclass
class Recording:
    device: Mapping[str, Any] = field(default_factory=dict)
    workloads: dict[str, dict[str, Seen]] = field(default_factory=dict)
    error: str = ""  # with which the script ended


class Watcher:
    def __init__(self, backend: str, file: Path) -> None:
        self._backend, self._file = backend, file
        self._clock = HostClock() if backend == CPU else GpuClock()
        self.recording = Recording(self._clock.describe())
        self._tuning, self._has_steps = threading.local(), False
        self._begin()
        self._clock.start()

    def _begin(self) -> None:
        self._samples = True
        self._kernels: dict[str, Seen] = defaultdict(Seen)
        self._variants: dict[str, dict[int, Any]] = defaultdict(dict)

    def watch(self, compiler: Any) -> None:
        """Every launch goes through `run` from now on."""
        run, bench = compiler.JITFunction.run, compiler.runtime.Autotuner._bench

        def watched_run(
            function: Any, /, *args: Any, grid: Any, warmup: bool = False, **named: Any
        ) -> Any:
            start = partial(run, function, *args, grid=grid, **named)
            if warmup or getattr(self._tuning, "now", False):
                return start(warmup=warmup)
            arguments = dict(zip(function.arg_names, args, strict=False)) | named
            return self._launch(function.__name__, arguments, start)

        def watched_bench(*args: Any, **named: Any) -> Any:
            self._tuning.now = True
            try:
                return bench(*args, **named)
            finally:
                self._tuning.now = False

        compiler.JITFunction.run, compiler.runtime.Autotuner._bench = watched_run, watched_bench
        compiler.JITFunction.__getitem__ = compiler.KernelInterface.__getitem__

    def _launch(self, name: str, arguments: Mapping[str, Any], start: Callable[..., Any]) -> Any:
        seen = self._kernels[name]
        seen.launches += 1
        sampled = self._samples and seen.launches.bit_count() == 1 and self._clock.can_read_arrays
        arrays = dict(a for each in arguments.items() for a in arrays_in(*each)) if sampled else {}
        before = {key: read(array) for key, array in arrays.items()}
        compiled = self._clock.launch(name, start)
        if sampled:
            seen.samples.append(
                {key: Sample((*a.shape,), before[key], read(a)) for key, a in arrays.items()}
            )
        self._variants[name][id(compiled)] = compiled
        return compiled

    def step(self, name: str, step: Callable[[], T]) -> T:
        if name in self.recording.workloads:
            raise ValueError(f"two steps are named {name!r}")
        if not self._has_steps:
            self._has_steps = True
            self._clock.stop()
        self._begin()
        result = step()
        self._samples = False
        self._clock.start()
        try:
            for _ in range(STEPS):
                self._clock.flush_cache()
                step()
        finally:
            times = self._clock.stop()
        self._keep(name, times, STEPS)
        return result

    def finish(self, name: str, error: str) -> None:
        self.recording.error = error
        self._save()  # first, as a fault on the GPU would stop the clock from being read
        if not self._has_steps:
            self._keep(name, self._clock.stop(), 1)

    def _keep(self, workload: str, times: Times, steps: int) -> None:
        for name, seconds in times.items():
            even = len(seconds) % steps == 0
            rounds = np.reshape(seconds, (steps, -1)).sum(1) if even else [sum(seconds) / steps]
            timing = {"calls": len(seconds) / steps, "rounds": [*map(float, rounds)]}
            self._kernels[name].columns = timing | self._code(name)
        if times:
            self.recording.workloads[workload] = {name: self._kernels[name] for name in times}
            self._save()

    def _code(self, name: str) -> Row:
        """The most that any of a kernel's variants needs."""
        each = [
            describe_assembly([compiled.asm[CPU]], "")
            if self._backend == CPU
            else describe_code([compiled], "")
            for compiled in self._variants[name].values()
        ]
        counts = {key: max(row[key] for row in each) for key in each[0] if key != "ptx"}
        return counts | {"hash": digest(*sorted({row["hash"] for row in each}))}

    def _save(self) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(self.recording))
        draft.replace(self._file)


_watcher: Watcher | None = None


def profile_step(name: str, step: Callable[[], T]) -> T:
    """Call `step`. Under `tilebench profile`, then time nine more calls as the workload `name`."""
    return _watcher.step(name, step) if _watcher else step()


def main() -> None:
    global _watcher
    file, contender, backend, name, *arguments = sys.argv[1:]
    compiler = importlib.import_module(contender)
    if contender == OURS:
        compiler.redirect_imports()
    random.seed(0)
    np.random.seed(0)
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch").manual_seed(0)
    _watcher = Watcher(backend, Path(file))
    _watcher.watch(compiler)
    _watcher.finish(name, _run(arguments))


def _run(arguments: list[str]) -> str:
    """As `python ARGUMENTS` would. Returns how it failed, or ""."""
    as_module = arguments[0] == "-m"
    sys.argv = arguments[as_module:]
    sys.path.insert(0, os.getcwd() if as_module else str(Path(sys.argv[0]).resolve().parent))
    try:
        if as_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    except SystemExit as end:
        return f"the script exited with {end.code}" if end.code else ""
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return ""

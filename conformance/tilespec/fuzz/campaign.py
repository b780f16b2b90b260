"""Tries many programs, each in a process that may crash, hang or lose its GPU."""

from __future__ import annotations

import faulthandler
import gc
import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tilespec.backends import load_backend
from tilespec.fuzz.families import FAMILIES
from tilespec.fuzz.program import Program
from tilespec.fuzz.reproducer import write_case
from tilespec.fuzz.summary import Summary
from tilespec.fuzz.trial import Outcome, prepared, try_program
from tilespec.isolation import _exit_with_parent

_CASES_PER_CAUSE = {"wrong output": 12}  # one each of any other cause
_PROGRAMS_PER_PROCESS = 2000  # compiled kernels stay in a process's caches


class _Worker:
    """A process for one program at a time. A fresh one takes over when it is lost."""

    def __init__(self, backends: Sequence[str], timeout: float) -> None:
        self._context: Any = multiprocessing.get_context("spawn")
        if sys.platform == "linux":  # a fresh process is then a fork of one with the imports done
            self._context = multiprocessing.get_context("forkserver")
            modules = [module for name in backends for module in load_backend(name).preload]
            self._context.set_forkserver_preload([__name__, *modules])
        self._timeout, self._served = timeout, 0
        self._pool: ProcessPoolExecutor | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="tilespec-fuzz-")
        self.scratch = self._scratch.name

    def run(self, program: Program, backends: Sequence[str]) -> Outcome:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, self._context, _start, (dict(os.environ),))
        job = self._pool.submit(_guarded, program, backends, self.scratch, self._timeout)
        try:
            outcome = job.result()
        except BrokenProcessPool:
            message = f"the process died, or gave no result in {self._timeout:g} s"
            outcome = Outcome("failed", backends[-1], message, "died or hung", healthy=False)
        self._served += 1
        if not outcome.healthy or self._served % _PROGRAMS_PER_PROCESS == 0:
            self._pool.shutdown()
            self._pool = None
        return replace(outcome, message=outcome.message.replace(f"{self.scratch}/", ""))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._scratch.cleanup()


def _start(environment: dict[str, str]) -> None:
    os.environ.update(environment)
    gc.set_threshold(100_000)  # compiling makes many objects that live just as long as the kernel
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _guarded(program: Program, backends: Sequence[str], scratch: str, timeout: float) -> Outcome:
    for name in backends:  # start-up is not the kernel's time
        prepared(name)
    faulthandler.dump_traceback_later(timeout, exit=True)
    try:
        return try_program(program, backends, scratch)
    finally:
        faulthandler.cancel_dump_traceback_later()


@dataclass
class Campaign:
    backends: Sequence[str]
    first_seed: int
    count: int | None
    seconds: float | None
    folder: Path
    shrink_seconds: float
    timeout: float
    report: Callable[[str], object]
    families: Sequence[str] = ("ops",)  # each seed gives one kernel of each
    summary_file: Path | None = None
    statuses: Counter[str] = field(default_factory=Counter)
    failures: dict[tuple[str, str], list[int]] = field(default_factory=dict)  # seeds, by cause

    def run(self, jobs: int) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        kernels = ((f, seed) for seed in itertools.count(self.first_seed) for f in self.families)
        self._kernels = itertools.islice(kernels, self.count)
        self._deadline = time.monotonic() + (self.seconds or float("inf"))
        self._lock = threading.Lock()
        self._summary = Summary(self.families, self.backends, self.first_seed, jobs)
        try:
            with ThreadPoolExecutor(jobs) as threads:
                try:
                    for job in [threads.submit(self._work) for _ in range(jobs)]:
                        job.result()
                finally:
                    self._deadline = 0
        finally:
            self._save()

    def _work(self) -> None:
        worker = _Worker(self.backends, self.timeout)
        try:
            while time.monotonic() < self._deadline:
                with self._lock:
                    kernel = next(self._kernels, None)
                if kernel is None:
                    return
                family, seed = kernel
                program = FAMILIES[family].generate(seed)
                outcome = worker.run(program, self.backends)
                if self._is_news(program, outcome):
                    self._write_down(worker, program, outcome)
        finally:
            worker.close()

    def _is_news(self, program: Program, outcome: Outcome) -> bool:
        with self._lock:
            self.statuses[outcome.status] += 1
            self._summary.add(program, outcome)
            if self.statuses.total() % 500 == 0:
                self.report(self.summary())
                self._save()
            if outcome.status == "too large":
                self.report(f"{program.name} is too large: {outcome.message.splitlines()[0]}")
            if outcome.status != "failed":
                return False
            seeds = self.failures.setdefault((outcome.backend, outcome.cause), [])
            seeds.append(program.seed)
            return len(seeds) <= _CASES_PER_CAUSE.get(outcome.cause, 1)

    def _write_down(self, worker: _Worker, program: Program, outcome: Outcome) -> None:
        deadline = time.monotonic() + self.shrink_seconds
        backends = [name for name in self.backends if name == outcome.backend]

        def still_fails(candidate: Program) -> bool:
            nonlocal outcome
            if time.monotonic() > min(deadline, self._deadline):
                return False
            again = worker.run(candidate, backends or self.backends[:1])
            if (again.backend, again.cause) != (outcome.backend, outcome.cause):
                return False
            outcome = again
            return True

        if self.shrink_seconds:
            write_case(program, outcome, self.folder)  # in case the run is cut short
            program = FAMILIES[program.family].shrink(program, still_fails)
        path = write_case(program, outcome, self.folder)
        self.report(f"{path}: {outcome.backend}: {outcome.message.partition(chr(10))[0][:160]}")

    def _save(self) -> None:
        if self.summary_file:
            self._summary.write(self.summary_file)

    def summary(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in sorted(self.statuses.items()))
        return f"{self.statuses.total()} kernels: {counts}"

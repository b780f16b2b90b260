"""What a worker on the device can be asked to do. It keeps one workload's tensors at a time,
for both revisions if two are compared."""

from __future__ import annotations

import contextlib
import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tilebench.measure.contenders import Variant, stage_times
from tilebench.measure.device import Device
from tilebench.measure.problem import Problem
from tilebench.measure.sampling import Effort, sample
from tilebench.measure.workers import FailedError
from tilebench.rows import CPU, OK, WRONG, Row
from tilebench.workloads import Workload
from tilespec import load_kernel
from tilespec.kernels import KernelSource

LAUNCH_ROUNDS, CALLS_PER_ROUND = 26, 50
WARM_UP_KERNEL = """
@triton.jit
def warm_up(x):
    i = tl.arange(0, 128)
    tl.store(x + i, tl.load(x + i) + 1)
"""

_device: Device
_problems: dict[Workload, Problem] = {}


def open_device(kind: type[Device], compilers: Sequence[Variant]) -> None:
    """Also finish each compiler's imports, so that no measurement pays for them."""
    global _device
    _device = kind()
    x = _device.scratch()
    source = KernelSource(f"{Path(__file__)}#warm_up", "warm_up", (), WARM_UP_KERNEL)
    for variant in compilers:
        if not variant.is_ours:  # it wants memory for the tensor descriptors that a kernel makes
            importlib.import_module(variant.package).set_allocator(
                getattr(_device, "allocate", None)
            )
        with contextlib.suppress(Exception), variant.without_caches(variant.backend):
            load_kernel(source, variant.package).warmup(x, grid=(1,))  # a real failure shows later


def describe() -> dict[str, Any]:
    return _device.describe()


@contextlib.contextmanager
def _problem(workload: Workload) -> Iterator[Problem]:
    try:
        if workload not in _problems:
            for other in [w for w in _problems if w.earlier != workload and w != workload.earlier]:
                del _problems[other]
            _problems[workload] = _device.load(workload)
        yield _problems[workload]
    except FailedError:
        raise
    except Exception:
        _device.wait()  # if a fault was the cause, this raises the error that ends the worker
        raise
    _device.wait()


def prepare(workload: Workload) -> Row:
    with _problem(workload) as problem:
        _ = problem.expected
        return problem.facts()


def check(workload: Workload, variant: Variant) -> Row:
    """Launch once and compare. The library's output is not compared: it may round elsewhere."""
    workload = workload.seen_by(variant.contender)
    with _problem(workload) as problem:
        _ = problem.expected
        if not variant.package:
            problem.poison()
            problem.job(variant).launch()
            return {"status": OK, "source": problem.baseline_digest()}
        launched = problem.launch_once(variant)
        _device.wait()
        if mismatch := problem.mismatch():
            _problems.clear()  # a stray write may have hit the inputs
        has_code = variant.backend == CPU or all(
            "ptx" in getattr(each.compiled, "asm", ()) for each in launched
        )
        code = variant.describe(workload, launched) if has_code else {}
        return {**code, "status": WRONG if mismatch else OK, "detail": mismatch}


def time_variants(workload: Workload, variants: Sequence[Variant], effort: Effort) -> list[Row]:
    jobs = []
    for variant in variants:
        with _problem(workload.seen_by(variant.contender)) as problem:
            jobs.append(problem.job(variant))
    with _problem(workload):
        for job in jobs:  # a worker that took over has yet to load them
            job.launch()
        _device.wait(len(jobs))
        return sample(_device, jobs, effort)


def time_cold_compile(workload: Workload, variant: Variant) -> Row:
    """From the first call of a kernel that no cache knows until it has launched."""
    with _problem(workload) as problem:
        problem.job(variant).launch()  # the process's first launch opens the driver
        _device.wait()
        kernel, (grid, arguments) = variant.kernel(workload, fresh=True), problem.call(variant)
        with variant.without_caches(_device.backend):
            began = time.perf_counter()
            compiled = kernel[grid](**arguments)
            return {"rounds": [time.perf_counter() - began], "stages": stage_times(compiled)}


def time_launches(workload: Workload, variants: Sequence[Variant], fresh: bool) -> list[Row]:
    """The host's time for a warm launch. The first round only warms up."""
    rounds: list[list[float]] = [[] for _ in variants]
    with _problem(workload) as problem:
        count = LAUNCH_ROUNDS * CALLS_PER_ROUND
        buffers = {
            n: problem.copies(n, count) if fresh else [t] * count
            for n, t in problem.tensors.items()
        }
        callers = [_caller(problem, variant, buffers) for variant in variants]
        for first in range(0, count, CALLS_PER_ROUND):
            for variant, caller, own in zip(variants, callers, rounds, strict=True):
                calls = range(first, first + CALLS_PER_ROUND)
                with variant.settings(_device.backend):
                    began = time.perf_counter()
                    caller(calls)
                    own.append((time.perf_counter() - began) / CALLS_PER_ROUND)
                _device.wait()
    return [{"rounds": own[1:]} for own in rounds]


def _caller(
    problem: Problem, variant: Variant, buffers: dict[str, list[Any]]
) -> Callable[[range], None]:
    """Calls as a user writes them: run-time arguments by position, and the rest by name."""
    if not variant.package:
        return partial(_call_library, problem.job(variant).launch)
    kernel, (grid, named) = variant.kernel(problem.workload), problem.call(variant)
    named.pop("enable_fp_fusion", None)
    columns = []
    for parameter in problem.workload.case().kernel.parameters:
        if parameter.is_constexpr or parameter.name not in named:
            break
        value = named.pop(parameter.name)
        columns.append(buffers.get(parameter.name) or [value] * LAUNCH_ROUNDS * CALLS_PER_ROUND)
    positional = list(zip(*columns, strict=True))

    def call(numbers: range) -> None:
        for number in numbers:
            kernel[grid](*positional[number], **named)

    return call


def _call_library(function: Callable[[], object], numbers: range) -> None:
    for _ in numbers:
        function()


def time_ceilings() -> list[Row]:
    """Each is timed alone and briefly: a ceiling is the best that the card does, not its mean."""
    _problems.clear()
    rows = []
    for name, (job, size, flops) in _device.ceiling_jobs().items():
        job.launch()
        (timing,) = sample(_device, [job], Effort(fewest=3, most=3))
        rows.append({"workload": name, "bytes": size, "flops": flops, **timing})
    return rows

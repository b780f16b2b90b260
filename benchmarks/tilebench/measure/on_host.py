"""What is measured in a process of its own, so that its peak memory is known."""

from __future__ import annotations

import contextlib
import importlib
import re
import time
from pathlib import Path

import numpy as np

from tilebench.measure.contenders import Variant
from tilebench.measure.placeholders import host_arrays, sketch
from tilebench.rows import OK, SKIPPED, WRONG, Row
from tilebench.workloads import Workload
from tilespec import Instance
from tilespec.comparison import wrong_elements

UPSTREAM_ENVIRONMENT = {"TRITON_INTERPRET": "1"}
MOST_CALLS, ENOUGH_SECONDS = 7, 1.0


def time_interpreter(workload: Workload, variant: Variant) -> Row:
    """Warm calls on one thread, after a call whose output is checked."""
    instance = Instance(workload.case(), workload.configs()[variant.config])
    arrays = given = host_arrays(instance)
    if not variant.is_ours:
        from_numpy = importlib.import_module("torch").from_numpy
        given = {name: from_numpy(array) for name, array in arrays.items()}
    kernel, arguments = variant.kernel(workload), instance.arguments(given, variant.package)
    rounds: list[float] = []
    with variant.settings("interpreter"):
        kernel[instance.grid](**arguments)
        peak = _resident_bytes("VmHWM")  # before the expectations add theirs
        for name, right in instance.expectations.items():
            assert right.expect is not None
            if count := np.sum(wrong_elements(arrays[name], right.expect, right.allowance)):
                return {"status": WRONG, "detail": f"{count} elements of {name} differ"}
        while len(rounds) < MOST_CALLS and sum(rounds) < ENOUGH_SECONDS:
            began = time.perf_counter()
            kernel[instance.grid](**arguments)
            rounds.append(time.perf_counter() - began)
    return {"status": OK, "rounds": rounds, "peak_bytes": peak}


def measure_memory(workload: Workload, variant: Variant) -> Row:
    """The most that a launch adds to a process that has the arrays, and has run one program."""
    instance = sketch(workload).reconfigured(workload.configs()[variant.config])
    arrays = host_arrays(sketch(workload))
    kernel, arguments = variant.kernel(workload), variant.arguments(instance, arrays)
    with variant.settings(variant.backend):
        kernel[(1,)](**arguments)  # which loads the code
        for array in arrays.values():
            array += 0  # a placeholder's pages come to exist
        with contextlib.suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before = _resident_bytes("VmRSS")
        kernel[instance.grid](**arguments)
        after = _resident_bytes("VmHWM")
    if before is None or after is None:
        return {"status": SKIPPED, "detail": "memory is measured on Linux only"}
    return {"peak_bytes": after - before, "bytes": sum(a.nbytes for a in arrays.values())}


def _resident_bytes(field: str) -> float | None:
    """Linux only. `getrusage` would count the memory of the process that started this one."""
    status = Path("/proc/self/status")
    peak = re.search(rf"{field}:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return 1024.0 * int(peak[1]) if peak else None

"""Compiles one of PyTorch's OpInfo samples per operator with Inductor, and compares it with eager.

    python benchmarks/scripts/inductor_operators.py [--jobs N] [-k NAME ...] [--output FILE.json]

It uses the GPU if there is one. Where our result differs there and upstream Triton is installed,
upstream compiles the same sample, since Inductor itself differs from eager on some.
OpInfo needs the package expecttest. The status is 1 if we alone fail an operator, or if a whole
run matches fewer than 200 that launch a kernel.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import functools
import importlib.util
import json
import multiprocessing
import os
import sys
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import tinytriton

ENOUGH = 200
TOLERANCE = {"rtol": 1.3e-5, "atol": 1.5e-5}  # what Inductor's own tests allow fp32
# Their results are random, or uninitialised.
UNREPEATABLE = ("empty", "resize", "rand", "dropout", "normal", "uniform", "bernoulli", "rrelu")
UNREPEATABLE += ("cauchy", "exponential", "geometric", "multinomial", "lowrank", "fractional")
# These call a library, so Inductor writes next to nothing for them.
LIBRARIES = ("fft.", "linalg.", "jiterator", "sparse", "torch.ops.")


@functools.cache
def operators() -> dict[str, Any]:
    from torch.testing._internal.common_methods_invocations import op_db

    def is_wanted(name: str) -> bool:
        return not name.startswith(LIBRARIES) and not any(word in name for word in UNREPEATABLE)

    return {op.full_name: op for op in op_db if is_wanted(op.full_name)}


def choose_sample(op: Any, device: str) -> Any:
    """The largest of the first few, as the very first is often empty or a scalar."""
    import itertools

    import torch

    kinds = (torch.float32, torch.int64, torch.bool)
    dtype = next(kind for kind in kinds if op.supports_dtype(kind, device))
    torch.manual_seed(0)
    samples = itertools.islice(op.sample_inputs(device, dtype), 8)
    return max(samples, key=lambda each: getattr(each.input, "numel", int)())


def attempt(op: Any, sample: Any, expected: Any, backend: str) -> str | None:
    """What is wrong with that backend's result."""
    import torch

    def call(*args: Any, **kwargs: Any) -> Any:
        return op.op(*args, **kwargs)

    torch.compiler.reset()
    try:
        got = torch.compile(call, backend=backend)(sample.input, *sample.args, **sample.kwargs)
        torch.testing.assert_close(got, expected, equal_nan=True, **TOLERANCE)
    except Exception as error:
        return str(error) if type(error) is AssertionError else traceback.format_exc()
    return None


def check(name: str) -> dict[str, Any]:
    import torch

    op, device = operators()[name], "cuda" if torch.cuda.is_available() else "cpu"
    try:
        sample = choose_sample(op, device)
        expected = op.op(sample.input, *sample.args, **sample.kwargs)
    except Exception as error:
        return {"verdict": "has no sample", "detail": repr(error)}
    events: list[Any] = []
    with tinytriton.observe(events.append):
        problem = attempt(op, sample, expected, "tinytriton")
    launches = sum(isinstance(event, tinytriton.Launch) for event in events)
    if problem is None:
        return {"verdict": "matches" if launches else "launches no kernel", "launches": launches}
    has_upstream = device == "cuda" and importlib.util.find_spec("triton")
    if has_upstream and attempt(op, sample, expected, "inductor"):
        return {"verdict": "fails on upstream too", "detail": problem}
    return {"verdict": "fails", "detail": problem}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=min(8, os.cpu_count() or 1))
    parser.add_argument("-k", nargs="+", metavar="NAME", help="these operators alone")
    parser.add_argument("--seconds", type=float, help="stop after this long, with what is done")
    parser.add_argument("--output", type=Path, help="write each operator's verdict here, as JSON")
    arguments, start = parser.parse_args(), time.monotonic()
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    warnings.simplefilter("ignore")
    # Workers start from a process that has not touched the GPU, as importing Inductor would.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tinytriton", "torch"])
    pool = ProcessPoolExecutor(arguments.jobs, context, warnings.simplefilter, ("ignore",))
    names = arguments.k or pool.submit(list_operators).result()
    jobs = {pool.submit(check, name): name for name in names}
    results: dict[str, dict[str, Any]] = {}
    limit = arguments.seconds and arguments.seconds - (time.monotonic() - start)
    with contextlib.suppress(TimeoutError):
        for job in as_completed(jobs, limit):
            try:
                result = results[jobs[job]] = job.result()
            except BrokenProcessPool:
                result = results[jobs[job]] = {"verdict": "fails", "detail": "a worker died"}
            if result["verdict"].startswith("fails"):
                print(f"{jobs[job]} {result['verdict']}: {result['detail'][-3000:]}", flush=True)
    pool.shutdown(wait=False, cancel_futures=True)
    for worker in multiprocessing.active_children():
        worker.kill()
    counts = collections.Counter(result["verdict"] for result in results.values())
    print(f"{len(results)} of {len(names)} operators:", json.dumps(counts))
    if arguments.output:
        arguments.output.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")
    return int(counts["fails"] > 0 or (counts["matches"] < ENOUGH and not arguments.k))


def list_operators() -> list[str]:
    return list(operators())


if __name__ == "__main__":
    sys.exit(main())

"""Step 15: what each of your optimisations is worth.

python measure.py                  times on a GPU, or else counts on the thread interpreter
python measure.py --counts         counts, even with a GPU
python measure.py --save FILE      also keep the times
python measure.py --show FILE      print times that were kept
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from mini import gpu
from mini.backend import DTYPES
from mini.compiler import OPTIMISATIONS, thread_ir, tile_ir
from mini.ir import Kernel
from mini.step05_shared import simulate
from mini.step15_measurement import Timing, floor, sample, slowdown, summarise, wrong_versions
from mini.values import Array
from tabulate import tabulate

import tinytriton

ROUNDS = 21
FLUSH_BYTES = 1 << 29  # ten times an H100's cache
VERSIONS = {"all on": frozenset[str](), **{f"no {x}": frozenset([x]) for x in OPTIMISATIONS}}
CHECKED = slice(None, None, 61)  # the rows of a large result that are compared with NumPy's


@dataclass
class Workload:
    name: str
    grid: tuple[int, ...]
    arrays: dict[str, tuple[tuple[int, ...], str]]  # each one's shape and dtype
    numbers: dict[str, int]
    expect: Callable[..., Any]  # the CHECKED rows of `out`, from the other arrays
    flops: int = 0
    tolerance: tuple[float, float] = (1e-5, 0)  # relative and absolute

    @property
    def file(self) -> Path:
        if self.name == "attention" and (spec := find_spec("mini.step14_attention")):
            return Path(str(spec.origin))
        return Path(__file__).with_name("kernels.py")

    def data(self) -> dict[str, Any]:
        normal: Any = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
        return {name: normal(shape).astype(dtype) for name, (shape, dtype) in self.arrays.items()}

    def compiled(self, off: frozenset[str]) -> Kernel:
        arrays = {name: Array(DTYPES[dtype], []) for name, (_, dtype) in self.arrays.items()}
        kernel = tile_ir(self.file.read_text("utf-8"), self.name, {**arrays, **self.numbers})
        return thread_ir(kernel, off=off)


def _softmax(x: Any) -> Any:
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)


def workloads(is_large: bool) -> list[Workload]:
    """The small ones are a program or two, with smaller tiles for the dots."""
    n, side, keys, tile = (4096, 128, 4096, 64) if is_large else (64, 32, 64, 16)
    rows, queries = (16384, 16384) if is_large else (1, 64)
    flat, square, half = ((rows, 1024), "float32"), ((n, n), "float32"), ((n, n), "float16")
    q, kv = ((queries, tile), "float16"), ((keys, tile), "float16")
    return [
        Workload(
            "add", (rows,), {"x": flat, "y": flat, "out": flat}, {"n": rows * 1024, "BLOCK": 1024},
            lambda x, y: x[CHECKED] + y[CHECKED],
        ),
        Workload(
            "softmax", (rows,), {"x": flat, "out": flat}, {"n": 1024, "BLOCK": 1024},
            lambda x: _softmax(x[CHECKED]),
        ),
        Workload(
            "transpose", (n // 64, n // 64), {"x": square, "out": square},
            {"m": n, "n": n, "ROWS": 64, "COLUMNS": 64},
            lambda x: x.T[CHECKED],
        ),
        Workload(
            "matmul", (n // (2 * tile), n // side), {"a": half, "b": half, "out": half},
            {"m": n, "n": n, "depth": n, "ROWS": 2 * tile, "COLUMNS": side, "STEP": 32},
            lambda a, b: a[CHECKED] @ b, 2 * n**3, (1e-3, 1e-2),
        ),
        Workload(
            "attention", (queries // 64,), {"q": q, "k": kv, "v": kv, "out": q},
            {"m": queries, "n": keys, "D": tile, "ROWS": 64, "STEP": tile},
            lambda q, k, v: _softmax(q[CHECKED] @ k.T / tile**0.5) @ v,
            4 * queries * keys * tile, (1e-3, 1e-3),
        ),
    ]  # fmt: skip


def count_table() -> str:
    """What one program does. A cell has each count that changes by 5% or more."""
    columns = {}
    for workload in workloads(is_large=False):
        data, counts = workload.data(), []
        for off in VERSIONS.values():
            arrays = {k: Array(DTYPES[v.dtype.name], v.ravel().tolist()) for k, v in data.items()}
            found = simulate(workload.compiled(off), (1,), {**arrays, **workload.numbers})
            counts.append(
                {kind[0]: found[kind] for kind in ("instructions", "sectors", "wavefronts")}
            )
        base = counts[0]
        columns[workload.name] = ["\n".join(f"{k} {n:,}" for k, n in base.items())] + [
            "\n".join(
                f"{k} x{n / base[k]:.2f}"
                for k, n in each.items()
                if abs(n - base[k]) > base[k] / 20
            )
            or "-"
            for each in counts[1:]
        ]
    table = tabulate({"": list(VERSIONS), **columns}, "keys", disable_numparse=True)
    return f"i: warps' instructions, s: sectors of global memory, w: wavefronts\n{table}"


def _build(index: int, off: frozenset[str], arch: str) -> tuple[Kernel, bytes]:
    kernel = workloads(is_large=True)[index].compiled(off)
    return replace(kernel, body=[]), gpu.machine_code(kernel, arch)


class Stopwatch:
    def __init__(self) -> None:
        self.junk = int(gpu.call("cuMemAlloc", FLUSH_BYTES))
        self.start, self.end = gpu.call("cuEventCreate", 0), gpu.call("cuEventCreate", 0)

    def microseconds(self, launch: Callable[[], object]) -> float:
        """Emptying the cache also keeps the GPU busy while Python queues the launch."""
        for flushes in (8, 64, 512):
            for _ in range(flushes):
                gpu.call("cuMemsetD8", self.junk, 0, FLUSH_BYTES)
            gpu.call("cuEventRecord", self.start, 0)
            launch()
            gpu.call("cuEventRecord", self.end, 0)
            (status,) = gpu.driver().cuEventQuery(self.start)
            gpu.call("cuEventSynchronize", self.end)
            if status.name == "CUDA_ERROR_NOT_READY":  # so the clock never ran while Python did
                return float(gpu.call("cuEventElapsedTime", self.start, self.end)) * 1000
        raise RuntimeError("the GPU waits for Python, so the times would be Python's")


def _real_launcher(workload: Workload, places: dict[str, int]) -> Callable[[], object]:
    """The same kernel, tiles and warps, through the real compiler."""
    arrays = {
        name: SimpleNamespace(
            __cuda_array_interface__={
                **{"version": 3, "data": (places[name], False), "stream": None},
                **{"shape": shape, "typestr": np.dtype(dtype).str, "strides": None},
            }
        )
        for name, (shape, dtype) in workload.arrays.items()
    }
    kernel = getattr(tinytriton.load_module(workload.file), workload.name)
    return partial(kernel[workload.grid], **arrays, **workload.numbers, num_warps=4, num_stages=3)


def time_workload(
    workload: Workload, built: dict[str, tuple[Kernel, bytes]], watch: Stopwatch
) -> dict[str, Any]:
    data = workload.data()
    places = {name: int(gpu.call("cuMemAlloc", array.nbytes)) for name, array in data.items()}
    for name, array in data.items():
        gpu.call("cuMemcpyHtoD", places[name], array.ctypes.data, array.nbytes)
    size, out = sum(array.nbytes for array in data.values()), data.pop("out")
    expected = workload.expect(**{name: array.astype(np.float32) for name, array in data.items()})
    launches: dict[str, Callable[[], object]] = {
        version: gpu.launcher(kernel, code, workload.grid, places | workload.numbers)
        for version, (kernel, code) in built.items()
    }
    launches["real compiler"] = _real_launcher(workload, places)

    def result() -> Any:
        gpu.call("cuMemcpyDtoH", out.ctypes.data, places["out"], out.nbytes)
        return out[CHECKED].ravel().tolist()

    poison = partial(gpu.call, "cuMemsetD8", places["out"], 0xFF, out.nbytes)  # a float's NaN
    wrong = wrong_versions(launches, poison, result, expected.ravel().tolist(), workload.tolerance)
    timers: dict[str, Callable[[], float]]
    timers = {version: partial(watch.microseconds, run) for version, run in launches.items()}
    times = {
        name: [round(x, 2) for x in summarise(xs)] for name, xs in sample(timers, ROUNDS).items()
    }
    for place in places.values():
        gpu.call("cuMemFree", place)
    return {"bytes": size, "flops": workload.flops, "wrong": wrong, "microseconds": times}


def time_all(arch: str) -> dict[str, Any]:
    large, watch, half = workloads(is_large=True), Stopwatch(), FLUSH_BYTES // 2
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = [
            {version: pool.submit(_build, index, off, arch) for version, off in VERSIONS.items()}
            for index in range(len(large))
        ]
        built = [{version: job.result() for version, job in each.items()} for each in jobs]
    copy = partial(gpu.call, "cuMemcpyDtoD", watch.junk, watch.junk + half, half)
    copies = sample({"copy": partial(watch.microseconds, copy)}, ROUNDS)["copy"]
    return {
        "gpu": gpu.call("cuDeviceGetName", 64, gpu.call("cuDeviceGet", 0)).split(b"\0")[0].decode(),
        "bytes_per_second": round(FLUSH_BYTES / summarise(copies).median * 1e6),
        "workloads": {
            w.name: time_workload(w, b, watch) for w, b in zip(large, built, strict=True)
        },
    }


def time_table(results: dict[str, Any]) -> str:
    columns = {}
    for name, workload in results["workloads"].items():
        base, *others, real = (Timing(*each) for each in workload["microseconds"].values())
        ratios = [slowdown(base, other) for other in others]
        least = floor(workload["bytes"], 0, results["bytes_per_second"], 1) * 1e6
        rate = workload["flops"] / base.median / 1e6
        columns[name] = [
            f"{base.median:,.0f} us",
            *(f"x{ratio:.2f}" if ratio else "-" for ratio in ratios),
            *(f"{real.median:,.0f} us", f"{least:,.0f} us", f"{rate:.0f}" if rate else "-"),
        ]
        for row, version in enumerate(workload["microseconds"]):
            if version in workload["wrong"]:
                columns[name][row] = "WRONG"
    rows = [*VERSIONS, "real compiler", "copying its bytes", "TFLOP/s, all on"]
    table = tabulate({"": rows, **columns}, "keys", disable_numparse=True)
    return f"{results['gpu']}, copying {results['bytes_per_second'] / 1e9:,.0f} GB/s\n{table}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Turn each optimisation off, one at a time.")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--counts", action="store_true", help="count, even if there is a GPU")
    choice.add_argument("--save", type=Path, metavar="FILE", help="keep the times, as JSON")
    choice.add_argument("--show", type=Path, metavar="FILE", help="print times that were kept")
    options = parser.parse_args()
    if options.show:
        print(time_table(json.loads(options.show.read_text("utf-8"))))
    elif not options.counts and (arch := gpu.architecture()):
        results = time_all(arch)
        print(time_table(results))
        if options.save:
            options.save.write_text(json.dumps(results, indent=1) + "\n", "utf-8")
        if any(workload["wrong"] for workload in results["workloads"].values()):
            raise SystemExit("A version gave a wrong result.")
    elif options.save:
        parser.error("there are no times to save without a GPU")
    else:
        print(count_table())


if __name__ == "__main__":
    main()

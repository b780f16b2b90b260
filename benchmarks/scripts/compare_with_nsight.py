"""Compares the counts of `tinytriton explain` with Nsight Compute's. Needs a GPU and `ncu`.

The exit status is 1 if a count differs, and 2 if the counters cannot be read.
"""

import csv
import mmap
import subprocess
import sys

import numpy as np
from tabulate import tabulate

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain import record
from tinytriton.explain.sampling import MAX_PROGRAMS, total

# Each of our counts is the sum of these metrics.
METRICS = {
    "requests": [f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")],
    "sectors": [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")],
    "ideal_sectors": ["memory_l2_theoretical_sectors_global_ideal"],
    "wavefronts": ["memory_l1_wavefronts_shared"],
    "ideal_wavefronts": ["memory_l1_wavefronts_shared_ideal"],
}


@triton.jit
def gather(x, out, stride, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i * stride))


@triton.jit
def transpose(x, out, SIDE: tl.constexpr):
    start = tl.program_id(0) * SIDE * SIDE
    r, c = tl.arange(0, SIDE)[:, None], tl.arange(0, SIDE)[None, :]
    tl.store(out + start + c * SIDE + r, tl.load(x + start + r * SIDE + c))


def aligned(count: int) -> np.ndarray:
    return np.frombuffer(mmap.mmap(-1, count * 4), np.float32)


def launches():
    """Launches a kernel, then yields its title. Grids are so small that all of each is sampled."""
    x, out, grid = aligned(1 << 16), aligned(1 << 16), (MAX_PROGRAMS,)
    gather[grid](x, out, 1, BLOCK=1024)
    yield "copy"
    gather[grid](x[1:], out, 1, BLOCK=1024)
    yield "copy, misaligned"
    gather[grid](x, out, 3, BLOCK=1024)
    yield "every third element"
    transpose[grid](x, out, SIDE=64)
    yield "transpose"
    with triton.configure(disable=["swizzle"]):
        transpose[grid](x, out, SIDE=64)
    yield "transpose, no swizzle"


def read_nsight() -> list[dict[str, str]]:
    names = ",".join(name for group in METRICS.values() for name in group)
    options = ["--clock-control", "none", "--csv", "--page", "raw", "--print-units", "base"]
    command = ["ncu", *options, "--metrics", names, sys.executable, __file__, "--launch"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=90)
    except (OSError, subprocess.TimeoutExpired) as error:
        print(f"cannot run ncu: {error}", file=sys.stderr)
        sys.exit(2)
    rows = csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"'))
    kernels = [row for row in rows if row.get("ID")]  # the first row holds units
    if done.returncode or not kernels:
        print(f"ncu read no counters:\n{done.stdout}{done.stderr}", file=sys.stderr)
        sys.exit(2)
    return kernels


def main() -> int:
    if sys.argv[1:] == ["--launch"]:
        with triton.configure(backend="cuda"):
            list(launches())
        return 0
    measured = read_nsight()
    with triton.configure(backend="cuda"), record() as recording:
        titles = list(launches())
    variants = [variant for each in recording.kernels.values() for variant in each.values()]
    rows = []
    for title, variant, theirs in zip(titles, variants, measured, strict=True):
        ours = total(list(variant.sample.traffic.values()))
        for count, names in METRICS.items():
            texts = [theirs.get(name, "").replace(",", "") for name in names]
            nsight = sum(map(int, texts)) if all(map(str.isdigit, texts)) else texts
            rows.append((title, count, getattr(ours, count), nsight))
    print(tabulate(rows, ["Kernel", "Count", "TinyTriton", "Nsight Compute"], "github"))
    return int(any(ours != theirs for *_, ours, theirs in rows))


if __name__ == "__main__":
    sys.exit(main())

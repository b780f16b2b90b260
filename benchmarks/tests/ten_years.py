"""Time the report over years of made-up nightly runs: `python ten_years.py FOLDER [NIGHTS]`.

Each night is as large as a real one. The last has a regression, so that the page shows it all.
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
from synthetic import Nights

from tilebench import yardstick
from tilebench.store import to_table
from tinytriton import OPTIMISATIONS

WORKLOADS = [*yardstick.YARDSTICK, *yardstick.OTHER_STYLES]
CONTENDERS = ("tinytriton", "triton", "library")


def one_night(nights, workloads, levels, code):
    rng, rows = np.random.default_rng(1), []
    for name, level in zip(workloads, levels, strict=True):
        seconds, dots = rng.uniform(1e-4, 3e-4), name not in yardstick.MEMORY_BOUND
        work = {"bytes": 2e8, "flops": dots * rng.uniform(2e10, 6e10)}
        for contender, ratio in zip(CONTENDERS, (level, 1, rng.uniform(0.8, 1.6)), strict=True):
            kinds = [("kernel", "", ""), ("confirm", "", ""), ("compile", "", "")]
            kinds += [("tuning", f"BM={2**k},num_warps=4", "") for k in range(5, 10)]
            kinds += [("sweep", "", f"n={4**k}") for k in range(6, 10) if name in yardstick.SWEEPS]
            for kind, config, point in kinds[: 1 if contender == "library" else None]:
                factor = rng.uniform(1, 1.5) if config or point else 1
                row = nights.kernel(
                    name, None, code, kind, contender=contender, point=point, **work
                )
                rows.append(row | nights.timing(ratio * factor, seconds) | {"config": config})
        rows.append(nights.ablation("", 1, code, name))
        for off in [*OPTIMISATIONS, "all"]:
            worth = None if rng.random() < 0.6 else 1 + rng.exponential(0.7) ** 3
            rows.append(nights.ablation(off, worth, f"{code}-{off}", name))
    ceiling = {"kind": "ceiling", "contender": "library", "status": "ok", "rounds": [1.0]}
    rows.append(ceiling | {"workload": "copy", "bytes": 3e12, "flops": 0})
    return [*rows, ceiling | {"workload": "16-bit", "bytes": 0, "flops": 8e14}]


def write_history(folder, count, workloads=WORKLOADS):
    """Rows are made afresh when the code changes, and jittered on the nights between."""
    nights, levels = Nights(folder), np.ones(len(workloads))
    for night in range(count):
        if night % 50 == 0 or night == count - 1:
            levels *= np.where(nights.rng.random(len(levels)) < 0.03, 0.94, 1)
            levels[-1] *= 1.1 if night == count - 1 else 1
            table = to_table(one_night(nights, workloads, levels, f"code{night}"))
        labels, tonight = nights.label(workloads), table
        jitter = nights.rng.normal(1, 0.003, len(table))
        columns = {name: [value] * len(table) for name, value in labels.items()}
        for name, values in (columns | {"ratio": table["ratio"].to_numpy() * jitter}).items():
            field, index = table.schema.field(name), table.schema.get_field_index(name)
            tonight = tonight.set_column(index, field, pa.array(values, field.type))
        nights.store.write(labels["run"], [tonight])
        if night == count - 20:
            nights.store.accept(labels["run"], workloads, "made up")
    return count * len(table)


if __name__ == "__main__":
    rows = write_history(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 3653)
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "tilebench", "report", "--store", sys.argv[1]])
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{rows:,} rows: {time.monotonic() - began:.0f} s,", end=" ")
    print(f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB")

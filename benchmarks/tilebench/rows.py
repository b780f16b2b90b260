"""What one measurement is: the columns of the store, and the words that they hold.

Stored files must keep loading, so columns are added and never changed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

FORMAT = 1
NO_GPU, ON_CPU = "no GPU", "CPU: "  # a machine that times nothing, and how a CPU's name starts
CUDA, CPU = "cuda", "cpu"  # the backends that are timed
SUITE, PART, COMPARISON = "suite", "part", "comparison"  # what a run set out to measure
PROFILE = "profile"  # that of a script, and the kind of its rows

# Contenders. BASE is the older revision of a comparison.
OURS, BASE, UPSTREAM, LIBRARY = "tinytriton", "base", "triton", "library"
COMPILED = "torch.compile"  # of the library call
KERNEL, COMPILER = "kernel", "compiler"  # what a comparison varies, and what causes a change

# Statuses. The rest, such as "error", "crashed" and "timed out", are failures, and so is WRONG.
OK, WRONG = "ok", "wrong"
IDENTICAL, TOO_LARGE, SKIPPED = "identical", "does not fit", "skipped"
HARMLESS = (OK, IDENTICAL, TOO_LARGE, SKIPPED)

RUN_COLUMNS = {
    "run": "text",
    "time": "time",
    "commit": "text",
    "scope": "text",  # SUITE, PART, COMPARISON or PROFILE
    "machine": "text",  # the model of GPU or CPU: ratios compare within one
    "host": "text",  # the very card and computer: raw times compare within one
    "subject": "text",  # the compiler under test: OURS, which a blank means too, or UPSTREAM
    "about": "text",  # JSON: versions, the GPU's limits, other processes
}
SUMMARY_COLUMNS = {
    # kernel, confirm, check, tuning, ablation, sweep, compile, launch, interpret, ceiling,
    # threads, memory or profile
    "kind": "text",
    "workload": "text",
    "contender": "text",
    "disabled": "text",
    "status": "text",
    "hash": "text",
    "source": "text",  # a digest of what the user wrote; see measure/sources.py
    "size": "text",  # the workload's `params`, a digest of the check's, or a script's command
    "reference": "text",  # what the ratios divide by
    "seconds": "real",  # the median of `rounds`
    "ratio": "real",  # the median of `ratios`
}
COUNTS = (
    "instructions", "registers", "spill_bytes", "shared_bytes",
    "load_width", "store_width", "bulk_copies", "barriers", "threads",
)  # fmt: skip
DETAIL_COLUMNS = {
    "point": "text",  # in a size sweep; in a profile, the kernel
    "config": "text",
    "detail": "text",
    "samples": "reals",
    "rounds": "reals",  # the median of each round's samples
    "ratios": "reals",  # for each round
    "stop": "text",  # why sampling ended
    "elapsed": "real",  # seconds into the run
    "clock_mhz": "real",
    "stages": "text",  # JSON: compile time by stage
    "calls": "real",  # of a profiled kernel, in one round
    "distance": "real",  # between its results and the reference's; see profiling/agreement.py
    "peak_bytes": "real",
    "bytes": "real",
    "flops": "real",
    "operand_bits": "real",
    **dict.fromkeys(COUNTS, "real"),
    "grids": "text",  # of its launches
    "lines": "text",  # JSON: optimisations, widths and traffic; see measure/lines.py
    "ptx": "text",  # or the CPU's assembly; only in the first run that has this hash
}
COLUMNS = RUN_COLUMNS | SUMMARY_COLUMNS | DETAIL_COLUMNS


def subject_of(run: pd.DataFrame) -> str:
    """The compiler that a run tests."""
    return str(run["subject"].iloc[0] or OURS) if len(run) else OURS


def is_on_cpu(run: pd.DataFrame) -> bool:
    return len(run) > 0 and str(run["machine"].iloc[0]).startswith(ON_CPU)


def under_test(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, from any number of runs, of the compiler that each run tests."""
    upstream = rows["subject"] == UPSTREAM
    contender = rows["contender"]
    return rows[(upstream & (contender == UPSTREAM)) | (~upstream & (contender == OURS))]

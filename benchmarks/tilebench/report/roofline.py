"""What bounds each workload, by the ceilings that the same run measured."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from tilebench.report.tables import Table, flop_rate, number, of_kind, seconds_by_contender
from tilebench.rows import OK, is_on_cpu, subject_of

SHORTEST_LAUNCH = 5e-6  # stands in for the launch cost in a run that did not measure it
REGISTER_GRANULE, RESERVED_SHARED, MOST_BLOCKS = 8, 1024, 32


def ceilings(rows: pd.DataFrame) -> dict[str, float]:
    """Bytes per second for "copy", and operations per second for "16-bit" and the like."""
    measured = of_kind(rows, "ceiling").dropna(subset="seconds")
    rates = (measured["bytes"] + measured["flops"]) / measured["seconds"]
    return dict(zip(measured["workload"], rates, strict=True))


def classify(rows: pd.DataFrame) -> pd.DataFrame:
    """Our timed kernels and sweep points, with the largest of their three floors."""
    peaks = ceilings(rows)
    timed = rows[rows["kind"].isin(["kernel", "sweep"]) & (rows["contender"] == subject_of(rows))]
    timed = timed[(timed["status"] == OK) & timed["seconds"].notna() & (timed["bytes"] > 0)]
    if "copy" not in peaks or timed.empty:
        return timed[:0].assign(bound="", floor=0.0)
    launch = seconds_by_contender(rows, "launch")[subject_of(rows)].min()
    arithmetic = [peaks.get(f"{bits:.0f}-bit", np.nan) for bits in timed["operand_bits"]]
    floors = pd.DataFrame(
        {
            "memory": timed["bytes"] / peaks["copy"],
            "arithmetic": timed["flops"] / arithmetic,
            "launch": SHORTEST_LAUNCH if pd.isna(launch) else launch,
        }
    )
    return timed.assign(bound=floors.idxmax(axis=1), floor=floors.max(axis=1))


def occupancy(row: Any, gpu: dict[str, Any]) -> float:
    """The share of a multiprocessor's threads that the kernel's resources allow to be resident."""
    if not (row.threads > 0 and row.registers > 0 and gpu.get("registers_per_sm")):
        return np.nan
    registers = -(-row.registers // REGISTER_GRANULE) * REGISTER_GRANULE * row.threads
    blocks = min(
        MOST_BLOCKS,
        gpu["threads_per_sm"] // row.threads,
        gpu["registers_per_sm"] // registers,
        gpu["shared_per_sm"] // (row.shared_bytes + RESERVED_SHARED),
    )
    return float(blocks * row.threads / gpu["threads_per_sm"])


def roofline_table(rows: pd.DataFrame) -> Table:
    gpu, peaks, cells = json.loads(rows["about"].iloc[0]), ceilings(rows), []
    row: Any
    for row in classify(rows).itertuples():
        resident = occupancy(row, gpu)
        cells.append([
            f"{row.workload} {row.point}".strip(), row.bound,
            number(row.flops / row.bytes) if row.flops else "", number(row.seconds, 1e-6),
            "" if row.bound == "launch" else f"{row.floor / row.seconds:.0%}",
            "" if pd.isna(resident) else f"{resident:.0%}",
        ])  # fmt: skip
    measured = [
        f"{number(peak, 1e9)} GB/s copying"
        if name == "copy"
        else f"{flop_rate(peak)} on {name} products"
        for name, peak in peaks.items()
    ]
    caption = f"Ceilings, through PyTorch in this run: {', '.join(measured)}."
    if not is_on_cpu(rows):
        caption += " Occupancy is computed from registers, shared memory and threads."
    header = ["Workload", "Bound by", "FLOP per byte", "Time, µs", "Of the ceiling", "Occupancy"]
    return Table("Roofline", header, cells, caption, (0, 1)).trimmed()

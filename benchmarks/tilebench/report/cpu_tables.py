"""What only a run on the CPU has: its use of more threads, and of memory."""

from __future__ import annotations

import pandas as pd

from tilebench.report.tables import Cells, Table, number, of_kind
from tilebench.rows import OK, OURS, is_on_cpu

MEGABYTE = 1e6


def warnings(rows: pd.DataFrame) -> list[str]:
    busy = rows.loc[rows["kind"].isin(["kernel", "threads"]) & (rows["stop"] == "throttled")]
    if busy.empty or not is_on_cpu(rows):
        return []
    count = busy["workload"].nunique()
    return [f"Warning: other work had the cores while {count} workload(s) were timed."]


def speedups(rows: pd.DataFrame) -> pd.DataFrame:
    """Workloads by numbers of threads: the speed over that on one."""
    timed = of_kind(rows[rows["status"] == OK], "threads", OURS)
    seconds = timed.pivot(index="workload", columns="threads", values="seconds")
    seconds = seconds.reindex(index=timed["workload"].unique(), columns=sorted({1, 2, *seconds}))
    return seconds.rdiv(seconds[1], axis=0).drop(columns=1)


def scaling_table(rows: pd.DataFrame) -> Table:
    found = speedups(rows)
    cells: Cells = [
        [str(name), *("" if pd.isna(value) else f"{value:.2f}x" for value in values)]
        for name, values in found.iterrows()
    ]
    header = ["Workload", *(f"{count:.0f} threads" for count in found)]
    return Table("Speed against one thread", header, cells, "At the chosen configuration.")


def memory_growth(rows: pd.DataFrame) -> pd.Series[float]:
    """For each workload, how many more megabytes a launch needs at the larger size."""
    peaks = _memory(rows).groupby("workload", sort=False)["peak_bytes"]
    return ((peaks.last() - peaks.first()) / MEGABYTE)[peaks.count() == 2]


def memory_table(rows: pd.DataFrame) -> Table:
    cells: Cells = [
        [row["workload"], row["point"], number(row["bytes"], MEGABYTE),
         f"{row['peak_bytes'] / MEGABYTE:.2f}"]
        for _, row in _memory(rows).iterrows()
    ]  # fmt: skip
    header = ["Workload", "Size", "Arrays, MB", "Beyond them, MB"]
    caption = "The most that a launch adds to a new process, which has run one program before."
    return Table("Memory", header, cells, caption, (0, 1))


def _memory(rows: pd.DataFrame) -> pd.DataFrame:
    return of_kind(rows[rows["status"] == OK], "memory", OURS)

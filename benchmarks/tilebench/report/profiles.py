"""The tables of a profiled script."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tilebench.judge.history import History
from tilebench.judge.statistics import geometric_mean
from tilebench.report.tables import Cell, Cells, Table, ablation_table, number, times, whole
from tilebench.rows import OK, OURS, PROFILE, UPSTREAM, WRONG

SHORTEST_KERNEL = 10e-6  # one that takes less in a step is not named as the worst
MOST_SCRIPTS = 5


def latest_runs(history: History, machine: str) -> list[pd.DataFrame]:
    """The last profile of each command on this model of device, newest first."""
    rows = history.summary
    rows = rows[(rows["scope"] == PROFILE) & (rows["machine"] == machine)]
    runs = rows.drop_duplicates("size", keep="last")["run"][::-1][:MOST_SCRIPTS]
    return [history.details(str(run)) for run in runs]


def kernels(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each kernel of each workload, with Triton's columns named `their_`."""
    plain = rows[(rows["disabled"] == "") & (rows["point"] != "")].set_index(["workload", "point"])
    ours, theirs = (plain[plain["contender"] == name] for name in (OURS, UPSTREAM))
    both = pd.concat([ours, theirs.add_prefix("their_")], axis=1).reset_index()
    comparable = (both["status"] == OK) & (both["calls"] == both["their_calls"])
    return both.assign(speed=(both["their_seconds"] / both["seconds"]).where(comparable))


def workloads(rows: pd.DataFrame) -> pd.DataFrame:
    """A workload has a speed only if each of its kernels has."""
    groups = kernels(rows).groupby("workload", sort=False)
    totals = groups[["seconds", "their_seconds"]].sum(min_count=1)
    complete = groups["speed"].count() == groups.size()
    return totals.assign(speed=(totals["their_seconds"] / totals["seconds"]).where(complete))


def figure_table(rows: pd.DataFrame) -> Table:
    speeds, each = workloads(rows)["speed"], kernels(rows).dropna(subset="speed")
    found, each = speeds.dropna(), each[each["their_seconds"] > SHORTEST_KERNEL]
    count = f"{len(found)}" if len(found) == len(speeds) else f"only {len(found)} of {len(speeds)}"
    cells: Cells = []
    if len(found):
        of = f"geometric mean of {count}" if len(speeds) > 1 else str(found.index[0])
        cells.append(["Speed against Triton", f"{geometric_mean(found):.3f}x", of])
    if len(found) > 1:
        cells.append(["Worst workload", f"{found.min():.3f}x", str(found.idxmin())])
    for _, row in each.nsmallest(1, "speed").iterrows():
        of = f"{row['point']}, in {row['workload']}"
        cells.append(
            [f"Worst kernel over {SHORTEST_KERNEL * 1e6:g} µs", f"{row['speed']:.3f}x", of]
        )
    return Table("Figures", ["Figure", "Measured", "Of"], cells, left=(0, 2))


def workload_table(rows: pd.DataFrame) -> Table:
    totals = workloads(rows)
    cells: Cells = [
        [str(name), number(row["seconds"], 1e-6), number(row["their_seconds"], 1e-6),
         times(row["speed"])]
        for name, row in totals.iterrows()
        if len(totals) > 1
    ]  # fmt: skip
    header = ["Workload", "TinyTriton, µs", "Triton, µs", "vs Triton"]
    return Table("Workloads", header, cells, "The sum of their kernels.").trimmed()


def kernel_table(rows: pd.DataFrame) -> Table:
    cells: Cells = []
    groups = kernels(rows).groupby("workload", sort=False)
    for workload, group in groups:
        shares = group.assign(share=group["seconds"] / group["seconds"].sum())
        for _, row in shares.sort_values("seconds", ascending=False).iterrows():
            cells.append([
                str(workload) * (len(groups) > 1), row["point"],
                f"{np.fmax(row['calls'], row['their_calls']):g}",
                number(row["seconds"], 1e-6), _percent(row["share"]),
                number(row["their_seconds"], 1e-6), times(row["speed"]),
                _pair(row, "registers"), _pair(row, "spill_bytes"), _agreement(row),
            ])  # fmt: skip
    header = ["Workload", "Kernel", "Calls", "TinyTriton, µs", "Share", "Triton, µs", "vs Triton"]
    header += ["Registers", "Spill bytes", "Results"]
    caption = "The time of all of a kernel's calls, and its share of the workload's."
    if (rows["contender"] == UPSTREAM).any():
        caption += " Triton's counts are in brackets."
    return Table("Kernels", header, cells, caption, (0, 1, 9)).trimmed()


def _percent(share: float) -> str:
    return "" if pd.isna(share) else f"{share:.1%}"


def _pair(row: Any, column: str) -> str:
    ours, theirs = whole(row[column]), whole(row[f"their_{column}"])
    return f"{ours} ({theirs})" if theirs else ours


def _agreement(row: Any) -> str | Cell:
    if pd.isna(row["status"]):
        return "ran only under Triton"
    if row["status"] == WRONG:
        return Cell(row["detail"], "bad")
    if pd.isna(row["distance"]):
        return f"not compared: {row['detail']}" if row["detail"] else ""
    return f"agree, {row['distance']:.1e} apart" if row["distance"] else "the same"


def worth_table(rows: pd.DataFrame) -> Table:
    ours = rows[(rows["contender"] == OURS) & (rows["point"] != "")]
    names = ours["point"]
    if ours["workload"].nunique() > 1:
        names = ours["workload"] + ": " + names
    ours = ours.assign(kind="ablation", workload=names)
    all_on = ours["disabled"] == ""
    table = ablation_table(ours[:0] if all_on.all() else ours[names.isin(names[all_on])])
    caption = "Time with the optimisation off, over time with all on. A dot marks identical code."
    return replace(table, header=["Kernel", *table.header[1:]], caption=caption)

"""What the history says up to one run: each workload's steps, and each optimisation's fortunes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tilebench.judge.history import RUNS_FOR_THRESHOLD, History
from tilebench.judge.statistics import find_steps, threshold
from tilebench.report.tables import Cell, Cells, Table, of_kind
from tilebench.rows import COMPARISON, IDENTICAL, OK, under_test

PAYS, NO_LONGER_PAYS = 1.05, 1.02  # apart, so that noise alone does not cross both
RECENT_RUNS, MOST_STEPS = 90, 30


@dataclass(frozen=True)
class Series:
    """One workload's ratio to its reference, run by run, or its time if its source was edited."""

    workload: str
    reference: str  # "" for a time, in microseconds
    runs: pd.DataFrame
    steps: list[int]


def comparable(history: History, run: Any, kind: str) -> pd.DataFrame:
    """Our rows of that kind, from this run and the earlier ones on the same model of GPU."""
    rows = history.summary
    alike = (rows["kind"] == kind) & (rows["scope"] != COMPARISON)
    return under_test(
        rows[alike & (rows["machine"] == run["machine"]) & (rows["time"] <= run["time"])]
    )


def histories(history: History, rows: pd.DataFrame) -> list[Series]:
    past, found = comparable(history, rows.iloc[0], "kernel").dropna(subset="ratio"), []
    for now in of_kind(under_test(rows), "kernel").itertuples():
        runs = past[(past["workload"] == now.workload) & past["size"].isin(["", now.size])]
        reference = str(now.reference)
        if len({*runs["source"]} - {""}) > 1 or reference.startswith("the clock"):
            runs, reference = runs.assign(ratio=runs["seconds"] * 1e6), ""
        else:
            runs = runs[runs["reference"] == reference]
        if len(runs) > 1:
            recent = runs[-RUNS_FOR_THRESHOLD:]
            smallest = 1.5 * threshold(list(recent["ratio"]), list(recent["hash"]))
            steps = find_steps(runs["ratio"], smallest)
            found.append(Series(str(now.workload), reference, runs, steps))
    return found


def step_table(series: list[Series]) -> Table:
    steps = []
    for one in series:
        edges, ratios = [0, *one.steps, len(one.runs)], one.runs["ratio"].to_numpy()
        for start, step, end in zip(edges, edges[1:], edges[2:], strict=False):
            change = np.median(ratios[step:end]) / np.median(ratios[start:step]) - 1
            before, after = one.runs.iloc[step - 1], one.runs.iloc[step]
            code = "the same" if before["hash"] == after["hash"] else "changed"
            if before["source"] not in ("", after["source"]):
                code = "edited"
            cells = [
                one.workload,
                f"{after['time']:%Y-%m-%d}",
                before["commit"],
                after["commit"],
                code,
            ]
            steps.append(
                (after["time"], [*cells, Cell(f"{change:+.1%}", "bad" if change > 0 else "good")])
            )
    steps.sort(key=lambda step: step[0], reverse=True)
    caption = f"The latest {MOST_STEPS} of {len(steps)}." if len(steps) > MOST_STEPS else ""
    header = ["Workload", "Date", "Last commit before", "First commit after", "Code", "Time"]
    return Table("Steps", header, [cells for _, cells in steps[:MOST_STEPS]], caption, range(5))


def ablation_history(history: History, rows: pd.DataFrame) -> pd.DataFrame:
    """With `worth`: the time without an optimisation over that with it; 1 for the same code."""
    past = comparable(history, rows.iloc[0], "ablation")
    past = past.loc[(past["disabled"] != "") & past["status"].isin([OK, IDENTICAL])]
    past = past[["time", "commit", "workload", "disabled", "status", "ratio"]]
    return past.assign(worth=past["ratio"].where(past["status"] == OK, 1.0))


def fading_table(ablations: pd.DataFrame) -> Table:
    """Optimisations that applied or paid in a recent run, and no longer do."""
    recent = ablations[ablations["time"].isin(ablations["time"].unique()[-RECENT_RUNS:])]
    cells: Cells = []
    for (workload, name), runs in recent.groupby(["workload", "disabled"], observed=True):
        applied, worth = (runs["status"] == OK).to_numpy(), runs["worth"].to_numpy()
        if not applied[-1] and applied.any():
            what, last = "stopped applying", np.flatnonzero(applied)[-1]
        elif worth[-1] < NO_LONGER_PAYS and (worth > PAYS).any():
            what, last = "stopped paying", np.flatnonzero(worth > PAYS)[-1]
        else:
            continue
        before = "" if np.isnan(worth[last]) else f"{worth[last]:.2f}"
        cells.append(
            [str(name), str(workload), Cell(what, "bad"), runs["commit"].iloc[last + 1], before]
        )
    header = ["Optimisation", "Workload", "What happened", "At commit", "Was worth"]
    caption = f"Over the last {RECENT_RUNS} runs that have the table."
    return Table(
        "Optimisations that faded",
        header,
        sorted(cells, key=lambda c: str(c[0])),
        caption,
        range(4),
    )

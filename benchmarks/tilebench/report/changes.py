"""The tables about change: verdicts, what the code has lost, and what was accepted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tilebench.judge.history import History
from tilebench.judge.verdicts import VERDICTS, Verdict
from tilebench.report.tables import Cell, Cells, Table, whole

MOST_ACCEPTANCES = 30
# The columns of verdicts.csv, which programs read, so new ones go last.
COLUMNS = (
    "Workload", "Verdict", "Why", "Time", "99% interval", "Threshold", "Instructions", "Registers",
    "Spill bytes", "Baseline", "Cause", "Against", "Accepted because",
)  # fmt: skip
_TEXT = ("Workload", "Verdict", "Cause", "Why", "Accepted because", "Baseline")
_SHOWN = (*_TEXT, *COLUMNS[3:9])


def verdict_records(verdicts: Sequence[Verdict]) -> Table:
    cells: Cells = []
    for v in sorted(verdicts, key=lambda verdict: VERDICTS.index(verdict.verdict)):
        change = interval = limit = ""
        if v.change:
            change, limit = f"{v.change.value - 1:+.1%}", f"{v.threshold:.1%}"
            interval = f"{v.change.low - 1:+.1%} to {v.change.high - 1:+.1%}"
        counts = [_count_change(v, name) for name in ("instructions", "registers", "spill_bytes")]
        blame = f"; in {v.optimisation}" if v.optimisation else ""
        reason = v.reason + (f"; since {v.since}" if v.since else "") + blame
        cells.append([
            v.workload, Cell(v.verdict, v.verdict), reason, change, interval, limit, *counts,
            v.baseline, v.cause and f"the {v.cause}", v.against, v.acceptance or "",
        ])  # fmt: skip
    return Table("Verdicts", COLUMNS, cells)


def verdict_table(
    verdicts: Sequence[Verdict], title: str = "Verdicts", without: Sequence[str] = ()
) -> Table:
    """For reading: without the empty columns, and with one reference left to the caption."""
    records = [dict(zip(COLUMNS, row, strict=True)) for row in verdict_records(verdicts).rows]
    references = {verdict.against for verdict in verdicts} - {""}
    shown = [*_SHOWN[:7], *["Against"] * (len(references) > 1), *_SHOWN[7:]]
    header = [
        name
        for name in shown
        if name not in without and any(str(record[name]) for record in records)
    ]
    caption = ""
    if references:
        against = min(references) if len(references) == 1 else "something that has not changed"
        caption = f"Time is the change since the baseline, measured against {against}."
    left = [index for index, name in enumerate(header) if name in (*_TEXT, "Against")]
    return Table(title, header, [[row[name] for name in header] for row in records], caption, left)


def accepted_table(verdicts: Sequence[Verdict]) -> Table:
    table = verdict_table(
        verdicts, "Accepted changes", ("99% interval", "Threshold", "Spill bytes")
    )
    return replace(table, caption=f"This run is now their baseline. {table.caption}".strip())


def _count_change(verdict: Verdict, name: str) -> str:
    before, after = verdict.counts.get(name, (np.nan, np.nan))
    return (
        whole(after) if before == after or pd.isna(after) else f"{whole(before)} → {whole(after)}"
    )


def loss_table(verdicts: Sequence[Verdict]) -> Table:
    cells: Cells = [
        [verdict.workload, loss.place, Cell(loss.kind, "bad"), loss.detail, loss.text]
        for verdict in verdicts
        for loss in verdict.losses
    ]
    header = ["Workload", "Line", "Loss", "Detail", "Source"]
    return Table("What the code has lost", header, cells, left=range(5))


def earlier_acceptances(history: History, rows: pd.DataFrame) -> Table:
    """Newest first, on this model of GPU."""
    now = rows.iloc[0]
    runs = history.runs[
        (history.runs["machine"] == now["machine"]) & (history.runs["time"] < now["time"])
    ]
    by_name = {run.run: run for run in runs.itertuples()}
    cells: Cells = [
        [f"{run.time:%Y-%m-%d}", str(run.commit), ", ".join(note.workloads), note.reason]
        for note in reversed(history.acceptances)
        if (run := by_name.get(note.run))
    ]
    caption = f"The latest {MOST_ACCEPTANCES}." if len(cells) > MOST_ACCEPTANCES else ""
    header = ["Date", "Commit", "Workloads", "Accepted because"]
    title = f"Accepted earlier ({len(cells)})"
    return Table(title, header, cells[:MOST_ACCEPTANCES], caption, range(4))

"""The report's tables as plain text cells. The terminal, Markdown and the page all show these."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tilebench.judge.statistics import median_ratio
from tilebench.rows import (
    BASE,
    COMPILED,
    HARMLESS,
    IDENTICAL,
    LIBRARY,
    OK,
    OURS,
    SKIPPED,
    TOO_LARGE,
    UPSTREAM,
    is_on_cpu,
    subject_of,
    under_test,
)

NAMES = {
    OURS: "TinyTriton",
    BASE: "Base",
    UPSTREAM: "Triton",
    LIBRARY: "PyTorch",
    COMPILED: "torch.compile",
}
HOTTEST = 32  # the worth that gets the darkest colour
MINOR_STAGE = 0.025  # of all compile time; smaller stages share a column


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""  # a verdict, or "good" or "bad", for the page's colours
    note: str = ""  # a second line on the page
    heat: float = 0  # from -1 to 1

    def __str__(self) -> str:
        return self.text


Cells = list[list[str | Cell]]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    left: Sequence[int] = (0,)  # the columns of text; the rest are numbers
    legend: Sequence[Cell] = ()  # what its colours mean

    def trimmed(self) -> Table:
        """Without the columns that are blank in every row."""
        kept = [at for at in range(len(self.header)) if any(str(row[at]) for row in self.rows)]
        return replace(
            self,
            header=[self.header[at] for at in kept],
            rows=[[row[at] for at in kept] for row in self.rows],
            left=[place for place, at in enumerate(kept) if at in self.left],
        )


def number(value: float, unit: float = 1) -> str:
    """To at least three significant digits, and blank if it was not measured."""
    if pd.isna(value):
        return ""
    value /= unit
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def whole(value: float) -> str:
    return "" if pd.isna(value) else f"{value:,.0f}"


def times(value: float, higher_is_better: bool = True) -> Cell:
    if pd.isna(value):
        return Cell("")
    gain = value if higher_is_better else 1 / value
    return Cell(f"{value:.2f}x", "good" if gain >= 1.03 else "bad" if gain < 0.97 else "")


def of_kind(rows: pd.DataFrame, kind: str, contender: str | None = None) -> pd.DataFrame:
    rows = rows[rows["kind"] == kind]
    return rows[rows["contender"] == contender] if contender else rows


def seconds_by_contender(rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Workloads by contenders. Only a right result has a time here."""
    rows = of_kind(rows, kind)
    timed = rows[rows["status"] == OK].pivot(
        index="workload", columns="contender", values="seconds"
    )
    return timed.reindex(index=rows["workload"].unique(), columns=list(NAMES))


def failures(rows: pd.DataFrame) -> pd.DataFrame:
    """Of the compiler under test. A slow compilation with an optimisation off is none."""
    failed = under_test(rows[~rows["status"].isin(HARMLESS)])
    compiled = failed["hash"] != ""
    return failed[(failed["kind"] != "ablation") | (failed["status"] != "timed out") | compiled]


def failure_table(rows: pd.DataFrame) -> Table:
    failed = rows[~rows["status"].isin(HARMLESS)]
    failed = failed.assign(
        where=np.where(failed["disabled"] != "", "without " + failed["disabled"], failed["config"])
    )
    cells: Cells = []
    for _, group in failed.groupby(["workload", "point", "contender", "status"], sort=False):
        if (group["kind"] == "check").any():  # the kernel's row only repeats them
            group = group[group["kind"] == "check"]
        row, places = group.iloc[0], group["where"].unique()
        where = places[0] + (f" and {len(places) - 1} more" if len(places) > 1 else "")
        detail = _gist(row["detail"])
        name = f"{row['workload']} {row['point']}".strip()
        cells.append([name, NAMES[row["contender"]], Cell(row["status"], "bad"), where, detail])
    header = ["Workload", "Contender", "Status", "Where", "Detail"]
    return Table("Failures", header, cells, "The store has each detail in full.", range(5))


def unchecked_table(rows: pd.DataFrame) -> Table:
    skipped = of_kind(under_test(rows[rows["status"] == SKIPPED]), "check")
    cells: Cells = [
        [str(r.workload), str(r.config), _gist(str(r.detail))] for r in skipped.itertuples()
    ]
    caption = "At the case's own size. That is no failure, unless they passed in the baseline."
    return Table("Not checked", ["Workload", "Where", "Why"], cells, caption, range(3))


def _gist(detail: str) -> str:
    return " ".join(detail.partition("\n")[0].split())[:200]


def speed_table(rows: pd.DataFrame) -> Table:
    seconds = seconds_by_contender(rows, "kernel")
    subject = subject_of(rows)
    rivals = [name for name in NAMES if name != subject and seconds[name].notna().any()]
    ours = of_kind(rows, "kernel", subject).set_index("workload")
    cells: Cells = []
    for name, row in ours.iterrows() if seconds.notna().any(axis=None) else ():
        took: Any = seconds.loc[str(name)]
        own = number(took[subject], 1e-6) or Cell(row["status"], "bad")
        cells.append([
            str(name), own, *(number(took[rival], 1e-6) for rival in rivals),
            *(times(took[rival] / took[subject]) for rival in rivals),
            rate(row["flops"], row["bytes"], took[subject]), row["config"].replace(",", " "),
        ])  # fmt: skip
    header = ["Workload", *(f"{NAMES[name]}, µs" for name in (subject, *rivals))]
    header += [*(f"vs {NAMES[rival]}" for rival in rivals), "Rate", "Configuration"]
    caption = "Median device time at the chosen configurations, with rests between samples so that"
    caption += " the GPU stays near its full clock."
    if is_on_cpu(rows):
        caption = "Median time of a call at the chosen configuration, all on the same threads."
    caption += f" Above 1x {NAMES[subject]} is faster."
    return Table("Speed", header, cells, caption, (0, len(header) - 1))


def rate(flops: float, size: float, seconds: float) -> str:
    """In operations if there are enough of them per byte to matter."""
    if pd.isna(seconds) or not (flops or size):
        return ""
    if flops > 50 * size:
        return flop_rate(flops / seconds)
    return f"{number(size / seconds, 1e9)} GB/s"


def flop_rate(value: float) -> str:
    return f"{number(value, 1e12)} TFLOP/s" if value >= 1e12 else f"{number(value, 1e9)} GFLOP/s"


def count_table(rows: pd.DataFrame) -> Table:
    columns = {
        "instructions": "Instructions", "registers": "Registers", "spill_bytes": "Spill bytes",
        "shared_bytes": "Shared bytes", "threads": "Threads", "load_width": "Widest load",
        "store_width": "Widest store", "bulk_copies": "Bulk copies", "barriers": "Barriers",
    }  # fmt: skip
    subject = subject_of(rows)
    rival = next(name for name in (UPSTREAM, OURS) if name != subject)
    rival = BASE if (rows["contender"] == BASE).any() else rival
    theirs = of_kind(rows, "kernel", rival).set_index("workload")
    cells: Cells = []
    for name, row in of_kind(rows, "kernel", subject).set_index("workload").iterrows():
        other = theirs.reindex([name]).iloc[0]
        pairs = [(whole(row[column]), whole(other[column])) for column in columns]
        if row["hash"]:
            cells.append([str(name), *(f"{a} ({b})" if b else a for a, b in pairs)])
    caption = "From the assembled code." + " Widths are bytes per thread." * (not is_on_cpu(rows))
    caption += f" {NAMES[rival]}'s counts are in brackets." if len(theirs) else ""
    return Table("Counts", ["Workload", *columns.values()], cells, caption).trimmed()


def ablation_table(rows: pd.DataFrame) -> Table:
    ablated = of_kind(rows, "ablation", OURS)
    names = [name for name in ablated["disabled"].unique() if name]
    cells: Cells = []
    for workload, group in ablated.groupby("workload", sort=False):
        by_name: dict[Any, Any] = {row.disabled: row for row in group.itertuples()}
        cells.append([str(workload), *(_ablation_cell(by_name.get(n), by_name[""]) for n in names)])
    legend = []
    if ablated["ratio"].notna().any():
        legend = [
            Cell(f"{worth:g}x", heat=_heat(worth))
            for worth in (0.8, 1.1, 1.5, 2, 4, 8, 16, HOTTEST)
        ]
        caption = "Time with the optimisation off, over time with all on, with its 99% interval."
    else:
        caption = "Not timed: the change in the number of instructions with the optimisation off."
    caption += " A dot marks identical code, which is not timed."
    header = ["Workload", *("all off" if name == "all" else name for name in names)]
    return Table("What each optimisation is worth", header, cells, caption, legend=legend)


def _ablation_cell(row: Any, all_on: Any) -> Cell:
    if row is None or row.status != OK:
        status = row.status if row else ""
        return Cell(
            {IDENTICAL: "·", TOO_LARGE: "too big"}.get(status, status),
            "" if status in HARMLESS else "bad",
        )
    if row.ratios is None:
        growth = row.instructions / all_on.instructions
        return (
            Cell("differs") if pd.isna(growth) else Cell(f"{growth - 1:+.0%}", heat=_heat(growth))
        )
    value, low, high = median_ratio(row.ratios)
    digits = 2 if value < 10 else 1 if value < 100 else 0
    margin = (
        f"±{np.ceil(100 * max(high - value, value - low) / value):.0f}%"
        if len(row.ratios) > 1
        else "once"
    )
    return Cell(f"{value:.{digits}f}", note=margin, heat=0 if low <= 1 <= high else _heat(value))


def _heat(ratio: float) -> float:
    return float(np.sign(ratio - 1) * min(1, abs(np.log(ratio) / np.log(HOTTEST)) ** 0.75))


def compile_table(rows: pd.DataFrame) -> Table:
    seconds = seconds_by_contender(rows, "compile")
    if seconds[OURS].isna().all():
        alone: Cells = [
            [str(name), number(took, 1e-3)] for name, took in seconds[UPSTREAM].dropna().items()
        ]
        return Table("Cold compile time", ["Workload", "Triton, ms"], alone, "With empty caches.")
    ours = of_kind(rows, "compile", OURS)
    stages = pd.DataFrame([json.loads(s or "{}") for s in ours["stages"]], ours["workload"])
    minor = stages.columns[stages.sum() < MINOR_STAGE * stages.sum().sum()]
    stages = stages.drop(columns=minor).assign(rest=stages[minor].sum(axis=1))
    stages = stages.reindex(seconds.index)
    cells: Cells = [
        [
            str(name), number(took[OURS], 1e-3), number(took[UPSTREAM], 1e-3),
            times(took[OURS] / took[UPSTREAM], higher_is_better=False),
            *map(whole, 1000 * np.asarray(stages.loc[str(name)])),
        ]
        for name, took in seconds.iterrows()
    ]  # fmt: skip
    header = ["Workload", "TinyTriton, ms", "Triton, ms", "Ours / Triton's", *map(str, stages)]
    caption = "With empty caches, at one configuration. The columns on the right are our stages."
    return Table("Cold compile time", header, cells, caption).trimmed()


def launch_table(rows: pd.DataFrame) -> Table:
    rival, caption = UPSTREAM, "Host time. The matmul kernels get fresh buffers on each call."
    if is_on_cpu(rows):
        rival, caption = LIBRARY, "The whole time of a launch of one program."
    cells: Cells = [
        [str(name), *(number(took[c], 1e-6) for c in (OURS, UPSTREAM, LIBRARY)),
         times(took[OURS] / took[rival], higher_is_better=False)]
        for name, took in seconds_by_contender(rows, "launch").iterrows()
    ]  # fmt: skip
    header = ["Workload", "TinyTriton, µs", "Triton, µs", "PyTorch, µs"]
    return Table("Warm launch", [*header, f"Ours / {NAMES[rival]}'s"], cells, caption).trimmed()


def interpreter_table(rows: pd.DataFrame) -> Table:
    ours = of_kind(rows, "interpret", OURS).set_index("workload")
    cells: Cells = [
        [str(name).partition("-")[0], str(ours["point"].get(name, "")), number(took[OURS], 1e-3),
         number(took[UPSTREAM], 1e-3), times(took[UPSTREAM] / took[OURS]),
         number(ours["peak_bytes"].get(name, np.nan), 1e6)]
        for name, took in seconds_by_contender(rows, "interpret").iterrows()
    ]  # fmt: skip
    header = [
        "Kernel",
        "Size",
        "TinyTriton, ms",
        "Triton, ms",
        "vs Triton",
        "Our process's peak, MB",
    ]
    return Table(
        "Interpreter", header, cells, "A warm call on one CPU thread, with bounds checks.", (0, 1)
    )


def tuning_table(rows: pd.DataFrame) -> Table:
    cells: Cells = []
    for (workload, config), group in of_kind(rows, "tuning").groupby(
        ["workload", "config"], sort=False
    ):
        by_contender: dict[Any, Any] = {row.contender: row for row in group.itertuples()}
        cells.append([str(workload), str(config).replace(",", " ")])
        for row in (by_contender.get(OURS), by_contender.get(UPSTREAM)):
            took = (number(row.seconds, 1e-6) if row.status == OK else row.status) if row else ""
            cells[-1] += [
                took,
                *(whole(getattr(row, n, np.nan)) for n in ("registers", "spill_bytes")),
            ]
    header = ["Workload", "Configuration"]
    for name in ("TinyTriton", "Triton"):
        header += [f"{name}, µs", "Registers", "Spill bytes"]
    caption = "The short samples on which each compiler's configuration was chosen."
    return Table("Every configuration", header, cells, caption, (0, 1)).trimmed()

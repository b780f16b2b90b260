"""What a run prints as it goes and when it ends, and its exit status."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from statistics import median

import pandas as pd

from tilebench.judge.verdicts import REGRESSED, VERDICTS, Verdict
from tilebench.report import changes, cpu_tables, profiles, tables
from tilebench.report.figures import headline_table
from tilebench.report.text import for_terminal, plain
from tilebench.rows import HARMLESS, OK, PROFILE, Row, under_test

QUIET = ("no baseline", "the run ended before it")  # the summary says enough of these


class Progress:
    """A line for each step, and the whole of each distinct failure, on standard error."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def __call__(self, rows: Sequence[Row]) -> None:
        first = rows[0]
        step = [row for row in rows if row["kind"] == first["kind"]]
        alone = len({row.get("workload") for row in step}) == 1
        name = f"{first.get('workload', '')} {first.get('point', '')}".strip() if alone else ""
        results = [
            f"{row['contender']} {_outcome(row)}"
            for row in step
            if alone and not row.get("disabled")
        ]
        line = f"{rows[-1]['elapsed']:5.1f} s  {first['kind']} {name}  {', '.join(results)}"
        print(plain(line), file=sys.stderr, flush=True)
        for row in rows:
            if row["status"] not in HARMLESS and (head := row["detail"][:60]) not in self._shown:
                self._shown.add(head)
                for text in row["detail"].splitlines():
                    print(f"         {plain(text)}", file=sys.stderr)


def _outcome(row: Row) -> str:
    if row["status"] != OK or not row.get("rounds"):
        return str(row["status"])
    return f"{tables.number(median(row['rounds']), 1e-6)} µs"


def print_results(rows: pd.DataFrame, verdicts: Sequence[Verdict], verbose: bool = False) -> None:
    timed = tables.speed_table(rows)
    compared = [verdict for verdict in verdicts if verdict.baseline or verdict.reason not in QUIET]
    shown = [
        *([tables.tuning_table(rows)] if verbose else []),
        *([tables.count_table(rows)] if verbose or not timed.rows else []),
        tables.compile_table(rows), tables.launch_table(rows), tables.interpreter_table(rows),
        cpu_tables.scaling_table(rows), cpu_tables.memory_table(rows),
        tables.ablation_table(rows), tables.unchecked_table(rows), changes.verdict_table(compared),
        changes.loss_table(verdicts), tables.failure_table(rows), timed, headline_table(rows),
    ]  # fmt: skip
    print("\n".join(for_terminal(table) for table in shown if table.rows))
    for verdict in verdicts:
        if verdict.verdict == REGRESSED:
            print(plain(_sentence(verdict)))
    print(*cpu_tables.warnings(rows), summary(rows, verdicts), sep="\n")


def print_profile(rows: pd.DataFrame) -> None:
    shown = [
        profiles.kernel_table(rows), profiles.worth_table(rows), profiles.workload_table(rows),
        tables.failure_table(rows), profiles.figure_table(rows),
    ]  # fmt: skip
    print("\n".join(for_terminal(table) for table in shown if table.rows))
    print(summary(rows, []))


def _sentence(verdict: Verdict) -> str:
    """A regression in one line, for the end of a log."""
    what = verdict.reason
    if verdict.change and verdict.change.low > 1 + verdict.threshold:
        what = f"{verdict.change.value - 1:.1%} slower, measured against {verdict.against}"
    cause = f"; the cause is the {verdict.cause}" if verdict.cause else ""
    return f"{verdict.workload} regressed from {verdict.baseline}: {what}{cause}"


def summary(rows: pd.DataFrame, verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.verdict for verdict in verdicts)
    text = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)
    if rows["scope"].iloc[0] == PROFILE:
        text = f"{len(profiles.kernels(rows))} kernel(s) of {rows['size'].iloc[0]}"
    if new := sum(verdict.reason.startswith("no baseline") for verdict in verdicts):
        text += f" ({new} without a baseline)"
    failing = tables.failures(rows)["workload"].nunique()
    return text + (f"; {failing} with failures" if failing else "")


def exit_status(rows: pd.DataFrame, verdicts: Sequence[Verdict]) -> int:
    if len(tables.failures(rows)) or any(verdict.verdict == REGRESSED for verdict in verdicts):
        return 1
    measured = under_test(rows[rows["kind"].isin(["kernel", PROFILE])])
    return 0 if (measured["status"] == OK).any() else 2

"""Finding each workload's baseline and threshold in the store, and judging a run by them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from tilebench.errors import BenchError
from tilebench.judge.statistics import LOWEST_THRESHOLD, threshold
from tilebench.judge.verdicts import REGRESSED, UNCHANGED, UNCLEAR, Evidence, Verdict, decide
from tilebench.rows import BASE, COMPARISON, OK, OURS, SUITE
from tilebench.store import Store
from tilespec.errors import suggest

RUNS_FOR_THRESHOLD = 400  # enough to find 30 pairs at equal hash


class History:
    """The store's summary columns, read once. Raw samples are read only for the runs judged."""

    def __init__(self, store: Store) -> None:
        self.store, self.accepted = store, store.accepted()
        self.summary = store.load()
        self.runs = self.summary.drop_duplicates("run")[
            ["run", "time", "commit", "scope", "machine"]
        ]
        self.kernels = self.summary[
            (self.summary["kind"] == "kernel")
            & (self.summary["contender"] == OURS)
            & (self.summary["scope"] != COMPARISON)
        ]
        self._details: dict[str, pd.DataFrame] = {}

    def details(self, run: str) -> pd.DataFrame:
        if run not in self._details:
            self._details[run] = self.store.details([run])
        return self._details[run]

    def find_run(self, name: str | None = None) -> str:
        """The last run whose id or commit starts so, or the last that is no comparison."""
        runs = self.runs.astype({"run": str, "commit": str})
        if runs.empty:
            raise BenchError(f"{self.store.folder} holds no run; `tilebench run` makes one")
        if name:
            chosen = runs[runs["run"].str.startswith(name) | runs["commit"].str.startswith(name)]
            if chosen.empty:
                raise BenchError(f"no run or commit is named `{name}`{suggest(name, runs['run'])}")
            return str(chosen["run"].iloc[-1])
        if (runs["scope"] != COMPARISON).any():
            runs = runs[runs["scope"] != COMPARISON]
        return str(runs["run"].iloc[-1])

    def preferred_configs(
        self, machine: str, workloads: Iterable[str]
    ) -> dict[tuple[str, str], str]:
        """What each contender ran at in the baseline, so that a near tie does not change it."""
        configs: dict[tuple[str, str], str] = {}
        on_machine = self.kernels[self.kernels["machine"] == machine]
        for workload in workloads:
            candidates = self._since_accepted(
                on_machine[on_machine["workload"] == workload], workload
            )
            for run in candidates.loc[candidates["status"] == OK, "run"][:1]:
                rows = self.details(run)
                rows = rows[(rows["kind"] == "kernel") & (rows["workload"] == workload)]
                configs |= {(workload, str(r.contender)): str(r.config) for r in rows.itertuples()}
        return configs

    def judge(self, rows: pd.DataFrame) -> list[Verdict]:
        """A verdict for each workload of one run, which need not be stored yet."""
        if rows.empty:
            return []
        run = rows.iloc[0]
        about = json.loads(run["about"])
        trust_hash = about.get("trust_hash", True)
        if run["scope"] == COMPARISON:
            return [_judge_revisions(rows, name, about, trust_hash) for name in about["workloads"]]
        earlier = self.kernels[
            (self.kernels["machine"] == run["machine"]) & (self.kernels["time"] < run["time"])
        ]
        by_workload: dict[Any, pd.DataFrame] = dict(
            iter(earlier.groupby("workload", observed=True))
        )
        names = list(about["workloads"])
        if run["scope"] == SUITE:  # a workload that has left the suite is missing
            names += earlier.loc[earlier["scope"] == SUITE, "workload"].unique()
        verdicts = (
            self._judge(rows, name, by_workload.get(name, earlier[:0]), about, trust_hash)
            for name in dict.fromkeys(names)
        )
        return [self._as_accepted(verdict, run["run"]) for verdict in verdicts if verdict]

    def _as_accepted(self, verdict: Verdict, run: str) -> Verdict:
        """An accepted change is quiet, but keeps its figures. A gain stays a gain."""
        if verdict.verdict in (REGRESSED, UNCLEAR) and run in self.accepted.get(
            verdict.workload, ()
        ):
            return replace(verdict, verdict=UNCHANGED, reason=f"accepted: {verdict.reason}")
        return verdict

    def _judge(
        self, rows: pd.DataFrame, name: str, past: pd.DataFrame, about: Any, trust_hash: bool
    ) -> Verdict | None:
        now, run = evidence(rows, name), rows.iloc[0]
        if now.kernel is None and name in about["workloads"]:
            return Verdict(name, UNCLEAR, "the run ended before it")
        passed = now.kernel is not None and now.kernel.status == OK
        recent = self._since_accepted(past, name, run)
        good = recent[recent["status"] == OK]
        alike = good[good["reference"] == now.kernel.reference] if passed else good
        if alike.empty:
            if now.kernel is None:
                return None
            reason = "no baseline" if good.empty else f"no baseline against {now.kernel.reference}"
            return Verdict(
                name, UNCLEAR, reason if passed else f"{now.kernel.status}, with no baseline"
            )
        baseline = alike.iloc[0]
        timed = past[(past["reference"] == baseline["reference"]) & past["ratio"].notna()]
        timed = timed[-RUNS_FOR_THRESHOLD:]
        limit = threshold(list(timed["ratio"]), list(timed["hash"]))
        verdict = decide(
            name, evidence(self.details(baseline["run"]), name), now, limit, trust_hash
        )
        since = _first_bad(recent, baseline, verdict) or run["commit"]
        return replace(
            verdict,
            baseline=baseline["commit"],
            since=since if verdict.verdict == REGRESSED else "",
        )

    def _since_accepted(self, past: pd.DataFrame, name: str, run: Any = None) -> pd.DataFrame:
        """The rows from the workload's last accepted run on. The first good one is the baseline."""
        if past.empty:
            return past
        marks = self.runs[
            self.runs["run"].isin(self.accepted.get(name, ()))
            & (self.runs["machine"] == past["machine"].iloc[0])
        ]["time"]
        marks = marks if run is None else marks[marks < run["time"]]
        return past[past["time"] >= marks.max()] if len(marks) else past

    def ptx(self, code_hash: str) -> str:
        """Read from the first run that had this code."""
        rows = self.summary[
            (self.summary["hash"] == code_hash) & (self.summary["kind"] == "kernel")
        ]
        for run in rows["run"].unique()[:3]:
            stored = self.store.load(["hash", "ptx"], [run])
            for text in stored.loc[(stored["hash"] == code_hash) & (stored["ptx"] != ""), "ptx"]:
                return str(text)
        return ""


def evidence(rows: pd.DataFrame, workload: str, contender: str = OURS) -> Evidence:
    return Evidence(rows[(rows["workload"] == workload) & (rows["contender"] == contender)])


def _judge_revisions(rows: pd.DataFrame, name: str, about: Any, trust_hash: bool) -> Verdict:
    """Both revisions were timed in the same rounds, so no night-to-night noise is allowed for."""
    before, after = evidence(rows, name, BASE), evidence(rows, name)
    if before.kernel is None or before.kernel.status != OK:
        reason = f"the base: {before.kernel.status}" if before.kernel else "the run ended before it"
        return Verdict(name, UNCLEAR, reason)
    verdict = decide(name, before, after, LOWEST_THRESHOLD, trust_hash)
    return replace(verdict, baseline=about["base"])


def _first_bad(recent: pd.DataFrame, baseline: Any, verdict: Verdict) -> str:
    """The commit at which the unbroken series of runs that are as bad as this one began."""
    if not verdict.counts and verdict.change is None:
        bad = recent["status"] != OK
    elif verdict.change and verdict.change.low > 1 + verdict.threshold:
        bad = recent["ratio"] > baseline["ratio"] * (1 + verdict.change.value) / 2
    else:
        bad = recent["hash"] == verdict.hashes[1]
    streak = recent[bad[::-1].cummin()[::-1]]
    return str(streak["commit"].iloc[0]) if len(streak) else ""

"""Finding each workload's baseline and threshold in the store, and judging a run by them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from tilebench.errors import BenchError
from tilebench.judge.evidence import CLOCK, STORED, Evidence, Reference, choose_reference
from tilebench.judge.statistics import LOWEST_CPU_THRESHOLD, LOWEST_THRESHOLD, threshold
from tilebench.judge.verdicts import (
    IMPROVED,
    REGRESSED,
    UNCHANGED,
    UNCLEAR,
    Verdict,
    decide,
    find_cause,
)
from tilebench.rows import BASE, COMPARISON, OK, PART, SUITE, is_on_cpu, under_test
from tilebench.store import Store
from tilespec.errors import suggest

RUNS_FOR_THRESHOLD = 400  # enough to find 30 pairs at equal hash


class History:
    """The store's summary columns, read once. Raw samples are read only for the runs judged."""

    def __init__(self, store: Store) -> None:
        self.store, self.accepted = store, store.accepted()
        self.acceptances = store.acceptances()
        self.summary = store.load()
        self.runs = self.summary.drop_duplicates("run")[
            ["run", "time", "commit", "scope", "machine"]
        ]
        self._contenders = self.summary[
            (self.summary["kind"] == "kernel") & (self.summary["scope"] != COMPARISON)
        ]
        self.kernels = under_test(self._contenders)
        self._details: dict[str, pd.DataFrame] = {}

    def details(self, run: str) -> pd.DataFrame:
        if run not in self._details:
            self._details[run] = self.store.details([run])
        return self._details[run]

    def find_run(self, name: str | None = None) -> str:
        """The last run whose id or commit starts so, or the last that can be a baseline."""
        runs = self.runs.astype({"run": str, "commit": str})
        if runs.empty:
            raise BenchError(f"{self.store.folder} holds no run; `tilebench run` makes one")
        if name:
            chosen = runs[runs["run"].str.startswith(name) | runs["commit"].str.startswith(name)]
            if chosen.empty:
                raise BenchError(f"no run or commit is named `{name}`{suggest(name, runs['run'])}")
            return str(chosen["run"].iloc[-1])
        if runs["scope"].isin([SUITE, PART]).any():
            runs = runs[runs["scope"].isin([SUITE, PART])]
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
        notes = [a for a in self.acceptances if a.run == run and verdict.workload in a.workloads]
        if not notes:
            return verdict
        verdict = replace(verdict, acceptance=notes[-1].reason)
        if verdict.verdict in (REGRESSED, UNCLEAR):
            return replace(verdict, verdict=UNCHANGED, reason=f"accepted: {verdict.reason}")
        return verdict

    def _judge(
        self, rows: pd.DataFrame, name: str, past: pd.DataFrame, about: Any, trust_hash: bool
    ) -> Verdict | None:
        now, run = Evidence(rows, name), rows.iloc[0]
        if now.kernel is None and name in about["workloads"]:
            return Verdict(name, UNCLEAR, "the run ended before it")
        passed = now.kernel is not None and now.kernel.status == OK
        recent = self._since_accepted(past, name, run)
        good = recent[recent["status"] == OK]
        alike, lack = _comparable(good, now.kernel) if passed else (good, "")
        if alike.empty:
            if now.kernel is None:
                return None
            reason = "no baseline" if good.empty else f"no baseline {lack}"
            return Verdict(
                name, UNCLEAR, reason if passed else f"{now.kernel.status}, with no baseline"
            )
        baseline = alike.iloc[0]
        before = Evidence(self.details(baseline["run"]), name)
        reference = choose_reference(before, now) if passed else Reference(STORED)
        past = past.assign(ratio=self._ratios(past, baseline, reference))
        timed = past[past["ratio"].notna() & (past["size"] == baseline["size"])]
        timed = timed[-RUNS_FOR_THRESHOLD:]
        limit = threshold(list(timed["ratio"]), list(timed["hash"]))
        limit = max(limit, reference.lowest_threshold, _lowest_threshold(rows))
        verdict = replace(
            decide(name, before, now, reference, limit, trust_hash), baseline=baseline["commit"]
        )
        if verdict.verdict in (REGRESSED, IMPROVED):
            verdict = replace(verdict, cause=find_cause(before, now, verdict))
        if verdict.verdict == REGRESSED:
            since = _first_bad(past.loc[recent.index], past.loc[alike.index[0]], verdict)
            verdict = replace(verdict, since=since or run["commit"])
        return verdict

    def _ratios(self, past: pd.DataFrame, baseline: Any, reference: Reference) -> Any:
        """The time of each of a workload's earlier runs over that reference's, where it has one."""
        if reference.key == STORED:
            return past["ratio"].where(past["reference"] == baseline["reference"])
        if reference.key == CLOCK:
            return past["seconds"]
        rivals = self._contenders
        rivals = rivals[
            (rivals["workload"] == baseline["workload"]) & (rivals["contender"] == reference.key)
        ]
        under = dict(zip(rivals["run"], rivals["seconds"], strict=True))
        divided = past["seconds"] / [under.get(run, float("nan")) for run in past["run"]]
        return past["ratio"].where(past["reference"] == reference.name, divided)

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


def _lowest_threshold(rows: pd.DataFrame) -> float:
    return LOWEST_CPU_THRESHOLD if is_on_cpu(rows) else LOWEST_THRESHOLD


def _comparable(good: pd.DataFrame, now: Any) -> tuple[pd.DataFrame, str]:
    """The runs that can be this one's baseline, and what the others lack.

    Runs that record their source can be compared through whatever has not changed between them.
    """
    sized = good[good["size"].isin(["", now.size])]
    if sized.empty:
        return sized, "at this size"
    knows_source = (sized["source"] != "") & bool(now.source)
    return sized[knows_source | (sized["reference"] == now.reference)], f"against {now.reference}"


def _judge_revisions(rows: pd.DataFrame, name: str, about: Any, trust_hash: bool) -> Verdict:
    """Both revisions were timed in the same rounds, so no night-to-night noise is allowed for."""
    before, after = Evidence(rows, name, BASE), Evidence(rows, name)
    if lack := about.get("unmatched", {}).get(name):
        return Verdict(name, UNCLEAR, f"no baseline: {lack}")
    if before.kernel is None or before.kernel.status != OK:
        reason = f"the base: {before.kernel.status}" if before.kernel else "the run ended before it"
        return Verdict(name, UNCLEAR, reason)
    reference = Reference(STORED, "the base, in the same rounds")
    verdict = decide(name, before, after, reference, _lowest_threshold(rows), trust_hash)
    cause = about.get("varied", "") if verdict.verdict in (REGRESSED, IMPROVED) else ""
    return replace(verdict, baseline=about["base"], cause=cause)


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

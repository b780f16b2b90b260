"""One workload's rows in one run, and what two such sets may be compared against."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tilebench.judge.statistics import LOWEST_THRESHOLD
from tilebench.rows import LIBRARY, OK, OURS, UPSTREAM, subject_of

FEWEST_ROUNDS = 10
OTHER_CARD_THRESHOLD = 0.05  # cards of one model differ by a few percent
CLOCK, STORED = "clock", "stored"
_DISTRIBUTIONS = {UPSTREAM: "triton", LIBRARY: "torch"}


class Evidence:
    """One contender's rows for one workload in one run. By default, the compiler's under test."""

    def __init__(self, run: pd.DataFrame, workload: str, contender: str = "") -> None:
        self._run, self._workload = run, workload
        self.contender = contender or subject_of(run)
        own = run[(run["workload"] == workload) & (run["contender"] == self.contender)]
        self._rows: list[Any] = list(own.itertuples())
        self.kernel, self.confirm = self.first("kernel"), self.first("confirm")
        self.ablations = {row.disabled: row for row in self._rows if row.kind == "ablation"}
        self.checks = {row.config: row for row in self._rows if row.kind == "check"}

    def first(self, kind: str) -> Any:
        return next((row for row in self._rows if row.kind == kind), None)

    def rival(self, contender: str) -> Evidence:
        return Evidence(self._run, self._workload, contender)

    def at(self, config: str) -> Any:
        """The row whose counts compare with those of another run at that configuration."""
        tuned = (r for r in self._rows if (r.kind, r.config, r.status) == ("tuning", config, OK))
        return self.kernel if self.kernel.config == config else next(tuned, self.kernel)

    @property
    def version(self) -> str:
        about = json.loads(self._run["about"].iloc[0])
        if self.contender == OURS:
            tools = (about["versions"].get(name) for name in ("llvmlite", "nvidia-cuda-nvcc"))
            return str([about.get("compiler_digest"), *tools])
        return str(about["versions"].get(_DISTRIBUTIONS.get(self.contender), ""))

    def ratios(self, kind: str, reference: Reference) -> Any:
        """Its time over the reference's in each round, or None if either was not timed."""
        row = self.first(kind)
        if row is None or row.status != OK or row.rounds is None:
            return None
        if reference.key in (STORED, CLOCK):
            return row.ratios if reference.key == STORED else row.rounds
        under = self.rival(reference.key).ratios(kind, Reference(CLOCK))
        if under is None:
            return None
        count = min(len(row.rounds), len(under))
        return np.divide(row.rounds[:count], under[:count])


@dataclass(frozen=True)
class Reference:
    """What times are divided by."""

    key: str  # a contender, CLOCK for nothing, or STORED for what the run itself divided by
    name: str = ""
    lowest_threshold: float = LOWEST_THRESHOLD


def was_edited(before: Evidence, after: Evidence) -> bool:
    """By the digest or by Triton's code, which also shows what a digest misses or lacks."""
    if before.kernel.source not in ("", after.kernel.source):
        return True
    return same_code_upstream(before, after) is False


def same_code_upstream(before: Evidence, after: Evidence) -> bool | None:
    """None unless one version of Triton was a rival in both runs."""
    old, new = before.rival(UPSTREAM), after.rival(UPSTREAM)
    if after.contender == UPSTREAM or not (old.kernel and new.kernel):
        return None
    if old.version != new.version or not (old.kernel.hash and new.kernel.hash):
        return None
    return bool(old.kernel.hash == new.at(old.kernel.config).hash)


def choose_reference(before: Evidence, after: Evidence) -> Reference:
    """The first thing that has not changed between the runs. Triton changes with the source."""
    if not after.kernel.source:
        return Reference(STORED, after.kernel.reference)
    for key, name in ((UPSTREAM, "Triton"), (LIBRARY, "PyTorch")):
        old, new = before.rival(key), after.rival(key)
        timings = [side.ratios("kernel", Reference(key)) for side in (before, after)]
        if key == after.contender or any(t is None or len(t) < FEWEST_ROUNDS for t in timings):
            continue
        edited = was_edited(before, after) if key == UPSTREAM else _call_was_edited(old, new)
        if old.version == new.version and not edited:
            return Reference(key, f"{name} {new.version}")
    if before.kernel.host == after.kernel.host:
        return Reference(CLOCK, "the clock")
    return Reference(CLOCK, "the clock of another card", OTHER_CARD_THRESHOLD)


def _call_was_edited(before: Evidence, after: Evidence) -> bool:
    return before.kernel.source not in ("", after.kernel.source)

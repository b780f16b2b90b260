"""The verdict rule: one workload's measurement against its baseline's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tilebench.judge.statistics import LOWEST_THRESHOLD, Estimate, median_ratio
from tilebench.rows import COUNTS, IDENTICAL, OK

REGRESSED, UNCLEAR, IMPROVED, UNCHANGED = VERDICTS = "regressed", "unclear", "improved", "unchanged"
FEWEST_ROUNDS = 10
WIDEST_THRESHOLD = 0.05  # past it, "within the threshold" no longer means unchanged
COUNT_GROWTH = 1.05


@dataclass(frozen=True)
class Verdict:
    workload: str
    verdict: str
    reason: str
    change: Estimate | None = None  # time after, over time before
    threshold: float = LOWEST_THRESHOLD
    needs_rerun: bool = False
    counts: dict[str, tuple[float, float]] = field(default_factory=dict)  # before and after
    hashes: tuple[str, str] = ("", "")
    baseline: str = ""  # its commit
    since: str = ""  # the first commit that shows a regression
    optimisation: str = ""  # to blame for it


class Evidence:
    """One contender's rows for one workload in one run."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows: list[Any] = list(rows.itertuples())
        self.kernel, self.confirm = self._first("kernel"), self._first("confirm")
        self.ablations = {row.disabled: row for row in self._rows if row.kind == "ablation"}

    def _first(self, kind: str) -> Any:
        return next((row for row in self._rows if row.kind == kind), None)

    def at(self, config: str) -> Any:
        """The row whose counts compare with those of another run at that configuration."""
        tuned = (r for r in self._rows if (r.kind, r.config, r.status) == ("tuning", config, OK))
        return self.kernel if self.kernel.config == config else next(tuned, self.kernel)


def decide(
    workload: str, before: Evidence, after: Evidence, threshold: float, trust_hash: bool
) -> Verdict:
    """For a workload that passed before. The first rule that matches wins."""
    old, new = before.kernel, after.kernel
    if new is None or new.status != OK:
        now = "missing" if new is None else new.status
        return Verdict(workload, REGRESSED, f"passed before; now: {now}")
    alike = after.at(old.config)
    counts = {name: (getattr(old, name), getattr(alike, name)) for name in COUNTS}
    counts = {name: pair for name, pair in counts.items() if not np.isnan(pair).any()}
    change = _change(old, new)
    side = _side(change, threshold)
    found = Verdict(workload, UNCLEAR, "", change, threshold, False, counts, (old.hash, new.hash))

    def because(verdict: str, reason: str) -> Verdict:
        return replace(found, verdict=verdict, reason=reason)

    if trust_hash and old.hash and old.hash == new.hash:
        return because(
            UNCHANGED, "same code" + ("; its time moved: check the machine" if side else "")
        )
    doubt = _doubt(new) if change else ""
    if side and not doubt:
        if after.confirm is None:
            return replace(because(UNCLEAR, "not confirmed by a rerun"), needs_rerun=True)
        if _side(_change(old, after.confirm), threshold) != side or _doubt(after.confirm):
            doubt = "a rerun disagreed"
        elif side < 0:
            return because(IMPROVED, "faster, twice")
        else:
            blamed = blame(before, after, threshold)
            return replace(because(REGRESSED, "slower, twice"), optimisation=blamed)
    if _grew(counts, "spill_bytes", 1):
        return because(REGRESSED, "more spill bytes")
    grown = [name for name in ("instructions", "registers") if _grew(counts, name, COUNT_GROWTH)]
    if doubt or grown:
        return because(UNCLEAR, doubt or f"more {' and '.join(grown)}")
    if change is None:
        return because(UNCHANGED, "by the counts; not timed")
    if threshold > WIDEST_THRESHOLD:
        return because(UNCLEAR, "too noisy from run to run")
    if 1 - threshold <= change.low and change.high <= 1 + threshold:
        return because(UNCHANGED, "within the threshold")
    return because(UNCLEAR, "the interval crosses the threshold")


def blame(before: Evidence, after: Evidence, threshold: float) -> str:
    """The optimisation without which the slowdown is gone, or "" if there is none.

    Turning one off also turns off those that build on it, so several may qualify. The one that
    is worth least is then the most specific. Identical code is better proof than equal time.
    """
    slowdown = _change(before.kernel, after.kernel)
    assert slowdown is not None
    suspects = []
    for name in (before.ablations.keys() & after.ablations.keys()) - {"", "all"}:
        old, new = before.ablations[name], after.ablations[name]
        worth, left = _worth(old), slowdown.value * _worth(new) / _worth(old)
        if old.hash and old.hash == new.hash:
            suspects.append((0, np.nan_to_num(worth, nan=np.inf), name))
        elif left - 1 <= min(threshold, (slowdown.value - 1) / 2):
            suspects.append((1, worth, name))
    return min(suspects)[2] if suspects else ""


def _worth(ablation: Any) -> float:
    return 1.0 if ablation.status == IDENTICAL else float(ablation.ratio)


def _change(old: Any, new: Any) -> Estimate | None:
    if new.ratios is None or new.status != OK:
        return None
    # In a comparison the ratios are already to the older revision, which has none of its own.
    return median_ratio(new.ratios) if old.ratios is None else median_ratio(new.ratios, old.ratios)


def _side(change: Estimate | None, threshold: float) -> int:
    """1 if the whole interval is slower by more than the threshold, -1 if faster, else 0."""
    return (change.low > 1 + threshold) - (change.high < 1 - threshold) if change else 0


def _doubt(row: Any) -> str:
    if row.stop in ("throttled", "latency showed"):
        return str(row.stop)
    return "too few rounds" if row.ratios is None or len(row.ratios) < FEWEST_ROUNDS else ""


def _grew(counts: dict[str, tuple[float, float]], name: str, factor: float) -> bool:
    return name in counts and counts[name][1] > counts[name][0] * factor

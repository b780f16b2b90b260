"""The verdict rule: one workload's measurement against its baseline's."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tilebench.judge.evidence import (
    FEWEST_ROUNDS,
    STORED,
    Evidence,
    Reference,
    same_code_upstream,
    was_edited,
)
from tilebench.judge.losses import Loss, find_losses
from tilebench.judge.statistics import LOWEST_THRESHOLD, Estimate, median_ratio
from tilebench.rows import COMPILER, COUNTS, IDENTICAL, KERNEL, OK, SKIPPED, UPSTREAM

REGRESSED, UNCLEAR, IMPROVED, UNCHANGED = VERDICTS = "regressed", "unclear", "improved", "unchanged"
EITHER = f"{KERNEL} or {COMPILER}"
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
    against: str = ""  # what the times were divided by
    cause: str = ""  # of a regression or a gain: the kernel or the compiler
    losses: tuple[Loss, ...] = ()
    acceptance: str | None = None  # the reason for which this run was accepted


def decide(
    workload: str,
    before: Evidence,
    after: Evidence,
    reference: Reference,
    threshold: float,
    trust_hash: bool,
) -> Verdict:
    """For a workload that passed before. The first rule that matches wins."""
    old, new = before.kernel, after.kernel
    if new is None or new.status != OK:
        now = "missing" if new is None else new.status
        return Verdict(workload, REGRESSED, f"passed before; now: {now}")
    alike = after.at(old.config)
    counts = {name: (getattr(old, name), getattr(alike, name)) for name in COUNTS}
    counts = {name: pair for name, pair in counts.items() if not np.isnan(pair).any()}
    change = _change(before, after, reference)
    side = _side(change, threshold)
    found = Verdict(workload, UNCLEAR, "", change, threshold, False, counts, (old.hash, new.hash))
    found = replace(found, against=reference.name if change else "")

    def because(verdict: str, reason: str) -> Verdict:
        losses = _losses(before, after) if verdict == REGRESSED else ()
        return replace(found, verdict=verdict, reason=reason, losses=losses)

    for then, now in _paired_checks(before, after):
        if now.status == SKIPPED:
            detail = now.detail.partition("\n")[0]
            return because(REGRESSED, f"passed before; now: {detail} ({then.config})")
    if change is None and (losses := _losses(before, after)):
        return because(REGRESSED, f"{losses[0].kind} at {losses[0].place}".removesuffix(" at "))
    if trust_hash and old.hash and old.hash == new.hash and old.grids in ("", new.grids):
        return because(
            UNCHANGED, "same code" + ("; its time moved: check the machine" if side else "")
        )
    doubt = _doubt(after, "kernel", reference) if change else ""
    if side and not doubt:
        if after.confirm is None:
            return replace(because(UNCLEAR, "not confirmed by a rerun"), needs_rerun=True)
        again = _side(_change(before, after, reference, "confirm"), threshold)
        if again != side or _doubt(after, "confirm", reference):
            doubt = "a rerun disagreed"
        elif side < 0:
            return because(IMPROVED, "faster, twice")
        else:
            assert change is not None
            blamed = blame(before, after, change, threshold)
            return replace(because(REGRESSED, "slower, twice"), optimisation=blamed)
    if _grew(counts, "spill_bytes", 1):
        return because(REGRESSED, "more spill bytes")
    grown = [name for name in ("instructions", "registers") if _grew(counts, name, COUNT_GROWTH)]
    if after.checks and not any(check.status == OK for check in after.checks.values()):
        doubt = "its result was not checked"
    if doubt or grown:
        return because(UNCLEAR, doubt or f"more {' and '.join(grown)}")
    if change is None:
        return because(UNCHANGED, "by the counts; not timed")
    if threshold > WIDEST_THRESHOLD:
        return because(UNCLEAR, "too noisy from run to run")
    if 1 - threshold <= change.low and change.high <= 1 + threshold:
        return because(UNCHANGED, "within the threshold")
    return because(UNCLEAR, "the interval crosses the threshold")


def find_cause(before: Evidence, after: Evidence, verdict: Verdict) -> str:
    """Whichever of the source and the compiler has changed. If both have, Triton may tell."""
    if after.kernel is None or not after.kernel.source:
        return ""
    if not was_edited(before, after):
        if before.version != after.version:
            return COMPILER
        # Neither digest moved: another ptxas on PATH, say, or a table that the kernel looks up.
        is_same = before.kernel.hash == after.at(before.kernel.config).hash
        return "" if is_same else EITHER
    if before.version == after.version:
        return KERNEL
    same_upstream = same_code_upstream(before, after)
    if same_upstream:
        return COMPILER
    beside = _change(before, after, Reference(UPSTREAM)) if same_upstream is False else None
    if beside and verdict.change and _side(verdict.change, verdict.threshold):
        moved_alike = abs(np.log(beside.value)) < abs(np.log(verdict.change.value)) / 2
        if moved_alike:
            return KERNEL
    return EITHER


def _paired_checks(before: Evidence, after: Evidence) -> list[tuple[Any, Any]]:
    """The checks that passed before, each with the same one now. One that ran late has no size."""
    pairs = [(row, after.checks.get(label)) for label, row in before.checks.items()]
    return [(a, b) for a, b in pairs if a.status == OK and b and b.size in ("", a.size)]


def _losses(before: Evidence, after: Evidence) -> tuple[Loss, ...]:
    found: dict[tuple[str, str], Loss] = {}
    for old, new in [(before.kernel, after.kernel), *_paired_checks(before, after)]:
        if old.lines and new.lines and old.lines != new.lines:
            for loss in find_losses(json.loads(old.lines), json.loads(new.lines)):
                found.setdefault((loss.place, loss.kind), loss)
    return tuple(found.values())


def blame(before: Evidence, after: Evidence, slowdown: Estimate, threshold: float) -> str:
    """The optimisation without which the slowdown is gone, or "" if there is none.

    Turning one off also turns off those that build on it, so several may qualify. The one that
    is worth least is then the most specific. Identical code is better proof than equal time.
    """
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


def _change(
    before: Evidence, after: Evidence, reference: Reference, kind: str = "kernel"
) -> Estimate | None:
    old, new = before.ratios("kernel", reference), after.ratios(kind, reference)
    if new is None or (old is None and reference.key != STORED):
        return None
    # In a comparison the ratios are already to the older revision, which has none of its own.
    return median_ratio(new) if old is None else median_ratio(new, old)


def _side(change: Estimate | None, threshold: float) -> int:
    """1 if the whole interval is slower by more than the threshold, -1 if faster, else 0."""
    return (change.low > 1 + threshold) - (change.high < 1 - threshold) if change else 0


def _doubt(evidence: Evidence, kind: str, reference: Reference) -> str:
    if (stop := evidence.first(kind).stop) in ("throttled", "latency showed"):
        return str(stop)
    ratios = evidence.ratios(kind, reference)
    return "too few rounds" if ratios is None or len(ratios) < FEWEST_ROUNDS else ""


def _grew(counts: dict[str, tuple[float, float]], name: str, factor: float) -> bool:
    return name in counts and counts[name][1] > counts[name][0] * factor

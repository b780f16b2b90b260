"""Intervals, thresholds and steps. Everything here is a pure function of its samples."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES, CONFIDENCE = 2000, 0.99
LOWEST_THRESHOLD, LOWEST_CPU_THRESHOLD = 0.02, 0.05
CHANGES_REMEMBERED, CHANGES_NEEDED = 30, 10


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.mean(np.log(np.asarray(values, float)))))


def median_ratio(after: ArrayLike, before: ArrayLike = (1.0,)) -> Estimate:
    """The ratio of two medians, with a bootstrap interval over rounds. It is seeded."""
    rng = np.random.default_rng(0)
    top, bottom = (np.asarray(rounds, float) for rounds in (after, before))
    drawn = [np.median(rng.choice(x, (RESAMPLES, len(x))), axis=1) for x in (top, bottom)]
    low, high = np.quantile(drawn[0] / drawn[1], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(np.median(top) / np.median(bottom)), float(low), float(high))


def threshold(ratios: Sequence[float], hashes: Sequence[str]) -> float:
    """Q3 + 3 IQR of the changes between runs of the same code, which can only be noise.

    Neighbouring runs are compared, or every pair of runs while there are too few of those.
    """
    runs = list(zip(ratios, hashes, strict=True))

    def changes(pairs: Any) -> list[float]:
        return [abs(b / a - 1) for (a, old), (b, new) in pairs if old == new]

    seen = changes(itertools.pairwise(runs))
    if len(seen) < CHANGES_NEEDED:
        seen = changes(itertools.combinations(runs[-CHANGES_REMEMBERED:], 2))
    if len(seen) < CHANGES_NEEDED:
        return LOWEST_THRESHOLD
    first, third = np.quantile(seen[-CHANGES_REMEMBERED:], [0.25, 0.75])
    return max(LOWEST_THRESHOLD, float(third + 3 * (third - first)))


def find_steps(values: ArrayLike, smallest: float) -> list[int]:
    """Where a positive series moves to a new level, by at least that fraction and to stay."""
    logs = np.log(np.asarray(values, float))
    if len(logs) < 2:
        return []
    level = logs.copy()  # a median of three removes single bad nights
    level[1:-1] = np.median([logs[:-2], logs[1:-1], logs[2:]], axis=0)
    noise = 1.05 * np.median(np.abs(np.diff(logs))) if len(logs) >= 8 else 0
    cuts = _cut(level, 6 * noise**2 * np.log(len(logs)))
    edges = [0, *cuts, len(logs)]
    levels = [np.median(logs[a:b]) for a, b in itertools.pairwise(edges)]
    sizes = np.abs(np.diff(levels))
    return [cut for cut, size in zip(cuts, sizes, strict=True) if size >= np.log1p(smallest)]


def _cut(series: NDArray[Any], penalty: float) -> list[int]:
    """Binary segmentation: split wherever that lowers the squared error by more than `penalty`."""
    cuts, pending = [], [(0, len(series))]
    while pending:
        start, end = pending.pop()
        size, left = end - start, np.arange(1, end - start)
        if size > 1:
            sums = np.cumsum(series[start:end] - series[start:end].mean())[:-1]
            gains = sums**2 * size / (left * (size - left))
            if gains.max() > penalty + 1e-12:
                cuts.append(cut := start + 1 + int(gains.argmax()))
                pending += [(start, cut), (cut, end)]
    return sorted(cuts)

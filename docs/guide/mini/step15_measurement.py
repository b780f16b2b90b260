"""Step 15: timing several versions of a kernel, so that a difference means something."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import NamedTuple


class Timing(NamedTuple):
    """A quarter of the samples are below `low`, half below `median`, and a quarter above `high`."""

    low: float
    median: float
    high: float


def wrong_versions(
    launches: dict[str, Callable[[], object]],
    poison: Callable[[], object],
    result: Callable[[], list[float]],
    expected: list[float],
    tolerance: tuple[float, float],
) -> list[str]:
    """The names of the versions whose result is not `expected`."""
    # BEGIN ANSWER
    relative, absolute = tolerance
    wrong = []
    for name, launch in launches.items():
        poison()
        launch()
        pairs = zip(result(), expected, strict=True)
        if not all(abs(got - right) <= absolute + relative * abs(right) for got, right in pairs):
            wrong.append(name)
    return wrong
    # END ANSWER


def sample(versions: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """`rounds` fair samples of each version. A call runs it once, and returns how long it took."""
    # BEGIN ANSWER
    for run in versions.values():
        run()
    samples: dict[str, list[float]] = {name: [] for name in versions}
    for turn in range(rounds):
        names = list(versions)
        for name in reversed(names) if turn % 2 else names:
            samples[name].append(versions[name]())
    return samples
    # END ANSWER


def summarise(samples: list[float]) -> Timing:
    """The quartiles of the samples."""
    # BEGIN ANSWER
    return Timing(*statistics.quantiles(samples, n=4))
    # END ANSWER


def slowdown(base: Timing, other: Timing) -> float | None:
    """How many times as long `other` takes, or None if the samples cannot tell them apart."""
    # BEGIN ANSWER
    ratio = other.median / base.median
    overlap = other.low <= base.high and base.low <= other.high
    return None if overlap or abs(ratio - 1) < 0.02 else ratio
    # END ANSWER


def floor(bytes_moved: int, flops: int, bytes_per_second: float, flops_per_second: float) -> float:
    """The least time, in seconds, that any kernel for this job could take."""
    # BEGIN ANSWER
    return max(bytes_moved / bytes_per_second, flops / flops_per_second)
    # END ANSWER

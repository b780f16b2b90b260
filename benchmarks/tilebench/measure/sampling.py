"""Rounds of interleaved samples, and the rule for when there are enough."""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tilebench.measure.device import Device, Job, Round

# The GPU rests before each sample for as long as the sample takes, up to this. Without rests, large
# products meet the power cap within 50 ms, and one contender's appetite sets the next one's clock.
LONGEST_REST = 5e-3
THROTTLE_PAUSE, MOST_THROTTLED_ROUNDS = 0.05, 4
# A job this many times slower than the first, and this slow outright, needs only a few rounds.
SLOW_FACTOR, SLOW_SECONDS = 2.5, 1e-3
SLOWEST_SECONDS = 0.1  # and one this slow, fewer still


@dataclass(frozen=True)
class Effort:
    """Stop after `fewest` rounds once every ratio has settled or the time is spent."""

    fewest: int = 20
    most: int = 200
    seconds: float = 0.5
    standard_error: float = 0.002  # relative, of each job's ratio to the first job
    slow_rounds: tuple[int, int] = 3, 1  # for a slow job, and for the slowest
    samples: int = 3  # in a round


@dataclass(frozen=True)
class Efforts:
    tuning: Effort
    timing: Effort
    comparing: Effort  # a revision that is far slower still needs its verdict
    ablating: Effort


GPU_EFFORTS = Efforts(
    tuning=Effort(fewest=3, most=8, seconds=0.15),
    timing=Effort(),
    comparing=Effort(slow_rounds=(10, 10)),
    ablating=Effort(fewest=10, seconds=0.25),
)
# A CPU's samples are longer and noisier, and only a rival in the same rounds cancels the noise.
_ON_CPU = Effort(seconds=5, standard_error=0.004, slow_rounds=(20, 10), samples=1)
CPU_EFFORTS = Efforts(
    tuning=Effort(fewest=7, most=15, seconds=1, samples=1),
    timing=_ON_CPU,
    comparing=_ON_CPU,
    ablating=Effort(fewest=10, seconds=0.5, samples=1),
)


def sample(device: Device, jobs: Sequence[Job], effort: Effort) -> list[dict[str, Any]]:
    """For each job, the timing columns of its row. Round i of every job was taken together."""
    warm_up = device.time_round(jobs, range(len(jobs))).seconds
    jobs = [
        replace(job, rest=min(took, LONGEST_REST)) for job, took in zip(jobs, warm_up, strict=True)
    ]
    slow = max(SLOW_SECONDS, SLOW_FACTOR * warm_up[0])
    per_round = [1 if seconds > slow else effort.samples for seconds in warm_up]
    quota = [
        effort.most if seconds <= slow else effort.slow_rounds[seconds >= SLOWEST_SECONDS]
        for seconds in warm_up
    ]
    rounds: list[list[list[float]]] = [[] for _ in jobs]
    kept: list[Round] = []
    dropped, stop = 0, ""
    shuffler, began = random.Random(0), time.perf_counter()
    while not stop:
        active = [i for i in range(len(jobs)) if len(kept) < quota[i]]
        order = [i for i in active for _ in range(per_round[i])]
        shuffler.shuffle(order)  # so that no job always follows the same one
        result = device.time_round(jobs, order)
        if result.reading.throttled and dropped < MOST_THROTTLED_ROUNDS:
            dropped += 1
            time.sleep(THROTTLE_PAUSE * dropped)
            continue
        for i in active:
            rounds[i].append([s for job, s in zip(order, result.seconds, strict=True) if job == i])
        kept.append(result)
        stop = _reason_to_stop(rounds, effort, time.perf_counter() - began)
    if np.mean([result.reading.throttled for result in kept]) > 0.25:
        stop = "throttled"
    elif np.mean([result.latency_hidden for result in kept]) < 0.5:
        stop = "latency showed"
    return [
        {
            "samples": [seconds for one in own for seconds in one],
            "rounds": [float(np.median(one)) for one in own],
            "stop": stop,
            "clock_mhz": int(np.median([result.reading.clock_mhz for result in kept])),
        }
        for own in rounds
    ]


def _reason_to_stop(rounds: list[list[list[float]]], effort: Effort, spent: float) -> str:
    count = len(rounds[0])
    if count < effort.fewest:
        return ""
    medians = np.log([np.median(own, axis=1) for own in rounds if len(own) == count])
    spread = np.std(medians[1:] - medians[0] if len(medians) > 1 else medians, axis=1).max()
    if spread / np.sqrt(count) <= effort.standard_error:
        return "settled"
    return "budget" if count >= effort.most or spent >= effort.seconds else ""

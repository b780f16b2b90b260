"""The stopping rule on scripted timings, and workers that die or hang."""

import itertools
import os
import random
import time

import pytest

from tilebench.measure import sampling
from tilebench.measure.counts import count_ptx, strip_debug
from tilebench.measure.device import Job, Round
from tilebench.measure.monitor import Reading
from tilebench.measure.sampling import Effort
from tilebench.measure.workers import FailedError, Pool


class Scripted:
    """A job's `launch` is its duration. A throttled round takes twice as long."""

    def __init__(self, noise=0.0, throttled=(), hidden=True):
        self.noise, self.hidden, self.orders = noise, hidden, []
        self.throttled = itertools.chain(throttled, itertools.repeat(False))
        self.random = random.Random(0)

    def time_round(self, jobs, order):
        self.orders.append(tuple(order))
        self.rests = [job.rest for job in jobs]
        slow = next(self.throttled)
        seconds = [jobs[i].launch * (1 + slow) * self.random.gauss(1, self.noise) for i in order]
        return Round(seconds, Reading(1500, slow), self.hidden)


def sample(device, durations, effort):
    return sampling.sample(device, list(map(Job, durations)), effort)


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(sampling, "THROTTLE_PAUSE", 0)


def test_quiet_timings_stop_early_and_noisy_ones_at_the_limit():
    effort, device = Effort(most=40, seconds=1e9), Scripted()
    quiet, noisy = (sample(d, [1e-4, 2e-4], effort)[1] for d in (device, Scripted(noise=0.1)))
    assert (quiet["stop"], quiet["rounds"]) == ("settled", [2e-4] * 20)
    assert (noisy["stop"], len(noisy["rounds"])) == ("budget", 40)
    assert len(set(device.orders)) > 5


def test_very_slow_jobs_get_few_rounds():
    rows = sample(device := Scripted(), [1e-3, 2e-3, 1e-2, 1], Effort())
    assert device.rests == [1e-3, 2e-3, 5e-3, 5e-3]
    assert [len(row["samples"]) for row in rows] == [60, 60, 3, 1]


def test_throttled_rounds_are_dropped_and_lasting_trouble_is_recorded():
    (brief,) = sample(Scripted(throttled=[False, True, True]), [1e-4], Effort())
    assert brief["stop"] == "settled" and max(brief["samples"]) == 1e-4
    assert sample(Scripted(throttled=[True] * 99), [1e-4], Effort())[0]["stop"] == "throttled"
    assert sample(Scripted(hidden=False), [1e-4], Effort())[0]["stop"] == "latency showed"


def test_a_worker_that_dies_or_hangs_is_replaced():
    pool = Pool(1, os.getpid)
    try:
        first = pool.submit(os.getpid).result()
        with pytest.raises(FailedError, match="ValueError"):
            pool.submit(int, "x").result()
        assert pool.submit(os.getpid).result() == first
        with pytest.raises(FailedError, match="crashed: the process ended with 3"):
            pool.submit(os._exit, 3).result()
        with pytest.raises(FailedError, match="timed out"):
            pool.submit(time.sleep, 60, timeout=0.2).result()
        assert pool.submit(os.getpid).result() != first
    finally:
        pool.close()


def test_a_kernel_that_hangs_ends_its_worker():
    pytest.importorskip("torch")
    from fake_gpu import FakeGpu

    device = FakeGpu(watch=False)
    device.cuda.hung = True
    with pytest.raises(FailedError, match="timed out") as caught:
        device.wait()
    assert caught.value.fatal


def test_counts_from_ptx():
    ptx = strip_debug("""
        .reqntid 128, 2, 1
        .loc 1 2 3
        // ld.global.v4.b64 {%r1}, [%rd1];
        @%p1 ld.global.nc.v2.b32 {%r1, %r2}, [%rd1];
        st.global.b16 [%rd1], %rs1;
        bar.sync 0;
        .section .debug_info { bar.sync }
    """)
    assert count_ptx(ptx) == {
        "load_width": 8, "store_width": 2, "bulk_copies": 0, "barriers": 1, "threads": 256,
    }  # fmt: skip

import math
from functools import partial

from mini.step15_measurement import Timing, floor, sample, slowdown, summarise, wrong_versions

from .tools import close, need, same


def _wrong(**writes):
    """Each version writes some elements of an output, which ought to become [-100, 0]."""
    out = {}
    launches = {name: partial(out.update, elements) for name, elements in writes.items()}
    poison = partial(out.update, {0: math.nan, 1: math.nan})
    out.update({0: 7.0, 1: 7.0})
    return wrong_versions(launches, poison, lambda: [out[0], out[1]], [-100.0, 0.0], (0.01, 0.1))


def check_wrong_results_are_found():
    right = {0: -100.0, 1: 0.0}
    got = _wrong(
        a=right, near={0: -101.05, 1: 0.05}, low={0: -102.0, 1: 0.0}, high={0: -100.0, 1: 0.2}
    )
    hint = (
        "`tolerance` is (relative, absolute). "
        "Each element may be off, either way, by relative * abs(expected) + absolute."
    )
    same("the wrong versions", got, ["low", "high"], hint)
    hint = "Every comparison with a NaN is false: ask whether each is near, not whether it is far."
    same("a version that gives a NaN", _wrong(a={0: math.nan, 1: 0.0}), ["a"], hint)
    hint = "It inherits the last version's result, unless you call `poison` before every launch."
    same("a version that skips an element", _wrong(a=right, b={0: -100.0}), ["b"], hint)


def _sampled(rounds, took):
    """Two versions. `took(name, calls)` is a run's time, after the runs in `calls`."""
    calls = []

    def run(name):
        time = took(name, calls)
        calls.append(name)
        return time

    samples = sample({name: lambda name=name: run(name) for name in "ab"}, rounds)
    same(
        "the number of samples",
        {k: len(v) for k, v in samples.items()},
        dict.fromkeys("ab", rounds),
    )
    return samples


def check_the_first_run_is_thrown_away():
    for rounds in (1, 4):
        samples = _sampled(rounds, lambda name, calls: 1.0 if name in calls else 1000.0)
        hint = "A first launch compiles and loads: warm each version up, and drop that time."
        same("the samples", samples, {name: [1.0] * rounds for name in "ab"}, hint)


def check_a_gpu_that_slows_down_favours_neither():
    samples = _sampled(10, lambda name, calls: 100.0 + len(calls))
    gap = (sum(samples["b"]) - sum(samples["a"])) / 10
    told = f"Two equal versions differ by {gap:g} on average, as each run is slower than the last."
    need(abs(gap) < 2, f"{told}\nTake the versions in turn, one run of each in a round.")
    need(gap == 0, f"{told}\nOne always goes first: reverse the order in every other round.")


def check_an_outlier_does_not_move_the_summary():
    got = summarise([12.0, 10.0, 900.0, 11.0, 13.0, 10.0, 12.0])
    same("the median", got.median, 12.0, "One slow run drags a mean along: take the median.")
    need(10 <= got.low <= 11 and 12 <= got.high <= 13, f"{got}: low and high are the quartiles.")


def check_only_clear_differences_are_reported():
    base = Timing(99.5, 100.0, 100.5)
    same("twice the time", slowdown(base, Timing(190.0, 200.0, 210.0)), 2.0, "It is other / base.")
    same("half the time", slowdown(base, Timing(49.0, 50.0, 51.0)), 0.5, "Faster counts too.")
    for noisy in [Timing(95.0, 110.0, 130.0), Timing(70.0, 90.0, 100.0)]:
        same(f"{noisy} beside {base}", slowdown(base, noisy), None, "Their ranges overlap.")
    same("1% slower", slowdown(base, Timing(101.0, 101.0, 101.0)), None, "It is under 2%.")


def check_the_floor():
    hint = "Memory and arithmetic work at the same time, so the slower one sets the floor."
    close("floors", [floor(600, 100, 200, 100), floor(100, 800, 200, 100)], [3, 8], hint)

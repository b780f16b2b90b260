from mini.step15_measurement import Timing, floor, sample, slowdown, summarise

from .tools import close, need, same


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

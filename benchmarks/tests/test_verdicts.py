"""The verdict rule, row by row, on histories with known answers."""

from collections import Counter

import numpy as np
import pytest
from synthetic import Nights

from tilebench.judge.history import History
from tilebench.judge.statistics import find_steps, median_ratio, threshold


def judge(nights, run=None):
    history = History(nights.store)
    return {v.workload: v for v in history.judge(history.details(history.find_run(run)))}


@pytest.mark.parametrize(
    ("tonight", "verdict", "reason"),
    [
        (lambda n: [n.kernel(ratio=None, status="wrong")], "regressed", "now: wrong"),
        (lambda n: [n.kernel(reference="Triton 4")], "unclear", "no baseline against Triton 4"),
        (lambda n: [n.kernel()], "unchanged", "same code"),
        (lambda n: [n.kernel(ratio=1.2)], "unchanged", "check the machine"),
        (lambda n: n.twice(ratio=0.9), "improved", "faster"),
        (lambda n: n.twice(ratio=1.05), "regressed", "slower"),
        (lambda n: [n.kernel(ratio=1.1, code="b")], "unclear", "not confirmed"),
        (lambda n: [n.twice(ratio=1.1)[0], n.twice()[1]], "unclear", "rerun disagreed"),
        (lambda n: n.twice(ratio=1.1, stop="throttled"), "unclear", "throttled"),
        (lambda n: n.twice(ratios=[1.1] * 3), "unclear", "too few rounds"),
        (lambda n: [n.kernel(code="b", spill_bytes=8)], "regressed", "spill"),
        (lambda n: [n.kernel(code="b", registers=72)], "unclear", "more registers"),
        (lambda n: [n.kernel(code="b", instructions=410)], "unchanged", "within"),
        (lambda n: n.twice(ratios=np.linspace(0.97, 1.07, 20)), "unclear", "crosses"),
    ],
)
def test_the_rule(nights, tonight, verdict, reason):
    nights.write(nights.kernel())
    nights.write(*tonight(nights))
    found = judge(nights)["w"]
    assert found.verdict == verdict and reason in found.reason


def test_counts_are_compared_at_the_baselines_configuration(nights):
    nights.write(nights.kernel())
    other = nights.kernel(code="b", config="BLOCK=128", spill_bytes=64)
    nights.write(other, nights.kernel(kind="tuning"))
    assert judge(nights)["w"].verdict == "unchanged"
    assert History(nights.store).preferred_configs("Test GPU", ["w"]) == {
        ("w", "tinytriton"): "BLOCK=64"
    }


def test_another_gpu_or_a_comparison_is_no_baseline(nights):
    nights.write(nights.kernel(), machine="Other GPU")
    nights.write(nights.kernel(), scope="comparison")
    nights.write(*nights.twice(ratio=2))
    assert judge(nights)["w"].reason == "no baseline"


def test_small_losses_add_up_until_they_are_accepted(nights):
    for night, ratio in enumerate([1, 1.01, 1.04, 1.05, 1.06]):
        last = nights.write(*nights.twice(ratio=ratio, code=f"h{night}"))
    found = judge(nights)["w"]
    assert (found.verdict, found.baseline, found.since) == ("regressed", "c1", "c3")
    nights.store.accept(last, ["w"], "intended")
    assert judge(nights)["w"].verdict == "unchanged"
    nights.write(nights.kernel(ratio=1.06, code="new"))
    assert (judge(nights)["w"].verdict, judge(nights)["w"].baseline) == ("unchanged", "c5")
    assert judge(nights, "c4")["w"].verdict == "regressed"  # the past is not rewritten


def test_an_accepted_gain_is_still_shown_and_losing_it_is_a_regression(nights):
    nights.write(nights.kernel())
    nights.store.accept(nights.write(*nights.twice(ratio=0.8)), ["w"], "a gain")
    assert judge(nights)["w"].verdict == "improved"
    nights.write(*nights.twice(code="a"))
    assert judge(nights)["w"].verdict == "regressed"


def test_a_workload_that_leaves_the_suite_is_missed_until_accepted(nights):
    nights.write(nights.kernel(), nights.kernel("gone"))
    nights.write(nights.kernel(), scope="part")
    assert "gone" not in judge(nights)
    nights.write(nights.kernel(), about={"workloads": ["w", "gone"]}, finished=False)
    assert judge(nights)["gone"].verdict == "unclear"
    run = nights.write(nights.kernel())
    assert judge(nights)["gone"].verdict == "regressed"
    nights.store.accept(run, ["gone"], "dropped")
    nights.write(nights.kernel())
    assert "gone" not in judge(nights)


@pytest.mark.parametrize("same_code", [True, False])
def test_the_most_specific_optimisation_is_blamed(nights, same_code):
    """Without `outer`, `inner` does not apply either, so both make the slowdown vanish."""

    def table(slowdown, tag):
        hidden = "" if same_code else tag
        return [
            nights.ablation("outer", 3 / slowdown, "no-outer" + hidden),
            nights.ablation("inner", 1.3 / slowdown, "no-inner" + hidden),
            nights.ablation("other", 1.1, "no-other" + tag),
            nights.ablation("idle", None, tag),
        ]

    nights.write(nights.kernel(), *table(1, "a"))
    nights.write(*nights.twice(ratio=1.06), *table(1.06, "b"))
    assert judge(nights)["w"].optimisation == "inner"


def test_noise_is_not_a_regression_and_ten_percent_always_is(tmp_path):
    nights = Nights(tmp_path, noise=0.01, drift=0.005)
    names = [f"w{i}" for i in range(30)]
    for _ in range(5):
        nights.write(*(nights.kernel(name) for name in names))
    for ratio, allowed in ((1, {"unchanged", "unclear"}), (1.1, {"regressed"})):
        nights.write(*(row for name in names for row in nights.twice(name, ratio)))
        counts = Counter(verdict.verdict for verdict in judge(nights).values())
        assert set(counts) <= allowed and counts["unclear"] <= 10


def test_thresholds_come_only_from_runs_of_the_same_code():
    jumpy = [1, 1.04, 1.01, 1.06, 1]
    assert threshold(jumpy, "aaaaa") > 0.06
    assert threshold(jumpy, "abcde") == threshold(jumpy[:3], "aaa") == 0.02
    assert threshold(jumpy * 4 + [1, 1.001] * 16, "a" * 52) == 0.02  # old noise is forgotten


def test_the_interval_holds_the_truth():
    rng = np.random.default_rng(1)
    found = [median_ratio(rng.normal(1.5, 0.03, 20), rng.normal(1, 0.02, 20)) for _ in range(50)]
    assert sum(low <= 1.5 <= high for _, low, high in found) >= 48
    assert max(high - low for _, low, high in found) < 0.12


def test_steps_are_found_and_single_bad_nights_are_not():
    levels = np.repeat([1, 1.06, 1.07, 0.9], 100) * np.random.default_rng(0).normal(1, 0.005, 400)
    levels[40] = 1.5
    assert find_steps(levels, 0.03) == [100, 300]
    assert find_steps([1, 1, 0.8], 0.03) == [2]
    assert find_steps([1], 0.03) == []

"""Verdicts when the kernel's source has changed, on histories with known answers."""

import pytest

from tilebench.judge.history import History
from tilebench.report import trends

VERSIONS = {"triton": "3.6.0", "torch": "2.11"}


def night(nights, times, source="s1", compiler="c1", versions=(), size="n=1", call="f", **labels):
    """`times` has each contender's, and the first is under test. Its time names its code."""
    rows, subject = [], next(iter(times))
    for kind in ("kernel", "confirm"):
        for name, took in times.items():
            row = nights.kernel(ratio=took, code=f"{name}{took}", kind=kind, contender=name)
            rows.append(row | {"source": call if name == "library" else source, "size": size})
        under = next((t for name, t in times.items() if name != subject), 1)
        rows[-len(times)]["ratios"] /= under
    about = {"versions": VERSIONS | dict(versions), "compiler_digest": compiler}
    return nights.write(*rows, about=about, subject=subject, **labels)


def verdict(nights):
    history = History(nights.store)
    (found,) = history.judge(history.details(history.find_run()))
    return found


def times(ours=1.0, triton=1.0, library=1.0):
    given = {"tinytriton": ours, "triton": triton, "library": library}
    return {name: took for name, took in given.items() if took}


@pytest.mark.parametrize(
    ("tonight", "changes", "cause", "against"),
    [
        (times(1.1, 1.1), {"source": "s2"}, "kernel", "PyTorch 2.11"),
        (times(3, 3), {"source": "s2"}, "kernel", "PyTorch 2.11"),
        (times(3, 3), {}, "kernel", "PyTorch 2.11"),  # an edit that the digest misses
        (times(1.1), {}, "kernel or compiler", "Triton 3.6.0"),
        (times(1.1, 1.1, None), {"source": "s2"}, "kernel", "the clock"),
        (times(1.1, 1.1, 1.1), {"source": "s2", "call": "g"}, "kernel", "the clock"),
        (
            times(1.1, 1.1, None),
            {"source": "s2", "host": "h2"},
            "kernel",
            "the clock of another card",
        ),
        (times(1.1), {"compiler": "c2"}, "compiler", "Triton 3.6.0"),
        (times(1.1), {"source": "s2", "compiler": "c2"}, "compiler", "PyTorch 2.11"),
        (times(1.1, 1.1), {"source": "s2", "compiler": "c2"}, "kernel", "PyTorch 2.11"),
        (
            times(1.1, 0.99),
            {"source": "s2", "compiler": "c2"},
            "kernel or compiler",
            "PyTorch 2.11",
        ),
        (
            times(1.1, 1.1),
            {"compiler": "c2", "versions": {"triton": "4"}},
            "compiler",
            "PyTorch 2.11",
        ),
    ],
)
def test_a_slowdown_is_measured_against_what_has_not_changed(
    nights, tonight, changes, cause, against
):
    night(nights, times())
    night(nights, tonight, **changes)
    found = verdict(nights)
    assert (found.verdict, found.cause, found.against) == ("regressed", cause, against)
    assert found.change.value == pytest.approx(tonight["tinytriton"], 0.02)


@pytest.mark.parametrize(
    ("tonight", "changes", "expected"),
    [
        (times(0.9, 0.7), {}, "improved"),  # although it has fallen behind Triton
        (times(1.1, 1.1, 1.1), {}, "unchanged"),  # a slow day for the whole machine
        (times(1.03, 1.03, None), {"host": "h2"}, "unchanged"),
        (times(2, 2, 2), {"size": "n=2"}, "unclear"),
    ],
)
def test_an_edit_raises_no_false_alarm(nights, tonight, changes, expected):
    night(nights, times())
    night(nights, tonight, source="s2", **changes)
    assert verdict(nights).verdict == expected


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"source": "s2"}, "kernel"), ({"versions": {"triton": "4", "torch": "3"}}, "compiler")],
)
def test_upstream_can_be_under_test(nights, changes, cause):
    night(nights, times(None))
    night(nights, times(None, 1.1), **changes)
    found = verdict(nights)
    assert (found.verdict, found.cause, found.baseline) == ("regressed", cause, "c1")


@pytest.mark.parametrize(("triton", "cause"), [(1.1, "kernel"), (1.0, "compiler")])
def test_a_baseline_from_before_sources_were_recorded_still_serves(nights, triton, cause):
    night(nights, times(), source="", compiler="", size="", call="")
    night(nights, times(1.1, triton))
    assert (verdict(nights).verdict, verdict(nights).cause) == ("regressed", cause)


def test_the_same_code_on_a_larger_grid_is_not_the_same(nights):
    nights.write(nights.kernel(source="s1", grids="8x1x1"))
    nights.write(*nights.twice(ratio=2, code="a", source="s2", grids="16x1x1"))
    assert verdict(nights).verdict == "regressed"


def test_the_history_shows_an_edit_that_slows_both_compilers(nights):
    for took, source in ((1, "s1"), (1, "s1"), (1.2, "s2"), (1.2, "s2")):
        run = night(nights, times(took, took), source)
    assert verdict(nights).since == "c3"
    history = History(nights.store)
    (step,) = trends.step_table(trends.histories(history, history.details(run))).rows
    assert step[2:5] == ["c2", "c3", "edited"]

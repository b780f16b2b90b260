"""The cases in spec/optimisations reach the optimisations that they are meant to test."""

from pathlib import Path

import pytest

import tinytriton
from tilespec import Instance, load_cases
from tilespec.backends.host import Cpu, Simulator
from tilespec.judging import judge

FOLDER = Path(__file__).parents[2] / "spec" / "optimisations"
CASES = [case for path in sorted(FOLDER.glob("*.yaml")) for case in load_cases(path)]


def verdicts(case, combination, optimisation, backend=Simulator):
    """Which of applied (True) and missed (False) the launched variant remarks."""
    events = []
    with tinytriton.observe(events.append):
        verdict = judge(Instance(case, combination), backend())
    assert verdict.status == "passed", verdict.message
    remarks = events[-1].kernel.remarks
    return {remark.applied for remark in remarks if remark.optimisation == optimisation}


@pytest.mark.parametrize(
    ("backend", "optimisation"),
    [(backend, name) for backend in (Simulator, Cpu) for name in backend().optimisations()],
)
def test_some_case_applies_each_optimisation(backend, optimisation):
    assert any(
        True in verdicts(case, combination, optimisation, backend)
        for case in CASES
        if f"optimise.{optimisation}" in case.spec.covers
        for combination in case.combinations()
    )


@pytest.mark.parametrize(
    "case", [case for case in CASES if "box" in case.spec.params], ids=lambda case: case.title
)
def test_bulk_copies_are_refused_exactly_where_a_condition_is_broken(case):
    optimisation = case.spec.covers[0].removeprefix("optimise.")
    for combination in case.combinations():
        found = verdicts(case, combination, optimisation)
        assert (found == {True}) if combination.params["box"] else (False in found), combination

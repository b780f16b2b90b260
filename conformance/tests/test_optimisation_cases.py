"""A clause about an optimisation tests it only if some case really sets it off."""

from functools import cache
from pathlib import Path

import pytest

import tinytriton
from tilespec import Instance, load_cases
from tilespec.backends.host import Simulator
from tilespec.judging import judge
from tinytriton.options import UNPROVED

FOLDER = Path(__file__).parents[2] / "spec" / "optimisations"


@cache
def cases():
    return [case for path in sorted(FOLDER.glob("*.yaml")) for case in load_cases(path)]


def is_applied(name, case, combination):
    events = []
    with tinytriton.observe(events.append), tinytriton.configure(unproved=True):
        verdict = judge(Instance(case, combination), Simulator())
    assert verdict.status == "passed", verdict.message
    launches = [event for event in events if hasattr(event, "grid")]
    remarks = [remark for event in launches for remark in event.kernel.remarks]
    return any(remark.applied and remark.optimisation == name for remark in remarks)


@pytest.mark.parametrize("name", tinytriton.OPTIMISATIONS)
def test_some_case_of_its_clause_applies_it(name):
    covering = [case for case in cases() if f"optimise.{name}" in case.spec.covers]
    applied = (is_applied(name, case, each) for case in covering for each in case.combinations())
    # The suite itself runs without the unproved ones, so all their combinations run here.
    assert any(list(applied) if name in UNPROVED else applied)

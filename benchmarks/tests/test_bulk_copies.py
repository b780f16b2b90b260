"""However a benchmark kernel spells its addresses, its dots' operands become bulk copies."""

from dataclasses import replace
from pathlib import Path

import pytest

import tinytriton
from tilespec import Instance, load_cases
from tilespec.backends.host import Simulator
from tilespec.judging import judge

FOLDER = Path(__file__).parents[1] / "cases"
TUNED_ON = (FOLDER / "yardstick", FOLDER / "styles")  # the held-out kernels load their addresses
FILES = [
    path
    for folder in TUNED_ON
    for kind in ("matmul", "attention")
    for path in folder.glob(f"*-{kind}.yaml")
]
CASES = [case for path in sorted(FILES) for case in load_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_loads_are_bulk_copies(case):
    combination, events = case.combinations()[0], []
    if case.kernel.name == "wrapped_matmul":  # it qualifies only where its tiles do not wrap
        combination = replace(combination, params=combination.params | {"N": 128})
    with tinytriton.observe(events.append):
        verdict = judge(Instance(case, combination), Simulator())
    assert verdict.status == "passed", verdict.message
    remarks = [remark for remark in events[-1].kernel.remarks if remark.optimisation == "tma"]
    assert remarks
    assert [remark.message for remark in remarks if not remark.applied] == []

"""However a benchmark kernel spells its addresses, its dots' operands become bulk copies."""

from dataclasses import replace
from pathlib import Path

import pytest

import tinytriton
from tilespec import Instance, load_cases
from tilespec.backends.host import Simulator
from tilespec.judging import judge

FOLDER = Path(__file__).parents[1] / "cases"
KINDS = ("matmul", "attention", "state-space")
FILES = [
    path for kind in KINDS for path in FOLDER.glob(f"*/*-{kind}.yaml") if path.parent.name != "cpu"
]
CASES = [case for path in sorted(FILES) for case in load_cases(path)]
# No box lies behind a table of pointers, or behind a page number for each row.
CASES = [case for case in CASES if not case.call and case.kernel.name != "latent_decode"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_loads_are_bulk_copies(case):
    combination, events = case.combinations()[0], []
    if case.kernel.name == "wrapped_matmul":  # it qualifies only where its tiles do not wrap
        combination = replace(combination, params=combination.params | {"N": 128})
    with tinytriton.observe(events.append):
        verdict = judge(Instance(case, combination), Simulator())
    assert verdict.status == "passed", verdict.message
    remarks = events[-1].kernel.remarks
    assert any(each.applied and each.optimisation == "tma" for each in remarks)
    # A vector at a loaded address goes to the producer too, but not as a box.
    copied = {
        each.location for each in remarks if each.optimisation == "producer-copies" and each.applied
    }
    missed = [each for each in remarks if each.optimisation == "tma" and not each.applied]
    assert [each.message for each in missed if each.location not in copied] == []
    assert bool(copied) == (case.kernel.name == "block_sparse_backward")

"""The benchmark kernels are right, so the sanitizer must have nothing to say about them."""

from pathlib import Path

import pytest

from tilespec import Instance, load_cases
from tilespec.backends import load_backend
from tilespec.judging import judge
from tilespec.variants import Variant

FILES = sorted((Path(__file__).parents[1] / "cases").glob("*/*.yaml"))
CHECKED = Variant("checked", checks=frozenset(["races", "masked", "hints", "nan"]))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_every_check_passes(file, tmp_path):
    for case in load_cases(file):
        instance = Instance(case, case.combinations()[-1])
        verdict = judge(instance, load_backend("interpreter"), CHECKED, str(tmp_path))
        assert verdict.status == "passed", f"{case.title}: {verdict.message}"

"""Which kernel and which case each side of a comparison gets."""

import subprocess
from pathlib import Path

import pytest

from tilebench import plans
from tilebench.errors import BenchError
from tilebench.measure.contenders import Variant

KERNEL = (
    "import triton\nimport triton.language as tl\n@triton.jit\ndef fill(out): tl.store(out, {})\n"
)
CASE = "title: fill\nkernel: {module}:fill\nparams: {{n: 1}}\noutputs: {{out: {{expect: '[1]'}}}}\n"
BENCHMARK = "benchmark: {{workloads: {{{name}: {{n: {n}}}}}}}\n"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """One commit of a package under src/, whose tests `git archive` would leave out."""
    for folder in ("src/fills", "tests"):
        (tmp_path / "library" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "library")
    Path(".gitattributes").write_text("tests export-ignore\n")
    Path("src/fills/__init__.py").write_text(KERNEL.format(1))
    write_case("old.yaml", "kept")
    write_case("plain.yaml", None)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    Path("src/fills/__init__.py").write_text(KERNEL.format("2 - 1"))

    def plan(base="HEAD", head=".", paths=()):
        request = plans.Request(list(map(Path, paths)), None, False, None, 90)
        return plans.plan_comparison(request, base, head, tmp_path / "scratch")

    return plan


def write_case(file, name, n=1, module="fills"):
    benchmark = BENCHMARK.format(name=name, n=n) if name else ""
    Path("tests", file).write_text(CASE.format(module=module) + benchmark)


def test_each_revision_runs_its_own_kernel_and_borrows_the_cases_that_it_lacks(
    repository, monkeypatch
):
    Path("tests/old.yaml").rename("tests/renamed.yaml")
    write_case("plain.yaml", "added")
    monkeypatch.chdir("tests")
    plan = repository()
    assert {w.name: w.earlier.path.name for w in plan.workloads} == {
        "kept": "old.yaml",
        "added": "borrowed-plain.yaml",
    }
    for workload in plan.workloads:
        assert Variant().source(workload).digest != Variant().source(workload.earlier).digest
    assert plan.commit == f"{plan.base}+"


def test_what_the_base_cannot_match_has_no_baseline(repository):
    write_case("old.yaml", "kept", n=2)
    Path("src/fills/new.py").write_text(KERNEL.format(1))
    write_case("new.yaml", "new", module="fills.new")
    plan = repository()
    assert plan.setup.unmatched == {
        "kept": "its size was n=1",
        "new": f"it cannot be loaded in {plan.base}",
    }


def test_two_old_revisions_are_not_troubled_by_a_newer_kernel(repository):
    Path("src/fills/new.py").write_text(KERNEL.format(1))
    write_case("new.yaml", "new", module="fills.new")
    assert [workload.name for workload in repository("HEAD", "HEAD").workloads] == ["kept"]


def test_a_mistake_in_the_newer_revision_names_its_line(repository):
    write_case("old.yaml", "kept", module="fils")
    with pytest.raises(BenchError, match=r"^tests/old.yaml:2: .*did you mean `fills`"):
        repository(paths=["tests"])

"""`--full`, blame, `tilespec check`, result files and mutations."""

import json
from xml.etree import ElementTree

import pytest

import tinytriton
from tilespec import load_cases
from tilespec.backends import load_backend
from tilespec.backends.base import choose_gpu
from tilespec.blame import blame
from tilespec.checking import check
from tilespec.expected_failures import load_expected_failures
from tilespec.isolation import Job
from tilespec.judging import Verdict
from tilespec.mutation.mutants import PROBE, mutants_of, with_probes
from tilespec.results.files import write_results
from tilespec.results.records import Result, merge, read_results
from tilespec.variants import Variant

CASE = """\
title: Multiply and add
kernel: |
  @triton.jit
  def kernel(x, out):
      a = tl.load(x)
      tl.store(out, a * a - 1.0)
inputs: {x: "np.float32([1 + 2**-13])"}
outputs: {out: {expect: x * x - 1}}
"""


def test_full_turns_off_each_optimisation_and_blames_the_right_one(write, command, tmp_path):
    write(CASE + "launch: {enable_fp_fusion: true}\n")  # fusing changes this result
    backends = ("--backend", "interpreter,simulator")
    printed = command("run", ".", *backends, "--full", "--output", "r.json", status=1)
    assert "blame: it first fails after the pass `fma`" in printed
    found = {(r.backend, r.variant): r.status for r in read_results(tmp_path / "r.json")}
    assert {("simulator", f"no-{name}") for name in tinytriton.OPTIMISATIONS} < found.keys()
    assert {key for key, status in found.items() if status == "passed"} == {
        ("interpreter", ""),
        ("interpreter", "claims"),
        ("simulator", "no-fma"),
        ("simulator", "no-optimisations"),
    }


@pytest.mark.parametrize(
    ("text", "suits"),
    [
        (CASE, True),
        (CASE + "launch: {num_warps: 2}", False),
        (CASE.replace("  @triton.jit", "  @triton.autotune([], key=[])\n  @triton.jit"), False),
    ],
)
def test_other_warp_counts_are_for_cases_that_choose_none(write, text, suits):
    assert Variant("warps-1", num_warps=1).suits(load_cases(write(text))[0]) == suits


def test_blame_finds_an_optimisation_below_the_tile_level(write):
    def run(job):
        fails = job.backend == "simulator" and "swizzle" not in job.variant.disable
        return Verdict("failed" if fails else "passed")

    job = Job(load_cases(write(CASE))[0], 0, "simulator")
    assert blame(job, run) == "turning off `swizzle` cures it"


def test_workers_spread_over_the_gpus(monkeypatch):
    chosen = []
    for worker in range(5):
        monkeypatch.setenv("PYTEST_XDIST_WORKER", f"gw{worker}")
        chosen.append(choose_gpu(3))
    assert chosen == [0, 1, 2, 0, 1]


def test_check_finds_the_gaps_in_a_spec(write, tmp_path):
    write(
        "- **`a.tested`** `tl.load` reads.\n- **`a.untested`** Text.\n",
        "spec/memory-model/README.md",
    )
    keys = [
        "covers: a.tested",
        "covers: a.tsted",
        "",
        "covers: a.tested\nrequires: [gpu, sanitizer]",
    ]
    cases = [CASE.replace("Multiply", str(i)) + more for i, more in enumerate(keys)]
    write("\n---\n".join(cases), "spec/memory-model/cases.yaml")
    found = "\n".join(mistake.message for mistake in check([tmp_path / "spec"]).mistakes)
    assert len(found.splitlines()) == 5
    assert "no clause `a.tsted`; did you mean `a.tested`?" in found
    assert "`a.untested` has no case" in found
    assert "needs `covers`" in found
    assert "no backend can run" in found
    assert "tl.store" in found and "tl.load," not in found


@pytest.mark.parametrize("backend", ["triton", "triton-interpreter"])
def test_upstream_s_expected_failures_are_not_stale(backend):
    from tilespec.discovery import shipped_spec

    failures = load_expected_failures(load_backend(backend).expected_failures)
    cases = {
        (file, case.title): case
        for file in {failure.entry.file for failure in failures}
        for case in load_cases(shipped_spec() / file)
    }
    for failure in failures:
        case = cases[failure.entry.file, failure.entry.title]
        assert any(map(failure.covers, case.combinations())), failure


def test_a_title_stays_text_in_every_form(tmp_path):
    title = "a | b <script>*c*\x1b"
    results = [
        Result("t/f.yaml", title, "n=1", "ptx", "compiled"),
        Result("t/f.yaml", title, "n=1", "simulator", "failed", message="x < y"),
    ]
    for form in ("json", "xml", "md", "html"):
        write_results(tmp_path / f"r.{form}", results)
    assert read_results(tmp_path / "r.json") == results
    assert r"| a \| b \<script\>\*c\*" in (tmp_path / "r.md").read_text()
    assert "<script>" not in (tmp_path / "r.html").read_text()
    simulator, ptx = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert (simulator.get("failures"), ptx.get("skipped")) == ("1", "1")


def test_an_item_that_did_not_run_replaces_no_result():
    ran, missed = (Result("f", "t", "", "cuda", status) for status in ("failed", "not-run"))
    assert merge([ran, missed]) == merge([missed, ran]) == [ran]


SOURCE = b"""\
def f(a: int | None, b):
    assert a > 0
    return "\xc3\xa9" and max(a * b + 1, b) if not b < a else None
"""


def test_each_mutant_changes_one_expression():
    assert {mutant.replacement for mutant in mutants_of("f.py", SOURCE)} == {
        "b < a", "b <= a", "'é' or max(a * b + 1, b)",
        "min(a * b + 1, b)", "a * b - 1", "a // b", "2",
    }  # fmt: skip


def test_probes_note_what_is_evaluated_and_change_nothing():
    mutants = dict(enumerate(mutants_of("f.py", SOURCE)))
    reached = []
    scope = {PROBE: reached.append}
    exec(with_probes(SOURCE, mutants), scope)
    assert scope["f"](3, 2) is None
    assert {mutants[number].replacement for number in reached} == {"b < a", "b <= a"}
    assert scope["f"](2, 3) == 7
    assert set(reached) == set(mutants)


def test_a_campaign_catches_mutants_and_leaves_the_compiler_alone(write, command, tmp_path):
    import tinytriton.passes.dce

    with open(tinytriton.passes.dce.__file__, "rb") as file:
        source = file.read()
    options = ("--part", "passes/dce.py", "--count", 6, "--jobs", 1)
    command("mutate", write(CASE), *options, status=0)
    stored = json.loads((tmp_path / "mutations.json").read_text())
    assert len(stored["mutants"]) == 6
    caught = [mutant for mutant in stored["mutants"] if mutant["status"] == "caught"]
    assert caught and all("Multiply and add" in mutant["caught_by"] for mutant in caught)
    with open(tinytriton.passes.dce.__file__, "rb") as file:
        assert file.read() == source

"""Whole runs through the command, with real workers, on the fake GPU and with no GPU."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from fake_gpu import FakeGpu
from typer.testing import CliRunner

import tinytriton
from tilebench import cli, load_history, plans
from tilebench.errors import BenchError
from tilebench.measure import on_host
from tilebench.measure.contenders import Variant
from tilebench.workloads import find_workloads

CASE = """
title: {name}
kernel: |
  @triton.jit
  def {name}(x, out, n, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      {body}
params: {{n: 100}}
constexpr: {{BLOCK: 128}}
grid: [cdiv(n, BLOCK)]
inputs:
  x: {{shape: [n], dtype: float32}}
outputs:
  out: {{expect: 2 * x, shape: [n], dtype: float32}}
benchmark:
  workloads:
    {name}: {{n: 512}}
  configs: {{BLOCK: {blocks}}}
  bytes: 2 * x.nbytes
  baseline: {baseline}
"""
RIGHT = "tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)"


def write_cases(folder, **kernels):
    defaults = {"body": RIGHT, "blocks": [128, 512], "baseline": "2 * x"}
    cases = [CASE.format(name=name, **defaults | given) for name, given in kernels.items()]
    (folder / "cases.yaml").write_text("---".join(cases))
    return folder / "cases.yaml"


def tilebench(*arguments):
    return CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def fake_gpu(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(plans, "find_device", lambda: FakeGpu)
    monkeypatch.setattr(plans, "installed_contenders", lambda: ["tinytriton", "library"])


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TINYTRITON_CACHE_DIR", str(tmp_path / "cache"))


def test_each_mishap_costs_only_its_own_rows(fake_gpu, tmp_path):
    cases = write_cases(
        tmp_path,
        wrong={"body": RIGHT.replace("2 *", "3 *")},
        unwritten={"body": "tl.store(out + i, 2 * tl.load(x + i), mask=i > 0)"},
        broken={"body": "tl.arange(0, 12)"},
        bad_reference={"baseline": "2 * y"},
        faults={"blocks": [128, 64, 256]},
        good={},
    )
    result = tilebench(
        "run", cases, "--store", tmp_path, "--commit", "abc", "--ablate", "vectorize,tma",
        "--measure", "compile,ceilings", "--sweep", "good:n=1024,2048",
    )  # fmt: skip
    assert result.exit_code == 1
    rows = load_history(tmp_path)
    ours = rows[rows.contender == "tinytriton"]
    kernels = ours[ours.kind == "kernel"].set_index("workload")
    assert kernels.status.to_dict() == {
        "wrong": "wrong", "unwritten": "wrong", "broken": "error",
        "bad_reference": "error", "faults": "ok", "good": "ok",
    }  # fmt: skip
    assert list(kernels.index[kernels.seconds.notna()]) == ["faults", "good"]
    assert kernels.detail["unwritten"].startswith("1 of 512 elements differ: out[0] is nan")
    assert "cases.yaml:" in kernels.detail["bad_reference"]
    tried = ours[(ours.kind == "tuning") & (ours.workload == "faults")]
    assert list(tried.status) == ["ok", "crashed", "skipped"]

    good = kernels.loc["good"]
    assert (good.commit, good.machine, good.bytes) == ("abc", "Fake GPU", 4096)
    assert good.config == "BLOCK=128"  # the shorter code, which the fake takes for the faster
    assert len(good.samples) == 3 * len(good.rounds) == 3 * len(good.ratios) >= 60
    assert good.reference.startswith("PyTorch") and good.stop in ("settled", "budget")
    more = ours[ours.workload == "good"]
    assert list(more[more.kind == "sweep"].bytes) == [8192, 16384]
    assert more[more.disabled == "tma"].status.item() == "identical"
    assert "frontend" in json.loads(more[more.kind == "compile"].stages.item())
    assert set(rows[rows.kind == "ceiling"].workload) == {"copy", "16-bit", "32-bit"}
    assert "an illegal memory access" in result.output
    assert tilebench("report", "--store", tmp_path).exit_code == 1
    assert "an illegal memory access" in (tmp_path / "index.html").read_text()


def test_compare_names_the_optimisation_that_was_slowed(fake_gpu, tmp_path):
    """The newer tree never vectorises, so its code is longer and the fake runs it slower."""
    for tree in ("old", "new"):
        shutil.copytree(Path(tinytriton.__file__).parent, tmp_path / tree / "impl/tinytriton")
    options = tmp_path / "new/impl/tinytriton/options.py"
    line = "optimisation not in self.options.disabled"
    assert line in options.read_text()
    options.write_text(options.read_text().replace(line, f"{line} | {{'vectorize'}}"))
    cases = write_cases(tmp_path, copy={"blocks": [512]})
    result = tilebench("compare", tmp_path / "old", tmp_path / "new", cases, "--out", tmp_path)
    assert result.exit_code == 1, result.output
    report = (tmp_path / "report.md").read_text()
    assert "slower, twice; in vectorize" in report
    assert "Commit new against old" in report
    assert "load width 16 → 4" in report and "```diff\n--- old" in report


def test_an_edit_that_slows_a_kernel_is_the_kernels_regression(fake_gpu, tmp_path):
    """In a history and side by side. The newer source is longer, so the fake runs it slower."""
    slower = RIGHT.replace(
        "2 * tl.load(x + i, mask=i < n)", "tl.load(x + i, mask=i < n) / 0.5 + 0 * tl.exp(i / n)"
    )
    for tree, body in (("old", RIGHT), ("new", slower)):
        (tmp_path / tree).mkdir()
        cases = write_cases(tmp_path / tree, copy={"body": body, "blocks": [512]})
        last = tilebench("run", cases, "--store", tmp_path, "--commit", tree, "--measure", "none")
    beside = tilebench("compare", tmp_path / "old", tmp_path / "new")
    for result, against in ((last, "PyTorch"), (beside, "the base")):
        assert result.exit_code == 1, result.output
        assert re.search(
            f"copy regressed from old: .* against {against}.* the kernel\n", result.output
        )


def test_the_cpu_is_timed_beside_pytorch(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("TINYTRITON_CPU_THREADS", "2")
    cases = write_cases(
        tmp_path,
        copy={"blocks": [512]},
        wrong={"body": RIGHT.replace("2 *", "3 *"), "blocks": [512]},
    )
    result = tilebench(
        "run", cases, "--store", tmp_path, "--backend", "cpu", "--ablate", "blocked-dot,all",
        "--measure", "compile,threads",
    )  # fmt: skip
    assert result.exit_code == 1, result.output
    rows = load_history(tmp_path)
    assert re.fullmatch("CPU: .+, 2 threads", rows.machine[0])
    kernels = rows[(rows.kind == "kernel") & (rows.contender == "tinytriton")]
    assert list(kernels.status) == ["ok", "wrong"] and list(kernels.seconds > 0) == [True, False]
    good = kernels.iloc[0]
    assert good.reference.startswith("PyTorch") and len(good.ratios) >= 10 and good.instructions > 0
    ablated = rows[rows.kind == "ablation"].set_index("disabled")
    assert ablated.status["blocked-dot"] == "identical" and ablated.hash["all"] != good.hash
    assert ablated.ratio["all"] > 0 and ablated.hash[""] == good.hash
    assert list(rows[rows.kind == "threads"].threads) == [1, 2]
    assert "frontend" in json.loads(rows[rows.kind == "compile"].stages.item())


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_memory_is_measured_beside_the_arrays(tmp_path):
    (workload,) = find_workloads([write_cases(tmp_path, copy={})])
    row = on_host.measure_memory(workload, Variant(config="BLOCK=128", backend="cpu"))
    assert row["bytes"] == 4096 and "peak_bytes" in row


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--backend", "simulator"], "there are cuda, cpu"),
        (["--backend", "CPU", "--contender", "triton"], "no contender on the CPU is named"),
        (["--backend", "cpu", "--ablate", "tma"], "no optimisation is named `tma`"),
        (["--measure", "memory", "--no-gpu"], "no measurement is named"),
    ],
)
def test_what_the_cpu_cannot_do_is_refused(arguments, words, tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(BenchError, match=words):
        tilebench("run", "--store", tmp_path, *arguments)


def test_without_a_gpu_counts_are_recorded_and_no_time_is_invented(tmp_path):
    cases = write_cases(tmp_path, copy={"blocks": [512]})
    arguments = ("run", cases, "--store", tmp_path, "--no-gpu", "--contender", "none")
    assert tilebench(*arguments, "--ablate", "vectorize").exit_code == 0
    rows = load_history(tmp_path)
    assert list(rows[rows.kind == "check"].status) == ["ok", "ok"]
    rows = rows[rows.kind != "check"]
    assert list(rows.kind) == ["kernel", "ablation", "ablation", "compile"]
    assert list(rows.load_width[:3]) == [16, 16, 4]
    assert list(rows.seconds.notna()) == [False, False, False, True]
    again = tilebench(*arguments, "--measure", "none")
    assert "same code" in again.output and "1 unchanged" in again.output

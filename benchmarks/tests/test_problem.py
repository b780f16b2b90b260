"""A workload's tensors and its comparison, in this process on the fake GPU."""

import dataclasses

import numpy as np
import pytest
from fake_gpu import FakeGpu

from tilebench.measure import compiling, on_device
from tilebench.measure.contenders import Variant
from tilebench.measure.cpu_device import CpuDevice
from tilebench.measure.launches import watch_ours
from tilebench.measure.placeholders import Sketch, sketch
from tilebench.measure.torch_problem import compare
from tilebench.measure.workers import FailedError
from tilebench.workloads import HELD_OUT, SUITES, find_workloads

torch = pytest.importorskip("torch")
SMALL = {"n": 5003, "rows": 70, "cols": 200, "classes": 2501, "heads": 2, "batch": 2}
SMALL |= {"M": 72, "N": 80, "K": 256, "length": 128}


@pytest.fixture
def device(monkeypatch):
    made = FakeGpu(watch=False)
    monkeypatch.setattr(on_device, "_device", made, raising=False)
    return made


def shrunk(workload):
    sizes = [(name, SMALL[name]) for name in workload.case().spec.params if name in SMALL]
    return dataclasses.replace(workload, params=tuple(sizes))


@pytest.mark.parametrize("workload", find_workloads(), ids=lambda workload: workload.name)
def test_shipped_references_agree_with_the_kernels(workload, device):
    assert isinstance(sketch(workload), Sketch)  # or its inputs would be drawn on the host
    problem = device.load(shrunk(workload))
    assert problem.facts()["bytes"] > 0 and problem.expected
    variant = Variant(config=next(iter(workload.configs())))
    digests = problem.baseline_digest(), variant.source(workload).digest
    problem.poison()
    assert "elements differ" in problem.mismatch()
    problem.job(variant).launch()
    assert problem.mismatch() == ""
    assert digests == (problem.baseline_digest(), variant.source(workload).digest)


@pytest.mark.parametrize("workload", find_workloads(SUITES["cpu"]), ids=lambda each: each.name)
def test_the_cpus_references_agree_with_the_kernels(workload):
    assert isinstance(sketch(workload), Sketch)
    problem = CpuDevice().load(shrunk(workload))
    problem.poison()
    assert "elements differ" in problem.mismatch()
    problem.job(Variant(config=next(iter(workload.configs())), backend="cpu")).launch()
    assert problem.mismatch() == ""
    assert problem.baseline()().shape == next(iter(problem.expected.values())).shape


@pytest.mark.parametrize("workload", find_workloads([HELD_OUT]), ids=lambda workload: workload.name)
def test_held_out_references_agree_with_the_kernels(workload, device):
    assert isinstance(sketch(workload), Sketch)
    own = workload.case().combinations()[0].params
    problem = device.load(dataclasses.replace(workload, params=tuple(own.items())))
    assert problem.facts()["bytes"] > 0 and problem.expected
    problem.poison()
    assert "elements differ" in problem.mismatch()
    problem.job(Variant(config=next(iter(workload.configs())))).launch()
    assert problem.mismatch() == ""


def test_inputs_that_depend_on_random_values_are_made_on_the_host(tmp_path, device):
    (tmp_path / "case.yaml").write_text("""
title: Normalise
kernel: |
  @triton.jit
  def normalise(tail, top, out, signs):
      i = tl.arange(0, 64)
      tl.store(out + i, tl.load(tail + 2 * i) / top, mask=i < 60)
      tl.store(signs + i, tl.load(tail + 2 * i) < 0)
inputs:
  x: {shape: [129], dtype: float32}
  tail: x[1::2]
  top: float(x.max())
outputs:
  out: {expect: tail / top, mask: np.arange(64) < 60, tolerance: {ulp: 4}}
  signs: {check: signs == (tail < 0), shape: [64], dtype: int8}
benchmark:
  workloads: {normalise: {}}
""")
    problem = device.load(*find_workloads([tmp_path]))
    assert problem.tensors["x"].max() == problem.instance.inputs["top"]
    assert problem.tensors["tail"].data_ptr() == problem.tensors["x"].data_ptr() + 4
    problem.poison()
    assert "60 of 64" in problem.mismatch() and "signs fails its `check`" in problem.mismatch()
    problem.job(Variant()).launch()
    assert problem.mismatch() == ""


@pytest.mark.parametrize("fresh", [False, True])
def test_launches_are_timed_on_the_same_or_on_fresh_buffers(device, fresh, monkeypatch):
    monkeypatch.setattr(on_device, "LAUNCH_ROUNDS", 3)
    monkeypatch.setattr(on_device, "CALLS_PER_ROUND", 2)
    workload, seen = shrunk(*find_workloads(patterns=["add-f32"])), []

    class Spy:
        def __getitem__(self, grid):
            return lambda x, y, out, n, **named: seen.append(x.data_ptr())

    monkeypatch.setattr(Variant, "kernel", lambda *_: Spy())
    variants = [Variant(config=next(iter(workload.configs()))), Variant("library", "")]
    rows = on_device.time_launches(workload, variants, fresh)
    assert [len(row["rounds"]) for row in rows] == [2, 2]
    assert len(seen) == 6 and len(set(seen)) == (6 if fresh else 1)


def test_configs_replace_an_autotuner_and_heuristics_stay(tmp_path, device):
    (tmp_path / "case.yaml").write_text("""
title: Wrapped
kernel: |
  @triton.autotune([triton.Config({"A": 1}), triton.Config({"A": 2})], key=[])
  @triton.heuristics({"B": lambda arguments: 10 * arguments["A"]})
  @triton.jit
  def wrapped(out, A: tl.constexpr, B: tl.constexpr):
      tl.store(out, A + B)
outputs:
  out: {expect: [33], dtype: int32}
benchmark:
  workloads: {wrapped: {}}
  configs: {A: 3}
""")
    workload, variant = *find_workloads([tmp_path]), Variant(config="A=3")
    assert on_device.check(workload, variant)["status"] == "ok"
    assert "frontend" in on_device.time_cold_compile(workload, variant)["stages"]


INF, NAN = float("inf"), float("nan")


@pytest.mark.parametrize(
    ("got", "wanted", "terms", "right"),
    [
        (1 + 2**-10, 1, {"ulp": 1}, True),
        (1 + 2**-9, 1, {"ulp": 1}, False),
        (2**-24, 0, {"ulp": 1}, True),
        (2**-23, 0, {"ulp": 1}, False),
        (1 + 2**-10, 1, {}, False),
        (101, 100, {"rtol": 0.011}, True),
        (102, 100, {"rtol": 0.01, "atol": 0.5}, False),
        (NAN, NAN, {}, True),
        (NAN, 1, {"atol": INF}, False),
        (INF, INF, {}, True),
        (1, INF, {"rtol": 1}, False),
    ],
)
def test_comparison(got, wanted, terms, right):
    actual, expected = (torch.tensor([0, x], dtype=torch.float16) for x in (got, wanted))
    found = compare(torch, "x", actual, expected, {"ulp": 0, "rtol": 0, "atol": 0} | terms)
    assert (found == "") == right


LIBRARY = """
import numpy as np
import torch
import triton
import triton.language as tl

from .helpers import double

def clear(arguments):
    arguments["out"].zero_()

@triton.autotune(
    [triton.Config({"BLOCK": block}, pre_hook=clear) for block in (16, 32, 64)],
    key=[],
    prune_configs_by={"early_config_prune": lambda configs, *_, **__: configs[1:]},
)
@triton.jit
def total(pair, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out, tl.sum(double(tl.load(pair[0] + i)) + tl.load(pair[1] + i)))

@triton.jit
def scale(x, out, factor):
    tl.store(out + tl.arange(0, 64), factor * tl.load(x + tl.arange(0, 64)))

class Triple(torch.autograd.Function):
    @staticmethod
    def forward(context, x, slope):
        context.slope, out = slope, torch.empty_like(x)
        scale[(1,)](x, out, 3.0)
        return out

    @staticmethod
    def backward(context, grad):
        scale[(1,)](grad, grad, context.slope)
        return grad, None

def triple(x: torch.Tensor, slope):
    return Triple.apply(x, slope)

def right_triple(x: torch.Tensor):
    return 3 * x

def make(n):
    return {"x": np.arange(n, dtype=np.float32)}
"""
LIBRARY_CASES = """
title: Total
kernel: library.kernels:total
params: {n: 64}
grid: [n // BLOCK]
inputs:
  from: library.kernels:make
  y: stored.npz:y
  pair: (x, y)
outputs:
  out: {expect: (2 * x + y).sum(keepdims=True)}
benchmark:
  workloads: {total: {}}
---
title: Triple
call: library.kernels:triple
constexpr: {slope: 3.0}
inputs:
  x: {shape: [64], dtype: float32}
outputs:
  out: {expect: "library.kernels:right_triple"}
gradients: [x]
benchmark:
  workloads: {triple: {}}
  configs: {slope: [3.0, 2.0]}
"""


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/__init__.py").touch()
    (tmp_path / "library/kernels.py").write_text(LIBRARY)
    (tmp_path / "library/helpers.py").write_text(
        "import triton\n@triton.jit\ndef double(x): return 2 * x\n"
    )
    np.savez(tmp_path / "stored.npz", y=np.ones(64, np.float32))
    (tmp_path / "cases.yaml").write_text(LIBRARY_CASES)
    return tmp_path


def test_a_librarys_autotuner_hooks_and_inputs_work_in_a_benchmark(library, device):
    (workload,) = find_workloads([library], ["total"], library)
    pruned, *kept = (Variant(config=config) for config in workload.configs())
    with pytest.raises(FailedError, match="skipped: early_config_prune"):
        compiling.precompile(workload, pruned, 90)
    rows = [on_device.check(workload, variant) for variant in kept]
    assert [(row["status"], row["grids"]) for row in rows] == [("ok", "2x1x1"), ("ok", "1x1x1")]
    assert compiling.precompile(workload, kept[0], 90)["source"] == rows[0]["source"]


@pytest.mark.parametrize("more", ["", "  baseline: library.kernels:right_triple"])
def test_a_host_function_is_checked_and_timed_with_its_backward_pass(library, device, more):
    (library / "cases.yaml").write_text(LIBRARY_CASES + more)
    (workload,) = find_workloads([library], ["triple"], library)
    right, wrong = (Variant(config=config) for config in workload.configs())
    row = on_device.check(workload, right)
    assert (row["status"], row["grids"]) == ("ok", "1x1x1 1x1x1")
    assert compiling.precompile(workload, right, 90)["source"] == row["source"]
    assert "elements differ: x.grad[" in on_device.check(workload, wrong)["detail"]
    with watch_ours("tinytriton") as launched:
        device.load(workload).job(right).launch()
    assert len(launched) == 2

"""The gate without a GPU, in this process: real kernels, each edited in one way."""

import importlib.util
import itertools
import linecache

import pytest

from tilebench.judge.losses import find_losses
from tilebench.measure import checks, compiling
from tilebench.measure.contenders import Variant
from tilebench.workloads import find_workloads

KERNELS = '''
import triton
import triton.language as tl

FACTOR = tl.constexpr(2)


@triton.jit
def scaled(v):
    return v * FACTOR


@triton.jit
def rows(x, y, out, BLOCK: tl.constexpr):
    """Twice x, plus y."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(x + i)
    b = tl.load(y + i)
    tl.store(out + i, scaled(a) + b)


@triton.jit
def product(x, y, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    a = tl.load(x + i)
    b = tl.load(y + i)
    c = tl.dot(a, b)
    tl.store(out + i, c)
'''
CASES = """
title: rows
kernel: kernels.py:rows
params: {n: 2048}
constexpr: {BLOCK: 1024}
grid: [n // BLOCK]
inputs:
  x: {shape: [2 * n], dtype: float16, value: 1}
  y: {shape: [n], dtype: float16}
outputs:
  out: {expect: 2 + y}
benchmark:
  workloads: {rows: {n: 8192}}
  configs: {BLOCK: [1024, 4096]}
---
title: product
kernel: kernels.py:product
constexpr: {BLOCK: 16}
inputs:
  x: {shape: [16, 16], dtype: float16}
  y: {shape: [16, 16], dtype: float16}
outputs:
  out: {expect: f64(x) @ f64(y), dtype: float32, tolerance: {atol: 0.01}}
benchmark:
  workloads: {product: {}}
"""
A = "a = tl.load(x + i)"
UPSTREAM = pytest.param(
    "triton", marks=pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="no Triton")
)


@pytest.fixture
def edited(tmp_path):
    numbers = itertools.count()

    def make(name, old="", new=""):
        assert old in KERNELS + CASES
        (folder := tmp_path / f"révision {next(numbers)}").mkdir()
        (folder / "kernels.py").write_text(KERNELS.replace(old, new))
        (folder / "cases.yaml").write_text(CASES.replace(old, new))
        linecache.checkcache()
        return find_workloads([folder], [name], folder)[0]

    return make


def compiled(workload, package="tinytriton"):
    return compiling.precompile(
        workload, Variant(package, package, next(iter(workload.configs()))), 90
    )


def simulated(workload, number=0):
    return checks.run_check(workload, Variant(), number)


def losses(measure, before, after):
    return [
        (loss.place, loss.kind)
        for loss in find_losses(measure(before)["lines"], measure(after)["lines"])
    ]


@pytest.mark.parametrize("package", ["tinytriton", UPSTREAM])
@pytest.mark.parametrize(
    ("name", "old", "new", "loss"),
    [
        ("rows", A, f"# moved down\n    {A[:-1]} + 1)", ("kernels.py:18", "narrower loads")),
        (
            "rows",
            A,
            "a = tl.load(2 * (i // 2) + 1 + x, None, None)",
            ("kernels.py:17", "narrower loads"),
        ),
        (
            "product",
            "(a, b)",
            "(a.to(tl.float32), b.to(tl.float32), input_precision='ieee')",
            ("kernels.py:27", "lost tensor-cores"),
        ),
        (
            "product",
            "tl.dot(a, b)",
            "tl.sum(a.to(tl.float32)[:, :, None] * b[None, :, :], 1)",
            ("kernels.py:27 in the baseline", "lost tensor-cores"),
        ),
    ],
)
def test_a_loss_names_its_line(edited, package, name, old, new, loss):
    assert loss in losses(lambda w: compiled(w, package), edited(name), edited(name, old, new))


def test_more_traffic_names_its_line(edited):
    twice = f"{A}\n    a += tl.load(x + 2048 + i) - 1"
    assert losses(simulated, edited("rows"), edited("rows", A, twice)) == [
        ("kernels.py:18", "more sectors")
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (A, "a = tl.load(x + i) * tl.load(x)"),  # a scalar beside it
        (A, "a = tl.full([BLOCK], 1, tl.float16)"),  # less work
        (
            f"{A}\n    b = tl.load(y + i)",
            "b = tl.load(y + i)\n    first = x + i\n    a = tl.load(first)",
        ),
    ],
)
def test_a_harmless_edit_loses_nothing(edited, old, new):
    before, after = edited("rows"), edited("rows", old, new)
    assert losses(compiled, before, after) == losses(simulated, before, after) == []


@pytest.mark.parametrize("package", ["tinytriton", UPSTREAM])
@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ('"""Twice x, plus y."""', '"""Other words."""\n    # and a comment\n', True),
        ("tl.dot(a, b)", "tl.dot(b, a)", True),  # another kernel
        ("v * FACTOR", "FACTOR * v", False),
        ("constexpr(2)", "constexpr(3)", False),
        ("[n // BLOCK]", "[n // BLOCK, 2]", False),
    ],
)
def test_the_source_is_what_the_kernel_uses(edited, package, old, new, same):
    before, after = (
        Variant(package, package).source(w).digest
        for w in (edited("rows"), edited("rows", old, new))
    )
    assert (before == after) == same


def test_only_the_cases_own_combinations_must_pass(edited):
    too_large = simulated(edited("rows", "[n // BLOCK]", "[cdiv(n, BLOCK)]"), 1)
    assert too_large["status"] == "skipped" and "kernels.py:18:" in too_large["detail"]
    assert simulated(edited("rows", "+ b)", "- b)"))["status"] == "wrong"


def test_compile_time_leaves_out_expect(edited, monkeypatch):
    """The clock moves only while an expectation is worked out."""
    from tilespec import Instance

    clock, expectation = [0], Instance._expectation

    def slowly(*arguments):
        clock[0] += 1
        return expectation(*arguments)

    monkeypatch.setattr(Instance, "_expectation", slowly)
    monkeypatch.setattr(compiling, "time", type("Clock", (), {"perf_counter": lambda: clock[0]}))
    timing = compiling.time_compile(edited("rows"), Variant(config="BLOCK=1024"), 90)
    assert clock[0] and timing["rounds"] == [0]

"""Each pass keeps the interpreter's results, does its job, and says so."""

import numpy as np
import pytest
from pass_support import CLEAN_UP, Launch, ints

import tinytriton.language as tl
from tinytriton.options import Options
from tinytriton.passes.cse import eliminate_common
from tinytriton.passes.dce import eliminate_dead
from tinytriton.passes.fma import fuse_multiply_add
from tinytriton.passes.fold import fold
from tinytriton.passes.licm import hoist_invariants
from tinytriton.passes.prefetch import prefetch_loads
from tinytriton.passes.unroll import unroll_loops

SPECIALS = np.array([0.0, -0.0, 1.1, -3.0, np.inf, -np.inf, np.nan, 1e-40], np.float32)


def test_fold_removes_integer_identities():
    def kernel(x, one):
        i = tl.arange(0, 8)
        tl.store(x + i, (tl.load(x + i * one, mask=i < 8) + 3 + -3) * one | 0)

    launch = Launch(kernel, x=ints(8), one=1).preserves_results(fold, eliminate_dead)
    assert not launch.ops("add", "mul", "or", "lt")
    assert "neutral one (2)" in launch.remarks("fold")[0]


def test_fold_keeps_float_operations_that_change_a_bit():
    def kernel(x):
        i = tl.arange(0, 8)
        v = tl.load(x + i)
        tl.store(x + i, (v * 1.0 + 0.0) * 0.0 + (v - v))

    launch = Launch(kernel, x=SPECIALS).preserves_results(fold, eliminate_dead)
    assert [op.name for op in launch.ops("add", "sub", "mul")] == ["add", "mul", "sub", "add"]


def test_fold_computes_on_the_small_shape():
    def kernel(x, n):
        tile = tl.zeros((8, 8), tl.int32) + tl.arange(0, 8)[:, None]
        tl.store(x + tl.arange(0, 64).reshape(8, 8), tile * n)

    launch = Launch(kernel, x=ints(64), n=5).preserves_results(fold, eliminate_dead)
    assert [op.result.type.size for op in launch.ops("mul")] == [8]


def test_cse_merges_loads_only_until_a_store():
    def kernel(x):
        tl.store(x, tl.load(x) + tl.load(x))
        tl.store(x + 1, tl.load(x))

    launch = Launch(kernel, x=ints(2)).preserves_results(eliminate_common)
    assert len(launch.ops("load")) == 2
    assert launch.remarks("cse")[0].startswith("+ reused")


def test_dce_drops_a_carried_value_but_not_an_atomic():
    def kernel(x, n):
        unused = 0
        for _ in range(n):
            unused += tl.load(x + 1) + tl.atomic_add(x, 1)

    launch = Launch(kernel, x=ints(2), n=3).preserves_results(eliminate_dead)
    assert [op.name for op in launch.ops("load", "atomic", "add")] == ["atomic"]
    assert launch.remarks("dce")[0].startswith("+ removed")


@pytest.mark.parametrize(("n", "far"), [(3, 0), (0, 2**20)])
def test_licm_hoists_a_load_under_the_loops_condition_but_no_division(n, far):
    def kernel(x, n, far):
        total = 0
        for i in range(n):
            total += tl.load(x + far) * 7 + 60 // n + i
        tl.store(x, total)

    launch = Launch(kernel, x=ints(1), n=n, far=far).preserves_results(hoist_invariants)
    assert {"load", "mul", "div"} & set(launch.loop_body()) == {"div"}
    assert launch.remarks("licm")[0].startswith("+ moved")


def digest(x, start, stop, STEP: tl.constexpr, FACTOR: tl.constexpr):
    total = 0
    for i in tl.range(start, stop, STEP, loop_unroll_factor=FACTOR):
        total = total * 3 + i
    tl.store(x, total)


@pytest.mark.parametrize(
    "span", [(0, 0, 2), (0, 11, 2), (9, -20, -3), (5, 0, 2), (2**31 - 9, 2**31 - 1, 2)]
)
def test_unroll_keeps_every_iteration(span):
    launch = Launch(digest, x=ints(1), start=span[0], stop=span[1], STEP=span[2], FACTOR=3)
    launch.preserves_results(fold, unroll_loops)
    assert launch.remarks("unroll") == ["+ unrolled the loop 3 times"]


def test_unroll_refuses_a_huge_factor():
    launch = Launch(digest, x=ints(1), start=0, stop=5, STEP=1, FACTOR=10**6)
    assert "would exceed" in launch.preserves_results(fold, unroll_loops).remarks("unroll")[0]


@pytest.mark.parametrize("allowed", [True, False])
def test_fma_rounds_once_if_allowed(allowed):
    def kernel(x):
        tl.store(x, tl.load(x + 1) - tl.load(x) * tl.load(x))

    v = np.float32(1 + 2**-14)
    launch = Launch(kernel, options=Options(enable_fp_fusion=allowed), x=np.array([v, v * v]))
    assert launch.apply(fuse_multiply_add).run()[0][0] == (-(2**-28) if allowed else 0)
    assert launch.remarks("fma")[0][0] == ("+" if allowed else "-")


def row_sums(x, y, start, stop, STEP: tl.constexpr, N: tl.constexpr, EXTRA: tl.constexpr):
    i = tl.arange(0, N)
    at, total = x + i, i
    for _ in range(start, stop, STEP):
        row = tl.load(at)
        total = total * 3 + row
        at += N
        if EXTRA == "store ahead":
            tl.store(at, total)
        elif EXTRA == "store elsewhere":
            tl.store(y + i, total)
        elif EXTRA == "barrier":
            tl.debug_barrier()
        elif EXTRA == "chase":
            at -= row & 1
    tl.store(y + i, total)


def prefetched(span, rows, extra=None, n=32):
    arrays = {"x": ints(rows, n), "y": ints(n)}
    launch = Launch(row_sums, **arrays, start=span[0], stop=span[1], STEP=span[2], N=n, EXTRA=extra)
    return launch.apply(*CLEAN_UP).preserves_results(prefetch_loads, eliminate_dead)


@pytest.mark.parametrize(
    "span",
    [(0, 0, 1), (2, 3, 1), (0, 7, 2), (9, 0, -4), (2**31 - 6, 2**31 - 1, 4), (-(2**31), 9, 2**30)],
)
def test_prefetch_loads_nothing_past_the_last_iteration(span):
    launch = prefetched(span, len(range(*span)))
    assert launch.remarks("prefetch") == ["+ loads one iteration early"]
    assert len(launch.ops("load")) == 2


@pytest.mark.parametrize(
    ("extra", "n", "remark"),
    [
        ("store elsewhere", 32, "+ loads one iteration early"),
        ("store ahead", 32, "- the loop may write what it loads"),
        ("barrier", 32, "- no access may cross a fence in the loop"),
        ("chase", 32, "- the next address or mask is not known an iteration early"),
        (None, 8192, "- the tiles in flight would take over 32 registers"),
    ],
)
def test_prefetch_precondition(extra, n, remark):
    assert prefetched((0, 4, 1), 5, extra, n).remarks("prefetch") == [remark]

"""Which variant overlapping arguments get. The spec checks that the results are right."""

import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.analysis.in_place import _can_cover
from tinytriton.runtime import cpu


@triton.jit
def scale_rows(source, target, rows, source_stride, target_stride, n):
    i = tl.arange(0, 256)
    for row in range(tl.program_id(0) * rows, (tl.program_id(0) + 1) * rows):
        value = tl.load(source + row * source_stride + i, mask=i < n)
        tl.store(target + row * target_stride + i, value * 2, mask=i < n)


def turned_off(source, target, programs=1):
    strides = source.strides[0] // 4, target.strides[0] // 4
    rows, n = source.shape
    with triton.configure(backend="simulator"):
        variant = scale_rows[(programs,)](source, target, rows // programs, *strides, n)
    return variant.options.disabled


def test_an_update_in_place_keeps_every_optimisation():
    x = np.ones((8, 200), np.float32)
    assert turned_off(x, x, programs=2) == set()
    assert (x == 2).all()


def test_interleaved_columns_keep_every_optimisation():
    x = np.ones((8, 400), np.float32)
    assert turned_off(x[:, :200], x[:, 200:]) == set()


@pytest.mark.parametrize("shift", [4, 200])
def test_a_shifted_view_loses_only_what_would_reorder_it(shift):
    x = np.ones(2000, np.float32)
    views = (x[start : start + 1600].reshape(8, 200) for start in (0, shift))
    assert turned_off(*views) == {"prefetch", "arguments-apart"}


@triton.jit
def reverse(source, target):
    i = tl.arange(0, 1024)
    tl.store(target + 1023 - i, tl.load(source + i))


def test_the_remark_names_the_arguments():
    x = np.arange(1024, dtype=np.float32)
    with triton.configure(backend="simulator"):
        remarks = reverse[(1,)](x, x).remarks
    assert any("`source` and `target` overlap" in remark.message for remark in remarks)


def test_the_simulator_finds_a_race_between_two_arguments(monkeypatch):
    monkeypatch.setattr(cpu, "overlapping", lambda values: ())
    x = np.arange(1024, dtype=np.float32)
    with (
        triton.configure(backend="simulator"),
        pytest.raises(triton.CompilerBugError, match="race"),
    ):
        reverse[(1,)](x, x)


def test_the_search_for_a_collision_agrees_with_trying_every_step():
    rng = np.random.default_rng(0)
    for _ in range(500):
        axes = sorted(map(tuple, rng.integers((0, 1), (30, 4), (3, 2)).tolist()), reverse=True)
        gap = int(rng.integers(-40, 40)) * int(rng.integers(2))
        counts = np.stack(np.meshgrid(*(range(-most, most + 1) for _, most in axes)), -1)
        meets = (counts @ [step for step, _ in axes] == gap) & counts.any(-1)
        assert _can_cover(gap, axes, has_moved=False) == meets.any(), (gap, axes)

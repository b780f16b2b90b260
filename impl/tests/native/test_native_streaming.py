"""Stores past the caches start at sizes that are too large for a case of the spec."""

import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl

pytestmark = pytest.mark.usefixtures("cpu")
LARGE = (8 << 20) + 5


@triton.jit
def add_one(x, out, n, flag, KIND: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    values = tl.load(x + i, mask=i < n)
    mask = values > 0 if KIND == "loaded mask" else (i < n) & (i % 1000 != 0)
    tl.store((x if KIND == "in place" else out) + i, values + 1, mask=mask)
    if KIND == "signals":
        tl.atomic_xchg(flag, 1)


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_a_large_output_is_right_at_any_alignment(offset):
    x, memory = np.arange(LARGE, dtype=np.int32), np.zeros(LARGE + 32, np.int32)
    add_one[(triton.cdiv(LARGE, 1024),)](x, memory[offset:], LARGE, None, "plain")
    expected = np.pad(np.where(x % 1000, x + 1, 0), (offset, 32 - offset))
    assert np.array_equal(memory, expected)


@pytest.mark.parametrize("kind", ["plain", "in place", "signals", "loaded mask"])
def test_only_an_output_that_is_read_after_the_launch_is_streamed(kind):
    x, out, flag = (np.zeros(8, np.int32) for _ in range(3))
    with triton.configure(cpu="avx2"):
        kernel = add_one.warmup(x, out, 8, flag, kind, grid=(1,))
    assert ("movnt" in kernel.asm["cpu"]) == (kind == "plain")

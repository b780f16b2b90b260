"""Kernels that the tests of `explain` share."""

import numpy as np

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain import record
from tinytriton.explain.explanation import explanations


def explained(kernel, grid, *arguments, jit=None, **options):
    """The explanation of one launch of a fresh copy of the kernel."""
    with record() as recording:
        triton.jit(kernel.fn, **jit or {})[grid](*arguments, **options)
    (explanation,) = explanations(recording)
    return explanation


def halves(count=1 << 14):
    return np.ones(count, np.float16)


@triton.jit
def rows(x, out, stride, step, BLOCK: tl.constexpr = 1024):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * stride + i * step)
    tl.store(out + row * BLOCK + i, values)


@triton.jit
def matmul(a, b, out, K, SIDE: tl.constexpr = 64):
    i = tl.arange(0, SIDE)
    acc = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, K, 64):
        k = start + tl.arange(0, 64)
        left = tl.load(a + i[:, None] * K + k[None, :])
        right = tl.load(b + k[:, None] * SIDE + i[None, :])
        acc = tl.dot(left, right, acc)
    tl.store(out + (tl.program_id(0) * SIDE + i[:, None]) * SIDE + i[None, :], acc)

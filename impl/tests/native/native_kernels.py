"""Kernels for the tests of the backend `cpu`. Child processes import them too."""

import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def increment(x, out, n, BLOCK: tl.constexpr = 1024):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + 1, mask=i < n)


def increments_rightly(n=1 << 21):
    """Large enough for several threads."""
    x, out = np.arange(n, dtype=np.int32), np.zeros(n, np.int32)
    increment[(triton.cdiv(n, 1024),)](x, out, n)
    return (out == x + 1).all()


@triton.jit
def meet(arrived, seen, expected):
    """A barrier across the grid."""
    tl.atomic_add(arrived, 1)
    while tl.atomic_add(arrived, 0) < expected:
        pass
    tl.store(seen + tl.program_id(0), tl.atomic_add(arrived, 0))


@triton.jit
def churn(out, steps):
    tl.store(out + tl.program_id(0), 1)
    x = tl.arange(0, 64)
    for _ in range(steps):
        x = x * x + 1
    tl.store(out + tl.program_id(0), tl.sum(x))


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * n + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < n
    row = tl.load(x + i, mask=inside, other=-float("inf"))
    e = tl.exp(row - tl.max(row, 0))
    tl.store(out + i, e / tl.sum(e, 0), mask=inside)


@triton.jit
def around(x, n):
    i = tl.arange(0, 64) - 5
    inside = (i >= 0) & (i < n)
    tl.store(x + i, tl.load(x + i, mask=inside) + 1, mask=inside)


def fresh(kernel):
    return triton.jit(kernel.fn)

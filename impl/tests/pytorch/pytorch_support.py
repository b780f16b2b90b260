"""Kernels and helpers that the tests with PyTorch share."""

import torch

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.compat.pytorch.choice import backend

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FACTOR = tl.constexpr(3)


def compiled(function, **options):
    return torch.compile(function, backend=backend, fullgraph=True, **options)


def randn(*shape, **options):
    return torch.randn(*shape, device=DEVICE, **options)


def over(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


@triton.jit
def times_factor(x):
    return x * FACTOR


@triton.jit
def scale(x, out, n, factor=2.0, BLOCK: tl.constexpr = 32):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) * factor, mask=i < n)


@triton.autotune([triton.Config({"BLOCK": size}) for size in (128, 16, 64)], ["n"])
@triton.jit
def accumulate(x, total, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK != 128)
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + i, tl.load(total + i, mask=i < n) + tl.load(x + i, mask=i < n), mask=i < n)

"""Kernels and helpers that the runtime's tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import tinytriton as triton
import tinytriton.language as tl


def fresh(kernel, **options):
    """The same kernel with nothing compiled."""
    return triton.jit(kernel.fn, **options)


def python(folder, *arguments, files=None, **variables):
    """Write the files, run Python beside them, and return what it printed."""
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    paths = [variables.pop("PYTHONPATH", ""), str(Path(triton.__file__).parent.parent)]
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr = 64):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def accumulate(x, total, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK != 128)
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + i, tl.load(total + i, mask=i < n) + tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def put(out, value):
    tl.store(out, value)


@triton.jit
def matmul(a, b, c, M, N, K, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, 64):
        k = start + tl.arange(0, 64)
        left = tl.load(a + rows * K + k[None, :], mask=(rows < M) & (k[None, :] < K))
        right = tl.load(b + k[:, None] * N + columns, mask=(k[:, None] < K) & (columns < N))
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, mask=(rows < M) & (columns < N))


def tuned(blocks=(16, 32, 64), **options):
    configs = [triton.Config({"BLOCK": block}) for block in blocks]
    return triton.autotune(configs, ["n"], **options)(fresh(accumulate))


def over(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)

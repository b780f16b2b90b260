"""Kernels as people write them. `mypy` checks this file with the source; nothing runs it."""

# mypy: allow-untyped-defs, allow-incomplete-defs

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.language.extra import libdevice

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def halved(x: tl.tensor, n: tl.tensor):
    for step in range(n):
        x = (64 // x) % 3 + (1 << x) + (step & x)
    return x


@triton.autotune([triton.Config({"BLOCK": 64})], key=["n"])
@triton.jit
def row_sums(
    x: tl.const, out, n: tl.int32, stride: tl.int64, BLOCK: tl.constexpr, EXACT: tl.constexpr = True
):
    HALF: tl.constexpr = 2 * BLOCK // 4
    ONE: tl.constexpr = 1
    row, total = tl.program_id(0).to(tl.int64), 0.0
    for start in tl.range(0, n, 2 * HALF, num_stages=2):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(x + row * stride + i, mask=(i < n) & (i >= 0), other=0.0)
        total += tl.sum(libdevice.tanh(values[None, :]) * LOG2_E)
    for k in tl.static_range(ONE):
        scale = tl.sqrt(total + k)
        if not EXACT:
            scale = 1.0
    tl.store(out + row, halved(total * scale, min(n, BLOCK)))


def launch(x: object, out: object, rows: int, n: int) -> None:
    row_sums[lambda meta: (triton.cdiv(rows, 1),)](x, out, n, n, EXACT=False)

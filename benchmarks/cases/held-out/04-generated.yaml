# Kernels in the shape that torch.compile gives them.
title: Normalising long rows by Welford's method
kernel: kernels.py:welford_norm
params: {rows: 5, cols: [1024, 700], eps: 1e-5}
constexpr: {XBLOCK: 2, RBLOCK: 256}
grid: [cdiv(rows, XBLOCK)]
inputs:
  x: {shape: [rows, cols], dtype: bfloat16}
outputs:
  out:
    expect: (f64(x) - f64(x).mean(1, keepdims=True)) / np.sqrt(f64(x).var(1, keepdims=True) + eps)
    shape: [rows, cols]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 1e-4}
benchmark:
  workloads:
    welford-norm: {rows: 4096, cols: 12544}
  configs:
    - {XBLOCK: 1, RBLOCK: [1024, 2048], num_warps: [8, 16]}
    - {XBLOCK: 8, RBLOCK: 512, num_warps: 16}
  bytes: 2 * x.nbytes
  baseline: torch.nn.functional.layer_norm(x, (cols,))
  reference: torch.nn.functional.layer_norm(x.float(), (cols,), eps=eps)
  tolerance: *close
---
title: Rotary embedding by a flat index
kernel: kernels.py:rotary
params: {batch: 2, LENGTH: 5, HEADS: 3, D: 128}
constexpr: {XBLOCK: 512}
grid: [cdiv(n, XBLOCK)]
inputs:
  x: {shape: [batch, LENGTH, HEADS, D], dtype: bfloat16}
  cos: {shape: [LENGTH, D], dtype: float32}
  sin: {shape: [LENGTH, D], dtype: float32}
  n: x.size
outputs:
  out:
    expect: references.py:rotary
    shape: [batch, HEADS, LENGTH, D]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 1e-5}
benchmark:
  workloads:
    rotary: {batch: 4, LENGTH: 4096, HEADS: 32}
  configs:
    - {XBLOCK: [512, 1024], num_warps: [4, 8]}
  bytes: 2 * x.nbytes
  reference: references.py:rotary
  tolerance: *close

title: Grouped matmul over a table of pointers
call: kernels.py:grouped_matmul
params: {groups: 3, unit: 128, N: 128, K: 64, PROGRAMS: 4}
constexpr: {BM: 64, BN: 64, BK: 32, num_warps: 4, num_stages: 3}
inputs:
  heights: tuple(unit * (1 + group % 4) for group in range(groups))
  a: {shape: [sum(heights), K], dtype: float16}
  b: {shape: [groups, K, N], dtype: float16}
outputs:
  c:
    expect: references.py:grouped_matmul
    shape: [sum(heights), N]
    dtype: float16
    tolerance: &close {rtol: 2**-10, atol: 5e-4 * K**0.5}
benchmark:
  workloads:
    grouped-matmul: {groups: 8, unit: 512, N: 2048, K: 2048, PROGRAMS: 132}
  configs:
    - {BM: 128, BN: 128, BK: [32, 64], num_warps: [4, 8], num_stages: 3}
  bytes: a.nbytes + b.nbytes + 2 * sum(heights) * N
  flops: 2 * sum(heights) * N * K
  reference: references.py:grouped_matmul
  tolerance: *close
---
title: Linear layer that keeps its result before and after the activation
kernel: kernels.py:linear_gelu
params: {M: [128, 72], N: 80, K: 96}
constexpr: {BM: 64, BN: 64, BK: 32}
grid: [cdiv(M, BM), cdiv(N, BN)]
inputs:
  x: {shape: [M, K], dtype: float32}
  weight: {shape: [N, K], dtype: float32}
  bias: {shape: [N], dtype: float32}
expect: references.py:linear_gelu
tolerance: &close {rtol: 1e-4, atol: 5e-4 * K**0.5}
outputs:
  before: {shape: [M, N], dtype: float32}
  after: {shape: [M, N], dtype: float32}
benchmark:
  workloads:
    linear-gelu-saved: {M: 8192, N: 4096, K: 1024}
  configs:
    - {BM: 128, BN: 128, BK: 32, num_warps: [4, 8], num_stages: [3, 4]}
    - {BM: 128, BN: 256, BK: 32, num_warps: 8, num_stages: 3}
  bytes: 4 * (M * K + N * K + 2 * M * N)
  flops: 2 * M * N * K
  reference: references.py:linear_gelu
  tolerance: *close

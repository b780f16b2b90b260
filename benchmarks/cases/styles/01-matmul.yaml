title: Matmul with wrapped offsets
kernel: kernels.py:wrapped_matmul
params: {M: [128, 72], N: 80, K: [192, 200]}
constexpr: {BM: 64, BN: 64, BK: 64, GROUP: 8}
grid: [cdiv(M, BM) * cdiv(N, BN)]
inputs:
  a: {shape: [M, K], dtype: float16}
  b: {shape: [K, N], dtype: float16}
  stride_am: K
  stride_ak: 1
  stride_bk: N
  stride_bn: 1
  stride_cm: N
  stride_cn: 1
outputs:
  c:
    expect: f64(a) @ f64(b)
    shape: [M, N]
    dtype: float16
    tolerance: &close {rtol: 2**-10, atol: 5e-4 * K**0.5}
benchmark:
  workloads:
    matmul-wrapped: {M: 4096, N: 4096, K: 4096}
  configs:
    - {BM: 128, BN: 256, BK: 64, num_warps: 8, num_stages: [3, 4]}
    - {BM: 256, BN: 128, BK: 64, num_warps: 8, num_stages: 4}
    - {BM: 128, BN: 128, BK: 64, num_warps: 4, num_stages: 3}
    - {BM: 128, BN: 128, BK: 64, num_warps: 8, num_stages: 4}
  bytes: 2 * (M * K + K * N + M * N)
  flops: 2 * M * N * K
  baseline: a @ b
  reference: a.float() @ b.float()
  tolerance: *close
---
title: Batched matmul with block pointers
kernel: kernels.py:batched_matmul
params: {batch: 2, M: [64, 72], N: 80, K: [192, 200]}
constexpr: {BM: 64, BN: 64, BK: 64}
grid: [cdiv(M, BM), cdiv(N, BN), batch]
inputs:
  a: {shape: [batch, M, K], dtype: bfloat16}
  b: {shape: [batch, K, N], dtype: bfloat16}
outputs:
  c:
    expect: f64(a) @ f64(b)
    shape: [batch, M, N]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 5e-4 * K**0.5}
benchmark:
  workloads:
    matmul-batched: {batch: 32, M: 1024, N: 1024, K: 1024}
  configs:
    - {BM: 128, BN: 256, BK: 64, num_warps: 8, num_stages: [3, 4]}
    - {BM: 256, BN: 128, BK: 64, num_warps: 8, num_stages: 4}
    - {BM: 128, BN: 128, BK: 64, num_warps: 4, num_stages: 3}
    - {BM: 128, BN: 128, BK: 64, num_warps: 8, num_stages: 4}
  bytes: 2 * batch * (M * K + K * N + M * N)
  flops: 2 * batch * M * N * K
  baseline: torch.bmm(a, b)
  reference: a.float() @ b.float()
  tolerance: *close
---
title: Split-K matmul with atomics
kernel: kernels.py:split_k_matmul
params: {M: [64, 72], N: 80, K: [512, 328]}
constexpr: {BM: 64, BN: 64, BK: 64, SPLIT: 2}
grid: [cdiv(M, BM) * cdiv(N, BN), SPLIT]
inputs:
  a: {shape: [M, K], dtype: float16}
  b: {shape: [K, N], dtype: float16}
  c: {shape: [M, N], dtype: float32, value: 0}
outputs:
  c:
    expect: f64(a) @ f64(b)
    tolerance: &close {rtol: 1e-4, atol: 5e-4 * K**0.5}
benchmark:
  workloads:
    matmul-split-k: {M: 512, N: 512, K: 32768}
  configs:
    - {BM: 128, BN: 128, BK: 64, SPLIT: [8, 16], num_warps: 4, num_stages: 3}
    - {BM: 128, BN: 128, BK: 64, SPLIT: 8, num_warps: 8, num_stages: 4}
    - {BM: 128, BN: 256, BK: 64, SPLIT: 16, num_warps: 8, num_stages: 4}
  bytes: 2 * (M * K + K * N) + 4 * M * N
  flops: 2 * M * N * K
  baseline: a @ b
  reference: a.float() @ b.float()
  tolerance: *close

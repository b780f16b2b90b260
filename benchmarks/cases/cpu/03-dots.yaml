# These dots name no precision, which allows tf32, so the cases' own tolerances allow it too.
# The workloads' do not: PyTorch multiplies in fp32 on a CPU, and its rival must.
title: Matmul on the CPU
kernel: ../yardstick/kernels.py:matmul
params: {M: [128, 72], N: 80, K: 96, bias: None}
constexpr: {BM: 64, BN: 64, BK: 32}
grid: [cdiv(M, BM) * cdiv(N, BN)]
inputs:
  a: {shape: [M, K], dtype: float32}
  b: {shape: [K, N], dtype: float32}
  a_row: K
  a_col: 1
  b_row: N
  b_col: 1
outputs:
  out:
    expect: f64(a) @ f64(b)
    shape: [M, N]
    dtype: float32
    tolerance: {rtol: 2e-3, atol: 5e-3 * K**0.5}
benchmark:
  workloads:
    cpu-matmul: {M: 1024, N: 1024, K: 1024}
  configs:
    - {BM: 64, BN: 64, BK: 64}
    - {BM: 128, BN: 128, BK: [64, 128]}
    - {BM: 256, BN: 128, BK: 128}
    - {BM: 256, BN: 256, BK: [64, 128]}
  bytes: 4 * (M * K + K * N + M * N)
  flops: 2 * M * N * K
  baseline: a @ b
  reference: a.double() @ b.double()
  tolerance: {rtol: 1e-5, atol: 2e-5 * K**0.5}
---
title: Attention on the CPU
kernel: ../yardstick/kernels.py:attention
params: {heads: 2, length: 256, D: 64, CAUSAL: false}
constexpr: {BM: 64, BN: 64}
grid: [length // BM, heads]
inputs:
  q: {shape: [1, heads, length, D], dtype: float32}
  k: {shape: [1, heads, length, D], dtype: float32}
  v: {shape: [1, heads, length, D], dtype: float32}
  scale: D**-0.5
outputs:
  out:
    expect: "(lambda e: e / e.sum(-1, keepdims=True))(np.exp(f64(q) @ f64(k).swapaxes(-1, -2) * scale)) @ f64(v)"
    shape: [1, heads, length, D]
    dtype: float32
    tolerance: {rtol: 2e-3, atol: 2e-3}
benchmark:
  workloads:
    cpu-attention: {heads: 8, length: 1024}
  configs:
    - {BM: [64, 128, 256], BN: 64}
    - {BM: [128, 256], BN: 128}
  bytes: 4 * q.nbytes
  flops: 4 * heads * length**2 * D
  baseline: torch.nn.functional.scaled_dot_product_attention(q, k, v)
  reference: torch.nn.functional.scaled_dot_product_attention(q.double(), k.double(), v.double())
  tolerance: {rtol: 1e-5, atol: 1e-5}

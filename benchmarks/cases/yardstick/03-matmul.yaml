# With `weights`, b is the transpose of a row-major matrix, as in a linear layer.
# The sums are of size sqrt(K), which is why the tolerances grow with it.
title: Matmul of 16-bit floats
kernel: kernels.py:matmul
params: {M: [128, 72], N: 136, K: 200, dtype: [float16, bfloat16], weights: [false, true], bias: None}
constexpr: {BM: 64, BN: 64, BK: 64}
grid: [cdiv(M, BM) * cdiv(N, BN)]
inputs:
  a: {shape: [M, K], dtype: dtype}
  w: {shape: [N if weights else K, K if weights else N], dtype: dtype}
  b: w.T if weights else w
  a_row: strides(a)[0]
  a_col: strides(a)[1]
  b_row: strides(b)[0]
  b_col: strides(b)[1]
outputs:
  out:
    expect: f64(a) @ f64(b)
    shape: [M, N]
    dtype: dtype
    tolerance: &close {rtol: 2**-10 if dtype == float16 else 2**-7, atol: 5e-4 * K**0.5}
benchmark:
  workloads:
    matmul-f16-2048: {M: 2048, N: 2048, K: 2048, dtype: float16, weights: false}
    matmul-f16-4096: {M: 4096, N: 4096, K: 4096, dtype: float16, weights: false}
    matmul-bf16-8192: {M: 8192, N: 8192, K: 8192, dtype: bfloat16, weights: true}
    matmul-f16-ragged: {M: 4000, N: 3000, K: 1000, dtype: float16, weights: false}
    matmul-decode:
      M: 16
      N: 8192
      K: 8192
      dtype: float16
      weights: true
      configs:
        - {BM: 16, BN: 32, BK: 256, num_warps: 2, num_stages: 4}
        - {BM: 16, BN: 64, BK: 128, num_warps: 4, num_stages: 5}
        - {BM: 16, BN: 64, BK: 256, num_warps: 4, num_stages: 4}
        - {BM: 16, BN: 128, BK: 128, num_warps: 4, num_stages: 4}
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
title: Matmul with a fused bias and SiLU
kernel: kernels.py:matmul
params: {M: [128, 72], N: 80, K: 192}
constexpr: {BM: 64, BN: 64, BK: 64}
grid: [cdiv(M, BM) * cdiv(N, BN)]
inputs:
  a: {shape: [M, K], dtype: bfloat16}
  w: {shape: [N, K], dtype: bfloat16}
  b: w.T
  bias: {shape: [N], dtype: bfloat16}
  a_row: strides(a)[0]
  a_col: strides(a)[1]
  b_row: strides(b)[0]
  b_col: strides(b)[1]
outputs:
  out:
    expect: "(lambda z: z / (1 + np.exp(-z)))(f64(a) @ f64(b) + f64(bias))"
    shape: [M, N]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 5e-4 * K**0.5}
benchmark:
  workloads:
    matmul-bias-silu: {M: 8192, N: 4096, K: 1024}
  configs:
    - {BM: 128, BN: 256, BK: 64, num_warps: 8, num_stages: [3, 4]}
    - {BM: 256, BN: 128, BK: 64, num_warps: 8, num_stages: 4}
    - {BM: 128, BN: 128, BK: 64, num_warps: 4, num_stages: 3}
    - {BM: 128, BN: 128, BK: 64, num_warps: 8, num_stages: 4}
  bytes: 2 * (M * K + K * N + M * N)
  flops: 2 * M * N * K
  baseline: torch.nn.functional.silu(torch.addmm(bias, a, b))
  reference: torch.nn.functional.silu(a.float() @ b.float() + bias.float())
  tolerance: *close
---
title: Matmul in tf32
kernel: kernels.py:matmul
params: {M: [128, 72], N: 80, K: 96, bias: None}
constexpr: {BM: 64, BN: 64, BK: 32}
grid: [cdiv(M, BM) * cdiv(N, BN)]
inputs:
  a: {shape: [M, K], dtype: float32}
  w: {shape: [N, K], dtype: float32}
  b: w.T
  a_row: strides(a)[0]
  a_col: strides(a)[1]
  b_row: strides(b)[0]
  b_col: strides(b)[1]
outputs:
  out:
    expect: f64(a) @ f64(b)
    shape: [M, N]
    dtype: float32
    tolerance: &close {rtol: 2e-3, atol: 5e-3 * K**0.5}
benchmark:
  workloads:
    matmul-tf32: {M: 4096, N: 4096, K: 4096}
  configs:
    - {BM: 128, BN: 256, BK: 32, num_warps: 8, num_stages: [3, 4]}
    - {BM: 256, BN: 128, BK: 32, num_warps: 8, num_stages: 4}
    - {BM: 128, BN: 128, BK: 32, num_warps: 4, num_stages: 3}
    - {BM: 128, BN: 128, BK: 32, num_warps: 8, num_stages: 4}
  bytes: 4 * (M * K + K * N + M * N)
  flops: 2 * M * N * K
  baseline: a @ b  # baselines run with tf32 allowed, references without
  reference: a @ b
  tolerance: *close
---
title: Matmul in fp8
kernel: kernels.py:matmul
params: {M: [128, 72], N: 80, K: 384, bias: None}
constexpr: {BM: 64, BN: 64, BK: 128}
grid: [cdiv(M, BM) * cdiv(N, BN)]
inputs:
  a: {shape: [M, K], dtype: float8_e4m3fn}
  w: {shape: [N, K], dtype: float8_e4m3fn}
  b: w.T
  one: {shape: [1], dtype: float32, value: 1}
  a_row: strides(a)[0]
  a_col: strides(a)[1]
  b_row: strides(b)[0]
  b_col: strides(b)[1]
outputs:
  out:
    expect: f64(a) @ f64(b)
    shape: [M, N]
    dtype: bfloat16
    # Hopper keeps about 14 bits of an fp8 sum, so the error grows with every step of K.
    tolerance: &close {rtol: 0.03, atol: 6e-4 * K}
benchmark:
  workloads:
    matmul-fp8: {M: 8192, N: 8192, K: 8192}
  configs:
    - {BM: 128, BN: 256, BK: 128, num_warps: 8, num_stages: [3, 4]}
    - {BM: 256, BN: 128, BK: 128, num_warps: 8, num_stages: 4}
    - {BM: 128, BN: 128, BK: 128, num_warps: 4, num_stages: 3}
    - {BM: 128, BN: 128, BK: 128, num_warps: 8, num_stages: 4}
  bytes: M * K + K * N + 2 * M * N
  flops: 2 * M * N * K
  baseline: torch._scaled_mm(a, b, one[0], one[0], out_dtype=torch.bfloat16, use_fast_accum=True)
  reference: a.float() @ b.float()
  tolerance: *close

title: Attention
kernel: kernels.py:attention
params: {heads: 2, length: 128, D: 64, CAUSAL: [false, true]}
constexpr: {BM: 64, BN: 64}
grid: [length // BM, heads]
inputs:
  q: {shape: [1, heads, length, D], dtype: float16}
  k: {shape: [1, heads, length, D], dtype: float16}
  v: {shape: [1, heads, length, D], dtype: float16}
  scale: D**-0.5
outputs:
  out:
    expect: >-
      (lambda e: e / e.sum(-1, keepdims=True))(
      np.exp(f64(q) @ f64(k).swapaxes(-1, -2) * scale) * (np.tri(length) if CAUSAL else 1)) @ f64(v)
    shape: [1, heads, length, D]
    dtype: float16
    tolerance: {rtol: 2e-3, atol: 2e-3}
benchmark:
  workloads:
    attention-d64: {heads: 128, length: 4096, D: 64, CAUSAL: false}
    attention-d128: {heads: 64, length: 4096, D: 128, CAUSAL: false}
    attention-d128-causal: {heads: 64, length: 4096, D: 128, CAUSAL: true}
  configs:
    - {BM: 128, BN: 128, num_warps: 8, num_stages: [2, 3]}
    - {BM: 128, BN: 64, num_warps: [8, 4], num_stages: 3}
    - {BM: 64, BN: 64, num_warps: 4, num_stages: 3}
  bytes: 4 * q.nbytes
  flops: (2 if CAUSAL else 4) * heads * length**2 * D
  baseline: references.py:cudnn_attention
  reference: references.py:attention
  tolerance: {rtol: 2e-3, atol: 2e-3 if CAUSAL else 5e-4}

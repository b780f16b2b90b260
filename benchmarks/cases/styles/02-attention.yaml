title: Attention with strides and a ragged length
kernel: kernels.py:strided_attention
params: {batch: 2, heads: 2, length: [64, 100], D: 64}
constexpr: {BM: 64, BN: 64}
grid: [cdiv(length, BM), batch * heads]
inputs:
  q_rows: {shape: [batch, length, heads, D], dtype: float16}
  k_rows: {shape: [batch, length, heads, D], dtype: float16}
  v_rows: {shape: [batch, length, heads, D], dtype: float16}
  q: q_rows.swapaxes(1, 2)
  k: k_rows.swapaxes(1, 2)
  v: v_rows.swapaxes(1, 2)
  stride_batch: strides(q)[0]
  stride_head: strides(q)[1]
  stride_row: strides(q)[2]
  scale: D**-0.5
outputs:
  out:
    expect: >-
      ((lambda e: e / e.sum(-1, keepdims=True))(
      np.exp(f64(q) @ f64(k).swapaxes(2, 3) * scale)) @ f64(v)).swapaxes(1, 2)
    shape: [batch, length, heads, D]
    dtype: float16
    tolerance: {rtol: 2e-3, atol: 2e-3}
benchmark:
  workloads:
    attention-strided: {batch: 4, heads: 16, length: 3001, D: 128}
  configs:
    - {BM: 128, BN: 128, num_warps: 8, num_stages: [2, 3]}
    - {BM: 128, BN: 64, num_warps: 8, num_stages: 3}
    - {BM: 64, BN: 64, num_warps: 4, num_stages: 3}
  bytes: 4 * q.nbytes
  flops: 4 * batch * heads * length**2 * D
  baseline: torch.nn.functional.scaled_dot_product_attention(q, k, v)
  reference: references.py:strided_attention
  tolerance: {rtol: 2e-3, atol: 5e-4}
---
title: Attention's backward pass
kernel: kernels.py:attention_backward
params: {heads: 2, length: 128, D: 64}
constexpr: {OWN: 64, STEP: [32, 64]}
grid: [length // OWN, heads]
inputs:
  q: {shape: [heads, length, D], dtype: float16}
  k: {shape: [heads, length, D], dtype: float16}
  v: {shape: [heads, length, D], dtype: float16}
  do: {shape: [heads, length, D], dtype: float16}
  # Drawn near the values that a forward pass gives; the expectations use the same ones.
  lse: (np.log2(length * np.e**0.5) + 0.1 * rng.standard_normal((heads, length))).astype(float32)
  delta: (0.3 * rng.standard_normal((heads, length))).astype(float32)
  scale: D**-0.5
outputs:
  dq:
    expect: >-
      np.exp(f64(q) @ f64(k).mT * scale) / np.exp2(f64(lse))[..., None]
      * (f64(do) @ f64(v).mT - delta[..., None]) @ f64(k) * scale
    shape: [heads, length, D]
    dtype: float16
    tolerance: &close {rtol: 2e-3, atol: 3e-3}
  dk:
    expect: >-
      (np.exp(f64(q) @ f64(k).mT * scale) / np.exp2(f64(lse))[..., None]
      * (f64(do) @ f64(v).mT - delta[..., None])).mT @ f64(q) * scale
    shape: [heads, length, D]
    dtype: float16
    tolerance: *close
  dv:
    expect: (np.exp(f64(q) @ f64(k).mT * scale) / np.exp2(f64(lse))[..., None]).mT @ f64(do)
    shape: [heads, length, D]
    dtype: float16
    tolerance: *close
benchmark:
  workloads:
    attention-backward: {heads: 64, length: 2048, D: 64}
  configs:
    - {OWN: 128, STEP: 64, num_warps: [4, 8], num_stages: 3}
    - {OWN: 128, STEP: 32, num_warps: 4, num_stages: 4}
    - {OWN: 64, STEP: 64, num_warps: 4, num_stages: 3}
  bytes: 7 * q.nbytes
  flops: 14 * heads * length**2 * D  # seven products: the scores are computed twice
  reference: references.py:attention_backward
  tolerance: *close

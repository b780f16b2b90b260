title: A chunk's share of a state-space layer's state
kernel: kernels.py:chunk_state
params: {chunks: 2, heads: 2, CHUNK: 128, P: 64, N: 32}
constexpr: {BT: 32}
grid: [chunks, heads]
inputs:
  x: {shape: [chunks, CHUNK, heads, P], dtype: bfloat16}
  b: {shape: [chunks, CHUNK, N], dtype: bfloat16}
  dt: rng.uniform(0, 0.1, (chunks, heads, CHUNK)).astype(float32)
  decay: -dt.cumsum(-1) / 4
outputs:
  states:
    expect: references.py:chunk_state
    shape: [chunks, heads, P, N]
    dtype: float32
    tolerance: &close {rtol: 2**-8, atol: 0.01}  # the scaled operand is rounded to bfloat16
benchmark:
  workloads:
    chunk-state: {chunks: 64, heads: 64, CHUNK: 256, P: 64, N: 128}
  configs:
    - {BT: [32, 64], num_warps: 4, num_stages: [3, 4]}
    - {BT: 64, num_warps: 8, num_stages: 3}
  bytes: x.nbytes + b.nbytes + 4 * chunks * heads * P * N
  flops: 2 * x.size * N
  reference: references.py:chunk_state
  tolerance: *close
---
title: A chunk's outputs in a state-space layer
kernel: kernels.py:chunk_scan
params: {chunks: 2, heads: 2, CHUNK: 128, P: 64, N: 32}
constexpr: {BM: 64, BT: 32}
grid: [CHUNK // BM, chunks, heads]
inputs:
  x: {shape: [chunks, CHUNK, heads, P], dtype: bfloat16}
  c: {shape: [chunks, CHUNK, N], dtype: bfloat16}
  scores: {shape: [chunks, CHUNK, CHUNK], dtype: float32}
  states: {shape: [chunks, heads, P, N], dtype: float32}
  dt: rng.uniform(0, 0.1, (chunks, heads, CHUNK)).astype(float32)
  decay: -dt.cumsum(-1) / 4
outputs:
  out:
    expect: references.py:chunk_scan
    shape: [chunks, CHUNK, heads, P]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 0.015 * N**0.5}  # the state is rounded to bfloat16
benchmark:
  workloads:
    chunk-scan: {chunks: 64, heads: 64, CHUNK: 256, P: 64, N: 128}
  configs:
    - {BM: [64, 128], BT: [32, 64], num_warps: 4, num_stages: 3}
    - {BM: 128, BT: 64, num_warps: 8, num_stages: 3}
  bytes: 2 * x.nbytes + c.nbytes + scores.nbytes + states.nbytes
  flops: x.size * (2 * N + CHUNK)
  reference: references.py:chunk_scan
  tolerance: *close

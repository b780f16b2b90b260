title: Decoding against a paged cache of latent keys
kernel: kernels.py:latent_decode
params: {sequences: 2, most_pages: 6, HEADS: 16, LATENT: 512, ROTARY: 64, PAGE: 16}
constexpr: {BN: 32}
grid: [sequences]
inputs:
  q: {shape: [sequences, HEADS, LATENT + ROTARY], dtype: bfloat16}
  cache: {shape: [sequences * most_pages, PAGE, LATENT + ROTARY], dtype: bfloat16}
  pages: rng.permutation(sequences * most_pages).reshape(sequences, most_pages).astype(int32)
  lengths: (most_pages * PAGE - 3 * np.arange(sequences)).astype(int32)
  scale: (LATENT + ROTARY)**-0.5
outputs:
  out:
    expect: references.py:latent_decode
    shape: [sequences, HEADS, LATENT]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 0.04 / (most_pages * PAGE)**0.5}
benchmark:
  workloads:
    latent-decode: {sequences: 128, most_pages: 128}
  configs:
    - {BN: [32, 64], num_warps: [4, 8], num_stages: 2}
    - {BN: 32, num_warps: 4, num_stages: 3}
  bytes: cache.nbytes
  flops: 2 * HEADS * (2 * LATENT + ROTARY) * int(lengths.sum())
  reference: references.py:latent_decode
  tolerance: *close
---
title: Backward pass of block-sparse attention, with a sliding window
kernel: kernels.py:block_sparse_backward
params: {heads: 1, length: 384, WINDOW: 128, SPARSE: 128, D: 64}
constexpr: {BM: 32, BN: 64}
grid: [length // BN, heads]
inputs:
  q: {shape: [heads, length, D], dtype: bfloat16}
  k: {shape: [heads, length, D], dtype: bfloat16}
  v: {shape: [heads, length, D], dtype: bfloat16}
  do: {shape: [heads, length, D], dtype: bfloat16}
  lse: {shape: [heads, length], dtype: float32, value: math.log(WINDOW) + 0.5}  # about right for random scores
  delta: {shape: [heads, length], dtype: float32}
  block: np.arange(length // SPARSE, dtype=int32)
  counts: np.minimum(WINDOW // SPARSE + 1, len(block) - block)
  blocks: block[:, None] + block
  scale: D**-0.5
expect: references.py:block_sparse_backward
tolerance: &close {rtol: 2**-6, atol: 0.1 / WINDOW**0.5}
outputs:
  dk: {shape: [heads, length, D], dtype: bfloat16}
  dv: {shape: [heads, length, D], dtype: bfloat16}
benchmark:
  workloads:
    block-sparse-backward: {heads: 32, length: 4096, WINDOW: 1024, D: 128}
  configs:
    - {BM: [32, 64], BN: 128, num_warps: 8, num_stages: 3}
    - {BM: [32, 64], BN: 64, num_warps: 4, num_stages: 3}
  bytes: 6 * q.nbytes
  flops: 8 * heads * D * SPARSE**2 * int(counts.sum())
  reference: references.py:block_sparse_backward
  tolerance: *close

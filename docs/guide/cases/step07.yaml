title: A sum counts each element once
kernel: ../kernels.py:total
constexpr: {BLOCK: [8, 64, 1024]}
launch: {num_warps: [1, 4]}
inputs:
  x: {shape: [BLOCK], dtype: int32}
outputs:
  out: {expect: x.sum(keepdims=True), dtype: int32}
---
title: Softmax takes a maximum and then a sum
kernel: ../kernels.py:softmax
params: {n: [5, 400]}
constexpr: {BLOCK: next_power_of_2(n)}
grid: [2]
inputs:
  x: {shape: [2, n]}
  e: np.exp(f64(x))
outputs:
  out:
    expect: e / e.sum(axis=1, keepdims=True)
    dtype: float32
    tolerance: {rtol: 1e-5}

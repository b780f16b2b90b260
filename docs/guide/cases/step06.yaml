title: Wide addition is right up to the end of the array
kernel: ../kernels.py:add
params: {n: [130, 400], dtype: float32}
constexpr: {BLOCK: [64, 256]}
launch: {num_warps: 1}
grid: ["cdiv(n, BLOCK)"]
inputs:
  x: {shape: [n], dtype: dtype}
  y: {shape: [n], dtype: dtype}
outputs:
  out: {expect: x + y}
---
title: Masked runs take their other value
kernel: ../kernels.py:pad
params: {n: [48, 250], dtype: [float16, int32]}
constexpr: {BLOCK: 512}
launch: {num_warps: 1}
inputs:
  x: {shape: [n], dtype: dtype}
outputs:
  out:
    expect: np.pad(x, (0, BLOCK - n), constant_values=-1)

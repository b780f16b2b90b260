title: Matmul is right when the loop is shorter than the ring, and longer
kernel: ../kernels.py:matmul
params:
  sizes: ["(16, 16, 16)", "(13, 16, 96)"]
  m: sizes[0]
  n: sizes[1]
  depth: sizes[2]
constexpr: {ROWS: 16, COLUMNS: 16, STEP: 16}
launch: {num_warps: 1, num_stages: [1, 2, 4]}
grid: ["cdiv(m, ROWS)", "cdiv(n, COLUMNS)"]
inputs:
  a: {shape: [m, depth], dtype: float16}
  b: {shape: [depth, n], dtype: float16}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: float32, tolerance: {atol: 1e-4}}
---
title: Matmul is right when warps share the ring
kernel: ../kernels.py:matmul
params:
  sizes: ["(32, 32, 144)"]
  m: sizes[0]
  n: sizes[1]
  depth: sizes[2]
constexpr: {ROWS: 32, COLUMNS: 32, STEP: 32}
launch: {num_warps: 2, num_stages: 3}
grid: ["cdiv(m, ROWS)", "cdiv(n, COLUMNS)"]
inputs:
  a: {shape: [m, depth], dtype: float16}
  b: {shape: [depth, n], dtype: float16}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: float32, tolerance: {atol: 1e-4}}

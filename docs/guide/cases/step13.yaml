title: Matmul is right on tensor cores
kernel: ../kernels.py:matmul
params:
  sizes: ["(32, 32, 48)", "(35, 19, 21)"]
  m: sizes[0]
  n: sizes[1]
  depth: sizes[2]
constexpr: {ROWS: [16, 64], COLUMNS: 32, STEP: 32}
launch: {num_warps: 2}
grid: ["cdiv(m, ROWS)", "cdiv(n, COLUMNS)"]
inputs:
  a: {shape: [m, depth], dtype: float16}
  b: {shape: [depth, n], dtype: float16}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: float32, tolerance: {atol: 1e-4}}

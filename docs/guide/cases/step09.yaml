title: A transpose is right at the edges too
kernel: ../kernels.py:transpose
params: {m: [32, 21], n: 48, dtype: [float16, float32]}
constexpr: {ROWS: [8, 32], COLUMNS: 32}
launch: {num_warps: 2}
grid: ["cdiv(m, ROWS)", "cdiv(n, COLUMNS)"]
inputs:
  x: {shape: [m, n], dtype: dtype}
outputs:
  out: {expect: x.T.copy()}

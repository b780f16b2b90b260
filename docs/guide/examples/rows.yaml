title: copy_rows follows the stride
kernel: rows.py:copy_rows
params: {stride: [1001, 1008]}
constexpr: {BLOCK: 512}
checks: [hints]
grid: [8]
inputs:
  x: {shape: [8, stride], dtype: float16}
outputs:
  out:
    expect: x[:, :BLOCK].copy()

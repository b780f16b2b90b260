title: copy copies
kernel: wide.py:copy
params: {dtype: [float32]}
constexpr: {BLOCK: 1024}
grid: [4]
inputs:
  x: {shape: [4 * BLOCK], dtype: dtype}
outputs:
  out: {expect: x}

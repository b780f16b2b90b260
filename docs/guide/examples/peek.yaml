title: peek copies n elements
kernel: peek.py:peek
params: {n: [4, 6, 8]}
constexpr: {BLOCK: 4}
grid: [cdiv(n, BLOCK)]
inputs:
  x: {shape: [n], dtype: int32}
outputs:
  out: {expect: x}

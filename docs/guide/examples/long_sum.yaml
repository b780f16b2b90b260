title: long_sum adds up any length
kernel: long_sum.py:long_sum
params: {n: [1, 128, 1000]}
constexpr: {BLOCK: 128}
inputs:
  x: {shape: [n], dtype: float32}
  scale: 4.0
outputs:
  out:
    expect: 2 * f64(x).sum(keepdims=True)
    dtype: float32
    tolerance: {atol: 1e-4}

title: one_dot multiplies two matrices
kernel: one_dot.py:one_dot
constexpr: {SIDE: [16, 64]}
inputs:
  a: {shape: [SIDE, SIDE], dtype: float16}
  b: {shape: [SIDE, SIDE], dtype: float16}
outputs:
  out:
    expect: f64(a) @ f64(b)
    dtype: float32
    tolerance: {atol: 1e-4}

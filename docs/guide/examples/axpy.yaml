title: axpy is within rounding of NumPy
kernel: axpy.py:axpy
constexpr: {BLOCK: 128}
inputs:
  a: 1.7
  x: {shape: [BLOCK], dtype: float32}
  y: {shape: [BLOCK], dtype: float32}
outputs:
  y:
    expect: np.float32(a) * x + y
    tolerance: {atol: 1e-6}

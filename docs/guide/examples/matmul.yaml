title: matmul is right with any number of stages
kernel: matmul.py:matmul
params: {K: [128]}
constexpr: {SIDE: 64, STEP: 32}
launch: {num_stages: [1, 3]}
inputs:
  a: {shape: [SIDE, K], dtype: float16}
  b: {shape: [K, SIDE], dtype: float16}
outputs:
  out:
    expect: f64(a) @ f64(b)
    dtype: float32
    tolerance: {atol: 1e-3}

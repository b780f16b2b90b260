title: Attention matches softmax(q @ k.T / sqrt(D)) @ v
kernel: ../mini/step14_attention.py:attention
params: {m: 20, n: [7, 70], spread: [1, 30]}
constexpr: {D: 16, ROWS: 32, STEP: 32}
launch: {num_warps: 2}
grid: ["cdiv(m, ROWS)"]
inputs:
  q: cast(rng.normal(size=(m, D)) * spread, float16)
  k: {shape: [n, D], dtype: float16}
  v: {shape: [n, D], dtype: float16}
  weights: np.exp(f64(q) @ f64(k).T / np.sqrt(D))
outputs:
  out:
    expect: weights @ f64(v) / weights.sum(axis=1, keepdims=True)
    dtype: float32
    tolerance: {atol: 3e-3}

title: attention matches softmax(q @ k.T / sqrt(D)) @ v
kernel: attention.py:attention
params: {length: 128, spread: 1}
constexpr: {D: 64, BLOCK: 64}
grid: [length // BLOCK]
inputs:
  q: cast(rng.normal(size=(length, D)) * spread, float16)
  k: {shape: [length, D], dtype: float16}
  v: {shape: [length, D], dtype: float16}
  weights: np.exp(f64(q) @ f64(k).T / np.sqrt(D))
outputs:
  out:
    expect: weights @ f64(v) / weights.sum(axis=1, keepdims=True)
    dtype: float32
    tolerance: {atol: 2e-3}

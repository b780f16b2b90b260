title: Softmax
kernel: kernels.py:softmax
params: {rows: 3, cols: [512, 1000], dtype: [float16, float32]}
constexpr: {BLOCK: next_power_of_2(cols)}
grid: [rows]
inputs:
  x: {shape: [rows, cols], dtype: dtype}
outputs:
  out:
    expect: np.exp(f64(x)) / np.exp(f64(x)).sum(1, keepdims=True)
    shape: [rows, cols]
    dtype: dtype
    tolerance: &close {ulp: 1 if dtype == float16 else 64}
benchmark:
  workloads:
    softmax-f16-4096: {rows: 16384, cols: 4096, dtype: float16}
    softmax-f32-1000: {rows: 32768, cols: 1000, dtype: float32}
  configs:
    - {num_warps: [1, 2, 4, 8, 16]}
  bytes: 2 * x.nbytes
  baseline: x.softmax(1)
  reference: x.double().softmax(1)
  tolerance: *close
---
title: Layer norm
kernel: kernels.py:layer_norm
params: {rows: 3, cols: [512, 1000], eps: 1e-5}
constexpr: {BLOCK: next_power_of_2(cols)}
grid: [rows]
inputs:
  x: {shape: [rows, cols], dtype: bfloat16}
  weight: {shape: [cols], dtype: bfloat16}
  bias: {shape: [cols], dtype: bfloat16}
outputs:
  out:
    expect: (f64(x) - f64(x).mean(1, keepdims=True)) / np.sqrt(f64(x).var(1, keepdims=True) + eps) * f64(weight) + f64(bias)
    shape: [rows, cols]
    dtype: bfloat16
    tolerance: &close {rtol: 2**-7, atol: 1e-4}
benchmark:
  workloads:
    layer-norm-bf16: {rows: 16384, cols: 4096}
  configs:
    - {num_warps: [1, 2, 4, 8, 16]}
  bytes: 2 * x.nbytes
  baseline: torch.nn.functional.layer_norm(x, (cols,), weight, bias)
  reference: torch.nn.functional.layer_norm(x.float(), (cols,), weight.float(), bias.float(), eps)
  tolerance: *close
---
title: Cross entropy
kernel: kernels.py:cross_entropy
params: {rows: 3, classes: [2048, 2501]}
constexpr: {BLOCK: 1024}
grid: [rows]
inputs:
  logits: {shape: [rows, classes], dtype: bfloat16}
  labels: rng.integers(0, classes, rows)
outputs:
  loss:
    expect: np.log(np.exp(f64(logits)).sum(1)) - f64(logits)[np.arange(rows), labels]
    shape: [rows]
    dtype: float32
    tolerance: &close {rtol: 1e-5, atol: 1e-5}
benchmark:
  workloads:
    cross-entropy-50257: {rows: 4096, classes: 50257}
  configs:
    - {BLOCK: [2048, 8192], num_warps: [4, 8, 16]}
  bytes: logits.nbytes
  baseline: torch.nn.functional.cross_entropy(logits, labels, reduction="none")
  reference: torch.nn.functional.cross_entropy(logits.double(), labels, reduction="none")
  tolerance: *close
---
title: Column sum
kernel: kernels.py:column_sum
params: {rows: [256, 200], cols: [64, 50]}
constexpr: {BM: 64, BN: 32}
grid: [cdiv(cols, BN)]
inputs:
  x: {shape: [rows, cols], dtype: bfloat16}
outputs:
  out:
    expect: f64(x).sum(0)
    shape: [cols]
    dtype: float32
    tolerance: &close {rtol: 1e-5, atol: 2e-5 * rows**0.5}
benchmark:
  workloads:
    column-sum-bf16: {rows: 16384, cols: 8192}
  configs:
    - {BM: [64, 256], BN: [32, 64], num_warps: [4, 8]}
  bytes: x.nbytes
  baseline: x.sum(0, dtype=torch.float32)
  reference: x.sum(0, dtype=torch.float64)
  tolerance: *close
---
title: Running sum
kernel: kernels.py:cumsum
params: {rows: 3, cols: [512, 1000]}
constexpr: {BLOCK: next_power_of_2(cols)}
grid: [rows]
inputs:
  x: {shape: [rows, cols], dtype: float32}
outputs:
  out:
    expect: f64(x).cumsum(1)
    shape: [rows, cols]
    dtype: float32
    tolerance: &close {rtol: 1e-5, atol: 2e-5 * cols**0.5}
benchmark:
  workloads:
    cumsum-f32: {rows: 16384, cols: 4096}
  configs:
    - {num_warps: [1, 2, 4, 8, 16]}
  bytes: 2 * x.nbytes
  baseline: x.cumsum(1)
  reference: x.double().cumsum(1)
  tolerance: *close

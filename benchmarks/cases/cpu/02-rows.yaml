title: Softmax on the CPU
kernel: ../yardstick/kernels.py:softmax
params: {rows: 3, cols: [512, 1000]}
constexpr: {BLOCK: next_power_of_2(cols)}
grid: [rows]
inputs:
  x: {shape: [rows, cols], dtype: float32}
outputs:
  out:
    expect: np.exp(f64(x)) / np.exp(f64(x)).sum(1, keepdims=True)
    shape: [rows, cols]
    dtype: float32
    tolerance: &close {ulp: 64}
benchmark:
  workloads:
    cpu-softmax: {rows: 4096, cols: 4096}
  bytes: 2 * x.nbytes
  baseline: x.softmax(1)
  reference: x.double().softmax(1)
  tolerance: *close
---
title: Layer norm on the CPU
kernel: ../yardstick/kernels.py:layer_norm
params: {rows: 3, cols: [512, 1000], eps: 1e-5}
constexpr: {BLOCK: next_power_of_2(cols)}
grid: [rows]
inputs:
  x: {shape: [rows, cols], dtype: float32}
  weight: {shape: [cols], dtype: float32}
  bias: {shape: [cols], dtype: float32}
outputs:
  out:
    expect: (f64(x) - f64(x).mean(1, keepdims=True)) / np.sqrt(f64(x).var(1, keepdims=True) + eps) * f64(weight) + f64(bias)
    shape: [rows, cols]
    dtype: float32
    tolerance: &close {rtol: 1e-5, atol: 1e-5}
benchmark:
  workloads:
    cpu-layer-norm: {rows: 4096, cols: 4096}
  bytes: 2 * x.nbytes
  baseline: torch.nn.functional.layer_norm(x, (cols,), weight, bias)
  reference: torch.nn.functional.layer_norm(x.double(), (cols,), weight.double(), bias.double(), eps)
  tolerance: *close
---
title: Cross entropy on the CPU
kernel: ../yardstick/kernels.py:cross_entropy
params: {rows: 3, classes: [2048, 2501]}
constexpr: {BLOCK: 1024}
grid: [rows]
inputs:
  logits: {shape: [rows, classes], dtype: float32}
  labels: rng.integers(0, classes, rows)
outputs:
  loss:
    expect: np.log(np.exp(f64(logits)).sum(1)) - f64(logits)[np.arange(rows), labels]
    shape: [rows]
    dtype: float32
    tolerance: &close {rtol: 1e-5, atol: 1e-5}
benchmark:
  workloads:
    cpu-cross-entropy: {rows: 384, classes: 50257}
  configs: {BLOCK: [512, 2048, 8192]}
  bytes: logits.nbytes
  baseline: torch.nn.functional.cross_entropy(logits, labels, reduction="none")
  reference: torch.nn.functional.cross_entropy(logits.double(), labels, reduction="none")
  tolerance: *close
---
title: Column sum on the CPU
kernel: ../yardstick/kernels.py:column_sum
params: {rows: [256, 200], cols: [64, 50]}
constexpr: {BM: 64, BN: 32}
grid: [cdiv(cols, BN)]
inputs:
  x: {shape: [rows, cols], dtype: float32}
outputs:
  out:
    expect: f64(x).sum(0)
    shape: [cols]
    dtype: float32
    tolerance: &close {rtol: 1e-5, atol: 2e-5 * rows**0.5}
benchmark:
  workloads:
    cpu-column-sum: {rows: 8192, cols: 4096}
  configs:
    - {BM: 16, BN: 256}
    - {BM: 4, BN: [512, 1024]}
    - {BM: 2, BN: 2048}
  bytes: x.nbytes
  baseline: x.sum(0)
  reference: x.sum(0, dtype=torch.float64)
  tolerance: *close
---
title: Running sum on the CPU
kernel: ../yardstick/kernels.py:cumsum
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
    cpu-cumsum: {rows: 4096, cols: 4096}
  bytes: 2 * x.nbytes
  baseline: x.cumsum(1)
  reference: x.double().cumsum(1)
  tolerance: *close

title: Vector add
kernel: kernels.py:add
params: {n: [1024, 1027], dtype: [float32, float16]}
constexpr: {BLOCK: 1024}
grid: [cdiv(n, BLOCK)]
inputs:
  x: {shape: [n], dtype: dtype}
  y: {shape: [n], dtype: dtype}
outputs:
  out: {expect: x + y, shape: [n], dtype: dtype}
benchmark:
  workloads:
    add-f32: {n: 2**26, dtype: float32}
    add-f16-odd: {n: 2**26 + 3, dtype: float16}
  configs:
    - {BLOCK: [1024, 4096], num_warps: [4, 8]}
  bytes: 3 * x.nbytes
  baseline: torch.add(x, y)
---
title: SwiGLU
kernel: kernels.py:swiglu
params: {n: [2048, 1500]}
constexpr: {BLOCK: 1024}
grid: [cdiv(n, BLOCK)]
inputs:
  gate: {shape: [n], dtype: bfloat16}
  up: {shape: [n], dtype: bfloat16}
outputs:
  out:
    expect: f64(gate) / (1 + np.exp(-f64(gate))) * f64(up)
    shape: [n]
    dtype: bfloat16
    tolerance: {ulp: 1}
benchmark:
  workloads:
    swiglu-bf16: {n: 2**26}
  configs:
    - {BLOCK: [1024, 4096], num_warps: [4, 8]}
  bytes: 3 * gate.nbytes
  baseline: torch.nn.functional.silu(gate) * up
  reference: torch.nn.functional.silu(gate.float()) * up.float()
  tolerance: {ulp: 1}
---
title: Dropout
kernel: kernels.py:dropout
params: {n: [4096, 4001], p: 0.1, seed: 7}
constexpr: {BLOCK: 1024}
grid: [cdiv(n, BLOCK)]
inputs:
  x: {shape: [n], dtype: float32}
outputs:
  out:
    check: np.all((out == 0) | np.isclose(out, x / (1 - p), rtol=1e-6, atol=0)) and abs(np.mean(out == 0) - p) < 0.02
    shape: [n]
    dtype: float32
benchmark:
  workloads:
    dropout-f32: {n: 2**26}
  configs:
    - {BLOCK: [1024, 4096], num_warps: [4, 8]}
  bytes: 2 * x.nbytes
  baseline: torch.nn.functional.dropout(x, p)
  reference: references.py:dropout  # the very elements that Philox drops, unlike the baseline
  tolerance: {rtol: 1e-6, atol: 0}
---
title: Transpose
kernel: kernels.py:transpose
params: {rows: [128, 70], cols: 80}
constexpr: {BM: 64, BN: 64}
grid: [cdiv(rows, BM), cdiv(cols, BN)]
inputs:
  x: {shape: [rows, cols], dtype: float16}
outputs:
  out: {expect: x.T, shape: [cols, rows], dtype: float16}
benchmark:
  workloads:
    transpose-f16: {rows: 8192, cols: 8192}
  configs:
    - {BM: [64, 128], BN: [64, 128], num_warps: [4, 8]}
  bytes: 2 * x.nbytes
  baseline: x.t().contiguous()

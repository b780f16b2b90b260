# The yardstick's kernels in fp32, with sizes and tiles for a CPU.
title: Vector add on the CPU
kernel: ../yardstick/kernels.py:add
params: {n: [1024, 1027]}
constexpr: {BLOCK: 1024}
grid: [cdiv(n, BLOCK)]
inputs:
  x: {shape: [n], dtype: float32}
  y: {shape: [n], dtype: float32}
outputs:
  out: {expect: x + y, shape: [n], dtype: float32}
benchmark:
  workloads:
    cpu-add: {n: 2**24}
  configs: {BLOCK: [1024, 4096, 16384]}
  bytes: 3 * x.nbytes
  baseline: torch.add(x, y)
---
title: SwiGLU on the CPU
kernel: ../yardstick/kernels.py:swiglu
params: {n: [2048, 1500]}
constexpr: {BLOCK: 1024}
grid: [cdiv(n, BLOCK)]
inputs:
  gate: {shape: [n], dtype: float32}
  up: {shape: [n], dtype: float32}
outputs:
  out:
    expect: f64(gate) / (1 + np.exp(-f64(gate))) * f64(up)
    shape: [n]
    dtype: float32
    tolerance: &close {rtol: 4e-6, atol: 1e-12}
benchmark:
  workloads:
    cpu-swiglu: {n: 2**24}
  configs: {BLOCK: [1024, 4096, 16384]}
  bytes: 3 * gate.nbytes
  baseline: torch.nn.functional.silu(gate) * up
  reference: torch.nn.functional.silu(gate.double()) * up
  tolerance: *close
---
title: Dropout on the CPU
kernel: ../yardstick/kernels.py:dropout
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
    cpu-dropout: {n: 2**22}
  configs: {BLOCK: [1024, 4096]}
  bytes: 2 * x.nbytes
  baseline: torch.nn.functional.dropout(x, p)
  reference: ../yardstick/references.py:dropout
  tolerance: {rtol: 1e-6, atol: 0}
---
title: Transpose on the CPU
kernel: ../yardstick/kernels.py:transpose
params: {rows: [128, 70], cols: 80}
constexpr: {BM: 64, BN: 64}
grid: [cdiv(rows, BM), cdiv(cols, BN)]
inputs:
  x: {shape: [rows, cols], dtype: float32}
outputs:
  out: {expect: x.T, shape: [cols, rows], dtype: float32}
benchmark:
  workloads:
    cpu-transpose: {rows: 4096, cols: 4096}
  configs:
    - {BM: 32, BN: 32}
    - {BM: 64, BN: 64}
    - {BM: 128, BN: 128}
    - {BM: 256, BN: 32}
  bytes: 2 * x.nbytes
  baseline: x.t().contiguous()

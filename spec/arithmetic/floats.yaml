title: Float operators on every pair of edge values
covers: [float.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, y, sums, differences, products):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(sums + i, a + b)
      tl.store(differences + i, a - b)
      tl.store(products + i, a * b)
params:
  dtype: [float16, bfloat16, float32, float64]
grid: [x.size // 256]
inputs:
  others: all_values(dtype) if dtype.itemsize == 2 else rng.normal(size=1024).astype(dtype)
  x: np.concatenate([edge_values(dtype).repeat(32), others])
  y: np.concatenate([np.tile(edge_values(dtype), 32), rng.permutation(others)])
outputs:
  sums: {expect: f64(x) + f64(y), dtype: dtype}
  differences: {expect: f64(x) - f64(y), dtype: dtype}
  products: {expect: f64(x) * f64(y), dtype: dtype}
---
title: Identities of real numbers are not assumed
covers: [float.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.store(out + i, a * 0)
      tl.store(out + 32 + i, a - a)
      tl.store(out + 64 + i, a + 0)
      tl.store(out + 96 + i, (a + 4096) - 4096)
      tl.store(out + 128 + i, (a * 4) * 0.25)
      tl.store(out + 160 + i, 0 - a)
      tl.store(out + 192 + i, a == a)
params:
  dtype: [float16, bfloat16, float32, float64]
inputs:
  x: edge_values(dtype)
outputs:
  out:
    expect: >-
      np.stack([x * dtype(0), x - x, x + dtype(0), x + dtype(4096) - dtype(4096), x * dtype(4) * dtype(0.25),
      dtype(0) - x, (x == x).astype(dtype)])
---
title: Negation flips the sign of zero too
covers: [float.negate]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      tl.store(out + i, -tl.load(x + i))
      tl.store(out + 32, -0.0)
params:
  dtype: [float16, bfloat16, float32, float64]
inputs:
  x: edge_values(dtype)
outputs:
  out: {expect: "np.append(-f64(x), -0.0)", dtype: dtype}
---
title: Division
covers: [float.divide]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(out + i, tl.load(x + i) / tl.load(y + i))
params:
  dtype: [float16, float32, float64]
grid: [16]
inputs:
  x: np.append(edge_values(dtype).repeat(32), rng.normal(size=1024)).astype(dtype)
  y: np.append(np.tile(edge_values(dtype), 32), rng.normal(size=1024)).astype(dtype)
  exact: f64(x) / f64(y)
outputs:
  out:
    expect: exact
    dtype: float64 if dtype == float64 else float32
    tolerance: {ulp: 0 if dtype == float64 else 2}
---
title: The remainder has the sign of the dividend
covers: [float.remainder]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.load(x + i) % tl.load(y + i))
params:
  dtype: [float16, float32, float64]
inputs:
  x: {value: [7.5, -7.5, 7.5, -7.5], dtype: dtype}
  y: {value: [2, 2, -2, -2], dtype: dtype}
outputs:
  out: {expect: [1.5, -1.5, 1.5, -1.5], dtype: dtype}
---
title: The remainder is exact
covers: [float.remainder]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(out + i, tl.load(x + i) % tl.load(y + i))
params:
  dtype: [float32, float64]
grid: [9]
inputs:
  x: np.append(edge_values(dtype).repeat(32), rng.normal(size=128) * 1e10).astype(dtype)
  y: np.append(np.tile(edge_values(dtype), 32), [3] * 128).astype(dtype)
outputs:
  out: {expect: "np.fmod(x, y)"}
---
title: Without fusion the product is rounded
covers: [float.fusion]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(out + i, a * a - b)
params:
  dtype: [float16, bfloat16, float32, float64]
launch: {enable_fp_fusion: false}
inputs:
  x: {shape: [256], dtype: dtype}
  y: x * x
outputs:
  out: {expect: "np.zeros(256, dtype)"}
---
title: With fusion the product is rounded or exact
covers: [float.fusion]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(out + i, a * a - b)
params:
  dtype: [float16, float32]
launch: {enable_fp_fusion: true}
inputs:
  x: {shape: [256], dtype: dtype}
  y: x * x
outputs:
  out:
    shape: [256]
    dtype: dtype
    check: np.all((out == 0) | (out == cast(f64(x) ** 2 - f64(y), dtype)))
---
title: Fp8 has no arithmetic
covers: [float.fp8]
kernel: |
  @triton.jit
  def kernel(x):
      tl.store(x, tl.load(x) + tl.load(x + 1))
params:
  dtype: [float8_e4m3fn, float8_e5m2]
inputs:
  x: {shape: [2], dtype: dtype}
error: {phase: compile, kind: type}

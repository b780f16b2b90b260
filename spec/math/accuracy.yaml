title: Exponentials
covers: [math.exp, math.types]
kernel: |
  @triton.jit
  def kernel(x, natural, binary):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      a = tl.load(x + i)
      tl.static_assert(tl.exp(a).dtype == a.dtype and tl.exp2(a).dtype == a.dtype)
      tl.store(natural + i, tl.exp(a))
      tl.store(binary + i, tl.exp2(a))
params:
  dtype: [float32, float64]
grid: [32]
inputs:
  x: np.concatenate([edge_values(dtype), rng.normal(size=2016), rng.uniform(-160, 130, 2048)]).astype(dtype)
  tiny: finfo(float32).smallest_normal if dtype == float32 else 0
outputs:
  natural:
    expect: np.exp(f64(x))
    dtype: dtype
    tolerance: {ulp: "3 + 2 * np.fmin(abs(x), 200) if dtype == float32 else 2", atol: tiny}
  binary: {expect: np.exp2(f64(x)), dtype: dtype, tolerance: {ulp: 2, atol: tiny}}
---
title: Logarithms
covers: [math.log, math.types]
kernel: |
  @triton.jit
  def kernel(x, natural, binary):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(natural + i, tl.log(tl.load(x + i)))
      tl.store(binary + i, tl.log2(tl.load(x + i)))
params:
  dtype: [float32, float64]
grid: [32]
inputs:
  edges: np.where(abs(edge_values(dtype)) < finfo(float32).smallest_normal, 0, edge_values(dtype))
  x: np.concatenate([edges, rng.uniform(0.5, 2, 2016), 2 ** rng.uniform(-126, 127, 2048)]).astype(dtype)
outputs:
  natural: {expect: np.log(f64(x)), dtype: dtype, tolerance: {ulp: 2}}
  binary: {expect: np.log2(f64(x)), dtype: dtype, tolerance: {ulp: 2}}
---
title: Sine and cosine
covers: [math.trig, math.types]
kernel: |
  @triton.jit
  def kernel(x, sines, cosines):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(sines + i, tl.sin(tl.load(x + i)))
      tl.store(cosines + i, tl.cos(tl.load(x + i)))
params:
  dtype: [float32, float64]
grid: [32]
inputs:
  x: >-
    np.concatenate([edge_values(dtype), np.arange(992) * np.pi / 2, rng.uniform(-10, 10, 2048),
    2 ** rng.uniform(-20, 100, 1024)]).astype(dtype)
outputs:
  sines: {expect: np.sin(f64(x)), dtype: dtype, tolerance: {ulp: 2, atol: finfo(dtype).smallest_normal}}
  cosines: {expect: np.cos(f64(x)), dtype: dtype, tolerance: {ulp: 2}}
---
title: Square roots
covers: [math.sqrt, math.types]
kernel: |
  @triton.jit
  def kernel(x, roots, inverses):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(roots + i, tl.sqrt(tl.load(x + i)))
      tl.store(inverses + i, tl.rsqrt(tl.load(x + i)))
params:
  dtype: [float32, float64]
grid: [32]
inputs:
  edges: edge_values(dtype) * (dtype == float64 or ~(abs(edge_values(dtype)) < finfo(dtype).smallest_normal))
  x: np.concatenate([edges, rng.uniform(1, 4, 2016), 2 ** rng.uniform(-126, 127, 2048)]).astype(dtype)
outputs:
  roots: {expect: np.sqrt(f64(x)), dtype: dtype, tolerance: {ulp: 2 if dtype == float32 else 0}}
  inverses: {expect: 1 / np.sqrt(f64(x)), dtype: dtype, tolerance: {ulp: 2}}
---
title: The correctly rounded square root
covers: [math.sqrt]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(out + i, tl.sqrt_rn(tl.load(x + i)))
grid: [32]
inputs:
  x: np.concatenate([edge_values(float32), 2 ** rng.uniform(-149, 127, 4064)]).astype(float32)
outputs:
  out: {expect: np.sqrt(x)}
---
title: The error function
covers: [math.erf, math.types]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(out + i, tl.erf(tl.load(x + i)))
params:
  dtype: [float32, float64]
grid: [16]
inputs:
  x: np.append(edge_values(dtype), rng.normal(size=2016) * 2).astype(dtype)
outputs:
  out:
    expect: np.vectorize(math.erf)(f64(x))
    dtype: dtype
    tolerance: {ulp: 2, atol: 2 * finfo(dtype).smallest_normal}
---
title: Floor and ceiling
covers: [math.round, math.types]
kernel: |
  @triton.jit
  def kernel(x, down, up):
      i = tl.arange(0, 256)
      tl.store(down + i, tl.floor(tl.load(x + i)))
      tl.store(up + i, tl.ceil(tl.load(x + i)))
params:
  dtype: [float32, float64]
inputs:
  edges: edge_values(dtype) * (dtype == float64 or ~(abs(edge_values(dtype)) < finfo(dtype).smallest_normal))
  x: np.append(edges, rng.normal(size=224) * 2.0 ** rng.integers(0, 60, 224)).astype(dtype)
outputs:
  down: {expect: np.floor(x)}
  up: {expect: np.ceil(x)}
---
title: The sigmoid
covers: [math.sigmoid, math.types]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.store(out + i, tl.sigmoid(tl.load(x + i)))
params:
  dtype: [float32, float64]
grid: [8]
inputs:
  x: np.append(edge_values(dtype), rng.normal(size=992) * 10).astype(dtype)
outputs:
  out:
    expect: 1 / (1 + np.exp(-f64(x)))
    dtype: dtype
    tolerance: {ulp: "8 + 4 * np.fmin(abs(x), 200) * (dtype == float32)", atol: finfo(dtype).smallest_normal}
---
title: A fused multiply-add rounds once
covers: [math.fma]
kernel: |
  @triton.jit
  def kernel(x, y, z, out):
      i = tl.arange(0, 256)
      tl.store(out + i, tl.fma(tl.load(x + i), tl.load(y + i), tl.load(z + i)))
params:
  dtype: [float16, bfloat16, float32, float64]
inputs:
  # Integers that fill the significand; the result is the rounding error of their product.
  top: 2 ** (finfo(dtype).nmant + 1)
  p: rng.integers(top // 2, top, 256).astype(object)
  q: rng.integers(top // 2, top, 256).astype(object)
  x: cast(f64(p) / top, dtype)
  y: cast(f64(q), dtype)
  z: -(x * y)
outputs:
  out:
    expect: f64(p * q + np.array([int(v) for v in f64(z) * top], object)) / top
    dtype: dtype
---
title: Correctly rounded division
covers: [math.divide]
kernel: |
  @triton.jit
  def kernel(x, y, rounded, fast):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(rounded + i, tl.div_rn(a, b))
      tl.store(fast + i, tl.fdiv(a, b))
grid: [16]
inputs:
  x: np.append(edge_values(float32).repeat(32), rng.normal(size=1024)).astype(float32)
  y: np.append(np.tile(edge_values(float32), 32), rng.normal(size=1024)).astype(float32)
outputs:
  rounded: {expect: x / y}
  fast: {expect: x / y, tolerance: {ulp: 2}}
---
title: Division with IEEE rounding on request
covers: [math.divide]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 512)
      tl.store(out + i, tl.fdiv(tl.load(x + i), tl.load(y + i), ieee_rounding=True))
inputs:
  x: {shape: [512], dtype: float32}
  y: {shape: [512], dtype: float32}
outputs:
  out: {expect: x / y}

title: Functions as methods, in tl.math and on constants
covers: [math.types]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      a = tl.load(x + i)
      tl.store(out + i, a.sqrt().floor())
      tl.store(out + 4 + i, tl.math.exp2(tl.math.log2(a)))
      tl.store(out + 8 + i, a.rsqrt().abs())
      tl.store(out + 12 + i, tl.exp(1.0))
inputs:
  x: {value: [1, 2, 10, 50], dtype: float32}
outputs:
  out:
    expect: np.stack([np.floor(x**0.5), x, x**-0.5, np.full(4, np.e)])
    dtype: float32
    tolerance: {rtol: 2e-6}
---
title: Narrow floats and integers must be cast first
covers: [math.types]
kernel: |
  @triton.jit
  def kernel(x, NAME: tl.constexpr):
      a = tl.load(x)
      if NAME == "exp":
          tl.exp(a)
      elif NAME == "sqrt":
          tl.sqrt(a)
      else:
          tl.floor(a)
params:
  dtype: [float16, bfloat16, int32]
constexpr:
  NAME: [exp, sqrt, floor]
inputs:
  x: {shape: [1], dtype: dtype}
error: {phase: compile, kind: type}
---
title: The correctly rounded functions take fp32 only
covers: [math.sqrt, math.divide]
kernel: |
  @triton.jit
  def kernel(x, ROOT: tl.constexpr):
      a = tl.load(x)
      if ROOT:
          tl.sqrt_rn(a)
      else:
          tl.div_rn(a, a)
constexpr:
  ROOT: [true, false]
inputs:
  x: {shape: [1], dtype: float16}
error: {phase: compile, kind: type}
---
title: Absolute values
covers: [math.abs]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      tl.store(out + i, tl.abs(tl.load(x + i)))
params:
  dtype: [int8, uint8, int16, int32, uint32, int64, float16, bfloat16, float32, float64]
inputs:
  x: edge_values(dtype)
outputs:
  out: {expect: np.abs(x)}
---
title: The larger and smaller of two integers
covers: [math.extrema]
kernel: |
  @triton.jit
  def kernel(x, y, larger, smaller):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert(tl.maximum(a, b).dtype == a.dtype)
      tl.store(larger + i, tl.maximum(a, b))
      tl.store(smaller + i, tl.minimum(a, b))
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
grid: [4]
inputs:
  x: edge_values(dtype).repeat(32)
  y: np.tile(edge_values(dtype), 32)
outputs:
  larger: {expect: "np.maximum(x, y)"}
  smaller: {expect: "np.minimum(x, y)"}
---
title: The larger and smaller of two floats skip NaN unless asked
covers: [math.extrema]
kernel: |
  @triton.jit
  def kernel(x, y, larger, smaller, larger_nan, smaller_nan):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert(tl.maximum(a, b).dtype == (tl.float32 if a.dtype == tl.bfloat16 else a.dtype))
      tl.store(larger + i, tl.maximum(a, b))
      tl.store(smaller + i, tl.minimum(a, b, tl.PropagateNan.NONE))
      tl.store(larger_nan + i, tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL))
      tl.store(smaller_nan + i, tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL))
params:
  dtype: [float16, bfloat16, float32, float64]
grid: [4]
inputs:
  x: edge_values(dtype).repeat(32)
  y: np.tile(edge_values(dtype), 32)
  first: (x > y) | (x == y) & np.signbit(y)
  unordered: np.isnan(x) | np.isnan(y)
outputs:
  larger: {expect: "np.where(first | np.isnan(y), x, y)"}
  smaller: {expect: "np.where(first | np.isnan(x), y, x)"}
  larger_nan: {expect: "np.where(unordered, nan, f64(larger))", dtype: dtype}
  smaller_nan: {expect: "np.where(unordered, nan, f64(smaller))", dtype: dtype}
---
title: Clamping
covers: [math.clamp]
kernel: |
  @triton.jit
  def kernel(x, limits, plain, with_nan, by_tile):
      i = tl.arange(0, 32)
      a, limit = tl.load(x + i), tl.load(limits + i)
      tl.store(plain + i, tl.clamp(a, -2.0, 2.75))
      tl.store(with_nan + i, tl.clamp(a, min=-2.0, max=2.75, propagate_nan=tl.PropagateNan.ALL))
      tl.store(by_tile + i, tl.clamp(a, limit - 4, limit))
params:
  dtype: [float16, bfloat16, float32, float64]
inputs:
  x: edge_values(dtype)
  limits: {value: "rng.integers(1, 4, 32)", dtype: dtype}
outputs:
  plain: {expect: "np.fmin(np.fmax(f64(x), -2), 2.75)", dtype: dtype}
  with_nan: {expect: "np.clip(f64(x), -2, 2.75)", dtype: dtype}
  by_tile: {expect: "np.fmin(np.fmax(f64(x), f64(limits) - 4), f64(limits))", dtype: dtype}
---
title: Softmax along each axis
covers: [math.softmax]
kernel: |
  @triton.jit
  def kernel(x, out, DIM: tl.constexpr, KEEP: tl.constexpr):
      at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
      tl.store(out + at, tl.softmax(tl.load(x + at), dim=DIM, keep_dims=KEEP))
constexpr:
  DIM: [None, 0, 1]
  KEEP: [false, true]
inputs:
  x: (rng.normal(size=(16, 16)) + 200).astype(float32)
  powers: np.exp(f64(x))
outputs:
  out:
    expect: powers / powers.sum(DIM or 0, keepdims=True)
    dtype: float32
    tolerance: {rtol: 4e-6}
---
title: Functions of scalars
covers: [math.exp, math.log, math.sqrt, math.round, math.extrema, math.fma]
kernel: |
  @triton.jit
  def kernel(out, x):
      tl.store(out + 0, tl.exp(x))
      tl.store(out + 1, tl.log(x))
      tl.store(out + 2, tl.rsqrt(x))
      tl.store(out + 3, tl.ceil(x))
      tl.store(out + 4, tl.maximum(x, 3))
      tl.store(out + 5, tl.fma(x, x, x))
inputs: {x: 2.25}
outputs:
  out: {expect: "[np.exp(x), np.log(x), 1 / 1.5, 3, 3, x * x + x]", dtype: float32, tolerance: {ulp: 8}}
---
title: Integers are clamped in their own type
covers: [math.clamp]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      v = tl.load(x + i)
      tl.static_assert(tl.clamp(v, 2, 100).dtype == v.dtype)
      tl.store(out + i, tl.clamp(v, 2, 100))
params: {dtype: [int8, uint32, int64]}
inputs:
  x: edge_values(dtype)
outputs:
  out: {expect: "np.clip(x, 2, 100)"}
---
title: Approximate division on request, also by an integer
covers: [math.divide]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      tl.store(out + i, tl.fdiv(tl.load(x + i), i + 1, approx=True))
inputs:
  x: {shape: [32], dtype: float32}
outputs:
  out: {expect: "f64(x) / np.arange(1, 33)", dtype: float32, tolerance: {ulp: 2}}
---
title: Approximate division is in fp32, and is not also exact
covers: [math.divide]
kernel: |
  @triton.jit
  def kernel(x, EXACT: tl.constexpr):
      tl.fdiv(tl.load(x), 3.0, ieee_rounding=EXACT, approx=True)
constexpr: {EXACT: [false, true]}
inputs:
  x: np.ones(1, float32 if EXACT else float64)
error: {phase: compile}

title: Functions of one float
covers: [libdevice.functions]
requires: [libdevice]
kernel: |
  from triton.language.extra import libdevice

  @triton.jit
  def kernel(x, out, NAME: tl.constexpr):
      i = tl.arange(0, 128)
      tl.store(out + i, getattr(libdevice, NAME)(tl.load(x + i)))
params:
  dtype: [float32, float64]
constexpr:
  NAME: [tanh, exp, exp2, expm1, log, log1p, log10, rsqrt, cbrt, tan, asin, atan, sinh, asinh, erfc]
where: dtype == float32 or NAME in ("tanh", "log1p", "rsqrt", "atan")
inputs:
  x: np.append([0, -0.0, 1, -1, inf, -inf, nan, 1e-20], rng.normal(size=120) * 2).astype(dtype)
  others: "dict(rsqrt=lambda v: 1 / np.sqrt(v), erfc=np.vectorize(math.erfc))"
outputs:
  out: {expect: "(others.get(NAME) or getattr(np, NAME))(f64(x))", dtype: dtype, tolerance: {ulp: 4}}
---
title: Functions of two operands
covers: [libdevice.functions]
requires: [libdevice]
kernel: |
  from triton.language.extra.cuda import libdevice

  @triton.jit
  def kernel(x, y, powers, cubes, angles, signed, scaled):
      i = tl.arange(0, 128)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(powers + i, libdevice.pow(a, b))
      tl.store(cubes + i, libdevice.pow(a, 3))
      tl.store(angles + i, libdevice.atan2(a, b))
      tl.store(signed + i, libdevice.copysign(a, b))
      tl.store(scaled + i, libdevice.ldexp(a, i - 64))
params:
  dtype: [float32, float64]
inputs:
  x: {shape: [128], dtype: dtype}
  y: {shape: [128], dtype: dtype}
outputs:
  powers: {expect: f64(x) ** y, dtype: dtype, tolerance: {ulp: 4}}
  cubes: {expect: f64(x) ** 3, dtype: dtype, tolerance: {ulp: 4}}
  angles: {expect: "np.arctan2(f64(x), y)", dtype: dtype, tolerance: {ulp: 3}}
  signed: {expect: "np.copysign(x, y)"}
  scaled: {expect: "np.ldexp(x, np.arange(128) - 64)"}
---
title: Rounding and classifying
covers: [libdevice.functions]
requires: [libdevice]
kernel: |
  @triton.jit
  def kernel(x, even, away, cut, integers, nans, infinities):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.store(even + i, tl.extra.libdevice.rint(a))
      tl.store(away + i, tl.extra.libdevice.round(a))
      tl.store(cut + i, tl.extra.libdevice.trunc(a))
      tl.store(integers + i, tl.extra.libdevice.llrint(a), mask=tl.abs(a) < 1000)
      tl.store(nans + i, tl.extra.cuda.libdevice.isnan(a))
      tl.store(infinities + i, tl.extra.cuda.libdevice.isinf(a))
params:
  dtype: [float32, float64]
inputs:
  x: edge_values(dtype)
outputs:
  even: {expect: np.rint(x)}
  away: {expect: "np.copysign(np.floor(abs(f64(x)) + 0.5), x)", dtype: dtype}
  cut: {expect: np.trunc(x)}
  integers: {expect: np.rint(x).astype(int64), mask: abs(x) < 1000}
  nans: {expect: np.isnan(x)}
  infinities: {expect: np.isinf(x)}
---
title: Fast and correctly rounded routines
covers: [libdevice.functions]
requires: [libdevice]
kernel: |
  from triton.language.extra import libdevice

  @triton.jit
  def kernel(x, y, fast, rounded):
      i = tl.arange(0, 128)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(fast + i, libdevice.fast_expf(a))
      tl.store(fast + 128 + i, libdevice.fast_logf(a))
      tl.store(fast + 256 + i, libdevice.fast_dividef(a, b))
      tl.store(rounded + i, libdevice.rcp_rn(a))
      tl.store(rounded + 128 + i, libdevice.div_rn(a, b))
      tl.store(rounded + 256 + i, libdevice.mul_rn(a, b))
inputs:
  x: rng.uniform(0.1, 4, 128).astype(float32)
  y: {shape: [128], dtype: float32}
outputs:
  fast: {expect: "np.stack([np.exp(x), np.log(x), x / y])", tolerance: {ulp: 8, atol: 2**-21}}
  rounded: {expect: "np.stack([1 / x, x / y, x * y])"}
---
title: Counting bits
covers: [libdevice.functions]
requires: [libdevice]
kernel: |
  from triton.language.extra import libdevice

  @triton.jit
  def kernel(x, ones, leading, first):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.store(ones + i, libdevice.popc(a))
      tl.store(leading + i, libdevice.clz(a))
      tl.store(first + i, libdevice.ffs(a))
params:
  dtype: [int32, int64]
inputs:
  x: edge_values(dtype)
  words: tuple(x.view(f"u{dtype.itemsize}").tolist())
outputs:
  ones: {expect: "[w.bit_count() for w in words]", dtype: int32}
  leading: {expect: "[8 * dtype.itemsize - w.bit_length() for w in words]", dtype: int32}
  first: {expect: "[(w & -w).bit_length() for w in words]", dtype: int32}
---
title: A type that has no routine
covers: [libdevice.types]
requires: [libdevice]
kernel: |
  @triton.jit
  def kernel(x):
      tl.extra.libdevice.tanh(tl.load(x))
params:
  dtype: [float16, int32]
inputs:
  x: {shape: [1], dtype: dtype}
error: {phase: compile, kind: type}
---
title: Each routine is one of several by operand type
covers: [libdevice.types]
requires: [libdevice]
kernel: |
  @triton.jit
  def kernel(out, x, n):
      single, double = tl.extra.libdevice.sqrt(x), tl.extra.libdevice.sqrt(x.to(tl.float64))
      tl.static_assert(single.dtype == tl.float32 and double.dtype == tl.float64)
      tl.store(out, double)
      tl.store(out + 1, tl.extra.libdevice.abs(n))
inputs: {x: 2.0, n: -2**40}
outputs:
  out: {expect: "[np.sqrt(2), 2**40]", dtype: float64}

title: A bitcast keeps the bits
covers: [cast.bitcast]
kernel: |
  @triton.jit
  def kernel(x, out, back):
      i = tl.arange(0, 32)
      value = tl.load(x + i).to(out.dtype.element_ty, bitcast=True)
      tl.store(out + i, value)
      tl.store(back + i, tl.cast(value, x.dtype.element_ty, bitcast=True))
params:
  row: [(float8_e4m3fn, uint8), (float8_e5m2, int8), (int8, uint8), (float16, int16), (bfloat16, uint16),
        (float16, bfloat16), (float32, int32), (uint32, float32), (float64, int64), (uint64, float64)]
inputs:
  x: edge_values(row[0])
outputs:
  out: {expect: "x.view(row[1]).copy()"}
  back: {expect: x}
---
title: Arithmetic on the bits of a float
covers: [cast.bitcast]
kernel: |
  @triton.jit
  def kernel(x, exponents, powers):
      i = tl.arange(0, 256)
      exponent = (tl.load(x + i).to(tl.uint32, bitcast=True) >> 23) & 0xFF
      tl.store(exponents + i, exponent.to(tl.int32) - 127)
      tl.store(powers + i, (exponent << 23).to(tl.float32, bitcast=True))
inputs:
  x: {shape: [256], dtype: float32}
outputs:
  exponents: {expect: "np.frexp(x)[1] - 1", dtype: int32}
  powers: {expect: 2.0 ** exponents, dtype: float32}
---
title: A bitcast needs equal widths
covers: [cast.bitcast]
kernel: |
  @triton.jit
  def kernel(x, TARGET: tl.constexpr):
      tl.load(x).to(TARGET, bitcast=True)
constexpr:
  TARGET: [int16, float64]
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: type}
---
title: A pointer cast to another type moves by its new elements
covers: [cast.pointer]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 16)
      tl.store(out + i, tl.load((x + 2).to(tl.pointer_type(out.dtype.element_ty)) + i))
params:
  target: [uint8, float16, int64]
inputs:
  x: {shape: [64], dtype: int32}
outputs:
  out: {expect: "x[2:].view(target)[:16].copy()"}
---
title: Pointers as integers and as conditions
covers: [cast.pointer]
kernel: |
  @triton.jit
  def kernel(x, distances, values, valid):
      i = tl.arange(0, 8)
      addresses = (x + i).to(tl.int64)
      tl.store(distances + i, addresses - x.to(tl.uint64).to(tl.int64))
      tl.store(values + i, tl.load((addresses + 4).to(tl.pointer_type(tl.float32))))
      tl.store(valid + i, tl.where(i < 3, addresses, 0).to(x.dtype).to(tl.int1))
inputs:
  x: {shape: [9], dtype: float32}
outputs:
  distances: {expect: np.arange(8) * 4}
  values: {expect: "x[1:].copy()"}
  valid: {expect: np.arange(8) < 3}
---
title: A pointer does not cast to a narrow integer or a float
covers: [cast.pointer]
kernel: |
  @triton.jit
  def kernel(x, TARGET: tl.constexpr):
      x.to(TARGET)
constexpr:
  TARGET: [int32, float64]
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: type}
---
title: Every float8e4b15 widens exactly, and narrowing finds the nearest
covers: [cast.e4b15]
requires: [inline-ptx]
kernel: |
  @triton.jit
  def kernel(x, values, codes):
      i = tl.arange(0, 256)
      tl.store(values + i, i.to(tl.uint8).to(tl.float8e4b15, bitcast=True).to(tl.float32))
      tl.store(codes + i, tl.load(x + i).to(tl.float8e4b15).to(tl.uint8, bitcast=True))
params: {dtype: [float16, float32]}
inputs:
  k: np.arange(128)
  sizes: np.where(k < 8, k / 8, 1 + k % 8 / 8) * 2.0 ** (np.maximum(k // 8, 1) - 15)
  x: (rng.normal(size=256) * 2.0 ** rng.integers(-18, 3, 256)).astype(dtype)
  distance: np.abs(np.abs(f64(x))[:, None] - sizes[126::-1])
outputs:
  values: {expect: "np.concatenate([sizes, -sizes])", dtype: float32}
  codes: {expect: 126 - distance.argmin(1) + 128 * np.signbit(x), dtype: uint8}

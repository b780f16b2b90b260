title: Every integer type to every type
covers: [cast.int, cast.bool, cast.int-to-float]
kernel: |
  @triton.jit
  def convert(value, out, i):
      result = value.to(out.dtype.element_ty)
      tl.static_assert(result.dtype == out.dtype.element_ty)
      tl.store(out + i, result)

  @triton.jit
  def kernel(x, to_i1, to_i8, to_u8, to_i16, to_u16, to_i32, to_u32, to_i64, to_u64,
             to_f16, to_bf16, to_f32, to_f64, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      value = tl.load(x + i)
      tl.store(to_i1 + i, value.to(tl.int1))
      convert(value, to_i8, i)
      convert(value, to_u8, i)
      convert(value, to_i16, i)
      convert(value, to_u16, i)
      convert(value, to_i32, i)
      convert(value, to_u32, i)
      convert(value, to_i64, i)
      convert(value, to_u64, i)
      convert(value, to_f16, i)
      convert(value, to_bf16, i)
      convert(value, to_f32, i)
      convert(value, to_f64, i)
params:
  dtype: [int1, int8, uint8, int16, uint16, int32, uint32, int64, uint64]
constexpr:
  BLOCK: 256
grid: [x.size // BLOCK]
inputs:
  x: >-
    np.tile(edge_values(dtype), 8) if dtype == int1 else all_values(dtype) if dtype.itemsize <= 2 else
    np.append(edge_values(dtype), (rng.integers(-2**63, 2**63, 992) >> rng.integers(0, 64, 992)).astype(dtype))
outputs:
  to_i1: {expect: x != 0}
  to_i8: {expect: x.astype(int8)}
  to_u8: {expect: x.astype(uint8)}
  to_i16: {expect: x.astype(int16)}
  to_u16: {expect: x.astype(uint16)}
  to_i32: {expect: x.astype(int32)}
  to_u32: {expect: x.astype(uint32)}
  to_i64: {expect: x.astype(int64)}
  to_u64: {expect: x.astype(uint64)}
  to_f16: {expect: x, dtype: float16}
  to_bf16: {expect: x, dtype: bfloat16}
  to_f32: {expect: x, dtype: float32}
  to_f64: {expect: x, dtype: float64}
---
title: An integer just past a tie is rounded once
covers: [cast.int-to-float]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.load(x + i).to(out.dtype.element_ty))
params:
  row: [(int32, bfloat16, 30), (int64, bfloat16, 62), (int64, float32, 62), (uint64, float32, 63)]
inputs:
  base: 2 ** row[2]
  step: base >> finfo(row[1]).nmant
  x: np.array([base + step // 2, base + step // 2 + 1, base + 3 * step // 2 - 1, base + 3 * step // 2], row[0])
outputs:
  out: {expect: "f64([base, base + step, base + step, base + 2 * step])", dtype: "row[1]"}
---
title: Every float type to every float type
covers: [cast.float, cast.bool]
kernel: |
  @triton.jit
  def kernel(x, to_i1, to_f16, to_bf16, to_f32, to_f64):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      value = tl.load(x + i)
      tl.store(to_i1 + i, value.to(tl.int1))
      tl.store(to_f16 + i, value.to(tl.float16))
      tl.store(to_bf16 + i, value.to(tl.bfloat16))
      tl.store(to_f32 + i, value.to(tl.float32))
      tl.store(to_f64 + i, value.to(tl.float64))
params:
  dtype: [float16, bfloat16, float32, float64]
grid: [x.size // 256]
inputs:
  x: >-
    all_values(dtype) if dtype.itemsize == 2 else
    np.append(edge_values(dtype), rng.normal(size=4064) * 2.0 ** rng.integers(-150, 130, 4064)).astype(dtype)
outputs:
  to_i1: {expect: f64(x) != 0}
  to_f16: {expect: f64(x), dtype: float16}
  to_bf16: {expect: f64(x), dtype: bfloat16}
  to_f32: {expect: f64(x), dtype: float32}
  to_f64: {expect: f64(x)}
---
title: Narrowing at and beside every tie
covers: [cast.float, cast.fp8]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.program_id(0) * 512 + tl.arange(0, 512)
      tl.store(out + i, tl.load(x + i, mask=i < n).to(out.dtype.element_ty), mask=i < n)
params:
  source: [float32, float64]
  target: [float16, bfloat16, float8_e4m3fn, float8_e5m2]
where: source == float32 or target.itemsize == 2
grid: [cdiv(n, 512)]
inputs:
  steps: np.unique(f64(all_values(target))[np.isfinite(f64(all_values(target)))])
  ties: ((steps[:-1] + steps[1:]) / 2).astype(source)
  x: np.concatenate([np.nextafter(ties, source(-inf)), ties, np.nextafter(ties, source(inf))])
  n: x.size
  even: cast(steps[:-1], target).view(f"u{target.itemsize}") % 2 == 0
outputs:
  out:
    expect: np.copysign(np.concatenate([steps[:-1], np.where(even, steps[:-1], steps[1:]), steps[1:]]), x)
    dtype: target
---
title: Every float type to every integer type
covers: [cast.float-to-int]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      tl.store(out + i, tl.load(x + i, mask=i < n).to(out.dtype.element_ty), mask=i < n)
params:
  source: [float16, bfloat16, float32, float64]
  target: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
grid: [cdiv(n, 256)]
inputs:
  pool: >-
    all_values(source) if source.itemsize == 2 else np.concatenate([edge_values(source), f64(edge_values(target)),
    rng.normal(size=900) * 2.0 ** rng.integers(-2, 8 * target.itemsize, 900)]).astype(source)
  x: pool[(np.trunc(f64(pool)) >= iinfo(target).min) & (f64(pool) < float(iinfo(target).max + 1))]
  n: x.size
outputs:
  out: {expect: np.trunc(f64(x)).astype(target)}
---
title: The three ways to write a cast
covers: [cast.forms]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      value = tl.load(x + i)
      tl.store(out + i, value.to(tl.int8))
      tl.store(out + 4 + i, value.cast(dtype=tl.int8))
      tl.store(out + 8 + i, tl.cast(value, tl.int8))
      tl.store(out + 12 + i, value.to(tl.float32))
      tl.store(out + 16, tl.cast(300, tl.int8))
      tl.store(out + 17, tl.cast(-2.75, tl.int32))
inputs:
  x: np.array([1.5, -2.5, 100.9, 0.25], float32)
outputs:
  out: {expect: "[1, -2, 100, 0] * 3 + [*x, 44, -2]", dtype: float32}
---
title: Casts in a chain each take effect
covers: [cast.int, cast.float, cast.float-to-int]
kernel: |
  @triton.jit
  def kernel(x, y, integers, floats):
      i = tl.arange(0, 32)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(integers + i, a.to(tl.int8).to(tl.int32))
      tl.store(integers + 32 + i, a.to(tl.int8).to(tl.uint16).to(tl.int64))
      tl.store(integers + 64 + i, a.to(tl.uint32).to(tl.int64))
      tl.store(integers + 96 + i, a.to(tl.float32).to(tl.int64))
      tl.store(floats + i, b.to(tl.float16).to(tl.float32))
      tl.store(floats + 32 + i, b.to(tl.int32).to(tl.float32))
      tl.store(floats + 64 + i, b.to(tl.int1).to(tl.float32))
inputs:
  x: edge_values(int32)
  y: (rng.normal(size=32) * 100).astype(float32)
outputs:
  integers:
    expect: np.stack([x.astype(int8), x.astype(int8).astype(uint16), x.astype(uint32), x.astype(float32).astype(int64)])
  floats:
    expect: np.stack([y.astype(float16), y.astype(int32), y != 0]).astype(float32)
---
title: Narrowing toward zero
covers: [cast.rtz]
kernel: |
  @triton.jit
  def kernel(x, toward_zero, nearest):
      i = tl.arange(0, 512)
      value = tl.load(x + i)
      tl.store(toward_zero + i, value.to(nearest.dtype.element_ty, fp_downcast_rounding="rtz"))
      tl.store(nearest + i, value.to(nearest.dtype.element_ty, fp_downcast_rounding="rtne"))
params:
  target: [float16, bfloat16]
inputs:
  x: np.append(edge_values(float32), rng.normal(size=480) * 2.0 ** rng.integers(-28, 20, 480)).astype(float32)
  steps: np.unique(np.abs(f64(all_values(target))))
outputs:
  toward_zero:
    expect: np.copysign(steps[np.searchsorted(steps, np.abs(f64(x)), "right") - 1], x)
    dtype: target
  nearest: {expect: x, dtype: target}
---
title: A rounding mode needs a float that narrows
covers: [cast.rtz]
kernel: |
  @triton.jit
  def kernel(x, TARGET: tl.constexpr):
      tl.load(x).to(TARGET, fp_downcast_rounding="rtz")
constexpr:
  TARGET: [float64, int32]
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: argument}
---
title: An unknown rounding mode is an error
covers: [cast.rtz]
kernel: |
  @triton.jit
  def kernel(x):
      tl.load(x).to(tl.float16, fp_downcast_rounding="up")
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: value}
---
title: Every fp8 value widens exactly
covers: [cast.fp8, cast.float]
kernel: |
  @triton.jit
  def kernel(x, to_f16, to_bf16, to_f32, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      value = tl.load(x + i)
      tl.store(to_f16 + i, value.to(tl.float16))
      tl.store(to_bf16 + i, value.to(tl.bfloat16))
      tl.store(to_f32 + i, value.to(tl.float32))
params:
  dtype: [float8_e4m3fn, float8_e5m2]
constexpr:
  BLOCK: [8, 256]
launch: {num_warps: 1}
grid: [256 // BLOCK]
inputs:
  x: all_values(dtype)
outputs:
  to_f16: {expect: f64(x), dtype: float16}
  to_bf16: {expect: f64(x), dtype: bfloat16}
  to_f32: {expect: f64(x), dtype: float32}
---
title: A cast to fp8 saturates
covers: [cast.fp8]
kernel: |
  @triton.jit
  def kernel(x, to_e4, to_e5):
      i = tl.program_id(0) * 512 + tl.arange(0, 512)
      value = tl.load(x + i)
      tl.store(to_e4 + i, value.to(tl.float8e4nv))
      tl.store(to_e5 + i, value.to(tl.float8e5))
params:
  dtype: [float16, bfloat16, float32]
grid: [x.size // 512]
inputs:
  x: all_values(bfloat16 if dtype == float32 else dtype).astype(dtype)
outputs:
  to_e4: {expect: "np.clip(f64(x), -448, 448)", dtype: float8_e4m3fn}
  to_e5: {expect: "np.clip(f64(x), -57344, 57344)", dtype: float8_e5m2}
---
title: Fp8 and integers do not cast to each other
covers: [cast.fp8]
kernel: |
  @triton.jit
  def kernel(x, TARGET: tl.constexpr):
      tl.load(x).to(TARGET)
params:
  row: [(int32, float8_e4m3fn), (uint8, float8_e5m2), (float8_e4m3fn, int8), (float8_e5m2, int64)]
constexpr:
  TARGET: row[1]
inputs:
  x: {shape: [1], dtype: "row[0]"}
error: {phase: compile, kind: type}
---
title: A scalar is cast like a tile
covers: [cast.float, cast.fp8, cast.int-to-float]
kernel: |
  @triton.jit
  def kernel(x, narrow, back):
      value = tl.load(x + tl.program_id(0)).to(narrow.dtype.element_ty)
      tl.store(narrow + tl.program_id(0), value)
      tl.store(back + tl.program_id(0), value.to(tl.float32))
params:
  dtype: [float8_e4m3fn, float8_e5m2, float16, bfloat16]
grid: [32]
inputs:
  x: edge_values(float32)
outputs:
  narrow: {expect: x, dtype: dtype}
  back: {expect: narrow, dtype: float32}
---
title: Fp32 narrows toward zero to float8e5
covers: [cast.rtz, cast.fp8]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 512)
      tl.store(out + i, tl.load(x + i).to(tl.float8e5, fp_downcast_rounding="rtz"))
inputs:
  x: (rng.normal(size=512) * 2.0 ** rng.integers(-18, 13, 512)).astype(float32)
  steps: np.unique(np.abs(f64(all_values(float8_e5m2))))
outputs:
  out:
    expect: np.copysign(steps[np.searchsorted(steps, np.abs(f64(x)), "right") - 1], x)
    dtype: float8_e5m2

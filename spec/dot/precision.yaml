title: The error of a float dot, and the extremes of int8
covers: [dot.accuracy]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at)))
params:
  dtype: [int8, float16, bfloat16, float64]
  result: int32 if dtype == int8 else float64 if dtype == float64 else float32
inputs:
  a: rng.choice(edge_values(int8), (32, 32)) if dtype == int8 else rng.normal(size=(32, 32)).astype(dtype)
  b: rng.permutation(a)
outputs:
  out:
    expect: f64(a) @ f64(b)
    dtype: result
    tolerance: {atol: "0 if dtype == int8 else 32 * finfo(result).eps * abs(f64(a)) @ abs(f64(b))"}
---
title: NaN and infinity reach only their own row
covers: [dot.accuracy]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
      tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at)))
params:
  dtype: [float16, float32]
inputs:
  a: (1 + np.diag([0, nan, 0, inf, -inf] + [0] * 11)).astype(dtype)
  b: {value: "rng.integers(0, 3, (16, 16))", dtype: dtype}
outputs:
  out: {expect: "(f64(a)[:, :, None] * f64(b)).sum(1)", dtype: float32, tolerance: {atol: 0}}
---
title: Each precision of an fp32 dot
covers: [dot.precision]
kernel: |
  @triton.jit
  def kernel(a, b, out, PRECISION: tl.constexpr):
      i, k = tl.arange(0, 32), tl.arange(0, 16)
      x, y = tl.load(a + i[:, None] * 16 + k[None, :]), tl.load(b + k[:, None] * 32 + i[None, :])
      tl.store(out + i[:, None] * 32 + i[None, :], tl.dot(x, y, input_precision=PRECISION))
constexpr:
  PRECISION: [None, tf32, ieee, tf32x3, bf16x3, bf16x6]
inputs:
  a: {shape: [32, 16], dtype: float32}
  b: {shape: [16, 32], dtype: float32}
  each: dict(ieee=0, tf32x3=2**-19, bf16x6=2**-19, bf16x3=2**-14).get(PRECISION, 2**-9)
outputs:
  out:
    expect: f64(a) @ f64(b)
    dtype: float32
    tolerance: {atol: (each + 16 * 2**-23) * abs(a) @ abs(b)}
---
title: Tf32 cuts operands toward zero, and allow_tf32 turns it off
covers: [dot.precision]
kernel: |
  @triton.jit
  def kernel(a, b, cut, whole):
      at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
      x, y = tl.load(a + at), tl.load(b + at)
      tl.store(cut + at, tl.dot(x, y, allow_tf32=True))
      tl.store(whole + at, tl.dot(x, y, allow_tf32=False))
inputs:
  a: {shape: [16, 16], dtype: float32}
  b: np.eye(16, dtype=float32)
  truncated: (a.view(uint32) >> 13 << 13).view(float32)
outputs:
  cut: {shape: [16, 16], dtype: float32, check: np.all((abs(truncated) <= abs(cut)) & (abs(cut) <= abs(a)))}
  whole: {expect: a}
---
title: An unknown precision is an error
covers: [dot.precision]
kernel: |
  @triton.jit
  def kernel():
      tile = tl.zeros([16, 16], tl.float32)
      tl.dot(tile, tile, input_precision="fast")
error: {phase: compile, kind: value}
---
title: The precision is given only once
covers: [dot.precision]
kernel: |
  @triton.jit
  def kernel():
      tile = tl.zeros([16, 16], tl.float32)
      tl.dot(tile, tile, input_precision="ieee", allow_tf32=False)
error: {phase: compile, kind: argument}
---
title: Two different fp8 types, and a limit on imprecise sums
covers: [dot.fp8, dot.operands]
kernel: |
  @triton.jit
  def kernel(a, b, out, LIMIT: tl.constexpr):
      i, k = tl.arange(0, 64), tl.arange(0, 128)
      x, y = tl.load(a + i[:, None] * 128 + k[None, :]), tl.load(b + k[:, None] + i[None, :] * 128)
      tl.store(out + i[:, None] * 64 + i[None, :], tl.dot(x, y, max_num_imprecise_acc=LIMIT))
constexpr:
  LIMIT: [None, 32, 128]
inputs:
  a: {shape: [64, 128], dtype: float8_e4m3fn}
  b: {shape: [64, 128], dtype: float8_e5m2}
outputs:
  out:
    expect: f64(a) @ f64(b).T
    dtype: float32
    tolerance: {atol: (LIMIT or 128) * 2**-13 * abs(f64(a)) @ abs(f64(b)).T}
---
title: A sum of broadcast products keeps full precision
covers: [dot.no-rewrite]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
      tl.store(out + at, tl.sum(tl.load(a + at)[:, :, None] * tl.load(b + at)[None, :, :], 1))
inputs:
  a: {shape: [16, 16], dtype: float32}
  b: {shape: [16, 16], dtype: float32}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: float32, tolerance: {atol: 17 * 2**-24 * abs(a) @ abs(b)}}
---
title: Scaled operands of each format
covers: [dot.scaled]
kernel: |
  @triton.jit
  def kernel(a, a_scale, b, b_scale, out, A: tl.constexpr, B: tl.constexpr):
      KA: tl.constexpr = 32 if A == "e2m1" else 64
      KB: tl.constexpr = 32 if B == "e2m1" else 64
      i = tl.arange(0, 32)
      x = tl.load(a + i[:, None] * KA + tl.arange(0, KA)[None, :])
      y = tl.load(b + i[None, :] * KB + tl.arange(0, KB)[:, None])
      groups = i[:, None] * 2 + tl.arange(0, 2)[None, :]
      x_scale, y_scale = tl.load(a_scale + groups), None
      if B != "bf16" and B != "fp16":
          y_scale = tl.load(b_scale + groups)
      acc = tl.full([32, 32], 1, tl.float32)
      tl.store(out + i[:, None] * 32 + i[None, :], tl.dot_scaled(x, x_scale, A, y, y_scale, B, acc))
params:
  formats: ["('e2m1', 'e2m1')", "('e2m1', 'bf16')", "('e4m3', 'e5m2')", "('e5m2', 'fp16')", "('e4m3', 'e2m1')"]
constexpr: {A: "formats[0]", B: "formats[1]"}
inputs:
  e2m1: np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
  codes: rng.integers(0, 16, (2, 32, 64)).astype(uint8)
  types: dict(e4m3=float8_e4m3fn, e5m2=float8_e5m2, bf16=bfloat16, fp16=float16)
  encode: "lambda c, name: c[:, ::2] | c[:, 1::2] << 4 if name == 'e2m1' else e2m1[c].astype(types[name])"
  a: encode(codes[0], A)
  b: encode(codes[1], B)
  a_scale: rng.integers(126, 130, (32, 2)).astype(uint8)
  b_scale: rng.integers(126, 130, (32, 2)).astype(uint8)
  left: e2m1[codes[0]] * 2 ** (f64(a_scale) - 127).repeat(32, 1)
  right: e2m1[codes[1]] * (1 if B in ("bf16", "fp16") else 2 ** (f64(b_scale) - 127).repeat(32, 1))
outputs:
  out: {expect: left @ right.T + 1, dtype: float32, tolerance: {atol: 0}}

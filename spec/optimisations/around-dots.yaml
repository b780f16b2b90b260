# Operands are small integers, so every order of summation gives the same bits.
title: Fields of packed words become floats, whether or not the type holds them exactly
covers: [optimise.unpack]
kernel: |
  @triton.jit
  def kernel(words, zeros, plain, centred, relative, MASK: tl.constexpr):
      i = tl.arange(0, 512)
      field, zero = tl.load(words + i) >> i % 2 * 4 & MASK, tl.load(zeros + i) & MASK
      dtype = plain.dtype.element_ty
      tl.store(plain + i, field.to(dtype))
      tl.store(centred + i, (field - 8).to(dtype))
      tl.store(relative + i, (field - zero).to(dtype))
params: {dtype: [float16, bfloat16]}
constexpr: {MASK: [15, 127, 255, 1023, 4095]}
inputs:
  words: rng.integers(-2**31, 2**31, 512).astype(int32)
  zeros: rng.integers(-2**31, 2**31, 512).astype(int32)
  field: words >> np.arange(512) % 2 * 4 & MASK
outputs:
  plain: {expect: field.astype(float32).astype(dtype)}
  centred: {expect: (field - 8).astype(float32).astype(dtype)}
  relative: {expect: (field - (zeros & MASK)).astype(float32).astype(dtype)}
---
title: Every byte becomes a float, also after a subtraction that wraps
covers: [optimise.unpack]
kernel: |
  @triton.jit
  def kernel(x, plain, centred):
      i = tl.arange(0, 1024)
      byte = tl.load(x + i)
      tl.store(plain + i, byte.to(plain.dtype.element_ty))
      tl.store(centred + i, ((byte & 15) - 8).to(plain.dtype.element_ty))
params: {source: [int8, uint8], dtype: [float16, bfloat16]}
inputs:
  x: np.arange(1024).astype(source)
outputs:
  plain: {expect: x.astype(float32).astype(dtype)}
  centred: {expect: ((x & 15) - 8).astype(float32).astype(dtype)}
---
title: An fp16 accumulator, and an fp32 one that is rounded only at the end
covers: [optimise.half-sums]
kernel: |
  @triton.jit
  def kernel(a, b, out, n, M: tl.constexpr, HALF: tl.constexpr):
      i, j = tl.arange(0, M)[:, None], tl.arange(0, 64)
      acc = tl.zeros((M, 64), tl.float16)
      for step in range(n):
          x = tl.load(a + (step * M + i) * 64 + j[None, :])
          y = tl.load(b + (step * 64 + j[:, None]) * 64 + j[None, :])
          if HALF:
              acc = tl.dot(x, y, acc, out_dtype=tl.float16)
          else:
              acc = tl.dot(x, y, acc.to(tl.float32)).to(tl.float16)
      tl.store(out + i * 64 + j[None, :], acc)
params: {n: 3}
constexpr: {M: [16, 64], HALF: [true, false]}
inputs:
  # Without HALF, the first 16 terms add up to 2**15 and the last 16 cancel them.
  large: 0 if HALF else 2048
  ends: np.repeat([1, 0, 0, -1], 16)
  a: np.where(ends, ends * large, rng.integers(-3, 4, (n, M, 64))).astype(float16)
  b: np.where(ends[:, None], 1, rng.integers(-3, 4, (n, 64, 64))).astype(float16)
outputs:
  out: {expect: (f64(a) @ f64(b)).sum(0) + 0.0, dtype: float16}
---
title: A few rows times a wide matrix, and a scaled right operand
covers: [optimise.swap-operands]
kernel: |
  @triton.jit
  def kernel(a, b, scales, out, n, M: tl.constexpr, N: tl.constexpr, SCALED: tl.constexpr):
      i, j, inner = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, 32)
      acc = tl.zeros((M, N), tl.float32) + j
      for step in range(n):
          y = tl.load(b + (step * 32 + inner[:, None]) * N + j)
          if SCALED:
              y *= tl.load(scales + step * 32 + inner)[:, None]
          acc = tl.dot(tl.load(a + (step * M + i) * 32 + inner[None, :]), y, acc)
      tl.store(out + i * N + j, acc)
params: {n: 3}
constexpr: {M: [16, 64], N: [32, 128], SCALED: [false, true]}
inputs:
  a: rng.integers(-3, 4, (n, M, 32)).astype(float16)
  b: rng.integers(-3, 4, (n, 32, N)).astype(float16)
  scales: rng.integers(-2, 3, (n, 32, 1)).astype(float16)
outputs:
  out: {expect: (f64(a) @ (f64(b) * (scales if SCALED else 1))).sum(0) + np.arange(N), dtype: float32}
---
title: Small tiles in a few programs and in many, which know the warps that they asked for
covers: [optimise.fewer-warps]
kernel: |
  @triton.jit
  def kernel(a, b, out, n):
      me, i = tl.program_id(0), tl.arange(0, 16)
      if me % 256 == 3:
          tile = i[:, None] * 16 + i[None, :]
          acc = tl.full((16, 16), tl.extra.cuda.num_warps(), tl.float32)
          for step in range(n):
              acc += tl.dot(tl.load(a + step * 256 + tile), tl.load(b + step * 256 + tile))
          tl.store(out + me // 256 * 256 + tile, acc)
params: {n: 3, programs: [256, 1024]}
grid: [programs]
launch: {num_warps: 4}
inputs:
  a: rng.integers(-3, 4, (n, 16, 16)).astype(float16)
  b: rng.integers(-3, 4, (n, 16, 16)).astype(float16)
outputs:
  out: {expect: "np.tile((f64(a) @ f64(b)).sum(0) + 4, (programs // 256, 1, 1))", dtype: float32}
---
title: A mask keeps whole tiles, cuts some and drops others, also where its indices wrap
covers: [optimise.skip-masks]
kernel: |
  @triton.jit
  def kernel(a, b, out, n, top, left, end):
      i = tl.arange(0, 64)
      tile = i[:, None] * 64 + i[None, :]
      x, acc = tl.load(a + tile), tl.zeros((64, 64), tl.float32)
      for step in range(n):
          columns = left + step * 64 + i[None, :]
          scores = tl.dot(x, tl.load(b + step * 4096 + tile))
          acc += tl.where((top + i[:, None] >= columns) & (columns < end), scores, -1.0)
      tl.store(out + tile, acc)
params:
  n: 3
  top: [62, 63, 500, 2**31 - 30]
  left: [0, 2**31 - 100]
  end: [127, 128, 2**31 - 1]
inputs:
  a: rng.integers(-3, 4, (64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  rows: (top + np.arange(64)).astype(int32)[:, None]
  columns: (left + np.arange(n * 64)).astype(int32).reshape(n, 1, 64)
outputs:
  out: {expect: "np.where((rows >= columns) & (columns < end), f64(a) @ f64(b), -1).sum(0) + 0.0", dtype: float32}
---
title: A loop of dots adds atomically, beside its operands or to the next of them
covers: [optimise.pass-atomics, order.overlap]
kernel: |
  @triton.jit
  def kernel(a, b, sums, out, n, USED: tl.constexpr):
      i = tl.arange(0, 64)
      tile = i[:, None] * 64 + i[None, :]
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          acc = tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + step * 4096 + tile), acc)
          old = tl.atomic_add(sums + step * 4096 + tile, tl.full((64, 64), 1, tl.float16))
          if USED:
              acc += old
      tl.store(out + tile, acc)
params: {n: 5, overlaps: [false, true]}
constexpr: {USED: [false, true]}
inputs:
  a: rng.integers(-3, 4, (n + 1, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  sums: a[1:] if overlaps else np.zeros((n, 64, 64), float16)
  seen: f64(a[:n]) + overlaps * (np.arange(n) > 0)[:, None, None]
outputs:
  sums: {expect: sums + 1}
  out: {expect: "(seen @ f64(b) + USED * f64(sums)).sum(0) + 0.0", dtype: float32}
---
title: A few queries, narrow or very wide, meet every tile of keys in two nested loops
covers: [optimise.reread]
kernel: |
  @triton.jit
  def kernel(q, k, out, n, D: tl.constexpr, SCALED: tl.constexpr):
      i, d = tl.arange(0, 16), tl.arange(0, D)
      rows = (tl.program_id(0) * 16 + i[:, None]) * D + d[None, :]
      queries, acc = tl.load(q + rows), tl.zeros((16, D), tl.float32)
      if SCALED:
          queries *= 2
      for half in range(2):
          for step in range(n):
              keys = tl.load(k + ((half * n + step) * 16 + i[:, None]) * D + d[None, :])
              acc = tl.dot(tl.dot(queries, keys.T).to(tl.float16), keys, acc)
      tl.store(out + rows, acc)
params: {n: 3}
constexpr: {D: [64, 512], SCALED: [false, true]}
launch: {num_warps: 8}
grid: [5]
inputs:
  q: rng.integers(-1, 2, (5 * 16, D)).astype(float16)
  k: rng.integers(-1, 2, (2 * n * 16, D)).astype(float16)
outputs:
  out: {expect: (1 + SCALED) * f64(q) @ f64(k).T @ f64(k) + 0.0, dtype: float32}

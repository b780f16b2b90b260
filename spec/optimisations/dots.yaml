# Operands are small integers, so every order of summation gives the same bits.
title: Dots that matrix instructions take, and others
covers: [optimise.tensor-cores]
kernel: |
  @triton.jit
  def kernel(a, b, out, M: tl.constexpr, N: tl.constexpr, PRECISION: tl.constexpr):
      i, j, inner = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, 32)
      x, y = tl.load(a + i * 32 + inner[None, :]), tl.load(b + inner[:, None] * N + j)
      tl.store(out + i * N + j, tl.dot(x, y, input_precision=PRECISION))
params: {dtype: [float16, float32], shape: ["(16, 16)", "(32, 128)", "(64, 16)"]}
constexpr: {M: "shape[0]", N: "shape[1]", PRECISION: [tf32, ieee]}
where: dtype == float32 or PRECISION == "tf32"
inputs:
  a: rng.integers(-3, 4, (M, 32)).astype(dtype)
  b: rng.integers(-3, 4, (32, N)).astype(dtype)
outputs:
  out: {expect: f64(a) @ f64(b) + 0.0, dtype: float32}
---
title: Each dtype in each major order
covers: [optimise.wgmma, optimise.tma, optimise.swizzle]
kernel: kernels.py:matmul
params:
  dtype: [float16, bfloat16, float32, int8, float8_e4m3fn, float8_e5m2]
  order: [CC, CF, FC, FF]
  m: 144
  n: 128
  k: 208
constexpr: {BM: 128, BN: 128, BK: 32 if dtype == float32 else 64}
launch: {num_warps: 8}
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(dtype, order=order[0])
  b: rng.integers(-3, 4, (k, n)).astype(dtype, order=order[1])
  a_strides: strides(a)
  b_strides: strides(b)
  out_strides: (n, 1)
outputs:
  out: {expect: f64(a) @ f64(b) + 0.0, dtype: float32}
---
title: Tiles that fill one, two or no warpgroups
covers: [optimise.wgmma, optimise.warp-specialize, optimise.tma-store]
kernel: kernels.py:matmul
params:
  tile:
    - (64, 64, 32, 4)
    - (64, 64, 32, 8)
    - (64, 128, 16, 4)
    - (128, 128, 64, 4)
    - (128, 256, 64, 8)
    - (256, 128, 64, 8)
    - (64, 16, 128, 4)
    - (16, 64, 256, 4)
    - (64, 64, 32, 2)
  order: [CC, FF]
  m: 272
  n: 136
  k: 272
constexpr: {BM: "tile[0]", BN: "tile[1]", BK: "tile[2]"}
launch: {num_warps: "tile[3]"}
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16, order=order[0])
  b: rng.integers(-3, 4, (k, n)).astype(float16, order=order[1])
  a_strides: strides(a)
  b_strides: strides(b)
  out_strides: (n, 1)
outputs:
  out: {expect: f64(a) @ f64(b) + 0.0, dtype: float16}
---
title: A dot feeds the next from the left, from the right or transposed
covers: [optimise.wgmma, optimise.warp-specialize]
kernel: |
  @triton.jit
  def kernel(q, k, v, out, n, B: tl.constexpr, SIDE: tl.constexpr):
      tile = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
      queries = tl.load(q + tile)
      acc = tl.zeros((B, B), tl.float32)
      for step in range(n):
          scores = tl.dot(queries, tl.trans(tl.load(k + step * B * B + tile))).to(queries.dtype)
          values = tl.load(v + step * B * B + tile)
          if SIDE == "left":
              acc = tl.dot(scores, values, acc * 2)
          elif SIDE == "right":
              acc = tl.dot(values, scores, acc * 2)
          else:
              acc = tl.dot(tl.trans(scores), values, acc * 2)
      tl.store(out + tile, acc)
params: {n: 4, dtype: [float16, bfloat16, float32], tile: ["(64, 4)", "(128, 8)"]}
constexpr: {B: "tile[0]", SIDE: [left, right, transposed]}
launch: {num_warps: "tile[1]", num_stages: 2}
where: dtype == float16 or (B == 64 and SIDE == "left")
inputs:
  q: rng.integers(-1, 2, (B, B)).astype(dtype)
  k: rng.integers(-1, 2, (n, B, B)).astype(dtype)
  v: rng.integers(-3, 4, (n, B, B)).astype(dtype)
  s: f64(q) @ f64(k).mT
  products: "{'left': s @ f64(v), 'right': f64(v) @ s, 'transposed': s.mT @ f64(v)}[SIDE]"
outputs:
  out: {expect: "np.tensordot(2.0**np.arange(n)[::-1], products, 1) + 0.0", dtype: float32}
---
title: Two dots share an operand, and one is read in the loop
covers: [optimise.wgmma, optimise.pipeline]
kernel: |
  @triton.jit
  def kernel(a, b, c, out, n, PEEK: tl.constexpr):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      first = tl.zeros((64, 64), tl.float32)
      second = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          x = tl.load(a + step * 4096 + tile)
          first = tl.dot(x, tl.load(b + step * 4096 + tile), first)
          second = tl.dot(x + 1, tl.load(c + step * 4096 + tile), second)
          if PEEK:
              second += first
      tl.store(out + tile, first)
      tl.store(out + 4096 + tile, second)
params: {n: 4}
constexpr: {PEEK: [false, true]}
inputs:
  a: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  c: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  sums: (f64(a) @ f64(b)).cumsum(0)
outputs:
  out:
    expect: np.stack([sums[-1], ((f64(a) + 1) @ f64(c) + PEEK * sums).sum(0)]) + 0.0
    dtype: float32
---
title: A tall, narrow product in full precision on one warp
covers: [optimise.tensor-cores]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      i, inner, j = tl.arange(0, 128)[:, None], tl.arange(0, 16), tl.arange(0, 8)[None, :]
      x, y = tl.load(a + i * 16 + inner[None, :]), tl.load(b + inner[:, None] * 8 + j)
      tl.store(out + i * 8 + j, tl.dot(x, y, input_precision="ieee"))
launch: {num_warps: 1}
inputs:
  a: rng.integers(-3, 4, (128, 16)).astype(float32)
  b: rng.integers(-3, 4, (16, 8)).astype(float32)
outputs:
  out: {expect: a @ b + 0.0}

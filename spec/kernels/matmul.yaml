# Operands are small integers, so every order of summation gives the same bits.
title: Matmul with a fused bias and ReLU
covers: [kernel.matmul, dot.acc, for.hints]
kernel: matmul.py:matmul
params:
  size: ["(1, 1, 1)", "(65, 63, 33)", "(128, 144, 208)"]
  tile: ["(16, 16, 16, 1, 1)", "(32, 64, 32, 2, 2)", "(64, 64, 32, 4, 3)", "(128, 128, 64, 8, 4)"]
  m: size[0]
  n: size[1]
  k: size[2]
constexpr: {BM: "tile[0]", BN: "tile[1]", BK: "tile[2]"}
launch: {num_warps: "tile[3]", num_stages: "tile[4]"}
grid: [cdiv(m, BM) * cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, n)).astype(float16)
  bias: rng.integers(-3, 4, n).astype(float16)
  a_strides: strides(a)
  b_strides: strides(b)
outputs:
  out:
    expect: np.maximum(f64(a) @ f64(b) + f64(bias), 0)
    dtype: float16
---
title: Matmul of each dtype in each storage order
covers: [kernel.matmul, dot.operands]
kernel: matmul.py:matmul
params:
  dtype: [float16, bfloat16, float32, int8, float8_e4m3fn]
  order: [CC, CF, FC, FF]
  m: 80
  n: 96
  k: 176
constexpr: {BM: 64, BN: 64, BK: 32}
grid: [cdiv(m, BM) * cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(dtype, order=order[0])
  b: rng.integers(-3, 4, (k, n)).astype(dtype, order=order[1])
  bias: rng.integers(-3, 4, n).astype(float32)
  a_strides: strides(a)
  b_strides: strides(b)
outputs:
  out:
    expect: np.maximum(f64(a) @ f64(b) + bias, 0)
    dtype: float32
---
title: Matmul of misaligned views
covers: [kernel.matmul, memory.alignment]
kernel: matmul.py:matmul
params:
  skip: [1, 2, 8]
  pad: [8, 16]
  m: 64
  n: 64
  k: 96
constexpr: {BM: 64, BN: 64, BK: 32}
inputs:
  a: rng.integers(-3, 4, (m, k + pad)).astype(bfloat16)[:, skip:skip + k]
  b: rng.integers(-3, 4, (k, n + pad)).astype(bfloat16)[:, skip:skip + n]
  bias: rng.integers(-3, 4, n + skip).astype(float32)[skip:]
  a_strides: strides(a)
  b_strides: strides(b)
outputs:
  out:
    expect: np.maximum(f64(a) @ f64(b) + bias, 0)
    dtype: float32
---
title: Matmul whose rows and columns wrap round instead of being masked
covers: [kernel.matmul, int.divide]
kernel: |
  @triton.jit
  def matmul(a, b, out, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
      i = tl.program_id(0) * BM + tl.arange(0, BM)
      j = tl.program_id(1) * BN + tl.arange(0, BN)
      inner = tl.arange(0, BK)
      left = a + (i % m)[:, None] * k + inner[None, :]
      right = b + inner[:, None] * n + (j % n)[None, :]
      acc = tl.zeros((BM, BN), tl.float32)
      for step in range(tl.cdiv(k, BK)):
          x = tl.load(left, mask=inner[None, :] < k - step * BK, other=0.0)
          y = tl.load(right, mask=inner[:, None] < k - step * BK, other=0.0)
          acc += tl.dot(x, y)
          left += BK
          right += BK * n
      tl.store(out + i[:, None] * n + j[None, :], acc.to(tl.float16), mask=(i[:, None] < m) & (j[None, :] < n))
params:
  size: ["(256, 128, 256)", "(144, 80, 80)", "(130, 70, 50)"]
  m: size[0]
  n: size[1]
  k: size[2]
constexpr: {BM: 128, BN: [64, 128], BK: 64}
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, n)).astype(float16)
outputs:
  out:
    expect: f64(a) @ f64(b) + 0.0
    dtype: float16
---
title: Matmul in which each program walks over several tiles
covers: [kernel.matmul, for.hints]
kernel: |
  @triton.jit
  def matmul(a, b, out, m, n, k, B: tl.constexpr, FLATTEN: tl.constexpr):
      r = tl.arange(0, B)
      for tile in tl.range(tl.program_id(0), (m // B) * (n // B), tl.num_programs(0), flatten=FLATTEN):
          i = tile // (n // B) * B + r[:, None]
          j = tile % (n // B) * B + r[None, :]
          acc = tl.zeros((B, B), tl.float32)
          for start in range(0, k, B):
              acc = tl.dot(tl.load(a + i * k + start + r[None, :]), tl.load(b + (start + r[:, None]) * n + j), acc)
          tl.store(out + i * n + j, acc)
params: {m: 192, n: 128, k: [64, 256]}
constexpr: {B: 64, FLATTEN: [false, true]}
grid: [4]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, n)).astype(float16)
outputs:
  out:
    expect: f64(a) @ f64(b) + 0.0
    dtype: float32
---
title: Matmul split along the inner axis and summed with atomics
covers: [kernel.matmul, atomic.update]
kernel: |
  @triton.jit
  def matmul(a, b, out, k, B: tl.constexpr):
      i = tl.arange(0, B)[:, None]
      j = tl.arange(0, B)[None, :]
      acc = tl.zeros((B, B), tl.float32)
      for start in range(tl.program_id(0) * B, k, tl.num_programs(0) * B):
          acc += tl.dot(tl.load(a + i * k + start + j), tl.load(b + (start + i) * B + j))
      tl.atomic_add(out + i * B + j, acc, sem="relaxed")
params: {k: 320}
constexpr: {B: [16, 64]}
grid: [3]
inputs:
  a: rng.integers(-3, 4, (B, k)).astype(bfloat16)
  b: rng.integers(-3, 4, (k, B)).astype(bfloat16)
  out: np.ones((B, B), float32)
outputs:
  out:
    expect: (out + f64(a) @ f64(b)).astype(float32)
---
title: Matmul with weights unpacked from four bits
covers: [kernel.matmul, int.shift, cast.int-to-float]
kernel: |
  @triton.jit
  def matmul(a, packed, scales, out, k, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
      i = tl.arange(0, M)[:, None]
      j = tl.arange(0, N)[None, :]
      acc = tl.zeros((M, N), tl.float32)
      for start in range(0, k, BK):
          inner = start + tl.arange(0, BK)
          words = tl.load(packed + inner[:, None] // 8 * N + j)
          weights = ((words >> inner[:, None] % 8 * 4) & 15) - 8
          scaled = weights.to(tl.float16) * tl.load(scales + start // BK * N + j)
          acc += tl.dot(tl.load(a + i * k + inner[None, :]), scaled)
      tl.store(out + i * N + j, acc)
params: {k: 128}
constexpr: {M: [16, 64], N: 64, BK: 32}
inputs:
  a: rng.integers(-3, 4, (M, k)).astype(float16)
  packed: rng.integers(-2**31, 2**31, (k // 8, N)).astype(int32)
  scales: rng.integers(1, 4, (k // BK, N)).astype(float16)
  weights: (packed.repeat(8, 0) >> np.arange(k)[:, None] % 8 * 4 & 15) - 8
outputs:
  out:
    expect: f64(a) @ (weights * f64(scales).repeat(BK, 0)) + 0.0
    dtype: float32
---
title: A linear layer by pointers, block pointers or descriptors
covers: [kernel.matmul, block.load, descriptor.load]
kernel: |
  @triton.jit
  def linear(x, w, out, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, STYLE: tl.constexpr):
      top, left = tl.program_id(0) * BM, tl.program_id(1) * BN
      i, j, inner = top + tl.arange(0, BM)[:, None], left + tl.arange(0, BN)[None, :], tl.arange(0, BK)
      acc = tl.zeros((BM, BN), tl.int32 if x.dtype.element_ty == tl.int8 else tl.float32)
      if STYLE == "blocks":
          xs = tl.make_block_ptr(x, (m, k), (k, 1), (top, 0), (BM, BK), (1, 0))
          ws = tl.make_block_ptr(w, (k, n), (1, k), (0, left), (BK, BN), (0, 1))
      elif STYLE == "descriptors":
          xs = tl.make_tensor_descriptor(x, [m, k], [k, 1], [BM, BK])
          ws = tl.make_tensor_descriptor(w, [n, k], [k, 1], [BN, BK])
      for start in range(0, k, BK):
          if STYLE == "blocks":
              a = tl.load(xs, boundary_check=(0,), padding_option="zero")
              b = tl.load(ws, boundary_check=(1,), padding_option="zero")
              xs, ws = tl.advance(xs, (0, BK)), tl.advance(ws, (BK, 0))
          elif STYLE == "descriptors":
              a, b = xs.load([top, start]), ws.load([left, start]).T
          else:
              a = tl.load(x + i * k + start + inner[None, :], mask=i < m, other=0.0)
              b = tl.load(w + j * k + start + inner[:, None], mask=j < n, other=0.0)
          acc += tl.dot(a, b)
      tl.store(out + (tl.program_id(2) * m + i) * n + j, acc, mask=(i < m) & (j < n))
params:
  tile:  # BM, BN, BK, warps, stages
    - (16, 64, 128, 2, 3)
    - (32, 32, 32, 1, 2)
    - (64, 64, 64, 4, 4)
    - (64, 128, 32, 4, 5)
    - (64, 256, 64, 8, 2)
    - (128, 32, 64, 4, 1)
    - (128, 128, 64, 4, 3)
    - (128, 128, 128, 8, 3)
    - (128, 256, 64, 8, 3)
    - (256, 64, 32, 16, 3)
  dtype: [float16, bfloat16, float32, int8, float8_e4m3fn]
  STYLE: [pointers, blocks, descriptors]
  waves: [false, true]
  m: tile[0] * (5 if waves else 2) - 5
  n: tile[1] * 2 - 16
  k: tile[2] * (23 if waves else 3)
  repeats: 2**22 // (m * n) if waves else 1
constexpr: {BM: "tile[0]", BN: "tile[1]", BK: "tile[2]"}
launch: {num_warps: "tile[3]", num_stages: "tile[4]"}
wide: waves or tile != (64, 64, 64, 4, 4) or dtype not in (bfloat16, int8)
grid: [cdiv(m, BM), 2, repeats]
inputs:
  x: rng.integers(-2, 3, (m, k)).astype(dtype)
  w: rng.integers(-2, 3, (n, k)).astype(dtype)
outputs:
  out: {expect: f64(x) @ f64(w).T, shape: [repeats, m, n], dtype: float32, tolerance: {atol: 0}}
---
title: A layer that stores its result before the activation, and adds it to a residual in place
covers: [kernel.matmul, order.overlap]
kernel: |
  @triton.jit
  def layer(x, w, residual, before, out, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
      i, j = tl.arange(0, BM)[:, None], tl.arange(0, BN)[None, :]
      acc = tl.zeros((BM, BN), tl.float32)
      for start in range(0, k, BK):
          inner = start + tl.arange(0, BK)
          a = tl.load(x + (tl.program_id(0) * BM + i) * k + inner[None, :])
          acc += tl.dot(a, tl.load(w + inner[:, None] * BN + j))
      at = ((tl.program_id(1) * 5 + tl.program_id(0)) * BM + i) * BN + j
      tl.store(before + at, acc)
      tl.store(out + at, tl.load(residual + at) + tl.maximum(acc, 0.0))
params:
  tile: ["(32, 32, 32, 2)", "(64, 64, 64, 4)", "(128, 64, 32, 4)", "(128, 128, 64, 8)"]  # and warps
  dtype: [float16, float32]
  waves: [false, true]
  k: tile[2] * (9 if waves else 2)
  repeats: 2**22 // (5 * tile[0] * tile[1]) if waves else 1
constexpr: {BM: "tile[0]", BN: "tile[1]", BK: "tile[2]"}
launch: {num_warps: "tile[3]", num_stages: [2, 4]}
wide: waves or tile != (64, 64, 64, 4) or num_stages == 4
grid: [5, repeats]
inputs:
  x: rng.integers(-1, 2, (5 * BM, k)).astype(dtype)
  w: rng.integers(-1, 2, (k, BN)).astype(dtype)
  residual: rng.integers(-9, 10, (repeats, 5 * BM, BN), int8).astype(dtype)
  out: residual
  product: (f64(x) @ f64(w)).astype(dtype)
outputs:
  before: {expect: product, shape: [repeats, 5 * BM, BN], tolerance: {atol: 0}}
  out: {expect: "residual + np.maximum(product, 0)", tolerance: {atol: 0}}

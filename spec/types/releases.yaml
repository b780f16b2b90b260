title: A returned constant is the size of a tile
covers: [release.reading, release.returned]
kernel: |
  @triton.jit
  def halves(N):
      return N // 2, None

  @triton.jit
  def sign(n):
      if n < 0:
          return -1
      return 1

  @triton.jit
  def kernel(out, n, N: tl.constexpr):
      i = tl.arange(0, halves(N)[0] * tl.cdiv(N, 5))
      tl.store(out + i, i * sign(n))
params: {n: [-3, 3]}
constexpr: {N: 8}
outputs:
  out: {expect: np.arange(8) * np.sign(n), dtype: int32}
---
title: A kernel that needs a returned number to be a tensor still gets one
covers: [release.reading, call.constants]
kernel: |
  @triton.jit
  def three():
      return 3

  @triton.jit
  def kernel(out):
      tl.store(out, three().to(tl.float32) / 2)
outputs:
  out: {expect: [1.5], dtype: float32}
---
title: A running maximum keeps its narrow type
covers: [release.reading, release.weak]
kernel: |
  @triton.jit
  def kernel(x, out, rows):
      i = tl.arange(0, 32)
      best = tl.load(x + i)
      for row in range(1, rows):
          best = tl.minimum(tl.maximum(best, tl.load(x + row * 32 + i)), 1)
          best = tl.clamp(best, 0, 100)
      tl.store(out + i, best)
params: {dtype: [bfloat16, int8], rows: 3}
inputs:
  x: {shape: [rows, 32], dtype: dtype}
outputs:
  out: {expect: "np.clip(f64(x).max(0), 0, 1) + 0.0", dtype: dtype}
---
title: Constants are weak in extrema, fma and comparisons
covers: [release.weak]
kernel: |
  @triton.jit
  def kernel(x, raised, fused, equal):
      i = tl.arange(0, 4)
      v = tl.load(x + i)
      tl.static_assert(tl.maximum(v, 0.1).dtype == v.dtype)
      tl.static_assert(tl.clamp(v, 0.0, 1.0).dtype == v.dtype)
      tl.static_assert(tl.fdiv(v, v).dtype == tl.float32)
      tl.store(raised + i, tl.maximum(v, 0.1))
      tl.store(fused + i, tl.fma(v, 0.0, 0.1))
      tl.store(equal + i, v == 0.1)
params: {dtype: [float16, bfloat16]}
inputs:
  x: cast(np.array([-1, 0.1, 0.5, 2]), dtype)
outputs:
  raised: {expect: "np.maximum(f64(x), f64(x)[1])", dtype: float32}
  fused: {expect: "np.full(4, f64(x)[1])", dtype: float32}
  equal: {expect: np.arange(4) == 1}
---
title: Scans keep bf16, and a running product widens integers
covers: [release.weak]
kernel: |
  @triton.jit
  def kernel(x, sums, products):
      i = tl.arange(0, 4)
      v = tl.load(x + i)
      half = v.to(tl.float32).to(tl.bfloat16)
      tl.static_assert(tl.cumsum(half).dtype == tl.bfloat16)
      tl.static_assert(tl.cumprod(half).dtype == tl.bfloat16)
      tl.static_assert(tl.max(half, 0, return_indices=True)[0].dtype == tl.bfloat16)
      tl.store(sums + i, tl.cumsum(half))
      tl.store(products + i, tl.cumprod(v))
inputs:
  x: np.array([10, 20, -30, 40], int8)
outputs:
  sums: {expect: np.cumsum(x), dtype: float32}
  products: {expect: np.cumprod(x.astype(int32)), dtype: int32}
---
title: A mistake after what only a later release accepts is the one reported
covers: [release.reading, errors.report]
kernel: |
  @triton.jit
  def kernel(N: tl.constexpr):
      i = tl.arange(0, tl.cdiv(N, 2))
      j = i + 1
      tl.reshape(j, 2, 4)
constexpr: {N: 8}
error: {phase: compile, kind: shape, line: tl.reshape}
---
title: A constant tuple is unpacked into sizes
covers: [release.unpacked]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, SHAPE: tl.constexpr):
      rows, columns = SHAPE
      i = tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]
      shape = i.shape
      first, *rest = shape
      total, count = tl.full(shape, 1, tl.int32), 0
      for _ in range(2):
          count += 1
      tl.store(out + i, total * count.to(tl.int64) + tl.sum(tl.arange(0, first * rest[0])))
constexpr: {SHAPE: "(4, 8)"}
outputs:
  out: {expect: "np.full(32, 2 + sum(range(32)))", dtype: int32}
---
title: A kernel that needs unpacked numbers to be tensors still gets them
covers: [release.reading, const.assign]
kernel: |
  @triton.jit
  def kernel(out, PAIR: tl.constexpr):
      a, b = PAIR
      tl.store(out, a // b)
constexpr: {PAIR: "(-7, 2)"}
outputs:
  out: {expect: [-3], dtype: int32}

title: A loop updates one tile in place, through two arguments
covers: [order.overlap, optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(source, x, steps, N: tl.constexpr):
      i = tl.arange(0, N)
      for _ in range(steps):
          tl.store(x + i, tl.load(source + i) + 1)
constexpr:
  N: [1, 128, 1024]
inputs:
  steps: 8
  x: {shape: [N], dtype: int32}
  source: x[:]
outputs:
  x: {expect: x + 8}
---
title: Each row is made from an earlier row of the same array, or from itself
covers: [order.overlap, optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(source, target, rows, source_stride, target_stride, n):
      i = tl.arange(0, 256)
      for row in range(rows):
          value = tl.load(source + row * source_stride + i, mask=i < n)
          tl.store(target + row * target_stride + i, value + 1, mask=i < n)
params:
  lag: [0, 1, 2]
  n: [200, 256]
inputs:
  rows: 6
  x: {shape: [rows + lag, n], dtype: int32}
  source: x[:rows]
  target: x[lag:]
  source_stride: n
  target_stride: n
outputs:
  x:
    expect: np.stack([x[r % lag] + r // lag for r in range(rows + lag)]) if lag else x + 1
---
title: An iteration loads, through another argument, what it has just stored
covers: [order.overlap, optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(x, same, out, rows):
      i = tl.arange(0, 128)
      for row in range(rows):
          tl.store(x + row * 128 + i, i + row)
          tl.store(out + row * 128 + i, tl.load(same + row * 128 + i))
inputs:
  rows: 4
  x: {shape: [rows, 128], dtype: int32}
  same: x[:]
  stored: np.add.outer(np.arange(rows), np.arange(128)).astype(int32)
outputs:
  x: {expect: stored}
  out: {expect: stored}
---
title: Arguments of different types overlap
covers: [order.overlap]
kernel: |
  @triton.jit
  def widen(halves, x):
      i = tl.arange(0, 1024)
      tl.store(x + i, tl.load(halves + i))
inputs:
  x: {shape: [1024], dtype: int32}
  halves: x.view(int16)[:1024]
outputs:
  x:
    expect: halves.astype(int32)
---
title: A dot's operand is stored through another argument by the iteration before
covers: [order.overlap, optimise.pipeline, optimise.tma]
kernel: |
  @triton.jit
  def kernel(x, later, w, steps, B: tl.constexpr):
      tile = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
      for step in range(steps):
          product = tl.dot(tl.load(x + step * B * B + tile), tl.load(w + tile))
          tl.store(later + step * B * B + tile, product)
constexpr:
  B: [16, 64]
inputs:
  steps: 4
  x: rng.integers(1, 100, (5, B, B)).astype(float16)
  later: x[1:]
  w: np.roll(np.eye(B), 1, 1).astype(float16)
outputs:
  x:
    expect: np.stack([np.roll(x[0], s, 1) for s in range(5)])
---
title: A dot's operand is stored before the loop, and its result loaded after, through other arguments
covers: [order.overlap, optimise.tma, optimise.tma-store]
kernel: |
  @triton.jit
  def kernel(a, same_a, b, product, same_product, out, n):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      tl.store(same_a + tile, tl.full((64, 64), 2, tl.float16))
      total = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          total = tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + step * 4096 + tile), total)
      tl.store(product + tile, total)
      tl.store(out + tile, tl.load(same_product + 4095 - tile))
params: {n: 3}
inputs:
  a: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  product: np.zeros((64, 64), float32)
  same_a: a[:]
  same_product: product[:]
  written: np.concatenate([np.full((1, 64, 64), 2.0), a[1:]])
  total: (written @ f64(b)).sum(0) + 0.0
outputs:
  a: {expect: written}
  product: {expect: total}
  out: {expect: "total[::-1, ::-1].copy()", dtype: float32}
---
title: A pointer from a table overlaps an argument
covers: [order.overlap]
kernel: |
  @triton.jit
  def kernel(x, table):
      tl.store(table, x.to(tl.int64))
      same, i = tl.load(table).to(tl.pointer_type(tl.int32)), tl.arange(0, 1024)
      tl.store(same + 1023 - i, tl.load(x + i))
      tl.store(table, 0)
inputs:
  x: {shape: [1024], dtype: int32}
  table: np.zeros(1, int64)
outputs:
  x:
    expect: x[::-1]

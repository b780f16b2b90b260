title: A vector of each length at each warp count
covers: [scan.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, forward, backward, N: tl.constexpr):
      i = tl.arange(0, N)
      values = tl.load(x + i)
      tl.store(forward + i, tl.cumsum(values))
      tl.store(backward + i, values.cumsum(0, reverse=True))
constexpr:
  N: [1, 4, 32, 128, 2048]
launch:
  num_warps: [1, 4, 16]
inputs:
  x: rng.integers(-1000, 1000, N).astype(int32)
outputs:
  forward: {expect: x.cumsum(), dtype: int32}
  backward: {expect: "x[::-1].cumsum()[::-1]", dtype: int32}
---
title: A matrix along each axis
covers: [scan.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, down, across, back, s, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
      tile = tl.load(x + i * s[0] + j * s[1])
      tl.store(down + i * N + j, tl.cumsum(tile))
      tl.store(across + i * N + j, tl.cumsum(tile, -1))
      tl.store(back + i * N + j, tl.cumsum(tile, axis=1, reverse=True))
params:
  shape: [(16, 1), (2, 4), (4, 256), (32, 32), (128, 8)]
  order: [C, F]
constexpr: {M: "shape[0]", N: "shape[1]"}
launch:
  num_warps: [2, 8]
where: order == "C" or num_warps == 8
inputs:
  x: rng.integers(-1000, 1000, shape).astype(float32, order=order)
  s: strides(x)
outputs:
  down: {expect: x.cumsum(0).flatten()}
  across: {expect: x.cumsum(1).flatten()}
  back: {expect: "x[:, ::-1].cumsum(1)[:, ::-1].flatten()"}
---
title: NaNs of both signs meet in a scan or a reduction
covers: [scan.axis]
kernel: |
  @triton.jit
  def kernel(x, running, total):
      j = tl.arange(0, 32)
      at = tl.arange(0, 64)[:, None] * 32 + j[None, :]
      tile = tl.load(x + at)
      tl.store(running + at, tl.cumsum(tile, 0, reverse=True))
      tl.store(total + j, tl.sum(tile, 0))
params: {dtype: [float32, float64]}
inputs:
  x: rng.choice([1, np.nan, -np.nan], (64, 32), p=[0.9, 0.05, 0.05]).astype(dtype)
outputs:
  running: {expect: "x[::-1].cumsum(0)[::-1].flatten()"}
  total: {expect: x.sum(0)}
---
title: Each axis of a tile of rank 3 or 4
covers: [scan.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, SHAPE: tl.constexpr, AXIS: tl.constexpr, N: tl.constexpr):
      at = tl.arange(0, N).reshape(SHAPE)
      tl.store(out + at, tl.cumsum(tl.load(x + at), AXIS))
constexpr:
  SHAPE: [(4, 16, 8), (8, 2, 4, 4)]
  AXIS: [0, 1, 2]
  N: math.prod(SHAPE)
inputs:
  x: rng.integers(-1000, 1000, SHAPE).astype(int32)
outputs:
  out: {expect: x.cumsum(AXIS), dtype: int32}
---
title: A masked row of ones is counted inside a loop
covers: [scan.axis]
kernel: |
  @triton.jit
  def kernel(x, out, n, N: tl.constexpr):
      for start in range(0, n, N):
          j = start + tl.arange(0, N)[None, :]
          tl.store(out + j, tl.cumsum(tl.load(x + j, mask=j < n, other=0), 1), mask=j < n)
constexpr:
  N: [8, 32]
inputs:
  n: N
  x: np.ones(N, int32)
outputs:
  out: {expect: "np.arange(1, N + 1)", dtype: int32}
---
title: An outer product is scanned and then reduced
covers: [scan.axis, reduce.axis]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
      cube = tl.load(x + at)[:, :, None] * tl.load(y + at)[:, None, :]
      tl.store(out + at, tl.sum(tl.cumsum(cube, 0), 1))
inputs:
  x: {value: "rng.integers(-8, 8, (16, 16))", dtype: float32}
  y: {value: "rng.integers(1, 8, (16, 16))", dtype: float32}
outputs:
  out: {expect: "(x[:, :, None] * y[:, None, :]).cumsum(0).sum(1)"}
---
title: The axis must exist
covers: [scan.axis]
kernel: |
  @triton.jit
  def kernel():
      tl.cumsum(tl.arange(0, 4), 1)
error: {phase: compile, kind: shape}
---
title: The types of running sums and products
covers: [scan.types]
kernel: |
  @triton.jit
  def kernel(x, y, sums, products):
      i = tl.arange(0, 64)
      total, product = tl.cumsum(tl.load(x + i), 0), tl.cumprod(tl.load(y + i), 0)
      tl.static_assert(total.dtype == sums.dtype.element_ty)
      tl.static_assert(product.dtype == products.dtype.element_ty)
      tl.store(sums + i, total)
      tl.store(products + i, product)
params:
  row:  # operand, sum, product
    - (int8, int32, int8)
    - (uint16, uint32, uint16)
    - (int64, int64, int64)
    - (float16, float16, float16)
    - (bfloat16, float32, float32)
    - (float32, float32, float32)
    - (float64, float64, float64)
inputs:
  x: {value: "rng.integers(0, 30, 64)", dtype: "row[0]"}
  y: {value: "rng.permutation([3] * 6 + [-1] * 18 + [1] * 40)", dtype: "row[0]"}
outputs:
  sums: {expect: "x.astype(row[1]).cumsum(dtype=row[1])"}
  products: {expect: "y.astype(row[2]).cumprod(dtype=row[2])"}
---
title: A running count of bools, and a running sum in a wider type
covers: [scan.types]
kernel: |
  @triton.jit
  def kernel(x, counts, sums):
      i = tl.arange(0, 256)
      values = tl.load(x + i)
      tl.store(counts + i, tl.cumsum(values > 0, 0))
      tl.store(sums + i, tl.cumsum(values, 0, dtype=tl.int64))
inputs:
  x: rng.choice(edge_values(int32), 256)
outputs:
  counts: {expect: (x > 0).cumsum(), dtype: uint32}
  sums: {expect: x.cumsum(dtype=int64)}
---
title: The error of a running sum, and NaN reaches only what follows it
covers: [scan.types]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 512)
      tl.store(out + i, tl.cumsum(tl.load(x + i), 0))
inputs:
  i: np.arange(512)
  x: np.select([i == 301, i == 402], [inf, nan], rng.normal(size=512)).astype(float32)
outputs:
  out:
    expect: f64(x).cumsum()
    dtype: float32
    tolerance: {atol: "(i + 1) * 2.0**-24 * abs(np.where(i < 301, x, 0)).cumsum()"}
---
title: A linear recurrence, which does not commute
covers: [scan.custom, shape.layout]
kernel: |
  @triton.jit
  def compose(scale_a, shift_a, scale_b, shift_b):
      return scale_a * scale_b, shift_a * scale_b + shift_b

  @triton.jit
  def kernel(scales, shifts, out, M: tl.constexpr, N: tl.constexpr, REVERSE: tl.constexpr):
      at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
      pair = tl.load(scales + at), tl.load(shifts + at)
      _, state = tl.associative_scan(pair, 1, compose, reverse=REVERSE)
      tl.store(out + at, state)
params:
  shape: [(1, 8), (1, 1024), (16, 32)]
constexpr: {M: "shape[0]", N: "shape[1]", REVERSE: [false, true]}
inputs:
  scales: rng.choice([-1, 1], shape).astype(int32)
  shifts: {shape: shape, dtype: int64}
  way: slice(None, None, -1 if REVERSE else 1)
  signs: scales[:, way].cumprod(1)
outputs:
  out: {expect: "(signs * (shifts[:, way] * signs).cumsum(1))[:, way].copy()"}
---
title: Carrying the last value that is not zero down each column
covers: [scan.custom]
kernel: |
  @triton.jit
  def latest(a, b):
      return tl.where(b != 0, b, a)

  @triton.jit
  def kernel(x, out):
      at = tl.arange(0, 64)[:, None] * 8 + tl.arange(0, 8)[None, :]
      tl.store(out + at, tl.associative_scan(tl.load(x + at), 0, latest))
params:
  dtype: [int8, float16, float64]
inputs:
  x: (rng.integers(1, 100, (64, 8)) * (rng.random((64, 8)) < 0.1)).astype(dtype)
outputs:
  out: {expect: "np.take_along_axis(x, np.maximum.accumulate((x != 0) * np.arange(64)[:, None]), 0)"}
---
title: Repeated elements are each scanned once
covers: [scan.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, down, across, N: tl.constexpr):
      i, j = tl.arange(0, 8)[:, None], tl.arange(0, N)[None, :]
      rows = tl.broadcast_to(tl.load(x + j), (8, N))
      tl.store(down + i * N + j, tl.cumsum(rows, 0, reverse=True))
      tl.store(across + i * N + j, tl.cumsum(rows, 1))
constexpr:
  N: [2, 128]
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: [N], dtype: int32}
outputs:
  down: {expect: "np.arange(8, 0, -1)[:, None] * x", dtype: int32}
  across: {expect: "np.tile(x.cumsum(), (8, 1))", dtype: int32}
---
title: A running sum gives the places for a compaction
covers: [scan.axis, store.mask]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      count = 0
      for start in range(0, n, 256):
          i = start + tl.arange(0, 256)
          values = tl.load(x + i, mask=i < n, other=0)
          keep = (values > 0).to(tl.int32)
          tl.store(out + count + tl.cumsum(keep, 0) - 1, values, mask=values > 0)
          count += tl.sum(keep)
inputs:
  n: 700
  x: {shape: [n], dtype: float16}
outputs:
  out: {expect: "x[x > 0]"}
---
title: A running product in a type that is asked for
covers: [scan.types]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 8)
      tl.store(out + i, tl.load(x + i).cumprod(dtype=tl.int64))
inputs:
  x: np.array([100, -90, 80, 70, 60, -50, 40, 30], int8)
outputs:
  out: {expect: np.cumprod(x.astype(int64))}

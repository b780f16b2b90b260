title: Carried tiles swap, and one is read transposed while it is replaced
covers: [optimise.fuse-loops, optimise.reuse-scratch]
kernel: |
  @triton.jit
  def kernel(x, out, steps, N: tl.constexpr):
      i = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
      first = tl.load(x + i)
      kept = tl.trans(first)
      a, b = first, first + 1
      for _ in range(steps):
          a, b = b + tl.trans(b), a * 2
      tl.store(out + i, a - b + kept)
constexpr:
  N: [4, 32]
params:
  steps: [0, 1, 2]
inputs:
  x: np.arange(N * N, dtype=int32).reshape(N, N)
outputs:
  out:
    expect: "[-1 + 0 * x, x + x.T + 2 - 2 * x, 2 * (x + x.T) - 2 * (x + x.T + 2)][steps] + x.T"
---
title: A loaded tile is read transposed, and carried to the next iteration
covers: [optimise.fuse-loops]
kernel: |
  @triton.jit
  def kernel(x, out, steps):
      i = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      last = tl.zeros((32, 32), tl.int32)
      for step in range(steps):
          tile = tl.load(x + step * 1024 + i)
          tl.store(out + step * 1024 + i, tl.trans(tile) - last)
          last = tile
inputs:
  steps: 3
  x: {shape: [3, 32, 32], dtype: int32}
outputs:
  out: {expect: "x.transpose(0, 2, 1) - np.concatenate([0 * x[:1], x[:2]])"}
---
title: Each axis of a tile is summed and scanned, in either order of memory
covers: [optimise.vector-loops, optimise.prefetch-rows]
kernel: |
  @triton.jit
  def kernel(x, sums, scans, rows, row_step, column_step, M: tl.constexpr, N: tl.constexpr, AXIS: tl.constexpr):
      m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
      tile = tl.load(x + m * row_step + n * column_step, mask=m < rows, other=0)
      tl.store(sums + tl.arange(0, M if AXIS else N), tl.sum(tile, AXIS))
      tl.store(scans + m * N + n, tl.cumsum(tile, AXIS, reverse=True))
constexpr:
  M: [4, 64]
  N: 128 // M
  AXIS: [0, 1]
params:
  by_columns: [false, true]
inputs:
  rows: M - 1
  tile: {shape: [M - 1, N], dtype: int32}
  x: tile.T.copy() if by_columns else tile[:]
  row_step: 1 if by_columns else N
  column_step: rows if by_columns else 1
outputs:
  sums: {expect: "np.pad(tile, [(0, 1), (0, 0)]).sum(AXIS, dtype=int32)"}
  scans: {expect: "np.flip(np.flip(np.pad(tile, [(0, 1), (0, 0)]), AXIS).cumsum(AXIS, dtype=int32), AXIS).copy()"}
---
title: An index wraps in its narrow type, or starts again at a remainder, inside a vector
covers: [optimise.contiguous-access]
kernel: |
  @triton.jit
  def kernel(x, wrapped, repeated, divided, start, n):
      i = tl.arange(0, 64)
      tl.store(wrapped + i, tl.load(x + 128 + (start + i).to(tl.int8)))
      tl.store(repeated + i, tl.load(x + 128 + (start + i) % n))
      tl.store(divided + i, tl.load(x + 128 + (start + i) // n))
params:
  start: [-21, 0, 100]
  n: [3, 16, 37]
inputs:
  x: {shape: [256], dtype: float32}
outputs:
  wrapped: {expect: "x[128 + (start + np.arange(64)).astype(int8).astype(int32)]"}
  repeated: {expect: "x[128 + np.fmod(start + np.arange(64), n)]"}
  divided: {expect: "x[128 + np.trunc((start + np.arange(64)) / n).astype(int32)]"}
---
title: One lane in the middle of a tile is masked off
covers: [optimise.unmasked-path]
kernel: |
  @triton.jit
  def kernel(x, loaded, stored, hole):
      i = tl.arange(0, 64)
      tl.store(loaded + i, tl.load(x + i, mask=i != hole, other=7))
      tl.store(stored + i, tl.load(x + i), mask=i != hole)
params:
  hole: [0, 15, 23, 64]
  dtype: [int8, float32]
inputs:
  x: {shape: [64], dtype: dtype}
  stored: np.full(64, 7, dtype)
outputs:
  loaded: {expect: "np.where(np.arange(64) == hole, 7, x).astype(dtype)"}
  stored: {expect: "np.where(np.arange(64) == hole, 7, x).astype(dtype)"}
---
title: Special and huge arguments share a vector with ordinary ones
covers: [optimise.vector-math]
kernel: |
  @triton.jit
  def kernel(x, exponentials, sines):
      i = tl.arange(0, 16)
      tl.store(exponentials + i, tl.exp(tl.load(x + i)))
      tl.store(sines + i, tl.sin(tl.load(x + i)))
inputs:
  x: np.array([0, 1, -inf, 0.5, inf, -1, nan, 2, 1e9, -2, -1e30, 0.25, 3, -0.0, 1e-20, -3], float32)
outputs:
  exponentials: {expect: "np.exp(x.astype(float64)).astype(float32)", tolerance: {ulp: 9}}
  sines: {expect: "np.sin(x.astype(float64)).astype(float32)", tolerance: {ulp: 2}}
---
title: A dot is smaller than a block of registers, or larger
covers: [optimise.blocked-dot]
kernel: |
  @triton.jit
  def kernel(a, b, c, M: tl.constexpr, N: tl.constexpr):
      m, n, k = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, 32)
      left, right = tl.load(a + m * 32 + k[None, :]), tl.load(b + k[:, None] * N + n)
      tl.store(c + m * N + n, tl.dot(left, right, tl.load(c + m * N + n), out_dtype=tl.int32))
constexpr:
  M: [1, 2, 32]
  N: [8, 64]
inputs:
  a: {shape: [M, 32], dtype: int8}
  b: {shape: [32, N], dtype: int8}
  c: {shape: [M, N], dtype: int32}
outputs:
  c: {expect: c + a.astype(int32) @ b.astype(int32)}
---
title: A long row is stored under a mask with holes, at any alignment
covers: [optimise.streaming-stores]
kernel: |
  @triton.jit
  def kernel(x, out, offset):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      tl.store(out + offset + i, tl.load(x + i) + 1, mask=i % 100 != 0)
params:
  offset: [0, 3]
grid: [2]
inputs:
  x: {shape: [512], dtype: int32}
outputs:
  out:
    expect: np.pad(x + 1, (offset, 0))
    mask: np.pad(np.arange(512) % 100 != 0, (offset, 0))
---
title: Every element of a long axis is reduced once, and the first of equals wins
covers: [optimise.vector-loops]
kernel: |
  @triton.jit
  def kernel(x, sums, places, AXIS: tl.constexpr):
      long, short = tl.arange(0, 8192), tl.arange(0, 2)
      if AXIS == 0:
          tile = tl.load(x + long[:, None] * 2 + short[None, :])
      else:
          tile = tl.load(x + short[:, None] * 8192 + long[None, :])
      tl.store(sums + short, tl.sum(tile, AXIS))
      tl.store(places + short, tl.argmax(tile, AXIS))
constexpr:
  AXIS: [0, 1]
inputs:
  x: rng.integers(0, 3000, (2, 8192) if AXIS else (8192, 2)).astype(int32)
outputs:
  sums: {expect: "x.sum(AXIS, dtype=int32)"}
  places: {expect: x.argmax(AXIS), dtype: int32}

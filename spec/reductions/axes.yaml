title: A vector of each length at each warp count
covers: [reduce.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, N: tl.constexpr):
      values = tl.load(x + tl.arange(0, N))
      tl.store(out, tl.sum(values, 0))
      tl.store(out + 1, tl.max(values))
constexpr:
  N: [1, 2, 16, 64, 256, 4096]
launch:
  num_warps: [1, 4, 16]
inputs:
  x: rng.integers(-1000, 1000, N).astype(int32)
outputs:
  out: {expect: "[x.sum(), x.max()]", dtype: int32}
---
title: A matrix along each axis
covers: [reduce.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, down, across, everything, s, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M), tl.arange(0, N)
      tile = tl.load(x + i[:, None] * s[0] + j[None, :] * s[1])
      tl.store(down + j, tl.sum(tile, 0))
      tl.store(across + i, tl.sum(tile, axis=-1))
      tl.store(everything, tile.sum())
params:
  shape: [(16, 1), (1, 64), (2, 4), (4, 256), (32, 32), (128, 8)]
  order: [C, F]
constexpr: {M: "shape[0]", N: "shape[1]"}
launch:
  num_warps: [1, 4, 16]
where: order == "C" or num_warps == 4
inputs:
  x: rng.integers(-1000, 1000, shape).astype(float32, order=order)
  s: strides(x)
outputs:
  down: {expect: x.sum(0)}
  across: {expect: x.sum(1)}
  everything: {expect: "[x.sum()]"}
---
title: Each axis of a tile of rank 3 to 5
covers: [reduce.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, SHAPE: tl.constexpr, AXIS: tl.constexpr, N: tl.constexpr):
      total = tl.sum(tl.load(x + tl.arange(0, N).reshape(SHAPE)), AXIS)
      tl.store(out + tl.arange(0, total.numel).reshape(total.shape), total)
constexpr:
  SHAPE: [(4, 16, 8), (2, 1, 2), (8, 2, 4, 16), (2, 4, 2, 8, 2)]
  AXIS: [0, 1, 2, 3, 4]
  N: math.prod(SHAPE)
where: AXIS < len(SHAPE)
inputs:
  x: rng.integers(-1000, 1000, SHAPE).astype(int32)
outputs:
  out: {expect: x.sum(AXIS), dtype: int32}
---
title: A result is broadcast back over its tile
covers: [reduce.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, M: tl.constexpr, N: tl.constexpr):
      at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
      tile = tl.load(x + at)
      tile -= tl.max(tile, 1, keep_dims=True)
      tile -= tl.min(tile, 0)[None, :]
      whole = tl.sum(tile, keep_dims=True)
      tl.static_assert(len(whole.shape) == 2)
      tl.store(out + at, tile + whole)
params:
  shape: [(2, 2), (4, 512), (64, 16)]
constexpr: {M: "shape[0]", N: "shape[1]"}
launch:
  num_warps: [2, 8]
inputs:
  x: rng.integers(-1000, 1000, shape).astype(int32)
  shifted: x - x.max(1, keepdims=True)
  tile: shifted - shifted.min(0)
outputs:
  out: {expect: tile + tile.sum(), dtype: int32}
---
title: Repeated elements each count once
covers: [reduce.axis, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, n, N: tl.constexpr):
      j = tl.arange(0, N)
      rows = tl.broadcast_to(tl.load(x + j)[None, :], (8, N))
      tl.store(out + j, tl.sum(rows, 0))
      tl.store(out + N + j, tl.sum(tl.sum(rows, 1), 0))
      tl.store(out + 2 * N + j, tl.sum(tl.full([N], n, tl.int32)))
      tl.store(out + 3 * N + j, tl.sum(j))
constexpr:
  N: [2, 256]
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: [N], dtype: int32}
  n: 3
outputs:
  out: {expect: "np.broadcast_arrays(8 * x, 8 * x.sum(), n * N, N * (N - 1) // 2)", dtype: int32}
---
title: Reductions follow each other in a loop
covers: [reduce.axis, loop.carried]
kernel: |
  @triton.jit
  def kernel(x, out, steps):
      i = tl.arange(0, 512)
      last = 0
      for step in range(steps):
          values = tl.load(x + step * 512 + i) + last
          last = tl.max(values) - tl.min(values) + tl.sum(values & 1)
          tl.store(out + step, last)
inputs:
  steps: 4
  x: rng.integers(0, 1000, (steps, 512)).astype(int32)
  follow: "lambda last, row: np.ptp(row) + ((row + last) & 1).sum()"
outputs:
  out:
    expect: "[a := follow(0, x[0]), b := follow(a, x[1]), c := follow(b, x[2]), follow(c, x[3])]"
    dtype: int32
---
title: The axis must exist
covers: [reduce.axis]
kernel: |
  @triton.jit
  def kernel(AXIS: tl.constexpr):
      tl.sum(tl.zeros([4, 4], tl.int32), AXIS)
constexpr:
  AXIS: [2, -3]
error: {phase: compile, kind: shape}

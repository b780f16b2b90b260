title: A stored tile is loaded back in another type's layout
covers: [order.program]
kernel: |
  @triton.jit
  def kernel(x, scratch, out):
      at = tl.arange(0, 8)[:, None] * 256 + tl.arange(0, 256)[None, :]
      tl.store(scratch + at, tl.load(x + at) * 2)
      tl.store(out + at, tl.load(scratch + at).to(tl.float16))
launch:
  num_warps: [4, 8]
inputs:
  x: {shape: [8, 256], dtype: float32}
outputs:
  scratch: {expect: x * 2}
  out: {expect: x * 2, dtype: float16}
---
title: A scalar load sees what a tile stored
covers: [order.program]
kernel: |
  @triton.jit
  def kernel(offsets, out, which):
      i = tl.arange(0, 256)
      tl.store(offsets + i, i * 3)
      tl.store(out, tl.load(offsets + which))
params:
  which: [0, 255]
launch:
  num_warps: 8
outputs:
  offsets:
    expect: np.arange(256, dtype=int32) * 3
  out:
    expect: np.array([which * 3], int32)
---
title: A tile load sees what a scalar stored
covers: [order.program]
kernel: |
  @triton.jit
  def kernel(x, out):
      tl.store(x + 200, 99)
      i = tl.arange(0, 256)
      tl.store(out + i, tl.load(x + i))
inputs:
  x: {shape: [256], dtype: int32}
  changed: np.where(np.arange(256) == 200, 99, x)
outputs:
  x: {expect: changed}
  out: {expect: changed}
---
title: A store waits for the loads before it
covers: [order.program]
kernel: |
  @triton.jit
  def reverse(x, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(x + i, tl.load(x + N - 1 - i))
constexpr:
  N: [16, 2048]
inputs:
  x: {shape: [N], dtype: float32}
outputs:
  x:
    expect: x[::-1]
---
title: The later of two stores wins
covers: [order.program]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 512)
      tl.store(out + i, 1)
      tl.store(out + 511 - i, i, mask=i % 2 == 0)
      tl.store(out + 301, -5)
inputs:
  i: np.arange(512, dtype=int32)
outputs:
  out:
    expect: np.where(i == 301, -5, np.where(i % 2, 511 - i, 1))
---
title: Each iteration reads what the one before stored
covers: [order.program, for.hints]
kernel: |
  @triton.jit
  def kernel(x, steps, STAGES: tl.constexpr):
      i = tl.arange(0, 256)
      for step in tl.range(steps, num_stages=STAGES):
          tl.store(x + (step + 1) * 256 + i, tl.load(x + step * 256 + 255 - i) + 1)
constexpr:
  STAGES: [1, 3]
inputs:
  steps: 5
  x: {shape: [6, 256], dtype: int32}
outputs:
  x:
    expect: np.stack([x[0, ::(-1) ** s] + s for s in range(6)])
---
title: A dot loop reads the tile that it stored one iteration before
covers: [order.program, for.hints]
kernel: |
  @triton.jit
  def kernel(x, w, steps, B: tl.constexpr):
      tile = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
      for step in range(steps):
          product = tl.dot(tl.load(x + step * B * B + tile), tl.load(w + tile))
          tl.store(x + (step + 1) * B * B + tile, product)
constexpr:
  B: [16, 64]
launch:
  num_stages: 3
inputs:
  steps: 4
  x: rng.integers(1, 100, (5, B, B)).astype(float16)
  w: np.roll(np.eye(B), 1, 1).astype(float16)
outputs:
  x:
    expect: np.stack([np.roll(x[0], s, 1) for s in range(5)])
---
title: A flattened, unrolled and pipelined loop loads what it has just stored
covers: [order.program, for.hints]
kernel: |
  @triton.jit
  def kernel(x, scratch, out, m, n):
      i = tl.arange(0, 128)
      for outer in tl.range(m, flatten=True):
          for inner in tl.range(n, num_stages=2, loop_unroll_factor=2):
              at = (outer * n + inner) * 128 + i
              tl.store(scratch + at, tl.load(x + at))
              tl.store(out + at, tl.load(scratch + at))
params: {m: 2, n: [4, 5]}
inputs:
  x: {shape: [m, n, 128], dtype: float32}
outputs:
  scratch: {expect: x}
  out: {expect: x}
---
title: A load in a loop is repeated when the loop stores to its address
covers: [order.program]
kernel: |
  @triton.jit
  def kernel(x, steps):
      for _ in range(steps):
          tl.store(x, tl.load(x) * 2 + 1)
inputs:
  steps: 6
  x: np.array([0], int32)
outputs:
  x:
    expect: x + 63
---
title: A store under a condition is ordered with the load after it
covers: [order.program, if.runtime]
kernel: |
  @triton.jit
  def kernel(x, out):
      row = tl.program_id(0) * 256
      i = tl.arange(0, 256)
      before = tl.load(x + row + i)
      if tl.program_id(0) == 1:
          tl.store(x + row + 255 - i, i)
      tl.store(out + row + i, tl.load(x + row + i) - before)
grid: [2]
inputs:
  x: {shape: [2, 256], dtype: int32}
  after: np.stack([x[0], np.arange(256, dtype=int32)[::-1]])
outputs:
  x: {expect: after}
  out: {expect: after - x}
---
title: An update in place through two arguments
covers: [order.overlap]
kernel: |
  @triton.jit
  def kernel(source, x, N: tl.constexpr):
      i = tl.program_id(0) * N + tl.arange(0, N)
      tl.store(x + i, tl.load(source + i) * 3 + 1)
constexpr:
  N: [1, 16, 1024]
launch:
  num_warps: [1, 8]
grid: [3]
inputs:
  x: {shape: [3 * N], dtype: int32}
  source: x[:]
outputs:
  x: {expect: x * 3 + 1}
---
title: A barrier orders accesses through different arguments
covers: [order.barrier, order.fences]
kernel: |
  @triton.jit
  def kernel(x, alias, out):
      i = tl.arange(0, 512)
      before = tl.load(alias + 511 - i)
      tl.debug_barrier()
      tl.store(x + i, i)
      tl.debug_barrier()
      tl.store(out + i, tl.load(alias + 511 - i) + before)
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: [512], dtype: int32}
  alias: x[:]
outputs:
  out:
    expect: (np.arange(512, dtype=int32) + x)[::-1].copy()
  x:
    expect: np.arange(512, dtype=int32)

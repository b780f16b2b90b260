# Operands are small integers, so every order of summation gives the same bits.
title: Sequences whose starts and lengths are loaded
covers: [optimise.tma-guards, optimise.deepen]
kernel: |
  @triton.jit
  def kernel(a, b, starts, lengths, out):
      me, i = tl.program_id(0), tl.arange(0, 64)
      start, length = tl.load(starts + me), tl.load(lengths + me)
      acc = tl.zeros((64, 64), tl.float32)
      for first in range(0, length, 64):
          tile, inside = (start + first + i[:, None]) * 64 + i[None, :], first + i[:, None] < length
          x = tl.load(a + tile, mask=inside, other=0.0)
          acc = tl.dot(tl.trans(x), tl.load(b + tile, mask=inside, other=0.0), acc)
      tl.store(out + (me * 64 + i[:, None]) * 64 + i[None, :], acc)
grid: [5]
launch: {num_stages: [1, 3]}
inputs:
  lengths: np.array([128, 1, 0, 523, 63], int32)
  starts: (lengths.cumsum() - lengths).astype(int32)
  a: rng.integers(-2, 3, (lengths.sum(), 64)).astype(float16)
  b: rng.integers(-2, 3, (lengths.sum(), 64)).astype(float16)
outputs:
  out:
    expect: np.stack([f64(a[s:s + n]).T @ f64(b[s:s + n]) for s, n in zip(starts, lengths)]) + 0.0
    dtype: float32
---
title: Each group starts where the loaded sizes before it end
covers: [optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, sizes, out, groups, k, EARLY: tl.constexpr):
      i, end = tl.arange(0, 64), 0
      for group in range(groups):
          start, size = end, tl.load(sizes + group)
          if EARLY:
              end = start + size
          acc = tl.zeros((64, 64), tl.float32)
          for first in range(0, k, 64):
              x = tl.load(a + (start + i[:, None]) * k + first + i[None, :], mask=i[:, None] < size)
              acc = tl.dot(x, tl.load(b + (first + i[:, None]) * 64 + i[None, :]), acc)
          tl.store(out + (start + i[:, None]) * 64 + i[None, :], acc, mask=i[:, None] < size)
          if not EARLY:
              end = start + size
params: {groups: 5, k: 128}
constexpr: {EARLY: [true, false]}
inputs:
  sizes: np.array([64, 0, 30, 64, 64], int32)
  a: rng.integers(-2, 3, (groups * 64, k)).astype(float16)
  b: rng.integers(-2, 3, (k, 64)).astype(float16)
outputs:
  out: {expect: "f64(a[:sizes.sum()]) @ f64(b) + 0.0", dtype: float32}
---
title: Pointers advance by loaded jumps, by an inner loop's steps, or in a branch
covers: [optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, jumps, out, n, HOW: tl.constexpr):
      i = tl.arange(0, 64)
      tile = i[:, None] * 64 + i[None, :]
      left, acc = a + tile, tl.zeros((64, 64), tl.float32)
      for step in range(n):
          jump, extra = tl.load(jumps + step), tl.zeros((64, 64), tl.int32)
          if HOW == "jumps":
              left += jump * 4096
          elif HOW == "steps":
              for _ in range(jump):
                  left += 4096
          elif jump > 0:
              extra = tl.full((64, 64), tl.load(jumps + step + n) * 4096, tl.int32)
          acc = tl.dot(tl.load(left + extra), tl.load(b + step * 4096 + tile), acc)
      tl.store(out + tile, acc)
params: {n: 4}
constexpr: {HOW: ["'jumps'", "'steps'", "'branch'"]}
inputs:
  jumps: np.array([2, 0, 1, 2, 3, 3, 1, 5], int32)
  a: rng.integers(-2, 3, (9, 64, 64)).astype(float16)
  b: rng.integers(-2, 3, (n, 64, 64)).astype(float16)
  places: jumps[n:] * (jumps[:n] > 0) if HOW == "branch" else jumps[:n].cumsum()
outputs:
  out: {expect: "(f64(a)[places] @ f64(b)).sum(0) + 0.0", dtype: float32}
---
title: Rows stand still until a mask with a loaded limit lets them advance
covers: [optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, limit, out, n):
      i, first = tl.arange(0, 64), tl.load(limit)
      rows, acc = i, tl.zeros((64, 64), tl.float32)
      for step in range(n):
          x = tl.load(a + rows[:, None] * 64 + i[None, :])
          acc = tl.dot(x, tl.load(b + (step * 64 + i[:, None]) * 64 + i[None, :]), acc)
          rows += tl.where(step * 64 + i >= first, 64, 0)
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {n: 5}
inputs:
  limit: np.array([100], int32)
  a: rng.integers(-2, 3, (n * 64, 64)).astype(float16)
  b: rng.integers(-2, 3, (n, 64, 64)).astype(float16)
  steps: 64 * (np.arange(n * 64).reshape(n, 64) >= limit)
outputs:
  out: {expect: "(f64(a)[np.arange(64) + steps.cumsum(0) - steps] @ f64(b)).sum(0) + 0.0", dtype: float32}
---
title: A loaded page that is ordinary, negative, or so large that its offset wraps
covers: [optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, pages, out, n):
      i = tl.arange(0, 64)
      tile = i[:, None] * 64 + i[None, :]
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          x = tl.load(a + 2 * 4096 + (tl.load(pages + step) * 4096 + tile))
          acc = tl.dot(x, tl.load(b + step * 4096 + tile), acc)
      tl.store(out + tile, acc)
params: {n: 5, odd: [1, -2, 2**20 + 1, -2**20 - 1]}
inputs:
  pages: np.array([0, odd, 1, odd, 0], int32)
  a: rng.integers(-3, 4, (4, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
outputs:
  out: {expect: "(f64(a)[2 + pages * int32(4096) // 4096] @ f64(b)).sum(0) + 0.0", dtype: float32}
---
title: A descriptor's loaded coordinate lies inside its array or outside
covers: [optimise.tma-guards, descriptor.load]
kernel: |
  @triton.jit
  def kernel(a, b, experts, out, k):
      me, i = tl.program_id(0), tl.arange(0, 64)
      weights = tl.make_tensor_descriptor(b, [3, 64, k], [64 * k, k, 1], [1, 64, 32])
      expert, acc = tl.load(experts + me), tl.zeros((64, 64), tl.float32)
      for first in range(0, k, 32):
          x = tl.load(a + i[:, None] * k + first + tl.arange(0, 32)[None, :])
          acc = tl.dot(x, weights.load([expert, 0, first]).reshape(64, 32).T, acc)
      tl.store(out + (me * 64 + i[:, None]) * 64 + i[None, :], acc)
params: {k: 96}
grid: [5]
inputs:
  experts: np.array([2, 3, 0, -1, 1], int32)
  a: rng.integers(-3, 4, (64, k)).astype(float16)
  b: rng.integers(-3, 4, (3, 64, k)).astype(float16)
outputs:
  out: {expect: "f64(a) @ np.concatenate([b, 0 * b[:1]])[experts].mT + 0.0", dtype: float32}
---
title: Gathered rows with a scale for each block, in programs of which some return early
covers: [optimise.producer-copies, optimise.persistent]
kernel: |
  @triton.jit
  def kernel(a, b, rows, row_scales, scales, used, out, m, k):
      me, i, inner = tl.program_id(0), tl.arange(0, 64), tl.arange(0, 32)
      if tl.load(used + me) == 0:
          return
      row = tl.load(rows + me * 64 + i)
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(k // 32):
          depth = step * 32 + inner
          x = tl.load(a + row[:, None] * k + depth[None, :], mask=row[:, None] < m, other=0.0)
          y = tl.load(b + depth[:, None] * 64 + i[None, :])
          by_row = tl.load(row_scales + row * (k // 32) + step, mask=row < m, other=0.0)
          acc += tl.dot(x, y) * by_row[:, None] * tl.load(scales + step)
      tl.store(out + (me * 64 + i[:, None]) * 64 + i[None, :], acc)
params: {m: 50, k: [32, 288], dtype: [float32, bfloat16]}
grid: [7]
inputs:
  used: np.array([1, 0, 1, 1, 0, 0, 1], int32)
  rows: rng.integers(0, m + 5, (7, 64)).astype(int32)
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  row_scales: rng.integers(-2, 3, (m, k // 32)).astype(dtype)
  scales: rng.integers(1, 4, k // 32).astype(dtype)
  scaled: np.pad(f64(a) * (f64(row_scales) * f64(scales)).repeat(32, 1), ((0, 5), (0, 0)))
outputs:
  out: {expect: "scaled[rows] @ f64(b) + 0.0", dtype: float32, mask: "used[:, None, None] != 0"}
---
title: A loop gathers rows by indices that the iteration before has stored
covers: [optimise.producer-copies, order.program]
kernel: |
  @triton.jit
  def kernel(a, b, indices, following, out, n):
      i = tl.arange(0, 64)
      tile = i[:, None] * 64 + i[None, :]
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          rows = tl.load(indices + step * 64 + i)
          acc = tl.dot(tl.load(a + rows[:, None] * 64 + i[None, :]), tl.load(b + step * 4096 + tile), acc)
          tl.debug_barrier()
          tl.store(following + step * 64 + i, (rows + 7) % 64)
          tl.debug_barrier()
      tl.store(out + tile, acc)
params: {n: 4}
inputs:
  indices: np.pad(rng.permutation(64), (0, n * 64)).astype(int32)
  first: indices[:64].copy()
  following: indices[64:]
  a: rng.integers(-3, 4, (64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  walk: ((first + 7 * np.arange(n + 1)[:, None]) % 64).astype(int32)
outputs:
  indices: {expect: walk.ravel()}
  following: {expect: "walk[1:].ravel()"}
  out: {expect: "(f64(a)[walk[:n]] @ f64(b)).sum(0) + 0.0", dtype: float32}
---
title: A while loop over tiles, up to a loaded count
covers: [optimise.warp-specialize, optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, count, out, k):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      tile = tl.program_id(0)
      while tile < tl.load(count):
          acc = tl.zeros((64, 64), tl.float32)
          for first in range(0, k, 32):
              x = tl.load(a + (tile * 64 + i[:, None]) * k + first + inner[None, :])
              acc = tl.dot(x, tl.load(b + (first + inner[:, None]) * 64 + i[None, :]), acc)
          tl.store(out + (tile * 64 + i[:, None]) * 64 + i[None, :], acc)
          tile += tl.num_programs(0)
params: {k: 64}
grid: [2]
inputs:
  count: np.array([5], int32)
  a: rng.integers(-3, 4, (5 * 64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
outputs:
  out: {expect: f64(a) @ f64(b) + 0.0, dtype: float32}
---
title: A loop over tiles stores each beside the last, or over a part of it
covers: [optimise.tma-store, order.program]
kernel: |
  @triton.jit
  def kernel(a, b, out, twice, tiles, k, shift):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      for tile in range(tiles):
          acc = tl.zeros((64, 64), tl.float32)
          for first in range(0, k, 32):
              x = tl.load(a + (tile * 64 + i[:, None]) * k + first + inner[None, :])
              acc = tl.dot(x, tl.load(b + (first + inner[:, None]) * 64 + i[None, :]), acc)
          place = (tile * shift + i[:, None]) * 64 + i[None, :]
          tl.store(out + place, acc)
          tl.store(twice + place, 2 * acc)
          tl.debug_barrier()
params: {tiles: 3, k: 64, shift: [64, 16, 0]}
inputs:
  a: rng.integers(-3, 4, (tiles * 64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  product: (f64(a) @ f64(b)).reshape(tiles, 64, 64) + 0.0
  left: np.concatenate([*product[:-1, :shift], product[-1]])
outputs:
  out: {expect: left, dtype: float32}
  twice: {expect: 2 * left, dtype: float32}
---
title: Neighbouring programs share an expert, have different ones, or are skipped
covers: [optimise.multicast, optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, rows, experts, used, out, k):
      me, i, inner, j = tl.program_id(0), tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, 128)
      if me >= tl.load(used):
          return
      expert = tl.load(experts + me)
      if expert == -1:
          return
      row = tl.load(rows + me * 64 + i)
      acc = tl.zeros((64, 128), tl.float32)
      for first in range(0, k, 64):
          x = tl.load(a + row[:, None] * k + first + inner[None, :])
          weights = b + 128 * k + (expert * 128 + j[None, :]) * k + first + inner[:, None]
          acc = tl.dot(x, tl.load(weights), acc)
      tl.store(out + (me * 64 + i[:, None]) * 128 + j[None, :], acc)
params:
  k: 256
  chosen:
    - "[0, 0, 1, 1, 1, 0, 1, 1, 0, 0, 1, 1]"
    - "[0, 0, 1, 1, 1, 1, 0, 0, 1]"
    - "[1, -1, 1, 1, -1, -1, 0, 0, -1, 0, 1, 1]"
grid: [12]
inputs:
  experts: np.array(chosen, int32)
  used: np.array([len(chosen)], int32)
  rows: rng.integers(0, 50, (len(chosen), 64)).astype(int32)
  a: rng.integers(-3, 4, (50, k)).astype(float16)
  b: rng.integers(-3, 4, (3, 128, k)).astype(float16)
outputs:
  out:
    expect: f64(a)[rows] @ f64(b)[experts + 1].mT + 0.0
    dtype: float32
    mask: experts[:, None, None] != -1
---
title: Matrices are found through their addresses, and one of them is overwritten
covers: [optimise.tma-guards, cast.pointer, order.overlap]
kernel: |
  @triton.jit
  def kernel(a, b, distances, out, k, SHIFT: tl.constexpr):
      me, i, inner = tl.program_id(0), tl.arange(0, 64), tl.arange(0, 64)
      left = (a.to(tl.int64) + tl.load(distances + me)).to(a.dtype)
      right = (b.to(tl.int64) + tl.load(distances + me)).to(b.dtype)
      left, right = tl.multiple_of(left, 16), tl.multiple_of(right, 16)
      acc = tl.zeros((64, 64), tl.float32)
      for first in range(0, k, 64):
          x = tl.load(left + SHIFT + i[:, None] * k + first + inner[None, :])
          rows = first + inner[:, None]
          acc = tl.dot(x, tl.load(right + rows * 64 + i[None, :], mask=rows < k - 5), acc)
      tl.store(out + (me * 64 + i[:, None]) * 64 + i[None, :], acc)
      tl.store(right + i[:, None] * 64 + i[None, :], tl.full((64, 64), 9, tl.float16))
params: {k: [64, 320], order: ["[2, 0, 1]", "[0, 3, 1, 2]"]}
constexpr: {SHIFT: [0, -64]}
grid: [len(order)]
inputs:
  distances: (np.array(order, int64) * 64 * k - SHIFT) * 2
  a: rng.integers(-3, 4, len(order) * 64 * k).astype(float16)
  b: rng.integers(-3, 4, len(order) * 64 * k - SHIFT).astype(float16)
  left: f64(a).reshape(-1, 64, k)[order]
  right: f64(b)[-SHIFT:].reshape(-1, k, 64)[order]
outputs:
  out: {expect: "left[..., :-5] @ right[:, :-5] + 0.0", dtype: float32}
  b:
    expect: np.where((np.arange(b.size) >= -SHIFT) & ((np.arange(b.size) + SHIFT) % (64 * k) < 4096), 9, b)
---
title: A matrix is found through its address, and its mask leaves nothing of some tiles
covers: [optimise.tma-guards, cast.pointer]
kernel: |
  @triton.jit
  def kernel(a, b, distance, out, n, k):
      i, inner = tl.arange(0, 64), tl.arange(0, 16)
      j = tl.program_id(0) * 128 + tl.arange(0, 128)
      right = tl.multiple_of((b.to(tl.int64) + tl.load(distance)).to(b.dtype), 16)
      acc = tl.zeros((64, 128), tl.float32)
      for first in range(0, 96, 16):
          rows = first + inner[:, None]
          x = tl.load(a + i[:, None] * 96 + first + inner[None, :])
          y = tl.load(right + rows * n + j[None, :], mask=(rows < k) & (j[None, :] < n))
          acc = tl.dot(x, y, acc)
      tl.store(out + i[:, None] * n + j[None, :], acc, mask=j[None, :] < n)
params: {n: [192, 256], k: [96, 40]}
grid: [2]
inputs:
  distance: np.zeros(1, int64)
  a: rng.integers(-3, 4, (64, 96)).astype(float16)
  b: rng.integers(-3, 4, (k, n)).astype(float16)
outputs:
  out: {expect: "f64(a)[:, :k] @ f64(b) + 0.0", dtype: float32}
---
title: An argument takes back a loaded offset, and the mask leaves nothing of some tiles
covers: [optimise.tma-guards]
kernel: |
  @triton.jit
  def kernel(a, b, start, out, back, k):
      i, inner = tl.arange(0, 64), tl.arange(0, 16)
      j = tl.load(start) * 64 + i
      acc = tl.zeros((64, 64), tl.float32)
      for first in range(0, 96, 16):
          rows = first + inner[:, None]
          x = tl.load(a + i[:, None] * 96 + first + inner[None, :])
          acc = tl.dot(x, tl.load(b - back + rows * 256 + j[None, :], mask=rows < k), acc)
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {back: [0, 64], k: [96, 40]}
inputs:
  start: np.ones(1, int32)
  a: rng.integers(-3, 4, (64, 96)).astype(float16)
  b: rng.integers(-3, 4, (k, 256)).astype(float16)
outputs:
  out: {expect: "f64(a)[:, :k] @ f64(b)[:, 64 - back:128 - back] + 0.0", dtype: float32}

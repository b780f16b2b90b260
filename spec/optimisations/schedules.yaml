# Operands are small integers, so every order of summation gives the same bits.
title: Fewer iterations than stages, as many, and more
covers: [optimise.pipeline]
kernel: kernels.py:matmul
params: {m: 64, n: 64, k: [0, 32, 96, 224]}
constexpr: {BM: 64, BN: 64, BK: 32}
launch: {num_stages: [1, 2, 4]}
inputs:
  a: rng.integers(-3, 4, (m, 224)).astype(float16)
  b: rng.integers(-3, 4, (224, n)).astype(float16)
  a_strides: strides(a)
  b_strides: strides(b)
  out_strides: (n, 1)
outputs:
  out: {expect: "f64(a)[:, :k] @ f64(b)[:k] + 0.0", dtype: float32}
---
title: A dot's operand was stored by the iteration before
covers: [optimise.pipeline, optimise.tma, order.program]
kernel: |
  @triton.jit
  def kernel(x, b, n):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      for step in range(n):
          product = tl.dot(tl.load(x + step * 4096 + tile), tl.load(b + tile))
          tl.store(x + (step + 1) * 4096 + tile, product)
params: {n: 4}
inputs:
  x: rng.integers(1, 9, (n + 1, 64, 64)).astype(float16)
  b: np.roll(np.eye(64, dtype=float16), 1, axis=1)
outputs:
  x: {expect: "np.stack([np.roll(x[0], step, axis=1) for step in range(n + 1)])"}
---
title: A dot's operands were stored before the loop, and its result is loaded after
covers: [optimise.tma, optimise.tma-store, optimise.warp-specialize, order.program]
kernel: |
  @triton.jit
  def kernel(a, b, product, out, n):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      tl.store(a + tile, tl.full((64, 64), 2, tl.float16))
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          acc = tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + step * 4096 + tile), acc)
      tl.store(product + tile, acc)
      tl.store(out + tile, tl.load(product + 4095 - tile))
params: {n: 3}
inputs:
  a: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  written: np.concatenate([np.full((1, 64, 64), 2.0), a[1:]])
  total: (written @ f64(b)).sum(0) + 0.0
outputs:
  a: {expect: written}
  product: {expect: total, dtype: float32}
  out: {expect: "total[::-1, ::-1].copy()", dtype: float32}
---
title: A loop takes its tiles from a table, and skips some
covers: [optimise.pipeline, optimise.warp-specialize]
kernel: |
  @triton.jit
  def kernel(a, b, table, out, n, SKIP: tl.constexpr):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(n):
          entry = tl.load(table + step)
          x = tl.load(a + step * 4096 + tile)
          if not SKIP or entry >= 0:
              acc = tl.dot(x, tl.load(b + entry * 4096 + tile), acc)
      tl.store(out + tile, acc)
params: {n: 5}
constexpr: {SKIP: [false, true]}
inputs:
  a: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (3, 64, 64)).astype(float16)
  table: np.array([2, -99, 0, -99, 1] if SKIP else [2, 2, 0, 1, 0], int32)
outputs:
  out: {expect: "(f64(a)[table >= 0] @ f64(b)[table[table >= 0]]).sum(0) + 0.0", dtype: float32}
---
title: Two loops whose lengths depend on the program, some of which return early
covers: [optimise.warp-specialize, optimise.persistent]
kernel: |
  @triton.jit
  def kernel(a, b, out, n, EARLY: tl.constexpr):
      me = tl.program_id(0)
      if EARLY and me % 3 == 1:
          return
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      left, right = a + tile, b + tile
      acc = tl.zeros((64, 64), tl.float32)
      for _ in range(me):
          acc = tl.dot(tl.load(left), tl.load(right), acc)
          left += 4096
          right += 4096
      acc *= 2
      for _ in range(me, n):
          acc = tl.dot(tl.load(left), tl.load(right), acc)
          left += 4096
          right += 4096
      tl.store(out + me * 4096 + tile, acc)
params: {n: 6}
constexpr: {EARLY: [false, true]}
grid: [n + 1]
inputs:
  a: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
outputs:
  out:
    expect: np.tensordot(1 + np.tri(n + 1, n, -1), f64(a) @ f64(b), 1) + 0.0
    dtype: float32
    mask: (np.arange(n + 1) % 3 != (1 if EARLY else -1))[:, None, None]
---
title: More programs than a GPU has multiprocessors, on three axes
covers: [optimise.persistent]
kernel: |
  @triton.jit
  def kernel(a, b, out, k, EARLY: tl.constexpr):
      x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
      if EARLY and z == 1:
          return
      r, inner = tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for start in range(0, k, 32):
          left = tl.load(a + (x * 64 + r[:, None]) * k + start + inner[None, :])
          acc = tl.dot(left, tl.load(b + (y * 64 + r[None, :]) * k + start + inner[:, None]), acc)
      me = (x * tl.num_programs(1) + y) * tl.num_programs(2) + z
      tl.store(out + (me * 64 + r[:, None]) * 64 + r[None, :], acc + z * tl.num_programs(0))
params: {programs: ["(1, 1, 1)", "(11, 5, 5)"], k: 64}
constexpr: {EARLY: [false, true]}
where: programs[2] > 1 or not EARLY
grid: [programs]
inputs:
  a: rng.integers(-3, 4, (programs[0], 1, 1, 64, k)).astype(float16)
  b: rng.integers(-3, 4, (programs[1], 1, 64, k)).astype(float16)
outputs:
  out:
    expect: f64(a) @ f64(b).mT + np.arange(programs[2])[:, None, None] * programs[0]
    dtype: float16
    mask: (np.arange(programs[2]) != (1 if EARLY else -1))[:, None, None]
---
title: Programs with dots that take turns under a lock
covers: [optimise.persistent, order.programs]
kernel: |
  @triton.jit
  def kernel(a, b, out, lock, n):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      acc = tl.zeros((64, 64), tl.float32)
      for step in range(tl.program_id(0), n, tl.num_programs(0)):
          acc = tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + step * 4096 + tile), acc)
      while tl.atomic_cas(lock, 0, 1) == 1:
          pass
      tl.store(out + tile, tl.load(out + tile) + acc)
      tl.debug_barrier()
      tl.atomic_xchg(lock, 0)
params: {n: 9}
grid: [4]
inputs:
  a: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  out: np.zeros((64, 64), float32)
  lock: np.zeros(1, int32)
outputs:
  out: {expect: (f64(a) @ f64(b)).sum(0) + 0.0}
---
title: Two dots with a reduction between them, within rows or across them
covers: [optimise.ping-pong]
kernel: |
  @triton.jit
  def kernel(q, k, v, out, AXIS: tl.constexpr):
      me, d = tl.program_id(0), tl.arange(0, 64)
      own, tile = tl.arange(0, 128)[:, None] * 64 + d[None, :], d[:, None] * 64 + d[None, :]
      queries = tl.load(q + own)
      acc = tl.zeros((128, 64), tl.float32)
      for step in range(me):
          scores = tl.dot(queries, tl.trans(tl.load(k + step * 4096 + tile)))
          weights = (scores - tl.max(scores, AXIS, keep_dims=True)).to(tl.float16)
          acc = tl.dot(weights, tl.load(v + step * 4096 + tile), acc)
      tl.store(out + me * 8192 + own, acc)
params: {n: 4}
constexpr: {AXIS: [1, 0]}
launch: {num_warps: [8, 4]}
grid: [n + 1]
inputs:
  q: rng.integers(-1, 2, (128, 64)).astype(float16)
  k: rng.integers(-1, 2, (n, 64, 64)).astype(float16)
  v: rng.integers(-3, 4, (n, 64, 64)).astype(float16)
  s: f64(q) @ f64(k).mT
outputs:
  out:
    expect: np.tensordot(np.tri(n + 1, n, -1), (s - s.max(AXIS + 1, keepdims=True)) @ f64(v), 1) + 0.0
    dtype: float32
---
title: Neighbouring programs that need the same tile, another tile, or have no neighbour
covers: [optimise.multicast]
kernel: |
  @triton.jit
  def kernel(a, b, out, depth, columns, BY_ROWS: tl.constexpr):
      m = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
      n = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
      acc = tl.zeros((128, 128), tl.float32)
      for first in range(0, depth, 64):
          k = first + tl.arange(0, 64)
          right = k[:, None] * columns + n if BY_ROWS else k[:, None] + n * depth
          acc = tl.dot(tl.load(a + m * depth + k[None, :]), tl.load(b + right), acc)
      tl.store(out + m * columns + n, acc)
params:
  tiles: ["(2, 3)", "(3, 2)", "(1, 4)", "(3, 1)"]
constexpr: {BY_ROWS: [true, false]}
launch: {num_warps: 8, num_stages: 2}
grid: ["tiles[0]", "tiles[1]"]
inputs:
  depth: 192
  columns: tiles[1] * 128
  a: rng.integers(-3, 4, (tiles[0] * 128, depth)).astype(float16)
  w: rng.integers(-3, 4, (depth, columns)).astype(float16)
  b: w if BY_ROWS else w.T.copy()
outputs:
  out: {expect: f64(a) @ f64(w) + 0.0, dtype: float32}
---
title: A loop over gathered rows that runs again and again
covers: [optimise.pipeline]
kernel: |
  @triton.jit
  def kernel(a, b, out, numbers, k, rounds):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for r in range(rounds):
          rows = tl.load(numbers + r * 64 + i)
          columns = tl.load(numbers + r * 32 + inner)
          for start in range(0, k, 32):
              x = tl.load(a + rows[:, None] * k + start + inner[None, :])
              acc = tl.dot(x, tl.load(b + (start + columns[:, None]) * 64 + i[None, :]), acc)
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {k: [64, 128], rounds: 2}
inputs:
  a: rng.integers(-3, 4, (32, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  numbers: rng.integers(0, 32, 128).astype(int32)
  depths: np.arange(0, k, 32)[:, None] + numbers.reshape(4, 1, 32)
outputs:
  out:
    expect: sum(f64(a[numbers[r * 64:][:64]]) @ f64(b[depths[r].ravel()]) for r in range(rounds)) + 0.0
    dtype: float32
---
title: A gathered operand with fewer elements than there are threads to copy it
covers: [optimise.pipeline]
kernel: |
  @triton.jit
  def kernel(a, b, out, numbers, k):
      i = tl.arange(0, 16)
      rows = tl.load(numbers + i)
      acc = tl.zeros((16, 16), tl.float32)
      for start in range(0, k, 16):
          x = tl.load(a + rows[:, None] * k + start + i[None, :])
          acc = tl.dot(x, tl.load(b + (start + i[:, None]) * 16 + i[None, :]), acc)
      tl.store(out + i[:, None] * 16 + i[None, :], acc)
params: {k: 64}
launch: {num_warps: 8}
inputs:
  a: rng.integers(-3, 4, (16, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 16)).astype(float16)
  numbers: rng.permutation(16).astype(int32)
outputs:
  out: {expect: "f64(a[numbers]) @ f64(b) + 0.0", dtype: float32}
---
title: An outer loop's operand lasts through an inner loop with a reduction
covers: [optimise.warp-specialize]
kernel: |
  @triton.jit
  def kernel(a, b, out, m, n):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      for row in range(0, m, 64):
          x = tl.load(a + (row + i[:, None]) * 32 + inner[None, :])
          top = tl.full((64,), -1000.0, tl.float32)
          for column in range(0, n, 64):
              y = tl.load(b + inner[:, None] * n + column + i[None, :])
              top = tl.maximum(top, tl.max(tl.dot(x, y), axis=1))
          tl.store(out + row + i, top)
params: {m: 128, n: 320}
inputs:
  a: rng.integers(-3, 4, (m, 32)).astype(float16)
  b: rng.integers(-3, 4, (32, n)).astype(float16)
outputs:
  out: {expect: "(f64(a) @ f64(b)).max(axis=1) + 0.0", dtype: float32}
---
title: Programs with dots add to their output exactly once
covers: [optimise.persistent]
kernel: |
  @triton.jit
  def kernel(a, b, out, k):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      rows = tl.program_id(0) * 64 + i[:, None]
      acc = tl.zeros((64, 64), tl.float32)
      for start in range(0, k, 32):
          x = tl.load(a + rows * k + start + inner[None, :])
          acc = tl.dot(x, tl.load(b + (start + inner[:, None]) * 64 + i[None, :]), acc)
      tl.atomic_add(out + rows * 64 + i[None, :], acc, sem="relaxed")
params: {k: 64}
grid: [5]
inputs:
  a: rng.integers(-3, 4, (320, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  out: np.ones((320, 64), float32)
outputs:
  out: {expect: out + f64(a) @ f64(b)}
---
title: A loop of dots runs on a condition that the program then changes
covers: [optimise.warp-specialize, order.overlap]
kernel: |
  @triton.jit
  def kernel(flags, same, a, b, out, k, CHANGE: tl.constexpr, AS_BOUND: tl.constexpr):
      program, r = tl.program_id(0), tl.arange(0, 64)
      flag = tl.load(flags + program)
      total = tl.zeros((64, 64), tl.float32)
      if AS_BOUND or flag != 0:
          for start in range(0, k * flag if AS_BOUND else k, 64):
              left = tl.load(a + r[:, None] * k + start + r[None, :])
              total = tl.dot(left, tl.load(b + (start + r)[:, None] * 64 + r[None, :]), total)
      if CHANGE == "store":
          tl.store(same + program, 1 - flag)
      elif CHANGE == "exchange":
          tl.atomic_xchg(flags + program, 1 - flag)
      else:
          tl.atomic_add(same + program, 1 - 2 * flag, sem="relaxed")
      tl.store(out + (program * 64 + r)[:, None] * 64 + r[None, :], total)
params: {k: 256}
constexpr:
  CHANGE: [store, exchange, add]
  AS_BOUND: [false, true]
grid: [4]
inputs:
  flags: np.array([0, 1, 1, 0], int32)
  same: flags[:]
  a: rng.integers(-3, 4, (64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
outputs:
  out: {expect: "f64(a) @ f64(b) * flags[:, None, None] + 0.0", dtype: float32}
  flags: {expect: 1 - flags}
---
title: A program's place along one axis decides how many dots it runs
covers: [optimise.longest-first]
kernel: |
  @triton.jit
  def kernel(a, out, AXIS: tl.constexpr, GROWS: tl.constexpr):
      x, y, z, i = tl.program_id(0), tl.program_id(1), tl.program_id(2), tl.arange(0, 16)
      place, acc = tl.program_id(AXIS), tl.zeros((16, 16), tl.float32)
      for _ in range(0 if GROWS else place, place + 1 if GROWS else tl.num_programs(AXIS)):
          tile = tl.load(a + i[:, None] * 16 + i[None, :])
          acc = tl.dot(tile, tile, acc)
      me = x + tl.num_programs(0) * (y + tl.num_programs(1) * z)
      tl.atomic_add(out + me, tl.sum(acc), sem="relaxed")
params: {sides: ["[3, 4, 2]"]}
constexpr: {AXIS: [0, 1, 2], GROWS: [true, false], num_warps: 1}
grid: ["sides[0]", "sides[1]", "sides[2]"]
inputs:
  a: rng.integers(0, 3, (16, 16)).astype(float16)
  out: np.zeros(sides[::-1], float32)
  place: np.indices(sides[::-1])[2 - AXIS]
outputs:
  out: {expect: "(f64(a) @ f64(a)).sum() * (place + 1 if GROWS else sides[AXIS] - place)"}
---
title: Each block of a product has its own scales
covers: [optimise.ping-pong]
kernel: |
  @triton.jit
  def kernel(a, b, scales, out, blocks, STAGES: tl.constexpr):
      i, j = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 64)
      acc = tl.zeros((128, 64), tl.float32)
      for block in tl.range(blocks, num_stages=STAGES):
          k = block * 64 + j
          product = tl.dot(tl.load(a + i[:, None] * 320 + k), tl.load(b + k[:, None] * 64 + j))
          acc += product * tl.load(scales + i * 5 + block)[:, None]
      tl.store(out + i[:, None] * 64 + j, acc)
params: {blocks: [0, 2, 5]}
constexpr: {STAGES: [1, 3], num_warps: 8}
grid: [6]
inputs:
  a: rng.integers(-3, 4, (768, 320)).astype(float16)
  b: rng.integers(-3, 4, (320, 64)).astype(float16)
  scales: rng.integers(1, 4, (768, 5)).astype(float32)
outputs:
  out:
    expect: "(f64(a) * scales.repeat(64, 1))[:, : 64 * blocks] @ f64(b)[: 64 * blocks] + 0.0"
    dtype: float32
---
title: A loop over tiles stores, through a table of addresses, the next tile's operand and length
covers: [optimise.producer-copies, order.overlap]
kernel: |
  @triton.jit
  def step(own, b, offsets, depth, r):
      source = tl.multiple_of((own.to(tl.int64) + tl.load(offsets)).to(own.dtype), 16)
      target = tl.multiple_of((own.to(tl.int64) + tl.load(offsets + 1)).to(own.dtype), 16)
      total, halves = tl.zeros((64, 64), tl.float32), tl.load(depth)
      for half in range(halves):
          left = tl.load(source + r[:, None] * 128 + half * 64 + r[None, :])
          total = tl.dot(left, tl.load(b + r[:, None] * 64 + r[None, :]), total)
      tl.store(target + r[:, None] * 128 + r[None, :], total.to(tl.float16))
      tl.debug_barrier()
      tl.store(depth, 3 - halves)
      tl.debug_barrier()

  @triton.jit
  def kernel(chain, b, offsets, depths, tiles, WHILE: tl.constexpr):
      r, tile = tl.arange(0, 64), 0
      own = chain + tl.program_id(0) * (tiles + 1) * 8192
      depths += tl.program_id(0)
      if WHILE:
          while tile < tiles:
              step(own, b, offsets + tile, depths, r)
              tile += 1
      else:
          for tile in range(tiles):
              step(own, b, offsets + tile, depths, r)
params: {tiles: 3}
constexpr: {WHILE: [false, true]}
grid: [2]
inputs:
  chain: rng.integers(-3, 4, (2, 4, 64, 128)).astype(float16)
  b: np.eye(64, dtype=float16)[::-1].copy()
  offsets: np.arange(4) * 16384
  depths: np.array([2, 2], int32)
  first: (chain[:, 0, :, :64] + chain[:, 0, :, 64:])[..., ::-1]
  third: (first[..., ::-1] + chain[:, 2, :, 64:])[..., ::-1]
outputs:
  chain: {expect: "np.concatenate([np.stack([chain[:, 0, :, :64], first, first[..., ::-1], third], 1), chain[..., 64:]], -1)"}
  depths: {expect: 3 - depths}
---
title: Many programs of small tiles need the same operands
covers: [optimise.share-block]
kernel: |
  @triton.jit
  def kernel(a, b, out, down, across, n, ORDER: tl.constexpr):
      me, i = tl.program_id(0), tl.arange(0, 16)
      if ORDER == "axes":
          row, column = me, tl.program_id(1)
      elif ORDER == "rows":
          row, column = me // across, me % across
      else:
          first = me // (4 * across) * 4
          height = min(down - first, 4)
          row, column = first + me % (4 * across) % height, me % (4 * across) // height
      if (row if ORDER == "rows" else column) == 1:
          tile = i[:, None] * 16 + i[None, :]
          acc = tl.full((16, 16), tl.num_programs(0), tl.float32)
          for step in range(n):
              left = tl.load(a + (row * n + step) * 256 + tile)
              acc += tl.dot(left, tl.load(b + (column * n + step) * 256 + tile))
          tl.store(out + (column if ORDER == "rows" else row) * 256 + tile, acc)
params: {n: 2, side: [4, 5]}
constexpr: {ORDER: [axes, rows, groups]}
launch: {num_warps: 1}
grid: ["down if ORDER == 'axes' else down * across", "across if ORDER == 'axes' else 1"]
inputs:
  down: 1024 if ORDER == "rows" else side
  across: side if ORDER == "rows" else 1024
  a: rng.integers(-3, 4, (down, n, 16, 16)).astype(float16)
  b: rng.integers(-3, 4, (across, n, 16, 16)).astype(float16)
  products: (f64(a[1]) @ f64(b) if ORDER == "rows" else f64(a) @ f64(b[1])).sum(1)
outputs:
  out: {expect: "products + (down if ORDER == 'axes' else down * across)", dtype: float32}
---
title: A recurrence loads a little in each step, some of which it has just stored
covers: [optimise.look-ahead]
kernel: |
  @triton.jit
  def kernel(x, decay, n, width, BLOCK: tl.constexpr, BACKWARD: tl.constexpr):
      i = tl.arange(0, BLOCK)
      step = -width if BACKWARD else width
      row = x + i + (n * width if BACKWARD else 0)
      for t in range(n - 1 if BACKWARD else 0, -1 if BACKWARD else n, -1 if BACKWARD else 1):
          state = tl.load(row, mask=i < width) * tl.load(decay + t)
          row += step
          tl.store(row, state + tl.load(row, mask=i < width), mask=i < width)
params: {n: [0, 3, 34]}
constexpr: {BLOCK: [64, 2048], BACKWARD: [false, true]}
grid: [1]
inputs:
  width: BLOCK - 3
  x: rng.integers(-9, 9, (n + 1, width)).astype(int32)
  decay: np.ones(34, int32)
outputs:
  x: {expect: "x[::-1].cumsum(0)[::-1] if BACKWARD else x.cumsum(0)"}
---
title: A masked load takes a dot's left operand for its `other`, while the dot may still run
covers: [optimise.wgmma]
kernel: |
  @triton.jit
  def kernel(b, x, product, loaded, rows):
      i, j = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None], tl.arange(0, 32)
      left = tl.full((128, 32), 5.0, tl.float16)
      result = tl.dot(left, tl.load(b + j[:, None] * 32 + j))
      tile = tl.load(x + i * 32 + j, mask=i < rows, other=left)
      tl.store(product + i * 32 + j, result)
      tl.store(loaded + i * 32 + j, tile)
params: {rows: 1000}
grid: [8]
launch: {num_warps: 8}
inputs:
  b: rng.integers(1, 4, (32, 32)).astype(float16)
  x: rng.integers(1, 4, (1024, 32)).astype(float16)
outputs:
  product: {expect: "np.full((1024, 32), 5) @ f64(b)", dtype: float32}
  loaded: {expect: "np.where(np.arange(1024)[:, None] < rows, x, 5)", dtype: float16}
---
title: A large dot's operand is transposed for a small dot, in a branch or an inner loop
covers: [optimise.warp-specialize]
kernel: |
  @triton.jit
  def kernel(a, b, c, large, small, n, turns, PLACE: tl.constexpr):
      rows, i = tl.arange(0, 128)[:, None], tl.arange(0, 16)
      square = i[:, None] * 16 + i[None, :]
      total, side = tl.zeros((128, 16), tl.float32), tl.zeros((16, 16), tl.float32)
      kept = tl.load(c + square)
      for k in range(0, n, 16):
          right = tl.load(b + k * 16 + square)
          total += tl.dot(tl.load(a + rows * n + k + i[None, :]), right)
          if PLACE == "branch":
              if k < turns * 16:
                  side += tl.dot(tl.trans(right), kept)
          else:
              for _ in range(k // 16, turns):
                  side += tl.dot(tl.trans(right), kept)
      tl.store(large + rows * 16 + i[None, :], total)
      tl.store(small + square, side)
constexpr:
  PLACE: [branch, loop]
params: {n: 320, turns: 12}
inputs:
  a: rng.integers(-2, 3, (128, n)).astype(float16)
  b: rng.integers(-2, 3, (n, 16)).astype(float16)
  c: rng.integers(-2, 3, (16, 16)).astype(float16)
  times: np.maximum(turns - np.arange(n // 16), 0).clip(0, 1 if PLACE == "branch" else turns)
outputs:
  large: {expect: a.astype(float32) @ b}
  small: {expect: "np.einsum('t,tki,kj->ij', times, b.reshape(-1, 16, 16), c)", dtype: float32}
---
title: A recurrence stores its state before each chunk, which is small or large
covers: [optimise.warp-specialize, optimise.pipeline, optimise.deepen]
kernel: |
  @triton.jit
  def kernel(k, v, states, n, CHUNK: tl.constexpr):
      side, inner = tl.arange(0, 64), tl.arange(0, CHUNK)
      tile, square = inner[:, None] * 64 + side[None, :], side[:, None] * 64 + side[None, :]
      state = tl.zeros((64, 64), tl.float32)
      for chunk in range(n):
          tl.store(states + chunk * 4096 + square, state)
          at = chunk * CHUNK * 64 + tile
          state = tl.dot(tl.trans(tl.load(k + at)), tl.load(v + at), state)
constexpr: {CHUNK: [32, 128]}
launch: {num_warps: [1, 4], num_stages: 4}
params: {n: 9}
inputs:
  k: rng.integers(-2, 3, (n, CHUNK, 64)).astype(float16)
  v: rng.integers(-2, 3, (n, CHUNK, 64)).astype(float16)
  products: f64(k).mT @ f64(v)
outputs:
  states: {expect: products.cumsum(0) - products + 0.0, dtype: float32}
---
title: The halves of two large fp32 operands would not all fit in shared memory
covers: [optimise.wgmma, launch.resources]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      i = tl.arange(0, 128)
      square = i[:, None] * 128 + i[None, :]
      left, right = tl.trans(tl.load(a + square)), tl.load(b + square) * 2
      tl.store(out + square, tl.dot(left, right, input_precision="tf32x3"))
launch: {num_warps: 8}
inputs:
  a: rng.integers(-2, 3, (128, 128)).astype(float32)
  b: rng.integers(-2, 3, (128, 128)).astype(float32)
outputs:
  out: {expect: 2 * a.T @ b + 0.0}
---
title: A limit on registers that leaves none for further warps
covers: [optimise.warp-specialize, launch.options]
kernel: kernels.py:matmul
params: {m: 128, n: 256, k: 192}
constexpr: {BM: 128, BN: [128, 256], BK: 64}
launch: {num_warps: [8, 16], maxnreg: [192, 255]}
grid: [1, n // BN]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, n)).astype(float16)
  a_strides: strides(a)
  b_strides: strides(b)
  out_strides: (n, 1)
outputs:
  out: {expect: "f64(a) @ f64(b) + 0.0", dtype: float32}

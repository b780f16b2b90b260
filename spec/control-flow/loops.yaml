title: Runtime bounds and a positive step
covers: [for.range]
kernel: |
  @triton.jit
  def kernel(bounds, out):
      row = bounds + 3 * tl.program_id(0)
      trace = 0
      for i in range(tl.load(row), tl.load(row + 1), tl.load(row + 2)):
          trace = trace * 31 + i + 1
      tl.store(out + tl.program_id(0), trace)
grid: [len(bounds)]
inputs:
  bounds: np.array([(0, 5, 1), (0, 0, 1), (3, 1, 1), (2, 3, 7), (-7, 8, 3), (0, 12, 4), (0, 13, 4)], int32)
outputs:
  out:
    expect: "[sum((i + 1) * 31**k for k, i in enumerate(range(*row)[::-1])) for row in bounds.tolist()]"
    dtype: int32
---
title: The variable has the promoted type of the bounds
covers: [for.range]
kernel: |
  @triton.jit
  def kernel(out, start):
      for i in range(3):
          tl.static_assert(i.dtype == tl.int32)
          tl.store(out + i, i)
      for j in tl.range(start, start + 3):
          tl.static_assert(j.dtype == tl.int64)
          tl.store(out + 3 + (j - start), j)
inputs:
  start: 2**40
outputs:
  out: {expect: "[0, 1, 2, start, start + 1, start + 2]", dtype: int64}
---
title: The bounds are read once
covers: [for.range]
kernel: |
  @triton.jit
  def kernel(out, n):
      count = 0
      for _ in range(n):
          n += 1
          count += 1
      tl.store(out, count)
      tl.store(out + 1, n)
inputs: {n: 3}
outputs:
  out: {expect: [3, 6], dtype: int32}
---
title: The bounds are integers
covers: [for.range]
kernel: |
  @triton.jit
  def kernel(x):
      for i in range(tl.load(x)):
          pass
inputs:
  x: {value: [2], dtype: float32}
error: {phase: compile, kind: type}
---
title: A constant negative step
covers: [for.step]
kernel: |
  @triton.jit
  def kernel(out, STEP: tl.constexpr):
      n = tl.program_id(0)
      trace = 0
      for i in range(n - 1, -1, STEP):
          trace = trace * 10 + i + 1
      tl.store(out + n, trace)
constexpr:
  STEP: [-1, -3]
grid: [8]
outputs:
  out: {expect: "[int('0' + ''.join(map(str, range(n, 0, STEP)))) for n in range(8)]", dtype: int32}
---
title: A runtime step of either sign
covers: [for.step]
kernel: |
  @triton.jit
  def kernel(bounds, out):
      row = bounds + 3 * tl.program_id(0)
      trace = 0
      for i in range(tl.load(row), tl.load(row + 1), tl.load(row + 2)):
          trace = trace * 10 + i
      tl.store(out + tl.program_id(0), trace)
grid: [3]
inputs:
  bounds: np.array([(5, 0, -1), (1, 6, 2), (9, 0, -4)], int32)
outputs:
  out: {expect: [54321, 135, 951], dtype: int32}
---
title: Unsigned bounds on either side of the sign bit
covers: [for.step]
kernel: |
  @triton.jit
  def kernel(bounds, out):
      count = 0
      for _ in range(tl.load(bounds), tl.load(bounds + 1), tl.load(bounds + 2)):
          count += 1
      tl.store(out, count)
inputs:
  bounds: np.array([2**31 - 2, 2**31 + 3, 1], uint32)
outputs:
  out: {expect: [5], dtype: int32}
---
title: A constant step is not zero
covers: [for.step]
kernel: |
  @triton.jit
  def kernel():
      for i in tl.static_range(0, 4, 0):
          pass
error: {phase: compile, kind: value}
---
title: The variable keeps its last value
covers: [for.variable]
kernel: |
  @triton.jit
  def kernel(out):
      i = -1
      for i in range(0, tl.program_id(0), 2):
          pass
      tl.store(out + tl.program_id(0), i)
grid: [6]
outputs:
  out: {expect: [-1, 0, 0, 2, 2, 4], dtype: int32}
---
title: A static loop has a constant variable and may change shapes
covers: [for.static]
kernel: |
  @triton.jit
  def kernel(x, out):
      tile = tl.load(x + tl.arange(0, 16))
      for level in tl.static_range(3, 0, -1):
          tile = tl.sum(tile.reshape(2**level, 2), 1)
          tl.store(out + 2**level - 2 + tl.arange(0, 2**level), tile)
      for never in tl.static_range(0):
          no_such_name
inputs:
  x: {shape: [16], dtype: int32}
outputs:
  out: {expect: "np.concatenate([x.reshape(n, -1).sum(1) for n in (2, 4, 8)])", dtype: int32}
---
title: A static loop takes no runtime bound
covers: [for.static]
kernel: |
  @triton.jit
  def kernel(n):
      for i in tl.static_range(n):
          pass
inputs: {n: 3}
error: {phase: compile, kind: type}
---
title: Hints change no result, whatever the trip count
covers: [for.hints]
kernel: |
  @triton.jit
  def kernel(x, out, STAGES: tl.constexpr, UNROLL: tl.constexpr, FLAGS: tl.constexpr):
      i = tl.arange(0, 128)
      total = tl.zeros([128], tl.int32)
      for step in tl.range(0, tl.program_id(0), num_stages=STAGES, loop_unroll_factor=UNROLL,
                           flatten=FLAGS, disable_licm=FLAGS, disallow_acc_multi_buffer=FLAGS, warp_specialize=False):
          total = total * 2 + tl.load(x + step * 128 + i)
      tl.store(out + tl.program_id(0) * 128 + i, total)
params:
  hints: [(1, 1, False), (2, None, True), (4, None, False), (None, 2, False), (3, 3, True)]
constexpr: {STAGES: "hints[0]", UNROLL: "hints[1]", FLAGS: "hints[2]"}
grid: [8]
inputs:
  x: {shape: [7, 128], dtype: int32}
outputs:
  out: {expect: "[2 ** np.arange(n)[::-1] @ x[:n] for n in range(8)]", dtype: int32}
---
title: A pipelined store through a loaded index, under a condition
covers: [for.hints]
kernel: |
  @triton.jit
  def kernel(indices, out, n):
      for step in tl.range(0, n, num_stages=2):
          index = tl.load(indices + step + tl.arange(0, 1))
          if n > 0:
              tl.store(out + index, step + 1)
inputs:
  n: 17
  indices: np.arange(n, dtype=int32)
outputs:
  out: {expect: indices + 1}
---
title: A dot loop of every short length at each number of stages
covers: [for.hints, dot.acc]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      acc = tl.zeros([64, 64], tl.float32)
      for step in range(tl.program_id(0)):
          acc += tl.dot(tl.load(a + step * 4096 + at), tl.load(b + step * 4096 + at))
      tl.store(out + tl.program_id(0) * 4096 + at, acc)
launch:
  num_stages: [1, 2, 3, 5]
grid: [7]
inputs:
  a: {value: "rng.integers(-4, 5, (6, 64, 64))", dtype: float16}
  b: {value: "rng.integers(-4, 5, (6, 64, 64))", dtype: float16}
outputs:
  out: {expect: "[(f64(a[:n]) @ f64(b[:n])).sum(0) for n in range(7)]", dtype: float32, tolerance: {atol: 0}}
---
title: Each program runs its while loop to its own end
covers: [while.condition]
kernel: |
  @triton.jit
  def kernel(out):
      n, steps = tl.program_id(0) + 1, 0
      while n != 1:
          n = n // 2 if n % 2 == 0 else 3 * n + 1
          steps += 1
      tl.store(out + tl.program_id(0), steps)
grid: [9]
outputs:
  out: {expect: [0, 1, 7, 2, 5, 8, 16, 3, 19], dtype: int32}
---
title: A while condition that reduces a carried tile
covers: [while.condition, loop.carried]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 256)
      values, lengths = tl.load(x + i), tl.zeros([256], tl.int32)
      while tl.condition(tl.max(values) > 0, disable_licm=True):
          lengths += values > 0
          values >>= 1
      tl.store(out + i, lengths)
inputs:
  x: rng.integers(0, 100, 256).astype(int32)
outputs:
  out: {expect: "[v.bit_length() for v in x.tolist()]", dtype: int32}
---
title: A while condition that loads follows a linked list
covers: [while.condition]
kernel: |
  @triton.jit
  def kernel(links, out):
      node, count = 0, 0
      while tl.load(links + node) >= 0:
          node = tl.load(links + node)
          tl.store(out + count, node)
          count += 1
inputs:
  links: {value: [3, -1, 4, 2, 1], dtype: int32}
outputs:
  out: {expect: [3, 2, 4, 1], dtype: int32}
---
title: Carried variables change together
covers: [loop.carried]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 4)
      a, b, c = i, i + 10, i + 20
      low, high, odd = 0, 1, False
      for _ in range(tl.program_id(0)):
          a, b, c = b, c, a
          low, high = high, low + high
          odd = not odd
      tl.store(out + tl.program_id(0) * 4 + i, a + 100 * low + 10000 * odd.to(tl.int32))
grid: [7]
inputs:
  n: np.arange(7)[:, None]
outputs:
  out: {expect: "np.arange(4) + n % 3 * 10 + 100 * np.array([0, 1, 1, 2, 3, 5, 8])[n] + n % 2 * 10000", dtype: int32}
---
title: Nested loops whose bounds depend on each other
covers: [loop.carried, for.range]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      lanes = tl.arange(0, 32)
      total, pointers = tl.zeros([32], tl.int32), x + lanes
      for i in range(n):
          for j in range(i):
              if (i + j) % 2 == 1:
                  total += tl.load(pointers) * j
          pointers += 32
      tl.store(out + lanes, total)
inputs:
  n: 6
  x: {shape: [n, 32], dtype: int32}
outputs:
  out: {expect: "sum(x[i] * j for i in range(n) for j in range(i) if (i + j) % 2)"}
---
title: A carried tile is transposed in each iteration
covers: [loop.carried, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      tile = tl.load(x + at)
      for _ in range(n):
          tile = tile.T + tl.arange(0, 32)[None, :]
      tl.store(out + at, tile)
inputs:
  n: 3
  x: {shape: [32, 32], dtype: int32}
  j: np.arange(32, dtype=int32)
outputs:
  out: {expect: "np.ascontiguousarray(x.T + 2 * j + j[:, None])"}
---
title: A loop that never runs does nothing, even what is invariant
covers: [loop.carried]
kernel: |
  @triton.jit
  def kernel(x, out, n, far):
      total = 7
      for _ in range(n):
          total += tl.load(x + far) // n
      tl.store(out, total)
inputs:
  x: {shape: [1], dtype: int32}
  n: 0
  far: 2**40
outputs:
  out: {expect: [7], dtype: int32}
---
title: A loop cannot change a type or a shape
covers: [loop.carried]
kernel: |
  @triton.jit
  def kernel(n, WIDER: tl.constexpr):
      total = 0
      for _ in range(n):
          total += 0.5 if WIDER else tl.arange(0, 4)
constexpr:
  WIDER: [true, false]
inputs: {n: 3}
error: {phase: compile, kind: type}
---
title: A name from inside a loop ends with it
covers: [loop.scope]
kernel: |
  @triton.jit
  def kernel(out, n):
      for i in range(n):
          last = i
      tl.store(out, last)
inputs:
  out: {shape: [1], dtype: int32}
  n: 3
error: {phase: compile, kind: name}
---
title: Two loops may use one name for different types
covers: [loop.scope]
kernel: |
  @triton.jit
  def kernel(out, n):
      for i in range(n):
          value = i * 2
          tl.store(out + i, value)
      for i in range(n):
          value = tl.full([2], 0.5, tl.float32)
          tl.store(out + n + 2 * i + tl.arange(0, 2), value)
inputs: {n: 2}
outputs:
  out: {expect: [0, 2, 0.5, 0.5, 0.5, 0.5], dtype: float32}
---
title: A loop ends whose next value would not fit its type
covers: [for.step]
kernel: |
  @triton.jit
  def kernel(out, start, stop, step):
      count = 0
      for i in range(start, stop, step):
          count += 1
          if count > 10:  # so that a wrong answer is not a hang
              break
      tl.store(out, count)
requires: [extension]
inputs: {start: 2**31 - 10, stop: 2**31 - 1, step: 4}
outputs:
  out: {expect: [3], dtype: int32}
---
title: Pointers swap places in a loop
covers: [loop.carried, order.barrier]
kernel: |
  @triton.jit
  def kernel(a, b, steps):
      i = tl.arange(0, 256)
      source, target = a, b
      for _ in range(steps):
          tl.store(target + i, tl.load(source + (i + 100) % 256) + 1)
          tl.debug_barrier()
          source, target = target, source
inputs:
  a: {shape: [256], dtype: int32}
  b: np.zeros(256, int32)
  steps: 3
outputs:
  a: {expect: "np.roll(a, -200) + 2"}
  b: {expect: "np.roll(a, -300) + 3"}

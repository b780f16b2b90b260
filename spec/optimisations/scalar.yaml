title: Float identities that hold and that do not
covers: [optimise.fold]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 8)
      v = tl.load(x + i)
      tl.store(out + i, v * 1.0)
      tl.store(out + 8 + i, v - 0.0)
      tl.store(out + 16 + i, v + 0.0)
      tl.store(out + 24 + i, v * 0.0)
      tl.store(out + 32 + i, v - v)
      tl.store(out + 40 + i, v + 1e8 + -1e8)
      tl.store(out + 48 + i, v.to(tl.float16).to(tl.float32))
      tl.store(out + 56 + i, v == v)
inputs:
  x: np.array([0.0, -0.0, 1.1, -3.0, np.inf, -np.inf, np.nan, 1e-40], float32)
outputs:
  out:
    expect: np.stack([x, x, x + 0, x * 0, x - x, x + 1e8 - 1e8, x.astype(float16), x == x])
    dtype: float32
---
title: Integer identities that wrapping and truncation break
covers: [optimise.fold]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      v = tl.load(x + i)
      tl.store(out + i, v + 5 + 7)
      tl.store(out + 4 + i, v + 1 > v)
      tl.store(out + 8 + i, v * 2 // 2)
      tl.store(out + 12 + i, (v + 1).to(tl.int64) - 1)
      tl.store(out + 16 + i, v.to(tl.int8).to(tl.int32))
      tl.store(out + 20 + i, v // 4)
inputs:
  x: np.array([-7, 300, 2**31 - 1, -2**31], int32)
outputs:
  out:
    expect: np.stack([x + 12, x + 1 > x, x * 2 // 2, (x + 1).astype(int64) - 1, x.astype(int8), np.trunc(x / 4)])
    dtype: int64
---
title: A constant mask that is true everywhere, in part or nowhere
covers: [optimise.fold]
kernel: |
  @triton.jit
  def kernel(x, out, N: tl.constexpr):
      i = tl.arange(0, 64)
      tl.store(out + i, tl.load(x + i, mask=i < N, other=-1))
constexpr: {N: [0, 1, 63, 64]}
inputs:
  x: {shape: [64], dtype: int32}
outputs:
  out: {expect: "np.where(np.arange(64) < N, x, -1)"}
---
title: A load repeated with and without a store between
covers: [optimise.cse]
kernel: |
  @triton.jit
  def kernel(x, out, write):
      i = tl.arange(0, 128)
      first = tl.load(x + i) + tl.load(x + i)
      if write > 0:
          tl.store(x + i, first + 1)
      tl.store(out + i, first + tl.load(x + i))
params: {write: [0, 2]}
inputs:
  x: {shape: [128], dtype: int32}
outputs:
  x: {expect: 2 * x + 1 if write else x}
  out: {expect: 4 * x + 1 if write else 3 * x}
---
title: Equal atomics whose results nothing uses
covers: [optimise.cse, optimise.dce]
kernel: |
  @triton.jit
  def kernel(x, count, n):
      unused = tl.load(x)
      for _ in range(n):
          unused += tl.atomic_add(count, 1)
          unused += tl.atomic_add(count, 1)
params: {n: 3}
inputs:
  x: {shape: [1], dtype: int32}
  count: np.zeros(1, int32)
outputs:
  count: {expect: count + 2 * n}
---
title: An invariant load and division in a loop that may not run
covers: [optimise.licm]
kernel: |
  @triton.jit
  def kernel(x, out, n, far):
      i = tl.arange(0, 64)
      total = i
      for step in range(n):
          total += tl.load(x + far + i) * (60 // n) + step
      tl.store(out + i, total)
params: {n: [0, 3], far: 0 if n else 2**30}
inputs:
  x: {shape: [64], dtype: int32}
outputs:
  out: {expect: np.arange(64) + (x * 60 + 3 if n else 0), dtype: int32}
---
title: An invariant address that the loop stores to
covers: [optimise.licm, optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 64)
      for _ in range(n):
          tl.store(x + i, tl.load(x + i) * 2)
params: {n: 5}
inputs:
  x: {shape: [64], dtype: int32}
outputs:
  x: {expect: x * 2**n}
---
title: Unrolling with any count and step
covers: [optimise.unroll]
kernel: |
  @triton.jit
  def kernel(out, start, stop, STEP: tl.constexpr):
      digest = 0
      for i in tl.range(start, stop, STEP, loop_unroll_factor=4):
          digest = digest * 3 + i % 7
      tl.store(out, digest)
params:
  span: ["(0, 0, 1)", "(0, 3, 1)", "(0, 8, 1)", "(2, 31, 3)", "(20, 3, -2)", "(9, 2, 1)", "(2**31 - 7, 2**31 - 1, 1)"]
  start: span[0]
  stop: span[1]
constexpr: {STEP: "span[2]"}
outputs:
  out:
    expect: "[sum(i % 7 * 3**place for place, i in enumerate(range(*span)[::-1]))]"
    dtype: int32
---
title: A product that feeds a sum is rounded once or twice
covers: [optimise.fma]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 32)
      v = tl.load(x + i)
      tl.store(out + i, tl.load(y + i) - v * v)
launch: {enable_fp_fusion: [true, false]}
inputs:
  x: (1 + np.arange(1, 33) / 2**14).astype(float32)
  y: x * x
outputs:
  out:
    check: ((out == 0) | enable_fp_fusion & (out == f64(y) - f64(x)**2)).all()
    shape: [32]
    dtype: float32
---
title: Unmasked loads in a loop stop at its last iteration
covers: [optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(x, y, out, start, stop, STEP: tl.constexpr):
      i = tl.arange(0, 256)
      walking = y + i
      total = tl.zeros((256,), tl.int32)
      for row in range(start, stop, STEP):
          total = total * 2 + tl.load(x + row * 256 + i) - tl.load(walking)
          walking += 256
      tl.store(out + i, total)
params:
  span: ["(6, 6, 1)", "(5, 6, 1)", "(0, 6, 1)", "(1, 6, 2)", "(5, -1, -1)"]
  start: span[0]
  stop: span[1]
  count: len(range(*span))
constexpr: {STEP: "span[2]"}
inputs:
  x: {shape: [6, 256], dtype: int32}
  y: {shape: ["max(count, 1)", 256], dtype: int32}
outputs:
  out:
    expect: 2**np.arange(count)[::-1] @ (x[list(range(*span))] - y[:count])
    dtype: int32
---
title: Each iteration loads the row that the one before stored
covers: [optimise.prefetch, order.program]
kernel: |
  @triton.jit
  def kernel(x, steps, n):
      i = tl.arange(0, 256)
      for row in range(n):
          tl.store(x + (row + 1) * 256 + i, tl.load(x + row * 256 + i) + tl.load(steps + row * 256 + i))
params: {n: 5}
inputs:
  x: {shape: [n + 1, 256], dtype: int32}
  steps: {shape: [n, 256], dtype: int32}
outputs:
  x: {expect: "np.cumsum([x[0], *steps], axis=0)"}
---
title: Each iteration loads the address of the next
covers: [optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(links, out, n):
      i = tl.arange(0, 64)
      at = i
      for _ in range(n):
          at = tl.load(links + at)
      tl.store(out + i, at)
params: {n: 3}
inputs:
  links: rng.permutation(64).astype(int32)
outputs:
  out: {expect: "links[links[links]]"}
---
title: An integer compared with itself
covers: [optimise.fold]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      a = tl.load(x + i)
      answers = a == a, a != a, a < a, a <= a, a > a, a >= a
      for row in tl.static_range(6):
          tl.store(out + row * 4 + i, answers[row])
inputs:
  x: {shape: [4], dtype: int32}
outputs:
  out:
    expect: np.stack([x == x, x != x, x < x, x <= x, x > x, x >= x])
---
title: The remainder by 1 of a float is its fraction
covers: [optimise.fold]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.load(x + i) % 1.0)
inputs:
  x: np.float32([2.5, -7.25, 0.125, 3])
outputs:
  out:
    expect: np.fmod(x, 1)
---
title: Widening an fp8 infinity and narrowing it again saturates
covers: [optimise.fold]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.load(x + i).to(tl.float32).to(tl.float8e5))
inputs:
  x: np.array([inf, -inf, 1.5, 57344], float8_e5m2)
outputs:
  out: {expect: "[57344, -57344, 1.5, 57344]", dtype: float8_e5m2}
---
title: A loop reads no entry past the end of its table of rows
covers: [optimise.prefetch]
kernel: |
  @triton.jit
  def kernel(x, rows, out, n):
      i = tl.arange(0, 64)
      total = tl.zeros((64,), tl.int32)
      for t in range(n):
          total += tl.load(x + tl.load(rows + t) * 64 + i)
      tl.store(out + i, total)
params: {n: 3}
inputs:
  x: {shape: [8, 64], dtype: int32}
  rows: np.int32([5, 0, 7])
outputs:
  out: {expect: "x[rows].sum(axis=0)", dtype: int32}

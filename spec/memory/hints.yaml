title: A promise in code that does not run says nothing of the code that does
covers: [hint.scope]
kernel: |
  @triton.jit
  def kernel(x, index, out, times, WHERE: tl.constexpr):
      i = tl.arange(0, 512)
      at = tl.multiple_of(tl.load(index + i), 4)
      value = tl.load(x + at)
      if WHERE == "branch":
          if times > 0:
              value += tl.load(x + tl.max_contiguous(at, 4))
      else:
          for _ in range(times):
              value += tl.load(x + tl.max_contiguous(at, 4))
      tl.store(out + i, value + tl.load(x + 4 + at))
constexpr:
  WHERE: [branch, loop]
inputs:
  times: 0
  x: {shape: [4100], dtype: int32}
  index: (np.arange(512) * 7 % 1024 * 4).astype(int32)
outputs:
  out:
    expect: x[index] + x[index + 4]
---
title: A promise whose result is not used holds from there on
covers: [hint.scope]
kernel: |
  @triton.jit
  def kernel(a, b, starts, out, n):
      tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      left, right = a + tl.load(starts) + tile, b + tl.load(starts + 1) + tile
      total = tl.zeros((32, 32), tl.float32)
      for _ in range(n):
          tl.multiple_of(left, [16, 16])
          tl.multiple_of(right, [16, 16])
          total = tl.dot(tl.load(left), tl.load(right), total)
          left += 1024
          right += 1024
      tl.store(out + tile, total)
inputs:
  n: 3
  starts: np.array([1024, 0], int32)
  a: rng.integers(-3, 4, (4, 32, 32)).astype(float16)
  b: rng.integers(-3, 4, (3, 32, 32)).astype(float16)
outputs:
  out: {expect: "(f64(a)[1:] @ f64(b)).sum(0) + 0.0", dtype: float32}
---
title: Rows are not as aligned as promised, under a mask that may end anywhere
covers: [hint.harmless]
kernel: |
  @triton.jit
  def kernel(x, out, stride, n):
      i, row = tl.arange(0, 1024), tl.program_id(0) * stride
      value = tl.load(tl.multiple_of(x + row + i, 16), mask=i < n)
      tl.store(tl.multiple_of(out + row + i, 16), value + 1, mask=i < n)
params:
  stride: [1001, 1002, 1004]
  n: [999, 1000]
grid: [5]
inputs:
  x: {shape: [5, stride], dtype: int16}
outputs:
  out: {expect: x + 1, mask: np.arange(stride) < n}
---
title: Indices are not as contiguous as promised, under a mask that may end anywhere
covers: [hint.harmless]
kernel: |
  @triton.jit
  def kernel(x, index, out, n):
      i = tl.arange(0, 512)
      at = tl.max_contiguous(tl.multiple_of(tl.load(index + i), 4), 4)
      tl.store(out + i, tl.load(x + at, mask=i < n, other=0))
params:
  n: [500, 511]
inputs:
  x: {shape: [512], dtype: int32}
  index: rng.permutation(512).astype(int32)
outputs:
  out:
    expect: np.where(np.arange(512) < n, x[index], 0)
---
title: A false promise about an argument or a loop's index, on the way to a dot
covers: [hint.harmless]
kernel: |
  @triton.jit
  def aligned(number):
      return tl.multiple_of(number, 16)

  @triton.jit
  def kernel(a, b, out, first, stop, ABOUT: tl.constexpr):
      r = tl.arange(0, 64)
      total = tl.zeros((64, 64), tl.float32)
      if ABOUT == "argument":
          first = tl.multiple_of(first, 16)
      for start in range(first, stop, 64):
          if ABOUT == "index":
              start = tl.multiple_of(start, 16)
          at = aligned(start + stop) - stop if ABOUT == "helper" else start
          inside = at + r < stop
          left = tl.load(a + r[:, None] * 256 + (at + r)[None, :], inside[None, :], 0.0)
          right = tl.load(b + (at + r)[:, None] * 64 + r[None, :], inside[:, None], 0.0)
          total = tl.dot(left, right, total)
      tl.store(out + r[:, None] * 64 + r[None, :], total)
params:
  first: [3, 4]
constexpr:
  ABOUT: [argument, index, helper]
inputs:
  stop: 240
  a: rng.integers(-3, 4, (64, 256)).astype(float16)
  b: rng.integers(-3, 4, (256, 64)).astype(float16)
outputs:
  out: {expect: "f64(a)[:, first:stop] @ f64(b)[first:stop] + 0.0", dtype: float32}
---
title: A dot's rows are not as aligned as promised, under a mask that Triton knows nothing of
covers: [hint.harmless]
kernel: |
  @triton.jit
  def kernel(a, b, out, stride, k):
      r = tl.arange(0, 64)
      total = tl.zeros((64, 64), tl.float32)
      for start in range(0, k, 64):
          inside = start + r < k
          rows = tl.multiple_of(a + r[:, None] * stride + (start + r)[None, :], [16, 16])
          right = tl.load(b + (start + r)[:, None] * 64 + r[None, :], inside[:, None], 0.0)
          total = tl.dot(tl.load(rows, inside[None, :], 0.0), right, total)
      tl.store(out + r[:, None] * 64 + r[None, :], total)
params:
  k: 200
  stride: [201, 202, 204]
inputs:
  a: rng.integers(-3, 4, (64, stride)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
outputs:
  out: {expect: "f64(a)[:, :k] @ f64(b) + 0.0", dtype: float32}
---
title: Two statements make one promise, about runs that start at multiples
covers: [hint.scope]
kernel: |
  @triton.jit
  def kernel(x, index, out):
      i = tl.arange(0, 512)
      at = tl.load(index + i)
      tl.multiple_of(at, 4)
      pairs = tl.load(x + at[:, None] + tl.arange(0, 2)[None, :])
      tl.max_contiguous(at, 4)
      tl.store(out + i, tl.sum(pairs, 1) + tl.load(x + at))
inputs:
  x: {shape: [513], dtype: int32}
  index: (rng.permutation(128)[:, None] * 4 + np.arange(4)).ravel().astype(int32)
outputs:
  out:
    expect: 2 * x[index] + x[index + 1]
---
title: A promise about indices that each iteration loads, to gather a dot's columns by
covers: [hint.values]
kernel: |
  @triton.jit
  def kernel(a, b, columns, out, n, stride):
      i = tl.arange(0, 16)
      total = tl.zeros((16, 16), tl.float32)
      for step in range(n):
          at = tl.multiple_of(tl.load(columns + step * 16 + i), 8)
          left = tl.load(a + (step * 16 + i[:, None]) * 16 + i[None, :])
          total = tl.dot(left, tl.load(b + i[:, None] + at[None, :] * stride), total)
      tl.store(out + i[:, None] * 16 + i[None, :], total)
params: {n: 3, stride: 17}
inputs:
  columns: (rng.integers(0, 4, (n, 16)) * 8).astype(int32)
  a: rng.integers(-3, 4, (n, 16, 16)).astype(float16)
  b: rng.integers(-3, 4, (25, stride)).astype(float16)
outputs:
  out: {expect: "(f64(a) @ f64(b)[columns, :16].mT).sum(0) + 0.0", dtype: float32}
---
title: Other spellings of the cache hints
covers: [hint.cache]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      v = tl.load(x + i, cache_modifier=".cs") + tl.load(x + i, cache_modifier="cg")
      tl.store(out + i, v, cache_modifier="none", eviction_policy="evict_normal")
inputs:
  x: {shape: [32], dtype: int32}
outputs:
  out: {expect: 2 * x}

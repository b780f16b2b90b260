title: Views that start at any element
covers: [memory.alignment]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 1024)
      tl.store(out + i, tl.load(x + i, mask=i < n), mask=i < n)
params:
  dtype: [int8, float16, float32]
  skip: ["(1, 0)", "(0, 3)", "(4, 2)"]
  n: 1008
inputs:
  x: rng.integers(-100, 100, n + skip[0]).astype(dtype)[skip[0]:]
  out: np.full(n + skip[1], 111, dtype)[skip[1]:]
outputs:
  out: {expect: x}
---
title: Rows whose stride breaks the alignment of the first
covers: [memory.alignment]
kernel: |
  @triton.jit
  def kernel(x, out, STRIDE: tl.constexpr):
      row = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None]
      j = tl.arange(0, 256)[None, :]
      tl.store(out + row * STRIDE + j, tl.load(x + row * 256 + j))
params:
  dtype: [float16, float32]
constexpr:
  STRIDE: [1185, 258, 260]
grid: [2]
inputs:
  x: {shape: [8, 256], dtype: dtype}
outputs:
  out:
    expect: np.pad(x, ((0, 0), (0, STRIDE - 256)))
    mask: np.arange(STRIDE) < 256
---
title: Indices that only look contiguous
covers: [memory.alignment, int.divide]
kernel: |
  @triton.jit
  def copy(x, out, row, index):
      tl.store(out + row * 512 + tl.arange(0, 512), tl.load(x + 1024 + index))

  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 512)
      copy(x, out, 0, i % n)
      copy(x, out, 1, (i - 256) % n)
      copy(x, out, 2, (i - 256) // n)
      copy(x, out, 3, (i + 2) % 16)
      copy(x, out, 4, (i - 64) % 16)
      copy(x, out, 5, (i - 64) // 8)
      copy(x, out, 6, i // 4 * 6 + i % 4)
      copy(x, out, 7, i ^ 1)
      copy(x, out, 8, i | 2)
      copy(x, out, 9, i & ~4)
      copy(x, out, 10, n - i)
      copy(x, out, 11, i + i)
      copy(x, out, 12, tl.minimum(i, n + 2))
      copy(x, out, 13, tl.where(i < 7, i, i + 16))
      copy(x, out, 14, (i + 2).to(tl.int8))
      copy(x, out, 15, (i >> 1) + (i << 1) - i)
      copy(x, out, 16, tl.arange(2, 514))
      copy(x, out, 17, tl.abs(i - 256))
params:
  n: [6, 48]
  dtype: [float16, float32]
inputs:
  x: {shape: [2048], dtype: dtype}
  i: np.arange(512)
  indices: >-
    np.stack([i % n, np.fmod(i - 256, n), np.trunc((i - 256) / n), (i + 2) % 16, np.fmod(i - 64, 16),
    np.trunc((i - 64) / 8), i // 4 * 6 + i % 4, i ^ 1, i | 2, i & ~4, n - i, i + i, np.minimum(i, n + 2),
    np.where(i < 7, i, i + 16), (i + 2).astype(int8), (i >> 1) + i, i + 2, abs(i - 256)]).astype(int64)
outputs:
  out:
    expect: x[1024 + indices]
---
title: Masks that change within a vector
covers: [memory.alignment, load.mask, store.mask]
kernel: |
  @triton.jit
  def copy(x, out, row, mask):
      i = tl.arange(0, 1024)
      tl.store(out + row * 2048 + i, tl.load(x + i, mask=mask, other=100))
      tl.store(out + row * 2048 + 1024 + i, tl.load(x + i), mask=mask)

  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 1024)
      copy(x, out, 0, i < n)
      copy(x, out, 1, i <= n)
      copy(x, out, 2, i > n)
      copy(x, out, 3, i >= n)
      copy(x, out, 4, i == n)
      copy(x, out, 5, i != n)
      copy(x, out, 6, n - i > 0)
      copy(x, out, 7, n - i >= 0)
      copy(x, out, 8, i + 1 < n)
      copy(x, out, 9, (i < n) | (i % 8 == 3))
params:
  n: [32, 37]
  dtype: [int8, float32]
inputs:
  x: {shape: [1024], dtype: dtype}
  i: np.arange(1024)
  masks: np.stack([i < n, i <= n, i > n, i >= n, i == n, i != n, i < n, i <= n, i + 1 < n, (i < n) | (i % 8 == 3)])
outputs:
  out:
    expect: np.stack([np.where(masks, x, 100), np.tile(x, (10, 1))], 1).astype(dtype)
    mask: np.stack([masks | True, masks], 1)
---
title: A pointer that loses its alignment in a loop
covers: [memory.alignment, loop.carried]
kernel: |
  @triton.jit
  def kernel(x, out, steps, step):
      pointers = x + tl.arange(0, 512)
      total = tl.zeros([512], tl.int32)
      for _ in range(steps):
          total += tl.load(pointers)
          pointers += step
      tl.store(out + tl.arange(0, 512), total)
params:
  steps: 3
  step: [1, 2, 16]
inputs:
  x: {shape: [544], dtype: int32}
outputs:
  out:
    expect: sum(x[s * step:][:512] for s in range(steps))
---
title: Cache hints change no value
covers: [hint.cache]
kernel: |
  @triton.jit
  def kernel(x, out, LOAD: tl.constexpr, STORE: tl.constexpr, EVICT: tl.constexpr):
      i = tl.arange(0, 512)
      value = tl.load(x + i, cache_modifier=LOAD, eviction_policy=EVICT)
      tl.store(out + i, value, cache_modifier=STORE, eviction_policy=EVICT)
params:
  hints:
    - ('.ca', '.wb', '')
    - ('.cg', '.cg', '')
    - ('.cv', '.cs', '')
    - ('', '.wt', '')
    - ('', '', 'evict_first')
    - ('', '', 'evict_last')
constexpr: {LOAD: "hints[0]", STORE: "hints[1]", EVICT: "hints[2]"}
inputs:
  x: {shape: [512], dtype: float32}
outputs:
  out: {expect: x}
---
title: An unknown cache hint is an error
covers: [hint.cache]
kernel: |
  @triton.jit
  def kernel(x):
      tl.load(x, cache_modifier=".fast")
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: value}
---
title: True promises change no value
covers: [hint.values]
kernel: |
  @triton.jit
  def kernel(x, starts, indices, groups, out, n):
      tl.assume(n > 0)
      i = tl.arange(0, 512)
      start = tl.multiple_of(tl.load(starts), 8)
      runs = tl.max_contiguous(tl.multiple_of(tl.load(indices + i), 4), 4)
      group = tl.max_constancy(tl.load(groups + i), 4)
      tl.store(out + i, tl.load(x + start + i) + tl.load(x + runs, mask=group < n, other=0))
params:
  dtype: [int8, int32]
inputs:
  x: {shape: [1024], dtype: dtype}
  starts: np.array([24], int32)
  indices: (rng.integers(0, 256, (128, 1)) * 4 + np.arange(4)).ravel().astype(int32)
  groups: rng.integers(0, 10, 128).repeat(4).astype(int32)
  n: 5
outputs:
  out:
    expect: x[24:536] + x[indices] * (groups < n)
---
title: A promise about a tile has one value for each axis
covers: [hint.values]
kernel: |
  @triton.jit
  def kernel(x, out, stride):
      i = tl.arange(0, 16)[:, None]
      j = tl.arange(0, 32)[None, :]
      offsets = tl.max_contiguous(tl.multiple_of(i * stride + j, [1, 8]), [1, 32])
      tl.store(out + i * 32 + j, tl.load(x + offsets))
inputs:
  stride: 40
  x: {shape: [16, stride], dtype: float16}
outputs:
  out:
    expect: x[:, :32].copy()

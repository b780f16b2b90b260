title: Sorting rows up and down
covers: [sort.values]
kernel: |
  @triton.jit
  def kernel(x, out, M: tl.constexpr, N: tl.constexpr, DOWN: tl.constexpr):
      at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
      tl.store(out + at, tl.sort(tl.load(x + at), descending=DOWN))
params:
  row: [(1, 2, int32), (4, 8, int8), (2, 16, uint32), (8, 4, int64), (4, 16, float16), (2, 8, bfloat16),
        (2, 32, float32)]
constexpr: {M: "row[0]", N: "row[1]", DOWN: [false, true]}
inputs:
  x: rng.choice([v for v in edge_values(row[2]) if f64(v) ** 2 > 0], (M, N))
  up: np.sort(f64(x)).astype(x.dtype) if x.itemsize < 8 else np.sort(x)
outputs:
  out: {expect: "(up[:, ::-1] if DOWN else up).copy()"}
---
title: Sorting a vector that spans warps
covers: [sort.values, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 256)
      tl.store(out + i, tl.sort(tl.load(x + i), dim=0))
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: [256], dtype: float32}
outputs:
  out: {expect: np.sort(x)}
---
title: Only the last axis is sorted
covers: [sort.values]
kernel: |
  @triton.jit
  def kernel():
      tl.sort(tl.zeros([4, 4], tl.int32), dim=0)
error: {phase: compile}
---
title: The largest of each row
covers: [sort.topk]
kernel: |
  @triton.jit
  def kernel(x, out, K: tl.constexpr):
      i = tl.arange(0, 4)[:, None]
      tl.store(out + i * K + tl.arange(0, K)[None, :], tl.topk(tl.load(x + i * 16 + tl.arange(0, 16)[None, :]), K))
params:
  dtype: [int32, float32]
constexpr:
  K: [2, 4, 16]
inputs:
  x: {shape: [4, 16], dtype: dtype}
outputs:
  out: {expect: "np.sort(x)[:, ::-1][:, :K].copy()"}
---
title: Merging a rise and a fall
covers: [sort.merge]
kernel: |
  @triton.jit
  def kernel(x, out, DOWN: tl.constexpr):
      i = tl.arange(0, 64)
      tl.store(out + i, tl.bitonic_merge(tl.load(x + i), descending=DOWN))
constexpr:
  DOWN: [false, true]
inputs:
  x: np.append(np.sort(rng.normal(size=20)), -np.sort(rng.normal(size=44))).astype(float32)
outputs:
  out: {expect: -np.sort(-x) if DOWN else np.sort(x)}
---
title: Gathering along each axis
covers: [gather.values, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, index, out, X: tl.constexpr, I: tl.constexpr, NX: tl.constexpr, NI: tl.constexpr, AXIS: tl.constexpr):
      source = tl.load(x + tl.arange(0, NX).reshape(X))
      at = tl.arange(0, NI).reshape(I)
      tl.store(out + at, tl.gather(source, tl.load(index + at), AXIS))
params:
  row:  # source, index, axis, types
    - ((4,), (256,), 0, float32, int32)
    - ((512,), (8,), 0, int8, int64)
    - ((16, 32), (16, 32), 1, float16, int32)
    - ((16, 32), (4, 32), 0, float64, int16)
    - ((8, 2), (8, 16), -1, int32, int32)
    - ((4, 8, 4), (4, 2, 4), 1, bfloat16, int32)
constexpr: {X: "row[0]", I: "row[1]", NX: math.prod(X), NI: math.prod(I), AXIS: "row[2]"}
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: X, dtype: "row[3]"}
  index: rng.integers(0, X[AXIS], I).astype(row[4])
outputs:
  out: {expect: "np.take_along_axis(x, index, AXIS)"}
---
title: The index matches the source on the other axes
covers: [gather.values]
kernel: |
  @triton.jit
  def kernel():
      tl.gather(tl.zeros([4, 8], tl.float32), tl.zeros([2, 8], tl.int32), 1)
error: {phase: compile, kind: shape}
---
title: The index holds integers
covers: [gather.values]
kernel: |
  @triton.jit
  def kernel():
      tl.gather(tl.arange(0, 4), tl.zeros([4], tl.float32), 0)
error: {phase: compile, kind: type}
---
title: Counting with and without a mask
covers: [histogram.counts]
kernel: |
  @triton.jit
  def kernel(x, every, some, N: tl.constexpr, BINS: tl.constexpr):
      i = tl.arange(0, N)
      values = tl.load(x + i)
      counts = tl.histogram(values, BINS)
      tl.static_assert(counts.dtype == tl.int32)
      tl.store(every + tl.arange(0, BINS), counts)
      tl.store(some + tl.arange(0, BINS), tl.histogram(values, BINS, mask=i % 3 == 0))
params:
  sizes: [(8, 2), (16, 64), (512, 8), (256, 32)]
constexpr: {N: "sizes[0]", BINS: "sizes[1]"}
inputs:
  x: rng.integers(0, BINS, N).astype(int32)
outputs:
  every: {expect: "np.bincount(x, minlength=BINS)", dtype: int32}
  some: {expect: "np.bincount(x[::3], minlength=BINS)", dtype: int32}
---
title: Values that have no bin are not counted
covers: [histogram.counts]
kernel: |
  @triton.jit
  def kernel(x, out):
      tl.store(out + tl.arange(0, 4), tl.histogram(tl.load(x + tl.arange(0, 8)), 4))
inputs:
  x: {value: [0, 3, 3, 5, 32, -1, 1000, 1], dtype: int32}
outputs:
  out: {expect: [1, 1, 0, 2], dtype: int32}
---
title: The smallest of each row
covers: [sort.topk]
kernel: |
  @triton.jit
  def kernel(x, out, K: tl.constexpr):
      rows = tl.arange(0, 2)[:, None]
      least = tl.topk(tl.load(x + rows * 16 + tl.arange(0, 16)), K, descending=False)
      tl.store(out + rows * K + tl.arange(0, K), least)
constexpr: {K: [1, 4]}
inputs:
  x: {shape: [2, 16], dtype: float32}
outputs:
  out: {expect: "np.sort(x)[:, :K]"}

title: A copy between any two storage orders
covers: [optimise.coalesce, optimise.swizzle]
kernel: |
  @triton.jit
  def kernel(x, out, x_strides, out_strides):
      i = tl.arange(0, 32)[:, None]
      j = tl.arange(0, 64)[None, :]
      tl.store(out + i * out_strides[0] + j * out_strides[1], tl.load(x + i * x_strides[0] + j * x_strides[1]))
params: {source: [C, F], target: [C, F], gap: [1, 3]}
inputs:
  x: rng.integers(-99, 99, (32 * gap, 64 * gap)).astype(float16, order=source)[::gap, ::gap]
  out: np.zeros((32, 64), float16, order=target)
  x_strides: strides(x)
  out_strides: strides(out)
outputs:
  out: {expect: x}
---
title: A length that ends inside a vector or between two
covers: [optimise.vectorize, optimise.full-tiles]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.program_id(0) * 2048 + tl.arange(0, 2048)
      tl.store(out + i, tl.load(x + i, mask=i < n) + 1, mask=i < n)
params: {dtype: [int8, float16, float32], n: [3, 4096, 4104, 4099]}
grid: [cdiv(n, 2048)]
inputs:
  x: rng.integers(-99, 99, n).astype(dtype)
outputs:
  out:
    expect: np.pad(x + 1, (0, 32))
    mask: np.arange(n + 32) < n
---
title: Full tiles in rows that start at any alignment
covers: [optimise.vectorize, optimise.full-tiles]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      for first in range(0, n, 1024):
          j = first + tl.arange(0, 1024)
          row = tl.load(x + tl.program_id(0) * n + j, mask=j < n, other=-1)
          tl.store(out + tl.program_id(0) * 3072 + j, row)
params: {n: [2049, 2052]}
grid: [9]
inputs:
  x: rng.integers(-99, 99, (9, n)).astype(float16)
outputs:
  out: {expect: "np.pad(x, ((0, 0), (0, 3072 - n)), constant_values=-1)"}
---
title: A mask from data with no hole, one hole or many
covers: [optimise.full-tiles]
kernel: |
  @triton.jit
  def kernel(x, keep, out):
      i = tl.arange(0, 1024)
      kept = tl.load(keep + i) != 0
      tl.store(out + i, tl.load(x + i, mask=kept), mask=kept)
params: {holes: [0, 1, 300]}
inputs:
  x: {shape: [1024], dtype: float16}
  keep: (rng.permutation(1024) >= holes).astype(int8)
outputs:
  out: {expect: x, mask: keep != 0}
---
title: Exchanges within a warp and across warps
covers: [optimise.shuffle]
kernel: |
  @triton.jit
  def kernel(x, out, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M), tl.arange(0, N)
      tile = tl.load(x + i[:, None] * N + j[None, :])
      mixed = tl.cumsum(tile, 1) + tl.sum(tile, 0)[None, :] - tl.max(tile, 1)[:, None]
      tl.store(out + j[:, None] * M + i[None, :], tl.trans(mixed))
params: {dtype: [int32, int64], shape: ["(4, 8)", "(16, 128)"]}
constexpr: {M: "shape[0]", N: "shape[1]"}
launch: {num_warps: [1, 8]}
inputs:
  x: {shape: [M, N], dtype: dtype}
outputs:
  out:
    expect: np.ascontiguousarray((x.cumsum(1) + x.sum(0) - x.max(1, keepdims=True)).T)
    dtype: dtype
---
title: A transpose of short and long rows of each width
covers: [optimise.swizzle]
kernel: |
  @triton.jit
  def kernel(x, out, N: tl.constexpr):
      i = tl.arange(0, 64)[:, None]
      j = tl.arange(0, N)[None, :]
      tl.store(out + j * 64 + i, tl.load(x + i * N + j))
params: {dtype: [int8, float16, float32, int64]}
constexpr: {N: [4, 128]}
inputs:
  x: rng.integers(-128, 128, (64, N)).astype(dtype)
outputs:
  out: {expect: np.ascontiguousarray(x.T)}
---
title: Divided indices that are positive, negative or wrapped
covers: [optimise.signs, int.divide]
kernel: |
  @triton.jit
  def kernel(x, out, first, n):
      place = tl.program_id(0) * 1024 + tl.arange(0, 1024)
      i = first + place
      tl.store(out + place, tl.load(x + 512 + i // 64 % 4 * 96 + i % n))
params: {first: [0, -1024, 2**31 - 1024], n: [48, -48]}
grid: [2]
inputs:
  x: {shape: [1024], dtype: float32}
  i: (first + np.arange(2048)).astype(int32)
outputs:
  out: {expect: "x[512 + np.fmod(np.trunc(i / 64).astype(int32), 4) * 96 + np.fmod(i, n)]"}
---
title: Offsets that are products of products
covers: [optimise.vectorize]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 64)
      tl.store(out + i, tl.load(x + i * (n * 4) + (i + 64) % (n * 4)))
params: {n: 3}
inputs:
  x: {shape: [1024], dtype: float32}
  i: np.arange(64)
outputs:
  out:
    expect: x[i * (n * 4) + (i + 64) % (n * 4)]
---
title: A run of indices that wraps in 32 bits and is then widened
covers: [optimise.vectorize]
kernel: |
  @triton.jit
  def kernel(out, start):
      i = tl.arange(0, 64)
      tl.store(out + i, (start + i).to(tl.int64))
params: {start: 2**31 - 3}
outputs:
  out:
    expect: (start + np.arange(64)).astype(int32).astype(int64)
---
title: A tile is copied between two views of one array, or two halves of it
covers: [optimise.arguments-apart, order.overlap]
kernel: |
  @triton.jit
  def kernel(source, target, N: tl.constexpr, REVERSED: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(target + (N - 1 - i if REVERSED else i), tl.load(source + i) + 1)
params:
  shift: [0, 1, 128, 2048]
constexpr:
  N: [32, 2048]
  REVERSED: [false, true]
inputs:
  x: {shape: [4096], dtype: int32}
  source: x[:N]
  target: x[shift:shift + N]
outputs:
  x:
    expect: np.concatenate([x[:shift], source[::-1 if REVERSED else 1] + 1, x[shift + N:]])

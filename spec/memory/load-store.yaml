title: Every type is copied bit for bit
covers: [load.values, store.values, type.numbers]
kernel: |
  @triton.jit
  def kernel(x, out, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(out + i, tl.load(x + i))
      tl.store(out + N, tl.load(x + 1))
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64, float8_e4m3fn, float8_e5m2, float16, bfloat16,
          float32, float64]
constexpr:
  N: [2, 2048]
inputs:
  x: rng.integers(0, 256, N * np.dtype(dtype).itemsize).astype(uint8).view(dtype)
outputs:
  out:
    expect: np.concatenate([x, x[1:2]])
---
title: Tiles of every size at every warp count
covers: [load.values, store.values, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(x + i, tl.load(x + i) + i + 1)
constexpr:
  N: [1, 16, 64, 4096]
launch:
  num_warps: [1, 2, 8, 32]
inputs:
  x: {shape: [N], dtype: int32}
outputs:
  x:
    expect: x + np.arange(1, N + 1, dtype=int32)
---
title: A tile of rank 4 through any order of strides
covers: [load.values, store.values, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, s, SHAPE: tl.constexpr):
      a = tl.arange(0, SHAPE[0])[:, None, None, None]
      b = tl.arange(0, SHAPE[1])[None, :, None, None]
      c = tl.arange(0, SHAPE[2])[None, None, :, None]
      d = tl.arange(0, SHAPE[3])[None, None, None, :]
      tile = tl.load(x + a * s[0] + b * s[1] + c * s[2] + d * s[3])
      tl.store(out + ((a * SHAPE[1] + b) * SHAPE[2] + c) * SHAPE[3] + d, tile)
params:
  stored: ["(2, 4, 8, 16)", "(16, 1, 2, 1)"]
  order: ["(0, 1, 2, 3)", "(3, 2, 1, 0)", "(1, 3, 0, 2)"]
constexpr:
  SHAPE: tuple(stored[axis] for axis in order)
inputs:
  x: rng.normal(size=stored).astype(float16).transpose(order)
  s: strides(x)
outputs:
  out: {expect: np.ascontiguousarray(x)}
---
title: Loads gather and stores scatter
covers: [load.values, store.values]
kernel: |
  @triton.jit
  def kernel(x, sources, targets, out, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(out + tl.load(targets + i), tl.load(x + tl.load(sources + i)))
constexpr:
  N: [8, 1024]
inputs:
  x: {shape: [20], dtype: float32}
  sources: rng.integers(0, 20, N).astype(int32)
  targets: rng.permutation(N).astype(int32)
outputs:
  out:
    expect: x[sources][np.argsort(targets)]
---
title: Pointers, mask and other broadcast together
covers: [load.values, load.other]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 8)[:, None]
      j = tl.arange(0, 16)[None, :]
      tl.store(out + i * 16 + j, tl.load(x + j, mask=i % 2 == 0, other=i * 100))
inputs:
  x: {shape: [16], dtype: int32}
  i: np.arange(8, dtype=int32)[:, None]
outputs:
  out:
    expect: np.where(i % 2 == 0, x, i * 100)
---
title: A scalar pointer takes no tile of masks
covers: [load.values]
kernel: |
  @triton.jit
  def kernel(x):
      tl.load(x, mask=tl.arange(0, 4) < 2)
inputs:
  x: {shape: [4], dtype: int32}
error: {phase: compile, kind: shape}
---
title: Only a pointer can be loaded
covers: [load.values]
kernel: |
  @triton.jit
  def kernel():
      tl.load(tl.arange(0, 4))
error: {phase: compile, kind: type}
---
title: Masked-off lanes may point anywhere
covers: [load.mask, store.mask, memory.bounds]
kernel: |
  @triton.jit
  def kernel(x, keep, out, N: tl.constexpr):
      i = tl.arange(0, N)
      mask = tl.load(keep + i)
      at = tl.where(mask, i.to(tl.int64), -(1 << 40))
      tl.store(out + at, tl.load(x + at, mask=mask), mask=mask)
params:
  share: [0, 0.5, 1]
constexpr:
  N: [4, 512]
inputs:
  x: {shape: [N], dtype: float32}
  keep: rng.random(N) < share
outputs:
  out: {expect: x, mask: keep}
---
title: Scalar and constant masks
covers: [load.mask, store.mask]
kernel: |
  @triton.jit
  def kernel(x, out, flag):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.load(x + i, mask=flag, other=20))
      tl.store(out + 4, tl.load(x, mask=flag, other=21))
      tl.store(out + 5, tl.load(x + 1, mask=True, other=22))
      tl.store(out + 6, tl.load(x - 1000, mask=False, other=23))
      tl.store(out + 7, 24, mask=flag)
params:
  flag: [false, true]
inputs:
  x: {shape: [4], dtype: int32}
outputs:
  out:
    expect: np.array([*np.where(flag, x, 20), x[0] if flag else 21, x[1], 23, 24], int32)
    mask: (np.arange(8) < 7) | flag
---
title: A mask is int1
covers: [load.mask, store.mask]
kernel: |
  @triton.jit
  def kernel(x):
      i = tl.arange(0, 4)
      tl.store(x + i, 0, mask=i)
inputs:
  x: {shape: [4], dtype: int32}
error: {phase: compile, kind: type}
---
title: Other is cast to the element type
covers: [load.other]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 1024)
      value = tl.load(x + i, mask=i < n, other=-2.5)
      tl.static_assert(value.dtype == x.dtype.element_ty)
      tl.store(out + i, value)
params:
  dtype: [int8, int16, int64, float8_e4m3fn, float16, bfloat16, float32, float64]
  n: [5, 48]
inputs:
  x: {shape: [n], dtype: dtype}
outputs:
  out:
    expect: np.concatenate([x, np.full(1024 - n, -2.5).astype(dtype)])
---
title: Other may differ in every lane
covers: [load.other]
kernel: |
  @triton.jit
  def kernel(x, y, out, n):
      i = tl.arange(0, 1024)
      tl.store(out + i, tl.load(x + i, mask=i < n, other=tl.load(y + i)))
params:
  dtype: [int8, float16, float64]
  n: 48
inputs:
  x: {shape: [n], dtype: dtype}
  y: {shape: [1024], dtype: dtype}
outputs:
  out:
    expect: np.concatenate([x, y[n:]])
---
title: Other needs a mask
covers: [load.other]
kernel: |
  @triton.jit
  def kernel(x):
      tl.load(x + tl.arange(0, 4), other=0)
inputs:
  x: {shape: [4], dtype: int32}
error: {phase: compile}
---
title: Without other, masked-off lanes are zero
covers: [load.default]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 512)
      tl.store(out + i, tl.load(x + i, mask=i < n))
params:
  dtype: [int8, bfloat16, float32]
  n: [7, 16]
inputs:
  x: {shape: [n], dtype: dtype}
outputs:
  out:
    expect: np.concatenate([x, np.zeros(512 - n, dtype)])
---
title: A stored value is cast and broadcast
covers: [store.values]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)[:, None]
      j = tl.arange(0, 32)
      tl.store(out + i * 32 + j, tl.load(x + j))
      (out + 128 + i * 32 + j).store(7, mask=j < 32)
params:
  dtype: [int16, float16, float64]
inputs:
  x: (rng.normal(size=32) * 100).astype(float32)
outputs:
  out:
    expect: np.concatenate([np.tile(x, (4, 1)), np.full((4, 32), 7)]).astype(dtype)
---
title: The pointers of a store do not grow to fit the value
covers: [store.values]
kernel: |
  @triton.jit
  def kernel(x, SCALAR: tl.constexpr):
      i = tl.arange(0, 4)
      if SCALAR:
          tl.store(x, i)
      else:
          tl.store(x + i[None, :], i[:, None] + i[None, :])
constexpr:
  SCALAR: [true, false]
inputs:
  x: {shape: [4], dtype: int32}
error: {phase: compile, kind: shape}
---
title: One of the values stored to an address wins
covers: [store.duplicates]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 256)
      tl.store(out + i % 4, i + 1000)
outputs:
  out:
    shape: [4]
    dtype: int32
    check: ((out >= 1000) & (out < 1256) & (out % 4 == np.arange(4))).all()
---
title: Any byte but zero loads as true
covers: [memory.bool]
kernel: |
  @triton.jit
  def kernel(x, out, copy):
      i = tl.arange(0, 256)
      flags = tl.load(x.to(tl.pointer_type(tl.int1)) + i)
      tl.static_assert(flags.dtype == tl.int1)
      tl.store(out + i, flags)
      tl.store(copy + i, flags)
inputs:
  x: np.arange(256).astype(uint8)
outputs:
  out: {expect: x != 0, dtype: int32}
  copy: {expect: x != 0}
---
title: Any value but zero stores as true
covers: [memory.bool]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      tl.store(out.to(tl.pointer_type(tl.int1)) + i, tl.load(x + i))
params:
  dtype: [int32, float32]
inputs:
  x: np.array([0, 256, 2, 0.5]).astype(dtype)
outputs:
  out: {expect: x != 0, dtype: uint8}

# A bulk copy moves a box of a strided array. Where a case has `box`, false breaks one condition for that.
title: Rows that start at or before the array's first
covers: [optimise.tma]
kernel: kernels.py:shifted_rows
params: {box: [true, false], shift: 5 if box else -5, m: 100, k: 96, stride: 96}
grid: [2]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: np.pad(a, ((64, 64), (0, 0)))[64 + shift:192 + shift]
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: A mask that leaves one row or none
covers: [optimise.tma]
kernel: kernels.py:shifted_rows
params: {m: [1, 0, -7], box: m > 0, shift: 0, k: 96, stride: 96}
inputs:
  a: rng.integers(-3, 4, (64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: a * (np.arange(64) < m)[:, None]
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: A fill that is zero or not
covers: [optimise.tma]
kernel: kernels.py:shifted_rows
params: {box: [true, false], shift: 0, m: 40, k: 96, stride: 96}
constexpr: {OTHER: 0.0 if box else 2.0}
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: np.pad(a, ((0, 64 - m), (0, 0)), constant_values=OTHER)
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: A base on and off a 16-byte boundary
covers: [optimise.tma]
kernel: kernels.py:shifted_rows
params: {box: [true, false], skip: 8 if box else 4, shift: 0, m: 64, k: 96, stride: 112}
inputs:
  a: rng.integers(-3, 4, (m, stride)).astype(float16)[:, skip:]
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: a[:, :k]
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: Strides that are padded, overlapping, misaligned, zero or negative
covers: [optimise.tma]
kernel: kernels.py:sliding_rows
params: {stride: [104, 8, 100, 0, -96], box: stride > 0 and stride % 8 == 0, first: 6144, step: 0, k: 96}
inputs:
  a: rng.integers(-3, 4, 13000).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: a[first + np.arange(64)[:, None] * stride + np.arange(k)]
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: A stride of a terabyte that only masked rows would use
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, stride, m, k):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for start in range(0, k, 32):
          x = tl.load(a + i[:, None] * stride + start + inner[None, :], mask=i[:, None] < m, other=0.0)
          acc = tl.dot(x, tl.load(b + (start + inner[:, None]) * 64 + i[None, :]), acc)
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {stride: 2**40, m: 1, k: 96}
inputs:
  a: rng.integers(-3, 4, (1, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: np.pad(a, ((0, 63), (0, 0)))
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: Tiles that start on and off a 16-byte boundary
covers: [optimise.tma]
kernel: kernels.py:sliding_rows
params: {move: ["(8, 16)", "(4, 16)", "(8, 4)"], box: "move == (8, 16)", first: "move[0]", step: "move[1]", k: 96, stride: 160}
grid: [3]
inputs:
  a: rng.integers(-3, 4, (64, stride)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: np.concatenate([a[:, first + me * step:][:, :k] for me in range(3)])
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: A column that is negative, and so lies in the row above
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, k, back):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for start in range(-back, k - back, 32):
          j = start + inner[None, :] - tl.program_id(0) * back
          x = tl.load(a + (i[:, None] + 1) * k + j, mask=j < k, other=0.0)
          acc = tl.dot(x, tl.load(b + (start + back + inner[:, None]) * 64 + i[None, :]), acc)
      tl.store(out + (tl.program_id(0) * 64 + i[:, None]) * 64 + i[None, :], acc)
params: {box: [true, false], back: 0 if box else 16, k: 96}
grid: [2]
inputs:
  a: rng.integers(-3, 4, 65 * k).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: np.concatenate([a[k - back * me:][:64 * k] for me in (1, 2)]).reshape(128, k)
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: An offset that wraps in 32 bits back into the array
covers: [optimise.tma, pointer.offset-width]
kernel: kernels.py:shifted_rows
params: {box: [true, false], shift: 0 if box else 2**25, m: shift + 64, k: 128, stride: 128}
inputs:
  a: rng.integers(-3, 4, (64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: a
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: Rows taken modulo a size that they reach or do not
covers: [optimise.tma]
kernel: kernels.py:wrapped_rows
params: {box: [true, false], m: 128 if box else 112, k: 96}
grid: [2]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: a[np.arange(128) % m]
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: Rows or a bound loaded in the kernel
covers: [optimise.tma]
kernel: kernels.py:listed_rows
params: {box: false, k: 96}
constexpr: {GATHER: [false, true]}
grid: [2]
inputs:
  a: rng.integers(-3, 4, (128, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  numbers: np.roll(np.arange(128, dtype=int32), -90)
  rows: a[numbers] if GATHER else a * (np.arange(128) < 90)[:, None]
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: An array of five dimensions or six
covers: [optimise.tma]
kernel: kernels.py:nested_rows
params: {box: [true, false], k: 64, stride: 64}
constexpr: {LEVELS: 3 if box else 4}
grid: [2**LEVELS]
inputs:
  strides: (4096, 8192, 16384, 32768)
  a: rng.integers(-3, 4, (64 * 2**LEVELS, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  rows: a
outputs:
  out: {expect: f64(rows) @ f64(b) + 0.0, dtype: float32}
---
title: A triangular mask
covers: [optimise.tma, optimise.tma-store]
kernel: |
  @triton.jit
  def kernel(a, b, out, k):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for start in range(0, k, 32):
          j = start + inner[None, :]
          x = tl.load(a + i[:, None] * k + j, mask=j <= i[:, None], other=0.0)
          acc = tl.dot(x, tl.load(b + (start + inner[:, None]) * 64 + i[None, :]), acc)
      tl.store(out + i[:, None] * 64 + i[None, :], acc, mask=i[None, :] <= i[:, None])
params: {box: false, k: 96}
inputs:
  a: rng.integers(-3, 4, (64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
outputs:
  out: {expect: np.tril(f64(a)) @ f64(b) + 0.0, dtype: float32, mask: np.tri(64) > 0}
---
title: Block pointers that walk a batch backwards
covers: [optimise.tma, optimise.tma-store]
kernel: |
  @triton.jit
  def kernel(a, b, out, m, k):
      entry, last = tl.program_id(0), (tl.cdiv(k, 32) - 1) * 32
      left = tl.make_block_ptr(a + entry * m * k, (m, k), (k, 1), (0, last), (64, 32), (1, 0))
      right = tl.make_block_ptr(b, (k, 64), (64, 1), (last, 0), (32, 64), (1, 0))
      acc = tl.zeros((64, 64), tl.float32)
      for _ in range(0, k, 32):
          x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
          acc = tl.dot(x, tl.load(right, boundary_check=(0,), padding_option="zero"), acc)
          left = tl.advance(left, (0, -32))
          right = tl.advance(right, (-32, 0))
      result = tl.make_block_ptr(out + entry * m * 64, (m, 64), (64, 1), (0, 0), (64, 64), (1, 0))
      tl.store(result, acc, boundary_check=(0,))
params: {box: true, m: 50, k: 104}
grid: [3]
inputs:
  a: rng.integers(-3, 4, (3, m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
outputs:
  out: {expect: f64(a) @ f64(b) + 0.0, dtype: float32}
---
title: A store into a wider array, with rows that end on and off a 16-byte boundary
covers: [optimise.tma-store]
kernel: kernels.py:matmul
params: {dtype: [float16, float32], box: [true, false], m: 70, n: 72 if box else 75, k: 64}
constexpr: {BM: 64, BN: 64, BK: 32}
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 128)).astype(float16)
  a_strides: strides(a)
  b_strides: strides(b)
  out_strides: (128, 1)
outputs:
  out:
    expect: np.pad(f64(a) @ f64(b), ((0, 2), (0, 0))) + 0.0
    dtype: dtype
    mask: (np.arange(m + 2) < m)[:, None] & (np.arange(128) < n)
---
title: A store by rows or by columns, with a stride that is aligned or not
covers: [optimise.tma-store]
kernel: kernels.py:matmul
params: {stride: [80, 76], by_rows: [true, false], box: by_rows and stride == 80, m: 72, n: 72, k: 64}
constexpr: {BM: 64, BN: 64, BK: 32}
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  a: rng.integers(-3, 4, (m, k)).astype(float16)
  b: rng.integers(-3, 4, (k, n)).astype(float16)
  a_strides: strides(a)
  b_strides: strides(b)
  out_strides: (stride, 1) if by_rows else (1, stride)
  product: f64(a) @ f64(b) + 0.0
outputs:
  out:
    expect: np.pad(product if by_rows else product.T.copy(), ((0, 0), (0, stride - 72)))
    dtype: float16
    mask: np.arange(stride) < 72
---
title: A loop whose step is known only at run time, and may be negative
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, first, stop, step):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for t in range(first, stop, step):
          start = (5 - t) * 32
          x = tl.load(a + i[:, None] * 192 + start + inner[None, :])
          acc = tl.dot(x, tl.load(b + (start + inner[:, None]) * 64 + i[None, :]), acc)
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {step: [-1, 2], first: 5 if step < 0 else 0, stop: 5 - first}
inputs:
  a: rng.integers(-3, 4, (64, 192)).astype(float16)
  b: rng.integers(-3, 4, (192, 64)).astype(float16)
  used: np.isin(5 - np.arange(192) // 32, range(first, stop, step))
outputs:
  out: {expect: f64(a * used) @ f64(b) + 0.0, dtype: float32}
---
title: A pointer that steps back past the start of its row
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      y = tl.load(b + inner[:, None] * 64 + i[None, :])
      pointers = a + (i[:, None] + 1) * 256 + inner[None, :]
      acc = tl.zeros((64, 64), tl.float32)
      for _ in range(8):
          acc = tl.dot(tl.load(pointers), y, acc)
          pointers += -32
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
inputs:
  a: rng.integers(-3, 4, 65 * 256).astype(float16)
  b: rng.integers(-3, 4, (32, 64)).astype(float16)
outputs:
  out: {expect: "f64(a[32:-224].reshape(64, 8, 32)).sum(axis=1) @ f64(b) + 0.0", dtype: float32}
---
title: A mask that hides the same rows of every tile
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, k, tiles, step):
      top = tl.program_id(0) * 64
      i, j, inner = top + tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, 32)
      acc = tl.zeros((64, 64), tl.float32)
      for t in range(0, tiles, step):
          depth = (t + tl.program_id(1)) * 32 + inner
          x = tl.load(a + (i[:, None] * k + depth[None, :]), mask=i[:, None] >= top + 5, other=0.0)
          acc = tl.dot(x, tl.load(b + (depth[:, None] * 64 + j[None, :])), acc)
      tl.store(out + i[:, None] * 64 + j[None, :], acc)
params: {k: 192, tiles: 6, step: 2}
grid: [2]
inputs:
  a: rng.integers(-3, 4, (128, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
  used: (np.arange(128) % 64 >= 5)[:, None] & (np.arange(k) // 32 % step == 0)
outputs:
  out: {expect: f64(a * used) @ f64(b) + 0.0, dtype: float32}
---
title: A mask that cuts only the first iteration, where a program that skips the loop would have half a million
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, longer):
      if tl.program_id(0) == 0:
          i, inner = tl.arange(0, 64), tl.arange(0, 32)
          acc = tl.zeros((64, 64), tl.float32)
          for t in range(3 + tl.program_id(0) * longer):
              depth = t * 32 + inner
              x = tl.load(a + i[:, None] * 96 + depth[None, :], mask=depth[None, :] >= 8, other=0.0)
              acc = tl.dot(x, tl.load(b + depth[:, None] * 64 + i[None, :]), acc)
          tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {longer: 2**19}
grid: [2]
inputs:
  a: rng.integers(-3, 4, (64, 96)).astype(float16)
  b: rng.integers(-3, 4, (96, 64)).astype(float16)
outputs:
  out: {expect: "f64(a[:, 8:]) @ f64(b[8:]) + 0.0", dtype: float32}
---
title: A batch whose strides are constants, and whose last rows are masked
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, m, k):
      i = tl.arange(0, 64)
      acc = tl.zeros((64, 64), tl.float32)
      a += tl.program_id(0) * (64 * 96)
      for start in range(0, k, 32):
          depth = start + tl.arange(0, 32)
          x = tl.load(a + i[:, None] * 96 + depth[None, :], mask=i[:, None] < m, other=0.0)
          acc = tl.dot(x, tl.load(b + depth[:, None] * 64 + i[None, :]), acc)
      tl.store(out + (tl.program_id(0) * 64 + i[:, None]) * 64 + i[None, :], acc)
params: {m: 40, k: 96}
grid: [3]
inputs:
  a: rng.integers(-3, 4, (3, 64, k)).astype(float16)
  b: rng.integers(-3, 4, (k, 64)).astype(float16)
outputs:
  out: {expect: "f64(a * (np.arange(64) < m)[:, None]) @ f64(b) + 0.0", dtype: float32}
---
title: Windows that overlap a few bytes apart, or break every rule of a box at once
covers: [optimise.tma]
kernel: |
  @triton.jit
  def kernel(a, b, out, first, stride, columns):
      i, inner = tl.arange(0, 64), tl.arange(0, 32)
      y = tl.load(b + (inner[:, None] ^ 1) * 64 + i[None, :])
      acc = tl.zeros((64, 64), tl.float32)
      for start in range(0, 32, 4):
          j = start + inner[None, :]
          acc = tl.dot(tl.load(a + first + i[:, None] * stride + j, mask=j < columns, other=0.0), y, acc)
      tl.store(out + i[:, None] * 64 + i[None, :], acc)
params: {stride: [4, -97], first: 0 if stride > 0 else 6145, columns: 48 if stride > 0 else 0}
inputs:
  a: rng.integers(-3, 4, 6400).astype(float16)
  b: rng.integers(-3, 4, (32, 64)).astype(float16)
  j: np.arange(0, 32, 4)[:, None, None] + np.arange(32)
  windows: a[first + np.arange(64)[:, None] * stride + j] * (j < columns)
outputs:
  out: {expect: "f64(windows).sum(axis=0) @ f64(b[np.arange(32) ^ 1]) + 0.0", dtype: float32}
